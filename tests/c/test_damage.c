/* Cut and corrupted files, and scrambled filters, under the sanitizers. */
#include "support/load.h"

#include "base/error.h"

#define TRIES 300

/* Returns the number of events, or -1 for a file that is refused in one line. */
static int64_t try_file(const void *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	FlTrace *trace = test_try_load(data, size, &error);

	if (!trace) {
		g_assert_true(g_str_has_prefix(error->message, "test: "));
		g_assert_nonnull(strstr(error->message, "offset"));
		return -1;
	}

	int64_t events = (int64_t)trace->events;
	test_run_queries(trace);
	return events;
}

static void test_a_longer_cut_never_shows_less(const void *fixture)
{
	g_autoptr(GBytes) bytes = test_read_fixture(fixture);
	size_t size = g_bytes_get_size(bytes);
	int64_t shown = -1, whole = try_file(g_bytes_get_data(bytes, NULL), size);
	bool partial = false;

	for (size_t cut = 0; cut < size; cut += cut < 64 ? 1 : size / 97) {
		int64_t events = try_file(g_bytes_get_data(bytes, NULL), cut);
		g_assert_cmpint(events, >=, shown);
		g_assert_cmpint(events, <=, whole);
		partial |= events > 0 && events < whole;
		shown = events;
	}
	g_assert_true(partial);
}

static void test_corruption_is_survived(const void *fixture)
{
	g_autoptr(GBytes) bytes = test_read_fixture(fixture);
	g_autoptr(GRand) rand = g_rand_new_with_seed(3);
	size_t size = g_bytes_get_size(bytes);
	int opened = 0;

	for (int try = 0; try < TRIES; try++) {
		g_autofree uint8_t *data = g_memdup2(g_bytes_get_data(bytes, NULL), size);
		for (int left = 1 << try % 7; left; left--)
			data[g_rand_int_range(rand, 0, (int)size)] =
				try % 3 ? (uint8_t)g_rand_int(rand) : 0xff;
		opened += try_file(data, size) >= 0;
	}
	g_assert_cmpint(opened, >, TRIES / 20);
}

static void test_scrambled_filters_select_or_explain(void)
{
	static const char *const words[] = { "sched_switch",
					     ":",
					     "next_pid",
					     "prev_comm",
					     "==",
					     "~",
					     "=~",
					     "<",
					     "&",
					     "&&",
					     "||",
					     "!",
					     "(",
					     ")",
					     "\"",
					     "'k*'",
					     "5",
					     "-0x1",
					     "[",
					     "]",
					     ";",
					     ",",
					     "task",
					     "event",
					     "\\",
					     "\xff",
					     " next_pid > 5 ",
					     " prev_state == S " };
	g_autoptr(FlTrace) trace = test_load_fixture("names.dat");
	g_autoptr(GRand) rand = g_rand_new_with_seed(4);

	for (int try = 0; try < 20 * TRIES; try++) {
		g_autoptr(GString) text = g_string_new(NULL);
		g_autoptr(GError) error = NULL;
		for (int left = 1 + try % 6; left; left--)
			g_string_append(text,
					words[g_rand_int_range(rand, 0, G_N_ELEMENTS(words))]);

		g_autoptr(FlSelection) selection =
			fl_selection_new(trace, &(FlCriteria){ text->str }, &error);
		if (selection)
			g_assert_cmpuint(fl_selection_count_before(selection, INT64_MAX), <=,
					 trace->events);
		else
			g_assert_error(error, FL_ERROR, FL_ERROR_USAGE);
	}
}

int main(int argc, char **argv)
{
	static const char *const fixtures[] = { "tiny-v6.dat", "tiny-v7.dat", "tiny-v7-zstd.dat" };

	g_test_init(&argc, &argv, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(fixtures); i++) {
		g_autofree char *cut = g_strconcat("/cut/", fixtures[i], NULL);
		g_autofree char *corrupt = g_strconcat("/corrupt/", fixtures[i], NULL);
		g_test_add_data_func(cut, fixtures[i], test_a_longer_cut_never_shows_less);
		g_test_add_data_func(corrupt, fixtures[i], test_corruption_is_survived);
	}
	g_test_add_func("/filter/scrambled", test_scrambled_filters_select_or_explain);
	return g_test_run();
}
