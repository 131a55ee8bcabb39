/* The viewer's routes: the page, the state of loading, and every named query. */
#pragma once
#include "base/progress.h"
#include "query/workspace.h"
#include "web/server.h"

typedef struct {
	const GPtrArray *file_names;
	FlProgress progress;
	FlWorkspace *_Atomic workspace; /* NULL until loaded */
} FlViewer;

/* An FlRoute whose context is an FlViewer. */
FlReply fl_viewer_route(void *context, const char *path, const GArray *arguments,
			const char *token);
