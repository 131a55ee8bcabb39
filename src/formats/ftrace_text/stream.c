#include "formats/ftrace_text/stream.h"

#include "formats/ftrace_text/line.h"

/* The low bits of a distance say which numbers follow it. */
enum { HAS_SIZE = 1, HAS_CALL = 2, FLAG_BITS = 2 };

#define MAX_PLACE_BYTES 30

FlLineStream *fl_line_stream_new(const char *buffer, uint32_t cpu, const char *text)
{
	FlLineStream *stream = g_new0(FlLineStream, 1);

	stream->buffer = g_strdup(buffer);
	stream->cpu = cpu;
	stream->first_pid = FL_FTEXT_NO_PID;
	stream->chunks = g_array_new(FALSE, FALSE, sizeof(FlPlaceCursor));
	stream->end = (FlPlaceCursor){ .previous = text, .pid = FL_FTEXT_NO_PID };
	return stream;
}

void fl_line_stream_free(FlLineStream *stream)
{
	if (!stream)
		return;
	g_free(stream->buffer);
	g_array_unref(stream->chunks);
	g_free(stream->bytes);
	g_free(stream);
}

static void put_number(FlLineStream *stream, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		stream->bytes[stream->end.byte++] = (uint8_t)(number | 0x80);
	stream->bytes[stream->end.byte++] = (uint8_t)number;
}

static uint64_t get_number(const FlLineStream *stream, FlPlaceCursor *cursor)
{
	uint64_t number = 0;

	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = stream->bytes[cursor->byte++];
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}

void fl_line_stream_add(FlLineStream *stream, FlPlace place)
{
	if (stream->lines++ % FL_FTEXT_CHUNK_LINES == 0)
		g_array_append_val(stream->chunks, stream->end);
	if (stream->capacity - stream->end.byte < MAX_PLACE_BYTES) {
		stream->capacity = stream->capacity * 2 + MAX_PLACE_BYTES;
		stream->bytes = g_realloc(stream->bytes, stream->capacity);
	}
	put_number(stream, (uint64_t)(place.at - stream->end.previous) << FLAG_BITS |
				   (place.size ? HAS_SIZE : 0) | (place.call ? HAS_CALL : 0));
	if (place.size)
		put_number(stream, place.size);
	if (place.call)
		put_number(stream, (uint64_t)(place.at - place.call));
	stream->end.previous = place.at;
}

bool fl_line_stream_next(const FlLineStream *stream, FlPlaceCursor *cursor, FlPlace *place)
{
	if (cursor->byte == stream->end.byte)
		return false;

	uint64_t number = get_number(stream, cursor);
	place->at = cursor->previous += number >> FLAG_BITS;
	place->size = number & HAS_SIZE ? (uint32_t)get_number(stream, cursor) : 0;
	place->call = number & HAS_CALL ? place->at - get_number(stream, cursor) : NULL;
	return true;
}
