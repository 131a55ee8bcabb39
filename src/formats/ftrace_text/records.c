/*
 * Parses one chunk's lines again, into records. A record's data is its text where it lies in the
 * file, unless that needs tidying: then it is a copy in the chunk's buffer.
 */
#include "formats/ftrace_text/reader.h"

typedef struct {
	const FlFtextReader *reader;
	const FlLineStream *stream;
	FlPlaceCursor cursor;
	FlChunk *chunk;
} Reading;

static FlLineKind parse_at(const FlFtextReader *reader, const char *at, FlLine *line)
{
	FlChars rest = { at, reader->extent.text.end };

	return fl_ftext_parse_line(chars_take_line(&rest), reader->extent.tracer, line);
}

static void append(FlChunk *chunk, FlChars chars)
{
	g_byte_array_append(chunk->buffer, (const guint8 *)chars.at, (guint)chars_size(chars));
}

/* The buffer may still move, so @record has no address until point_into_buffer(). */
static void end_copy(const FlChunk *chunk, FlRecord *record, guint start)
{
	record->data = NULL;
	record->size = chunk->buffer->len - start;
}

static void point_into_buffer(FlChunk *chunk)
{
	const uint8_t *next = chunk->buffer->data;

	for (uint32_t i = 0; next && i < chunk->count; i++) {
		if (!chunk->records[i].data) {
			chunk->records[i].data = next;
			next += chunk->records[i].size;
		}
	}
}

/* Gives the same text whatever the line endings, and however a stack's frames were spaced. */
static void copy_lines(FlChunk *chunk, FlRecord *record, FlChars text, FlBodyKind body)
{
	guint start = chunk->buffer->len;

	append(chunk, chars_take_line(&text));
	while (!chars_empty(text)) {
		FlChars line = chars_take_line(&text);

		if (body == FL_BODY_STACK && chars_empty(line))
			continue;
		append(chunk, chars_of("\n"));
		append(chunk, line);
	}
	end_copy(chunk, record, start);
}

/* Writes "}" as the funcgraph-tail option would have, so that it has its function. */
static void name_return(const Reading *reading, FlRecord *record, FlChars text, const char *call_at)
{
	FlChunk *chunk = reading->chunk;
	guint start = chunk->buffer->len;
	const char *brace = chars_find_char(text, '}');
	FlLine call;

	if (!brace || parse_at(reading->reader, call_at, &call) != FL_LINE_EVENT ||
	    call.body != FL_BODY_CALL)
		return;
	append(chunk, (FlChars){ text.at, brace });
	append(chunk, chars_of("} /* "));
	append(chunk, chars_first(call.call.function, FL_FTEXT_MAX_NAME));
	append(chunk, chars_of(" */"));
	append(chunk, (FlChars){ brace + 1, text.end });
	end_copy(chunk, record, start);
}

/* Times are rounded and durations are not, so their sum could pass the CPU's next event. */
static int64_t time_of_leaf_return(const Reading *reading, const FlLine *leaf)
{
	int64_t time_ns = MIN(leaf->time_ns + MAX(leaf->call.duration_ns, 0), FL_MAX_TIME_NS);
	FlPlaceCursor cursor = reading->cursor;
	FlPlace place;
	FlLine next;

	while (fl_line_stream_next(reading->stream, &cursor, &place)) {
		if (parse_at(reading->reader, place.at, &next) == FL_LINE_EVENT)
			return MAX(leaf->time_ns, MIN(time_ns, next.time_ns));
	}
	return time_ns;
}

static int32_t find_pid(const Reading *reading, const FlLine *line)
{
	if (line->pid != FL_FTEXT_NO_PID)
		return line->pid;
	return reading->cursor.pid != FL_FTEXT_NO_PID ? reading->cursor.pid
						      : reading->stream->first_pid;
}

static FlRecord *add_record(const Reading *reading, const FlLine *line, const char *event)
{
	FlChunk *chunk = reading->chunk;
	int type = fl_type_table_find(reading->reader->types, event);

	if (type < 0) {
		fl_chunk_add_damage(chunk, "the file changed after it was opened");
		return NULL;
	}

	FlRecord *record = &chunk->records[chunk->count++];
	*record = (FlRecord){
		.time_ns = line->time_ns,
		.data = (const uint8_t *)line->text.at,
		.size = (uint32_t)chars_size(line->text),
		.pid = find_pid(reading, line),
		.type = (uint16_t)type,
		.flags = line->flags,
		.preempt_count = line->preempt_count,
	};
	return record;
}

static void add_event(const Reading *reading, const FlLine *line, FlPlace place)
{
	FlRecord *record = add_record(reading, line, line->name);

	if (!record)
		return;
	if (place.size && line->text.at < place.at + place.size) {
		copy_lines(reading->chunk, record,
			   (FlChars){ line->text.at, place.at + place.size }, line->body);
	} else if (place.call) {
		name_return(reading, record, line->text, place.call);
	} else if (line->body == FL_BODY_LEAF) {
		record = add_record(reading, line, "funcgraph_exit");
		if (record)
			record->time_ns = time_of_leaf_return(reading, line);
	}
}

void fl_ftext_read_chunk(const FlSource *source, uint32_t stream, uint32_t index, FlChunk *chunk)
{
	const FlFtextReader *reader = (const FlFtextReader *)source;
	Reading reading = { reader, reader->streams->pdata[stream], .chunk = chunk };
	FlPlace place;
	FlLine line;

	reading.cursor = g_array_index(reading.stream->chunks, FlPlaceCursor, index);
	g_byte_array_set_size(chunk->buffer, 0);
	fl_chunk_reserve(chunk, 2 * FL_FTEXT_CHUNK_LINES);
	if (index == 0 && reading.stream->starts_with_loss)
		fl_chunk_add_loss(chunk, FL_LOST_UNKNOWN);
	for (int i = 0; i < FL_FTEXT_CHUNK_LINES &&
			fl_line_stream_next(reading.stream, &reading.cursor, &place);
	     i++) {
		FlLineKind kind = parse_at(reader, place.at, &line);

		if (kind == FL_LINE_EVENT)
			add_event(&reading, &line, place);
		else if (kind == FL_LINE_TASK_CHANGE)
			reading.cursor.pid = line.pid;
		else if (kind == FL_LINE_LOSS || kind == FL_LINE_BUFFER_STARTED)
			fl_chunk_add_loss(chunk, line.lost);
	}
	point_into_buffer(chunk);
}
