#include "formats/formats.h"

#include "base/error.h"
#include "formats/capture/capture.h"
#include "formats/cpuprofile/cpuprofile.h"
#include "formats/ctf/ctf.h"
#include "formats/folded/folded.h"
#include "formats/ftrace_text/ftrace_text.h"
#include "formats/hist/hist.h"
#include "formats/perf_data/perf_data.h"
#include "formats/perf_script/perf_script.h"
#include "formats/pprof/pprof.h"
#include "formats/spans/spans.h"
#include "formats/trace_event/trace_event.h"
#include "formats/tracedat/tracedat.h"
#include "formats/watch_log/watch_log.h"

FlFormat fl_format_extension;

static bool recognise_extension(const FlInput *input)
{
	return fl_format_extension.recognise && fl_format_extension.recognise(input);
}

static FlSource *open_extension(const FlInput *input, FlProgress *progress, GError **error)
{
	return fl_format_extension.open(input, progress, error);
}

/* The surer the sign, the earlier. CTF takes every folder that is not a capture. */
static const FlFormat formats[] = {
	{ fl_ctf_recognise, fl_ctf_open },
	{ fl_tracedat_recognise, fl_tracedat_open },
	{ fl_perf_data_recognise, fl_perf_data_open },
	{ fl_watch_log_recognise, fl_watch_log_open },
	{ fl_cpuprofile_recognise, fl_cpuprofile_open },
	{ fl_trace_event_recognise, fl_trace_event_open },
	{ fl_spans_recognise, fl_spans_open },
	{ fl_pprof_recognise, fl_pprof_open },
	{ fl_hist_recognise, fl_hist_open },
	{ fl_perf_script_recognise, fl_perf_script_open },
	{ fl_ftrace_text_recognise, fl_ftrace_text_open },
	{ recognise_extension, open_extension },
	{ fl_folded_recognise, fl_folded_open },
};

static const FlFormat *find_format(const FlInput *input, GError **error)
{
	if (!input->is_folder && !g_bytes_get_size(input->bytes)) {
		fl_set_error(error, FL_ERROR_TRUNCATED,
			     "%s: no data at offset 0: the file is empty", input->name);
		return NULL;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (formats[i].recognise(input))
			return &formats[i];
	fl_set_error(
		error, FL_ERROR_UNSUPPORTED,
		"%s: unknown format at offset 0: expected a trace.dat, ftrace text, a hist file, "
		"a folder of CTF, trace-event JSON, spans (OTLP, Jaeger, Zipkin), perf.data, "
		"perf script text, pprof, folded stacks, a V8 profile or a watch log",
		input->name);
	return NULL;
}

/* "Linux web1 6.1.0 x86_64" */
static void find_host(FlSource *source)
{
	g_auto(GStrv) words = g_strsplit(source->uname ? source->uname : "", " ", 3);

	if (!source->host && g_strv_length(words) == 3 && strcmp(words[0], "Linux") == 0 &&
	    strcmp(words[1], "(none)") != 0)
		source->host = g_strdup(words[1]);
}

static bool check_folder(const FlInput *input, GError **error)
{
	if (fl_capture_recognise(input) || fl_ctf_check_folder(input, error))
		return true;

	g_autoptr(GPtrArray) captures = fl_capture_list(input);
	if (captures->len) {
		g_clear_error(error);
		fl_set_error(error, FL_ERROR_UNSUPPORTED,
			     "is a folder of captures; name one of them, such as %s",
			     (const char *)captures->pdata[captures->len - 1]);
	}
	g_prefix_error(error, "%s: ", input->name);
	return false;
}

bool fl_format_check(const FlInput *input, GError **error)
{
	return input->is_folder ? check_folder(input, error) : find_format(input, error) != NULL;
}

static FlSource *open_source(const FlInput *input, FlProgress *progress, GError **error)
{
	const FlFormat *format = find_format(input, error);
	if (!format)
		return NULL;

	FlSource *source = format->open(input, progress, error);
	if (!source) {
		g_prefix_error(error, "%s: ", input->name);
		return NULL;
	}
	find_host(source);
	source->shift_ns = input->shift_ns;
	if (input->cut_off)
		fl_source_warn(source, "the gzip stream is cut off; showing what it holds");
	return source;
}

/* A file of a capture that cannot be read is left out, unless none can. */
static bool add_capture(GPtrArray *sources, const FlInput *input, FlProgress *progress,
			GError **error)
{
	g_autoptr(FlCapture) capture = fl_capture_open(input, error);
	guint first = sources->len;

	if (!capture) {
		g_prefix_error(error, "%s: ", input->name);
		return false;
	}

	const GPtrArray *parts = fl_capture_get_parts(capture);
	for (guint i = 0; i < parts->len; i++) {
		g_autoptr(GError) failure = NULL;
		FlSource *source = open_source(parts->pdata[i], progress, &failure);
		if (source) {
			fl_capture_complete(capture, parts->pdata[i], source);
			g_ptr_array_add(sources, source);
		} else if (i + 1 < parts->len || sources->len > first) {
			fl_capture_skip(capture, failure);
		} else {
			g_propagate_error(error, g_steal_pointer(&failure));
			return false;
		}
	}
	fl_capture_warn(capture, sources->pdata[first]);
	return true;
}

static bool add_sources(GPtrArray *sources, const FlInput *input, FlProgress *progress,
			GError **error)
{
	if (fl_capture_recognise(input))
		return add_capture(sources, input, progress, error);

	FlSource *source = open_source(input, progress, error);
	if (source)
		g_ptr_array_add(sources, source);
	return source;
}

FlTrace *fl_format_load(FlInput *const *inputs, size_t count, FlProgress *progress, GError **error)
{
	g_autoptr(GPtrArray) sources =
		g_ptr_array_new_with_free_func((GDestroyNotify)fl_source_free);

	for (size_t i = 0; i < count; i++) {
		guint first = sources->len;

		/* Text takes about as long to open as to index; other formats report nothing. */
		fl_progress_begin(progress, 0.5 * (double)(i + 1) / (double)count);
		if (!add_sources(sources, inputs[i], progress, error))
			return NULL;
		if (sources->len > FL_MAX_FILES) {
			fl_set_error(error, FL_ERROR_LIMIT, "over %d files, with those in captures",
				     FL_MAX_FILES);
			return NULL;
		}
		for (guint at = first; at < sources->len; at++) {
			FlSource *source = sources->pdata[at];
			source->input = (uint32_t)i;
			source->purpose = inputs[i]->purpose;
		}
	}
	if (!fl_watch_logs_read(sources, error))
		return NULL;
	fl_progress_begin(progress, 1);
	return fl_trace_load(sources, progress, error);
}
