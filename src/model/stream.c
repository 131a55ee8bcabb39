#include "model/stream.h"

void fl_block_decode(const FlStream *stream, const FlBlock *block, FlChunk *chunk)
{
	fl_source_read_chunk(stream->source, stream->index, block->chunk, chunk);
	if (chunk->count == block->count)
		return;

	/* The file was rewritten under us. */
	chunk->count = 0;
	fl_chunk_reserve(chunk, block->count);
	for (; chunk->count < block->count; chunk->count++)
		chunk->records[chunk->count] = fl_block_outline(block, chunk->count);
}

uint32_t fl_block_count_before(const FlBlock *block, int64_t time_ns)
{
	uint32_t low = 0, high = time_ns <= block->first_ns ? 0 : block->count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;
		if (fl_block_time(block, middle) < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t fl_block_raise(FlBlock *block, int64_t time_ns)
{
	uint32_t early = fl_block_count_before(block, time_ns);
	FlBlock old = *block;

	if (!early)
		return 0;
	block->first_ns = time_ns;
	block->last_ns = MAX(block->last_ns, time_ns);
	/* The span only shrinks, so the times never need more room than they have. */
	for (uint32_t i = 0; i < block->count; i++) {
		int64_t time = MAX(fl_block_time(&old, i), time_ns);
		uint32_t offset = (uint32_t)(time - time_ns);
		if (fl_block_is_wide(block))
			((int64_t *)block->times)[i] = time;
		else
			memcpy((uint32_t *)block->times + i, &offset, sizeof(offset));
	}
	return early;
}

uint32_t fl_stream_block_at_time(const FlStream *stream, int64_t time_ns)
{
	uint32_t low = 0, high = stream->block_count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if (stream->blocks[middle].last_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t fl_stream_block_of_row(const FlStream *stream, uint64_t row)
{
	uint32_t block = 0;

	for (uint32_t count = stream->block_count; count > 1; count -= count / 2)
		if (stream->blocks[block + count / 2].first_row <= row)
			block += count / 2;
	return block;
}

uint64_t fl_stream_count_before(const FlStream *stream, int64_t time_ns)
{
	uint32_t block = fl_stream_block_at_time(stream, time_ns);

	if (block == stream->block_count)
		return stream->count;
	return stream->blocks[block].first_row +
	       fl_block_count_before(&stream->blocks[block], time_ns);
}

int64_t fl_stream_time_of_row(const FlStream *stream, uint64_t row)
{
	const FlBlock *block = &stream->blocks[fl_stream_block_of_row(stream, row)];

	return fl_block_time(block, (uint32_t)(row - block->first_row));
}

guint fl_gaps_find(const GArray *gaps, int64_t time_ns)
{
	guint low = 0, high = gaps->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;
		if (g_array_index(gaps, FlGap, middle).end_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int compare_row_with_gap(const void *row, const void *gap)
{
	uint64_t left = *(const uint64_t *)row, right = ((const FlGap *)gap)->row;

	return (left > right) - (left < right);
}

const FlGap *fl_stream_gap_before(const FlStream *stream, uint64_t row)
{
	if (!stream->gaps->len)
		return NULL;
	return bsearch(&row, stream->gaps->data, stream->gaps->len, sizeof(FlGap),
		       compare_row_with_gap);
}
