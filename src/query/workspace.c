#include "query/workspace.h"

/* Each costs a bit an event. */
#define KEPT_SELECTIONS 6

typedef struct {
	char *key;
	FlSelection *selection; /* NULL while it is being made */
} Entry;

struct FlWorkspace {
	FlTrace *trace;
	GMutex lock;
	GCond finished;
	GQueue entries; /* the most recently used first */
};

static void free_entry(void *data)
{
	Entry *entry = data;

	g_clear_pointer(&entry->selection, fl_selection_unref);
	g_free(entry->key);
	g_free(entry);
}

FlWorkspace *fl_workspace_new(FlTrace *trace)
{
	FlWorkspace *workspace = g_new0(FlWorkspace, 1);

	workspace->trace = trace;
	g_mutex_init(&workspace->lock);
	g_cond_init(&workspace->finished);
	return workspace;
}

void fl_workspace_free(FlWorkspace *workspace)
{
	if (!workspace)
		return;
	g_queue_clear_full(&workspace->entries, free_entry);
	g_mutex_clear(&workspace->lock);
	g_cond_clear(&workspace->finished);
	fl_trace_free(workspace->trace);
	g_free(workspace);
}

const FlTrace *fl_workspace_get_trace(const FlWorkspace *workspace)
{
	return workspace->trace;
}

static char *new_key(const FlCriteria *criteria)
{
	const char *const *lists[] = { criteria->events, criteria->hidden_events,
				       criteria->tasks,	 criteria->hidden_tasks,
				       criteria->cpus,	 criteria->hidden_cpus };
	GString *key = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		for (const char *const *item = lists[i]; item && *item; item++)
			g_string_append_printf(key, "%zu:%s", strlen(*item), *item);
		g_string_append_c(key, ';');
	}
	g_string_append(key, criteria->expression ? criteria->expression : "");
	return g_string_free(key, FALSE);
}

static int compare_key(const void *entry, const void *key)
{
	return strcmp(((const Entry *)entry)->key, key);
}

static void drop_oldest(GQueue *entries)
{
	while (entries->length > KEPT_SELECTIONS && ((Entry *)entries->tail->data)->selection)
		free_entry(g_queue_pop_tail(entries));
}

FlSelection *fl_workspace_select(FlWorkspace *workspace, const FlCriteria *criteria, GError **error)
{
	g_autofree char *key = new_key(criteria);
	GQueue *entries = &workspace->entries;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workspace->lock);

	for (GList *link; (link = g_queue_find_custom(entries, key, compare_key));) {
		Entry *entry = link->data;
		if (entry->selection) {
			g_queue_unlink(entries, link);
			g_queue_push_head_link(entries, link);
			return fl_selection_ref(entry->selection);
		}
		g_cond_wait(&workspace->finished, &workspace->lock);
	}

	Entry *entry = g_new0(Entry, 1);
	entry->key = g_steal_pointer(&key);
	g_queue_push_head(entries, entry);
	g_mutex_unlock(&workspace->lock);
	FlSelection *selection = fl_selection_new(workspace->trace, criteria, error);
	g_mutex_lock(&workspace->lock);

	g_cond_broadcast(&workspace->finished);
	if (!selection) {
		g_queue_remove(entries, entry);
		free_entry(entry);
		return NULL;
	}
	entry->selection = fl_selection_ref(selection);
	drop_oldest(entries);
	return selection;
}
