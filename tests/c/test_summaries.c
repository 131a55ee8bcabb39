/* Every shortcut of the timeline and the list against a plain scan, on seeded random ranges. */
#include "support/load.h"

#include "analysis/lane.h"
#include "analysis/marks.h"
#include "analysis/task_times.h"

#define WIDTH 200
#define TRIES 40

static FlViewport random_view(GRand *rand, int64_t first_ns, int64_t last_ns)
{
	int64_t span_ns = MAX((last_ns - first_ns) >> g_rand_int_range(rand, 0, 14), 1);
	int64_t start_ns =
		first_ns + (int64_t)(g_rand_double(rand) * (double)(last_ns - first_ns - span_ns));

	return fl_viewport_new(start_ns, start_ns + span_ns + 1, WIDTH);
}

static int compare_places(const void *a, const void *b, void *trace)
{
	int64_t left = fl_place_time(trace, *(const FlPlace *)a);
	int64_t right = fl_place_time(trace, *(const FlPlace *)b);

	return (left > right) - (left < right);
}

static GArray *sort_plainly(const FlSelection *selection, const FlViewport *view)
{
	const FlTrace *trace = selection->trace;
	GArray *places = g_array_new(FALSE, FALSE, sizeof(FlPlace));

	for (FlPlace at = { 0 }; at.stream < trace->stream_count; at.stream++) {
		const FlStream *stream = &trace->streams[at.stream];
		for (at.block = 0; at.block < stream->block_count; at.block++)
			for (at.index = 0; at.index < stream->blocks[at.block].count; at.index++)
				if (fl_selected_has(&selection->streams[at.stream], at.block,
						    at.index) &&
				    fl_place_time(trace, at) >= view->start_ns &&
				    fl_place_time(trace, at) < view->end_ns)
					g_array_append_val(places, at);
	}
	g_array_sort_with_data(places, compare_places, (void *)trace);
	return places;
}

static void check_rows(const FlRows *rows, const GArray *expected, GRand *rand)
{
	guint first = (guint)g_rand_int_range(rand, 0, (int)expected->len + 1);
	FlPlace found[50];
	size_t count = fl_rows_find(rows, first, G_N_ELEMENTS(found), found);
	bool exact;

	g_assert_cmpuint(rows->count, ==, expected->len);
	g_assert_cmpuint(count, ==, MIN(G_N_ELEMENTS(found), expected->len - first));
	for (size_t i = 0; i < count; i++) {
		g_assert_cmpmem(&found[i], sizeof(FlPlace),
				&g_array_index(expected, FlPlace, first + i), sizeof(FlPlace));
		g_assert_cmpuint(fl_rows_locate(rows, found[i], &exact), ==, first + i);
		g_assert_true(exact);
	}
}

static void check_marks(const FlSelection *selection, const FlViewport *view,
			const GArray *expected)
{
	uint64_t marks[WIDTH] = { 0 }, overview[WIDTH] = { 0 }, plain[WIDTH] = { 0 }, total = 0;

	for (uint32_t i = 0; i < selection->trace->stream_count; i++)
		fl_marks_count_stream(&selection->streams[i], view, marks);
	fl_marks_count_all(selection, view, overview);
	for (guint i = 0; i < expected->len; i++) {
		int64_t time_ns =
			fl_place_time(selection->trace, g_array_index(expected, FlPlace, i));
		plain[(time_ns - view->start_ns) * WIDTH / (view->end_ns - view->start_ns)]++;
	}
	g_assert_cmpmem(overview, sizeof(overview), plain, sizeof(plain));
	for (int x = 0; x < WIDTH; x++) {
		total += marks[x];
		g_assert_true(!plain[x] || marks[MAX(x - 1, 0)] || marks[x] ||
			      marks[MIN(x + 1, WIDTH - 1)]);
	}
	g_assert_cmpuint(total, ==, expected->len);
}

static void check_selections(const FlTrace *trace)
{
	static const char *const filters[] = { NULL, "pid != 0", "sched_switch: prev_state == 1" };
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
		g_autoptr(FlSelection) selection = test_select(trace, filters[i]);
		for (int try = 0; try < TRIES; try++) {
			FlViewport view = random_view(rand, trace->first_ns, trace->last_ns);
			FlRows rows = fl_rows_new(selection, view.start_ns, view.end_ns);
			g_autoptr(GArray) expected = sort_plainly(selection, &view);
			check_rows(&rows, expected, rand);
			check_marks(selection, &view, expected);
		}
	}
}

static void test_rows_and_marks(const void *fixture)
{
	g_autoptr(FlTrace) trace = test_load_fixture(fixture);

	check_selections(trace);
}

