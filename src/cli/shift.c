/* Manual offsets: reading --shift, and refusing one that would take times off the axis. */
#include "cli/cli.h"

#include "base/timetext.h"

static bool has_name(const FlInput *input, const char *name, const char *path)
{
	g_autofree char *base = g_path_get_basename(input->name);

	return strcmp(input->name, name) == 0 || strcmp(base, name) == 0 ||
	       (path && g_strcmp0(input->path, path) == 0);
}

static FlInput *find_input(const GPtrArray *inputs, const char *name, GError **error)
{
	g_autofree char *path = realpath(name, NULL);
	FlInput *found = NULL;
	guint count = 0;
	guint64 position;

	for (guint i = 0; i < inputs->len; i++) {
		if (has_name(inputs->pdata[i], name, path)) {
			found = inputs->pdata[i];
			count++;
		}
	}
	if (count == 1)
		return found;
	if (!count && g_ascii_string_to_unsigned(name, 10, 0, inputs->len - 1, &position, NULL))
		return inputs->pdata[position];
	fl_set_error(error, FL_ERROR_USAGE,
		     "--shift: \"%s\" is %s of the files; give a name, or a position from 0 to %u",
		     name, count ? "more than one" : "none", inputs->len - 1);
	return NULL;
}

bool fl_cli_apply_shifts(const GPtrArray *inputs, GStrv shifts, GError **error)
{
	for (char **shift = shifts; shift && *shift; shift++) {
		const char *equals = strrchr(*shift, '=');
		if (!equals && inputs->len > 1)
			return fl_fail(error, FL_ERROR_USAGE,
				       "--shift must say which file, as in FILE=-1.5ms");

		g_autofree char *name = equals ? g_strndup(*shift, (gsize)(equals - *shift)) : NULL;
		FlInput *input = name ? find_input(inputs, name, error) : inputs->pdata[0];
		if (!input ||
		    !fl_parse_duration(equals ? equals + 1 : *shift, &input->shift_ns, error))
			return false;
	}
	return true;
}

/* The columns stop at 0, so only the reader still knows how far below that a file starts. */
static int64_t read_first_time(const FlTrace *trace, const FlFile *file)
{
	g_auto(FlChunk) chunk;
	int64_t first_ns = 0;

	fl_chunk_init(&chunk);
	for (guint i = 0; i < file->source->streams->len; i++) {
		const FlStream *stream = &trace->streams[file->first_stream + i];
		if (!stream->count)
			continue;
		fl_source_read_chunk(file->source, i, stream->blocks[0].chunk, &chunk);
		if (chunk.count)
			first_ns = MIN(first_ns, chunk.records[0].time_ns);
	}
	return MAX(first_ns, file->source->shift_ns);
}

bool fl_cli_check_shifts(const FlTrace *trace, GError **error)
{
	for (const FlFile *file = trace->files; file != trace->files + trace->file_count; file++) {
		const FlSource *source = file->source;
		if (source->shift_ns > 0 && file->events && file->last_ns == FL_MAX_TIME_NS)
			return fl_fail(error, FL_ERROR_USAGE,
				       "%s: the offset moves events past the last time, 146 years",
				       source->name);
		if (source->shift_ns >= 0 || file->first_ns > 0)
			continue;

		int64_t first_ns = read_first_time(trace, file);
		if (first_ns < 0) {
			g_autoptr(GString) least = g_string_new(NULL);
			fl_append_seconds(least, first_ns - source->shift_ns);
			return fl_fail(
				error, FL_ERROR_USAGE,
				"%s: the offset moves events before time 0; the least is -%ss, "
				"or move the other files later",
				source->name, least->str);
		}
	}
	return true;
}
