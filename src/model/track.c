#include "model/track.h"

#define MAX_KEY_NS (INT64_MAX >> (FL_LEAF_BITS + 1))

const char *fl_state_get_name(FlState state)
{
	static const char *const names[] = { "unknown",	  "idle",     "running", "runnable",
					     "preempted", "sleeping", "blocked" };

	return names[state];
}

void fl_track_next_leaf(FlTrack *track, FlArena *arena)
{
	size_t leaf = track->count / FL_LEAF_SLICES;

	if (leaf == track->leaf_count) {
		if (!(leaf & (leaf - 1)))
			track->leaves = g_renew(FlLeaf *, track->leaves, MAX(2 * leaf, 1));
		track->leaves[track->leaf_count++] = fl_arena_alloc(arena, sizeof(FlLeaf));
	}
	track->tail = track->leaves[leaf];
}

void fl_track_truncate(FlTrack *track, size_t count)
{
	track->count = count;
	track->tail = count ? track->leaves[(count - 1) / FL_LEAF_SLICES] : NULL;
}

void fl_track_clear(FlTrack *track)
{
	g_free(track->leaves);
	*track = (FlTrack){ 0 };
}

static FlSummary summarise_leaf(const FlTrack *track, size_t index)
{
	const FlLeaf *leaf = track->leaves[index];
	size_t first = index * FL_LEAF_SLICES, last = MIN(FL_LEAF_SLICES, track->count - first) - 1;
	FlSummary sum = FL_EMPTY_SUMMARY;
	/* For each state, a duration above its index: one comparison then finds both. */
	int64_t longest[FL_STATES] = { 0 }, total_ns[FL_STATES] = { 0 };

	fl_track_prefetch_leaf(track, index + 3);
	sum.start_ns = leaf->starts_ns[0];
	for (size_t i = 0; i < last; i++) {
		FlState state = fl_slice_state(leaf->values[i]);
		int64_t duration_ns = leaf->starts_ns[i + 1] - leaf->starts_ns[i];
		total_ns[state] += duration_ns;
		longest[state] =
			MAX(longest[state],
			    (MIN(duration_ns, MAX_KEY_NS) + 1) << FL_LEAF_BITS | (int64_t)i);
	}
	for (FlState state = 0; state < FL_STATES; state++) {
		size_t i = longest[state] % FL_LEAF_SLICES;
		if (longest[state])
			fl_summary_add_slice(&sum, leaf->starts_ns[i + 1] - leaf->starts_ns[i],
					     leaf->values[i]);
	}
	sum.running_ns = total_ns[FL_STATE_RUNNING];

	FlSlice slice = fl_track_get(track, first + last);
	fl_summary_add_slice(&sum, slice.end_ns - slice.start_ns, slice.value);
	return sum;
}

static FlSummary summarise_node(const FlTrack *track, unsigned level, size_t node)
{
	const FlSummary *children = track->levels[level - 1];
	size_t first = node << FL_NODE_BITS;
	size_t end = MIN((node + 1) << FL_NODE_BITS, fl_track_count_nodes(track, level - 1));
	FlSummary sum = children[first];

	for (size_t child = first + 1; child < end; child++)
		fl_summary_add(&sum, &children[child]);
	return sum;
}

void fl_track_seal(FlTrack *track, FlArena *arena, int64_t end_ns)
{
	if (!track->count)
		return;
	track->end_ns = MAX(end_ns, *fl_track_last_start(track));
	track->level_count = 1;
	while (fl_track_count_nodes(track, track->level_count - 1) > 1)
		track->level_count++;

	track->levels = fl_arena_alloc(arena, track->level_count * sizeof(FlSummary *));
	for (unsigned level = 0; level < track->level_count; level++) {
		size_t nodes = fl_track_count_nodes(track, level);
		track->levels[level] = fl_arena_alloc(arena, nodes * sizeof(FlSummary));
		for (size_t node = 0; node < nodes; node++)
			track->levels[level][node] = level ? summarise_node(track, level, node)
							   : summarise_leaf(track, node);
	}
}

size_t fl_track_count_until(const FlTrack *track, int64_t time_ns)
{
	size_t low = 0, high = track->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		if (*fl_track_start_at(track, middle) <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

typedef struct {
	const FlTrack *track;
	FlLongest kind;
	int64_t start_ns, end_ns, best_ns;
	size_t best;
	/* With a visitor, @best_ns stays as it is and every longer slice is passed on. */
	FlSliceVisitor visit;
	void *context;
} Search;

static void search_leaf(Search *search, size_t leaf)
{
	size_t end = MIN((leaf + 1) * FL_LEAF_SLICES, search->track->count);

	for (size_t i = leaf * FL_LEAF_SLICES; i < end; i++) {
		FlSlice slice = fl_track_get(search->track, i);
		FlSummary sum = FL_EMPTY_SUMMARY;
		fl_summary_add_slice(&sum, slice.end_ns - slice.start_ns, slice.value);
		if (slice.start_ns >= search->end_ns || slice.end_ns <= search->start_ns ||
		    sum.longest_ns[search->kind] <= search->best_ns)
			continue;
		if (!search->visit) {
			search->best_ns = sum.longest_ns[search->kind];
			search->best = i;
			continue;
		}
		slice.start_ns = MAX(slice.start_ns, search->start_ns);
		slice.end_ns = MIN(slice.end_ns, search->end_ns);
		if (slice.end_ns - slice.start_ns > search->best_ns)
			search->visit(search->context, slice, i);
	}
}

static void search_node(Search *search, unsigned level, size_t node)
{
	const FlTrack *track = search->track;
	const FlSummary *sum = &track->levels[level][node];

	if (sum->longest_ns[search->kind] <= search->best_ns || sum->start_ns >= search->end_ns ||
	    fl_track_node_end(track, level, node) <= search->start_ns)
		return;
	if (!level) {
		search_leaf(search, node);
		return;
	}

	size_t end = MIN((node + 1) << FL_NODE_BITS, fl_track_count_nodes(track, level - 1));
	for (size_t child = node << FL_NODE_BITS; child < end; child++)
		search_node(search, level - 1, child);
}

bool fl_track_find_longest(const FlTrack *track, FlLongest kind, int64_t start_ns, int64_t end_ns,
			   size_t *index)
{
	Search search = { track, kind, start_ns, end_ns, .best_ns = -1 };

	if (track->count)
		search_node(&search, track->level_count - 1, 0);
	*index = search.best;
	return search.best_ns >= 0;
}

void fl_track_visit_long(const FlTrack *track, FlLongest kind, int64_t start_ns, int64_t end_ns,
			 int64_t least_ns, FlSliceVisitor visit, void *context)
{
	Search search = { track,	kind,		start_ns,	   end_ns,
			  least_ns - 1, .visit = visit, .context = context };

	if (track->count)
		search_node(&search, track->level_count - 1, 0);
}
