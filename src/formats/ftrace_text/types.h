/* The event types of a text, learnt from its lines: a type has every field that any line shows. */
#pragma once
#include "formats/ftrace_text/fields.h"

/* Over all types. A kernel with every event switched on has about 15,000. */
#define FL_FTEXT_MAX_ALL_FIELDS 1000000

typedef struct FlTypeTable FlTypeTable;

/* Adds types to @source, which must have none yet. */
FlTypeTable *fl_type_table_new(FlSource *source);
void fl_type_table_free(FlTypeTable *table);

bool fl_type_table_learn(FlTypeTable *table, const char *event, FlChars text, GError **error);
/* Whether a field was left out to keep to the limits. */
bool fl_type_table_is_partial(const FlTypeTable *table);

/* The index in FlSource.types of the bare name @event, or -1. */
int fl_type_table_find(const FlTypeTable *table, const char *event);
const FlGrammar *fl_type_table_get_grammar(const FlTypeTable *table, uint16_t type);
