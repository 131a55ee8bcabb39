#include "base/intern.h"

struct FlStrings {
	GMutex lock;
	GHashTable *ids;
	GPtrArray *texts;
};

FlStrings *fl_strings_new(void)
{
	FlStrings *strings = g_new0(FlStrings, 1);

	g_mutex_init(&strings->lock);
	strings->ids = g_hash_table_new(g_str_hash, g_str_equal);
	strings->texts = g_ptr_array_new_with_free_func(g_free);
	fl_strings_add(strings, "", 0);
	return strings;
}

void fl_strings_free(FlStrings *strings)
{
	if (!strings)
		return;
	g_mutex_clear(&strings->lock);
	g_hash_table_unref(strings->ids);
	g_ptr_array_unref(strings->texts);
	g_free(strings);
}

uint32_t fl_strings_add(FlStrings *strings, const char *text, size_t size)
{
	g_autofree char *copy = g_strndup(text, size);
	void *id;

	g_mutex_lock(&strings->lock);
	if (!g_hash_table_lookup_extended(strings->ids, copy, NULL, &id)) {
		id = GUINT_TO_POINTER(strings->texts->len);
		g_hash_table_insert(strings->ids, copy, id);
		g_ptr_array_add(strings->texts, g_steal_pointer(&copy));
	}
	g_mutex_unlock(&strings->lock);
	return GPOINTER_TO_UINT(id);
}

const char *fl_strings_get(const FlStrings *strings, uint32_t id)
{
	return strings->texts->pdata[id];
}
