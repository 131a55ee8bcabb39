#include "symbols/kallsyms.h"

struct FlKallsyms {
	GArray *symbols; /* by address */
};

static int compare_addresses(const void *a, const void *b)
{
	const FlKernelSymbol *left = a, *right = b;

	return (left->address > right->address) - (left->address < right->address);
}

/* "ffffffffa6600000 T _stext", then perhaps a tab and "[module]". */
static bool parse_line(FlSpan line, FlKernelSymbol *symbol)
{
	size_t at = 0;

	symbol->address = 0;
	for (; at < line.size && g_ascii_isxdigit(line.data[at]); at++)
		symbol->address =
			symbol->address << 4 | (uint64_t)g_ascii_xdigit_value(line.data[at]);
	/* Addresses are zero when hidden. "A" is a per-CPU offset and "$x" marks ARM code. */
	if (!symbol->address || line.size < at + 4 || g_ascii_toupper(line.data[at + 1]) == 'A' ||
	    line.data[at + 3] == '$')
		return false;

	const char *name = line.data + at + 3;
	const char *tab = memchr(name, '\t', line.size - at - 3);
	symbol->name = (FlSpan){ name, tab ? (size_t)(tab - name) : line.size - at - 3 };
	return true;
}

FlKallsyms *fl_kallsyms_new(FlSpan text)
{
	FlKallsyms *kallsyms = g_new0(FlKallsyms, 1);
	FlKernelSymbol symbol;

	kallsyms->symbols = g_array_new(FALSE, FALSE, sizeof(FlKernelSymbol));
	for (FlSpan line; fl_span_next_line(&text, &line);)
		if (parse_line(line, &symbol))
			g_array_append_val(kallsyms->symbols, symbol);
	g_array_sort(kallsyms->symbols, compare_addresses);
	return kallsyms;
}

void fl_kallsyms_free(FlKallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	g_array_unref(kallsyms->symbols);
	g_free(kallsyms);
}

static size_t count_up_to(const FlKernelSymbol *symbols, size_t count, uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = (low + count) / 2;
		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

const FlKernelSymbol *fl_kallsyms_find(const FlKallsyms *kallsyms, uint64_t address)
{
	const FlKernelSymbol *symbols = (const void *)kallsyms->symbols->data;
	size_t count = count_up_to(symbols, kallsyms->symbols->len, address);

	/* The last symbol has no known end. */
	if (!count || (count == kallsyms->symbols->len && symbols[count - 1].address != address))
		return NULL;
	/* Of several names for one address, the kernel prints the first. */
	return &symbols[count_up_to(symbols, count, symbols[count - 1].address - 1)];
}
