#include "formats/tracedat/reader.h"

#include <zlib.h>
#include <zstd.h>

static void free_context(void *context)
{
	ZSTD_freeDCtx(context);
}

bool fl_dat_unpack(FlDatPacking packing, FlSpan packed, uint8_t *out, size_t size)
{
	static GPrivate thread_context = G_PRIVATE_INIT(free_context);

	if (packing == FL_DAT_ZLIB) {
		uLongf written = size;
		return uncompress(out, &written, (const Bytef *)packed.data, packed.size) == Z_OK &&
		       written == size;
	}
	if (!g_private_get(&thread_context))
		g_private_set(&thread_context, ZSTD_createDCtx());
	return ZSTD_decompressDCtx(g_private_get(&thread_context), out, size, packed.data,
				   packed.size) == size;
}
