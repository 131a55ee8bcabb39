/* A definition as hist triggers and a synthetic event, so that the kernel measures it by itself. */
#pragma once
#include "analysis/latency/plan.h"

/* Returns a shell script. Fails, saying why, if the kernel has no way to express the definition. */
char *fl_latency_dup_triggers(const FlLatencyPlan *plan, GError **error);
