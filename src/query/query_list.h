/* Lists of queries, which end with NULL. A server's are made from the files'. */
#pragma once
#include "query/query.h"

/* The index of the NULL at the end, if no query has the name. */
size_t fl_query_list_find(const FlQuery *const *list, const char *name);

/* Makes @list, a static that starts as NULL, in the first call only. It is never freed. */
const FlQuery *const *fl_query_list_make_once(const FlQuery ***list, size_t count,
					      FlQuery (*make)(size_t index));

/*
 * The @count lists of @own, then @inherited, then @last, as one that is never freed. Any may be
 * NULL. Of two parameters with one name, the first counts.
 */
const FlParam *fl_params_join(const FlParam *const *own, size_t count, const FlParam *inherited,
			      const FlParam *last);
