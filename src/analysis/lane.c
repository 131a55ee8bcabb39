#include "analysis/lane.h"

typedef struct {
	FlLane *lane;
	const FlTrack *track;
	FlViewport view;
} Fold;

void fl_lane_init(FlLane *lane, uint32_t width)
{
	*lane = (FlLane){ g_new(FlCell, width), g_array_new(FALSE, FALSE, sizeof(FlWideSlice)) };
}

void fl_lane_clear(FlLane *lane)
{
	g_clear_pointer(&lane->cells, g_free);
	g_clear_pointer(&lane->wide, g_array_unref);
}

static void add_wide_slice(const Fold *fold, FlSlice slice)
{
	FlWideSlice wide = { fl_viewport_edge(&fold->view, slice.start_ns),
			     fl_viewport_edge(&fold->view, slice.end_ns), slice };
	FlCell *cells = fold->lane->cells;
	FlSummary sum = FL_EMPTY_SUMMARY;

	fl_summary_add_slice(&sum, slice.end_ns - slice.start_ns, slice.value);
	FlBackdrop backdrop = sum.running_ns ? FL_BACKDROP_RUN : FL_BACKDROP_REST;
	sum.running_ns = 0;
	for (uint32_t x = wide.x0; x < wide.x1; x++) {
		fl_summary_add(&cells[x].sum, &sum);
		cells[x].backdrop = backdrop;
	}
	if (wide.x1 - wide.x0 >= 2 && slice.start_ns >= fold->view.start_ns)
		cells[wide.x0].begins = true;
	if (wide.x1 - wide.x0 >= FL_LABEL_PIXELS)
		g_array_append_val(fold->lane->wide, wide);
}

static inline FlCell *cell_under(const Fold *fold, int64_t start_ns, int64_t duration_ns)
{
	FlCell *cell =
		&fold->lane->cells[fl_viewport_pixel(&fold->view, start_ns + duration_ns / 2)];

	cell->covered_ns += duration_ns;
	return cell;
}

static void fold_leaf(const Fold *fold, size_t index, int64_t end_ns)
{
	const FlLeaf *leaf = fold->track->leaves[index];
	size_t count = MIN(FL_LEAF_SLICES, fold->track->count - index * FL_LEAF_SLICES);

	fl_track_prefetch_leaf(fold->track, index + 2);
	for (size_t i = 0; i < count && leaf->starts_ns[i] < fold->view.end_ns; i++) {
		FlSlice slice = { leaf->starts_ns[i],
				  i + 1 < count ? leaf->starts_ns[i + 1] : end_ns,
				  leaf->values[i] };
		int64_t duration_ns = slice.end_ns - slice.start_ns;
		if (slice.end_ns <= fold->view.start_ns && slice.start_ns < fold->view.start_ns)
			continue;
		if (duration_ns > fold->view.pixel_ns)
			add_wide_slice(fold, slice);
		else
			fl_summary_add_slice(&cell_under(fold, slice.start_ns, duration_ns)->sum,
					     duration_ns, slice.value);
	}
}

static void fold_nodes(const Fold *fold, unsigned level, size_t first)
{
	const FlTrack *track = fold->track;
	const FlViewport *view = &fold->view;
	size_t end = MIN(first + (1 << FL_NODE_BITS), fl_track_count_nodes(track, level));

	for (size_t node = first; node < end; node++) {
		const FlSummary *sum = &track->levels[level][node];
		int64_t end_ns = fl_track_node_end(track, level, node);
		if (end_ns < view->start_ns || sum->start_ns >= view->end_ns)
			continue;
		if (end_ns - sum->start_ns <= view->pixel_ns && sum->start_ns >= view->start_ns &&
		    end_ns < view->end_ns)
			fl_summary_add(
				&cell_under(fold, sum->start_ns, end_ns - sum->start_ns)->sum, sum);
		else if (level)
			fold_nodes(fold, level - 1, node << FL_NODE_BITS);
		else
			fold_leaf(fold, node, end_ns);
	}
}

bool fl_lane_fold(FlLane *lane, const FlTrack *track, const FlViewport *view)
{
	if (!track->count || track->end_ns < view->start_ns ||
	    track->levels[0]->start_ns >= view->end_ns)
		return false;
	FlCell empty = { FL_EMPTY_SUMMARY };
	empty.sum.rest_value = FL_STATE_IDLE;
	for (uint32_t x = 0; x < view->width; x++)
		lane->cells[x] = empty;
	if (track->levels[0]->start_ns > view->start_ns)
		lane->cells[fl_viewport_pixel(view, track->levels[0]->start_ns)].backdrop =
			FL_BACKDROP_REST;
	g_array_set_size(lane->wide, 0);
	fold_nodes(&(Fold){ lane, track, *view }, track->level_count - 1, 0);
	return true;
}
