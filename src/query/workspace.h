/* What queries run on: an open trace, and the last selections and nestings made. Thread-safe. */
#pragma once
#include "analysis/nesting/nesting.h"
#include "analysis/selection.h"

typedef struct FlWorkspace FlWorkspace;

/* Takes over @trace. */
FlWorkspace *fl_workspace_new(FlTrace *trace);
void fl_workspace_free(FlWorkspace *workspace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlWorkspace, fl_workspace_free)

const FlTrace *fl_workspace_get_trace(const FlWorkspace *workspace);
/* Returns a reference. Callers that ask for the same new selection at once share one scan. */
FlSelection *fl_workspace_select(FlWorkspace *workspace, const FlCriteria *criteria,
				 GError **error);
/* Returns a reference to the nested slices of @task or, if that is NULL, of @cpu's idle task. */
FlNesting *fl_workspace_nest(FlWorkspace *workspace, const FlTask *task, const FlCpu *cpu);
