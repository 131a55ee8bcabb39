#include "web/assets.h"

#include <glib.h>
#include <string.h>

#define EMBED(symbol, file)                                                         \
	__asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"" FL_UI_DIR "/" file \
		"\"\n.byte 0\n.popsection");                                        \
	extern const char(symbol)[] __attribute__((visibility("hidden")))

EMBED(fl_index_html, "index.html");
EMBED(fl_app_js, "app.js");
EMBED(fl_app_css, "app.css");

static const FlAsset assets[] = {
	{ "/", "text/html; charset=utf-8", fl_index_html },
	{ "/app.js", "text/javascript; charset=utf-8", fl_app_js },
	{ "/app.css", "text/css; charset=utf-8", fl_app_css },
};

const FlAsset *fl_asset_find(const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(assets); i++)
		if (strcmp(assets[i].path, path) == 0)
			return &assets[i];
	return NULL;
}
