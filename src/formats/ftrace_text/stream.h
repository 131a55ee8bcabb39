/*
 * Where the lines of one CPU of one buffer are. A line costs about two bytes: its distance from
 * the one before, as a variable-length number.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define FL_FTEXT_CHUNK_LINES 1024

typedef struct {
	const char *at;
	uint32_t size;	  /* if it goes on over further lines; otherwise 0 */
	const char *call; /* for a bare "}", the line that opened it; otherwise NULL */
} FlPlace;

/* A position among a stream's places. */
typedef struct {
	size_t byte;
	const char *previous;
	int32_t pid; /* on the CPU there, going by function_graph's task changes */
} FlPlaceCursor;

typedef struct {
	char *buffer;
	uint32_t cpu;
	bool starts_with_loss;
	int32_t first_pid; /* before the first task change */
	GArray *chunks;	   /* the FlPlaceCursor at the start of each */
	uint8_t *bytes;
	size_t capacity;
	uint64_t lines;
	FlPlaceCursor end;
} FlLineStream;

/* No line comes before @text. */
FlLineStream *fl_line_stream_new(const char *buffer, uint32_t cpu, const char *text);
void fl_line_stream_free(FlLineStream *stream);

/* Places are added in the order of the file. */
void fl_line_stream_add(FlLineStream *stream, FlPlace place);
/* False at the end of the stream. */
bool fl_line_stream_next(const FlLineStream *stream, FlPlaceCursor *cursor, FlPlace *place);
