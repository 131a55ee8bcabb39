#include "base/error.h"

/* G_DEFINE_QUARK() would keep it in a variable, which threads set with no lock. */
GQuark fl_error_quark(void)
{
	static gsize quark;

	if (g_once_init_enter(&quark))
		g_once_init_leave(&quark, g_quark_from_static_string("flameline"));
	return (GQuark)quark;
}

void fl_set_error(GError **error, FlError code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_propagate_error(error, g_error_new_valist(FL_ERROR, (int)code, format, args));
	va_end(args);
}
