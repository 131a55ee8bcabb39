#include "base/error.h"

G_DEFINE_QUARK(flameline, fl_error)

void fl_set_error(GError **error, FlError code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_propagate_error(error, g_error_new_valist(FL_ERROR, (int)code, format, args));
	va_end(args);
}
