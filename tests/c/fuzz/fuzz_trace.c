/* A libFuzzer target: any bytes as a file, through whichever reader claims them and every query. */
#include "../support/load.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	FlTrace *trace = test_try_load(data, size, NULL);

	if (trace)
		test_run_queries(trace);
	return 0;
}
