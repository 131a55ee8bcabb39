/* What a user's word for an event, a task or a CPU stands for in a trace. */
#pragma once
#include "analysis/matcher.h"
#include "model/trace.h"

/* @pattern is a glob, in any letter case, of the event's name, of "system/name" or of a system. */
bool fl_event_type_matches(const FlEventType *type, const char *pattern);
/* Fails, listing the recorded events, unless some file has a format that matches @pattern. */
bool fl_check_event_pattern(const FlTrace *trace, const char *pattern, GError **error);
/* Whether any name that @task has had matches. @task is NULL for idle. */
bool fl_task_has_name(const FlTrace *trace, const FlTask *task, FlMatcher *matcher);

/* Sets @marks[number] to @value for each task with this name, pid, key or glob, or a list of them.
 */
bool fl_mark_tasks(const FlTrace *trace, const char *word, bool *marks, bool value);
/* The same by index in FlTrace.cpus, for a list such as "0,2-5". */
bool fl_mark_cpus(const FlTrace *trace, const char *list, bool *marks, bool value, GError **error);

/* Appends @names (a set of strings) in order, as "a, b, c", cut short if there are very many. */
void fl_append_name_list(GString *out, GHashTable *names);