static void test_rows_with_equal_and_distant_times(void)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (int i = 0; i < 9000; i++)
		g_string_append_printf(
			text,
			"t-%d [00%d] %d.000000: sched_switch: prev_comm=t prev_pid=1 "
			"prev_prio=1 prev_state=%c ==> next_comm=t next_pid=2 next_prio=1\n",
			i % 2, i % 3, 1 + i / 2000 * 5, "SR"[i % 7 > 2]);

	g_autoptr(FlTrace) trace = test_load_text(text->str);
	check_selections(trace);
}

static void check_waits(const FlTrack *track, const FlViewport *view)
{
	int64_t longest_ns = -1;
	g_auto(FlLane) lane;
	size_t index;

	fl_lane_init(&lane, WIDTH);
	g_assert_true(fl_lane_fold(&lane, track, view));
	for (size_t i = 0; i < track->count; i++) {
		FlSlice slice = fl_track_get(track, i);
		if (!fl_state_is_wait(fl_slice_state(slice.value)) ||
		    slice.end_ns <= view->start_ns || slice.start_ns >= view->end_ns)
			continue;
		longest_ns = MAX(longest_ns, slice.end_ns - slice.start_ns);
		if (slice.start_ns < view->start_ns || slice.end_ns > view->end_ns)
			continue;

		int x = (int)fl_viewport_pixel(view, (slice.start_ns + slice.end_ns) / 2);
		int64_t shown_ns = -1;
		for (int near = MAX(x - 1, 0); near <= MIN(x + 1, WIDTH - 1); near++)
			shown_ns = MAX(shown_ns, lane.cells[near].sum.longest_ns[FL_LONGEST_WAIT]);
		g_assert_cmpint(shown_ns, >=, slice.end_ns - slice.start_ns);
	}
	if (fl_track_find_longest(track, FL_LONGEST_WAIT, view->start_ns, view->end_ns, &index))
		longest_ns -=
			fl_track_get(track, index).end_ns - fl_track_get(track, index).start_ns + 1;
	g_assert_cmpint(longest_ns, ==, -1);
}

static void test_no_wait_hides_behind_a_shorter_one(void)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(2);
	FlArena arena = { 0 };
	FlTrack track = { 0 };
	int64_t time_ns = 0;

	for (int i = 0; i < 50000; i++) {
		fl_track_append(&track, &arena, time_ns,
				(uint32_t)g_rand_int_range(rand, FL_STATE_RUNNING, FL_STATES));
		time_ns += g_rand_int_range(rand, 0, i % 997 ? 1000 : 300000);
	}
	fl_track_seal(&track, &arena, time_ns);
	for (int try = 0; try < 4 * TRIES; try++) {
		FlViewport view = random_view(rand, 0, time_ns);
		check_waits(&track, &view);
	}
	fl_track_clear(&track);
	fl_arena_clear(&arena);
}

static void add_times(const FlSelection *selection, int64_t start_ns, int64_t end_ns, int sign,
		      int64_t *sums)
{
	g_autoptr(GArray) rows = fl_task_times(selection, start_ns, end_ns);

	g_assert_cmpuint(rows->len, >, 0);
	for (guint i = 0; i < rows->len; i++) {
		const FlTaskTimes *row = &g_array_index(rows, FlTaskTimes, i);
		for (size_t state = FL_STATE_RUNNING; state < FL_STATES; state++)
			sums[(size_t)row->task->number * FL_STATES + state] +=
				sign * row->state_ns[state];
	}
}

static void test_task_times_are_the_sum_of_their_parts(const void *fixture)
{
	g_autoptr(FlTrace) trace = test_load_fixture(fixture);
	g_autoptr(FlSelection) selection = test_select(trace, NULL);
	g_autofree int64_t *sums = g_new0(int64_t, (size_t)trace->tasks->len * FL_STATES);
	int64_t middle_ns = (trace->first_ns + trace->last_ns) / 2;

	add_times(selection, trace->first_ns, trace->last_ns + 1, 1, sums);
	add_times(selection, trace->first_ns, middle_ns, -1, sums);
	add_times(selection, middle_ns, trace->last_ns + 1, -1, sums);
	for (guint i = 0; i < trace->tasks->len * FL_STATES; i++)
		g_assert_cmpint(sums[i], ==, 0);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_data_func("/rows/sched", "sched.dat", test_rows_and_marks);
	g_test_add_data_func("/rows/instances", "instances-v7.dat", test_rows_and_marks);
	g_test_add_func("/rows/ties", test_rows_with_equal_and_distant_times);
	g_test_add_func("/lane/waits", test_no_wait_hides_behind_a_shorter_one);
	g_test_add_data_func("/times/sched", "sched.dat",
			     test_task_times_are_the_sum_of_their_parts);
	g_test_add_data_func("/times/lost", "lost.dat", test_task_times_are_the_sum_of_their_parts);
	return g_test_run();
}
