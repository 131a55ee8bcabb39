#include "query/query_list.h"

size_t fl_query_list_find(const FlQuery *const *list, const char *name)
{
	size_t index = 0;

	while (list[index] && strcmp(list[index]->name, name) != 0)
		index++;
	return index;
}

const FlQuery *const *fl_query_list_make_once(const FlQuery ***list, size_t count,
					      FlQuery (*make)(size_t index))
{
	if (g_once_init_enter(list)) {
		const FlQuery **made = g_new0(const FlQuery *, count + 1);
		for (size_t i = 0; i < count; i++) {
			FlQuery query = make(i);
			made[i] = g_memdup2(&query, sizeof(query));
		}
		g_once_init_leave(list, made);
	}
	return *list;
}

static void add_params(GArray *all, const FlParam *params)
{
	for (; params && params->name; params++) {
		guint at = 0;
		while (at < all->len &&
		       strcmp(g_array_index(all, FlParam, at).name, params->name) != 0)
			at++;
		if (at == all->len)
			g_array_append_val(all, *params);
	}
}

const FlParam *fl_params_join(const FlParam *const *own, size_t count, const FlParam *inherited,
			      const FlParam *last)
{
	GArray *all = g_array_new(TRUE, TRUE, sizeof(FlParam));

	for (size_t i = 0; i < count; i++)
		add_params(all, own[i]);
	add_params(all, inherited);
	add_params(all, last);
	return (const void *)g_array_free(all, FALSE);
}
