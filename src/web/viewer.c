#include "web/viewer.h"

#include "query/json.h"
#include "query/query.h"
#include "web/assets.h"

#include <microhttpd.h>

#define API_PREFIX "/api/"
#define MAX_ANSWER_MIB 256

static const struct {
	const char *name, *content_type;
} formats[] = {
	[FL_OUTPUT_TEXT] = { "text", "text/plain; charset=utf-8" },
	[FL_OUTPUT_JSON] = { "json", "application/json" },
	[FL_OUTPUT_CSV] = { "csv", "text/csv; charset=utf-8" },
};

static FlReply reply_status(const FlViewer *viewer)
{
	bool ready = viewer->workspace;
	g_auto(FlJson) json;

	fl_json_init(&json, g_string_new(NULL));
	fl_json_object(&json, NULL);
	fl_json_string(&json, "state", ready ? "ready" : "loading");
	fl_json_share(&json, "progress", ready ? 1 : viewer->progress.share);
	fl_json_strings(&json, "files", viewer->file_names);
	fl_json_end_line(&json);
	return (FlReply){ MHD_HTTP_OK, formats[FL_OUTPUT_JSON].content_type, json.out };
}

static bool check_size(GString *out, GError **error)
{
	return out->len <= (size_t)MAX_ANSWER_MIB << 20 ||
	       fl_fail(error, FL_ERROR_LIMIT, "the answer is over %d MiB; set a limit or a range",
		       MAX_ANSWER_MIB);
}

static bool add_argument(FlRequest *request, const FlArgument *argument, GError **error)
{
	if (strcmp(argument->name, "format") != 0)
		return fl_request_add(request, argument->name, argument->value, error);
	for (request->format = 0; request->format < G_N_ELEMENTS(formats); request->format++)
		if (strcmp(formats[request->format].name, argument->value) == 0)
			return true;
	return fl_fail(error, FL_ERROR_USAGE, "format must be json, csv or text");
}

static FlReply reply_query(FlWorkspace *workspace, const FlQuery *query, const GArray *arguments)
{
	g_autoptr(FlRequest) request = fl_request_new(query, FL_OUTPUT_JSON);
	g_autoptr(GError) error = NULL;

	request->flush = check_size;
	for (guint i = 0; i < arguments->len; i++)
		if (!add_argument(request, &g_array_index(arguments, FlArgument, i), &error))
			return fl_reply_error(MHD_HTTP_BAD_REQUEST, error->message);
	if (!fl_query_run(request, workspace, &error))
		return fl_reply_error(MHD_HTTP_BAD_REQUEST, error->message);
	return (FlReply){ MHD_HTTP_OK, formats[request->format].content_type,
			  g_steal_pointer(&request->out) };
}

FlReply fl_viewer_route(void *context, const char *path, const GArray *arguments, const char *token)
{
	const FlViewer *viewer = context;
	const FlAsset *asset = fl_asset_find(path);
	const char *name = g_str_has_prefix(path, API_PREFIX) ? path + strlen(API_PREFIX) : "";
	const FlQuery *query = fl_query_find(name);

	if (asset) {
		GString *body = g_string_new(asset->text);
		if (strcmp(path, "/") == 0)
			g_string_replace(body, "%TOKEN%", token, 0);
		return (FlReply){ MHD_HTTP_OK, asset->content_type, body };
	}
	if (strcmp(name, "status") == 0)
		return reply_status(viewer);
	if (!query)
		return fl_reply_error(MHD_HTTP_NOT_FOUND, "no such page or query");
	if (!viewer->workspace)
		return fl_reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, "still loading");
	return reply_query(viewer->workspace, query, arguments);
}
