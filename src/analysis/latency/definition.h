/* What to measure, as the user wrote it, and the small file that keeps it. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define FL_MAX_DEFINITION_BYTES 65536

typedef enum {
	FL_LATENCY_PRESET,
	FL_LATENCY_FROM,
	FL_LATENCY_TO,
	FL_LATENCY_FROM_FILTER,
	FL_LATENCY_TO_FILTER,
	FL_LATENCY_GROUP,
	FL_LATENCY_SETTINGS,
} FlLatencySetting;

/* Each is the name of an option and of a key in the file. */
extern const char *const fl_latency_setting_names[FL_LATENCY_SETTINGS];

typedef struct {
	char *settings[FL_LATENCY_SETTINGS]; /* NULL if not given */
} FlLatencyDefinition;

/* @text, a file's, and each of @overrides may be NULL. Leaves a preset, or else both events. */
bool fl_latency_definition_init(FlLatencyDefinition *definition, const char *text,
				const char *const *overrides, GError **error);
void fl_latency_definition_clear(FlLatencyDefinition *definition);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlLatencyDefinition, fl_latency_definition_clear)

char *fl_latency_definition_dup_text(const FlLatencyDefinition *definition);
