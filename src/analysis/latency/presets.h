/* The latencies that have a name, and the events that each can be measured from. */
#pragma once
#include <glib.h>

#define FL_PRESET_RECIPES 2

/* Both sides as a user would write them, and the default grouping. */
typedef struct {
	const char *from, *to, *group;
} FlRecipe;

typedef enum {
	FL_RULE_PLAIN,
	FL_RULE_WAKEUP,	  /* a task that was woken while it ran did not wait */
	FL_RULE_DEADLINE, /* the latency is the end's FL_NOW_FIELD less the start's FL_DUE_FIELD */
} FlPairRule;

#define FL_DUE_FIELD "softexpires"
#define FL_NOW_FIELD "now"

typedef struct {
	const char *name, *title;
	const char *record;		     /* options for trace-cmd record */
	FlRecipe recipes[FL_PRESET_RECIPES]; /* a file gets the first that it has events for */
	FlPairRule rule;
} FlPreset;

/* Ends with an empty one. */
extern const FlPreset fl_presets[];

const FlPreset *fl_preset_find(const char *name, GError **error);
