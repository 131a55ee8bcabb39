/* An event's text: through its own format in a pool of children, and kernel stacks by symbol. */
#include "formats/tracedat/print_child.h"

#include "base/parallel.h"
#include "model/field.h"

#include <inttypes.h>
#include <stdatomic.h>

/*
 * A format that divides by a field fails for some events only, so it gets several tries. Past these
 * counts a type, or the whole file, shows raw fields, which bounds the time that failures can cost.
 */
#define MAX_STRIKES_PER_TYPE 64
#define MAX_STRIKES 1024

static const unsigned strikes_for[] = { [FL_PRINT_CRASHED] = 1,
					[FL_PRINT_BAD_FORMAT] = MAX_STRIKES_PER_TYPE,
					[FL_PRINT_HUNG] = MAX_STRIKES / 8,
					[FL_PRINT_STALLED] = MAX_STRIKES / 32 };

struct FlDatPrinter {
	const FlDat *dat;
	GOnce kallsyms;
	GAsyncQueue *idle; /* FlPrintChild */
	atomic_uint strikes;
	atomic_uint type_strikes[];
};

FlDatPrinter *fl_dat_printer_new(const FlDat *dat)
{
	FlDatPrinter *printer =
		g_malloc0(sizeof(FlDatPrinter) + dat->formats->len * sizeof(atomic_uint));

	printer->dat = dat;
	printer->idle = g_async_queue_new_full((GDestroyNotify)fl_print_child_free);
	return printer;
}

void fl_dat_printer_free(FlDatPrinter *printer)
{
	if (!printer)
		return;
	g_async_queue_unref(printer->idle);
	fl_kallsyms_free(printer->kallsyms.retval);
	g_free(printer);
}

static void *parse_kallsyms(void *printer)
{
	return fl_kallsyms_new(((FlDatPrinter *)printer)->dat->kallsyms_text);
}

static const FlKallsyms *get_kallsyms(FlDatPrinter *printer)
{
	return g_once(&printer->kallsyms, parse_kallsyms, printer);
}

FlValue fl_dat_find_symbol(const FlSource *source, uint64_t address)
{
	const FlKernelSymbol *symbol =
		fl_kallsyms_find(get_kallsyms(((const FlDat *)source)->printer), address);

	if (!symbol)
		return (FlValue){ FL_VALUE_NONE };
	return (FlValue){ FL_VALUE_SYMBOL, (uint32_t)symbol->name.size, symbol->name.data,
			  address };
}

/* The format of a stack prints exactly 8 callers, however many there are. */
static const char *describe_stack(const FlSource *source, const FlRecord *record,
				  GStringChunk *store)
{
	const FlEventType *type = source->types->pdata[record->type];
	const FlField *field = fl_event_type_find_field(type, "caller");
	const FlField *size_field = fl_event_type_find_field(type, "size");

	if (!field || field->kind != FL_FIELD_ARRAY)
		return NULL;

	g_autoptr(GString) text = g_string_new("<stack trace>");
	FlValue callers = fl_field_read(source, field, record);
	uint64_t depth = size_field ? fl_field_read(source, size_field, record).number : 0;
	uint64_t end_mark = UINT64_MAX >> (64 - 8 * field->element_size);
	for (uint32_t i = 0; i < fl_value_length(field, callers) && (!depth || i < depth); i++) {
		uint64_t address = fl_value_element(field, callers, i).number;
		if (!address || address == end_mark)
			break;

		FlValue symbol = fl_dat_find_symbol(source, address);
		if (symbol.kind == FL_VALUE_NONE)
			g_string_append_printf(text, "\n=> 0x%" PRIx64, address);
		else
			g_string_append_printf(text, "\n=> %.*s (%" PRIx64 ")", (int)symbol.size,
					       symbol.data, address);
	}
	return g_string_chunk_insert(store, text->str);
}

static bool is_stack(const FlEventType *type)
{
	return strcmp(type->name, "ftrace/kernel_stack") == 0 ||
	       strcmp(type->name, "ftrace/user_stack") == 0;
}

static bool can_print(const FlDat *dat, const FlRecord *record)
{
	const FlEventType *type = dat->source.types->pdata[record->type];

	if (record->type == FL_DAT_UNKNOWN_TYPE || is_stack(type) ||
	    dat->printer->type_strikes[record->type] >= MAX_STRIKES_PER_TYPE)
		return false;
	/* libtraceevent would print whatever lies past a short record. */
	for (guint i = 0; i < type->fields->len; i++)
		if (fl_field_read(&dat->source, &g_array_index(type->fields, FlField, i), record)
			    .kind == FL_VALUE_NONE)
			return false;
	return true;
}

static void print_records(FlDatPrinter *printer, const FlRecord *records, const GArray *wanted,
			  GStringChunk *store, const char **texts)
{
	const size_t *rows = (const void *)wanted->data;
	FlPrintChild *child = g_async_queue_try_pop(printer->idle);

	for (size_t next = 0, done; next < wanted->len && printer->strikes < MAX_STRIKES;) {
		if (printer->type_strikes[records[rows[next]].type] >= MAX_STRIKES_PER_TYPE) {
			next++;
			continue;
		}
		child = child ? child : fl_print_child_new(printer->dat, get_kallsyms(printer));
		if (!child)
			return;
		for (size_t i = next; i < wanted->len; i++)
			if (printer->type_strikes[records[rows[i]].type] >= MAX_STRIKES_PER_TYPE ||
			    !fl_print_child_add(child, &records[rows[i]], &texts[rows[i]]))
				break;

		FlPrintOutcome outcome = fl_print_child_run(child, store, &done);
		next += done;
		if (outcome != FL_PRINT_DONE) {
			printer->strikes += strikes_for[outcome];
			if (outcome != FL_PRINT_STALLED)
				printer->type_strikes[records[rows[next++]].type] +=
					strikes_for[outcome];
			g_clear_pointer(&child, fl_print_child_free);
		}
	}
	if (child && g_async_queue_length(printer->idle) < (int)fl_parallel_workers())
		g_async_queue_push(printer->idle, child);
	else
		fl_print_child_free(child);
}

void fl_dat_describe(const FlSource *source, const FlRecord *records, size_t count,
		     GStringChunk *store, const char **texts)
{
	const FlDat *dat = (const FlDat *)source;
	g_autoptr(GArray) wanted = g_array_sized_new(FALSE, FALSE, sizeof(size_t), (guint)count);

	for (size_t i = 0; i < count; i++) {
		if (can_print(dat, &records[i]))
			g_array_append_val(wanted, i);
		else if (is_stack(source->types->pdata[records[i].type]))
			texts[i] = describe_stack(source, &records[i], store);
	}
	print_records(dat->printer, records, wanted, store, texts);
}
