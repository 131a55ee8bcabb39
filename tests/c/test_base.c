#include "base/cursor.h"
#include "base/parallel.h"
#include "base/rank.h"
#include "base/text.h"
#include "base/timetext.h"
#include "symbols/kallsyms.h"

#include <stdatomic.h>

static void test_cursor_reports_the_first_short_read(void)
{
	const uint8_t bytes[] = { 0x12, 0x34, 0x00, 0x00, 0x00 };
	FlCursor cur = { bytes, sizeof(bytes), .origin = 100,
			 .swap = G_BYTE_ORDER == G_LITTLE_ENDIAN };
	g_autoptr(GError) error = NULL;

	g_assert_cmphex(fl_cursor_number(&cur, "id", 2), ==, 0x1234);
	g_assert_cmpuint(fl_cursor_number(&cur, "page size", 4), ==, 0);
	g_assert_cmpstr(fl_cursor_string(&cur, "name"), ==, "");
	g_assert_false(fl_cursor_check(&cur, &error));
	g_assert_cmpstr(error->message, ==, "page size at offset 102 needs 4 bytes, found 3");
}

static void test_times_parse_exactly(void)
{
	static const struct {
		const char *text;
		int64_t ns;
	} cases[] = {
		{ "80.564013583", 80564013583 },
		{ "81", 81000000000 },
		{ "1000", 1000000000000 },
		{ "80564013583", 80564013583 },
		{ "80564 MS", 80564000000 },
		{ "+1.5s", 81500000000 },
		{ "+2", 82000000000 },
		{ " 7ns ", 7 },
		{ ".5us", 500 },
		{ "1700000000.123456789", 1700000000123456789 },
	};
	static const char *const bad[] = {
		"", "s", "1,5", "1e9", "5 days", "99999999999999999999"
	};
	int64_t ns;

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_assert_true(fl_parse_time(cases[i].text, 80000000000, 83000000000, &ns, NULL));
		g_assert_cmpint(ns, ==, cases[i].ns);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		g_assert_false(fl_parse_time(bad[i], 0, 1, &ns, NULL));
}

static void test_text_stays_text(void)
{
	static const char hostile[] = "é\x1b[2J\xc2\x9b\xe6\x97\n";
	g_autoptr(GString) out = g_string_new(NULL);

	fl_append_printable(out, hostile, strlen(hostile));
	g_assert_cmpstr(out->str, ==, "é\\x1b[2J\\xc2\\x9b\\xe6\\x97\\n");
	fl_append_csv(g_string_truncate(out, 0), "=a,\"b\"\r\n");
	g_assert_cmpstr(out->str, ==, "\"'=a,\"\"b\"\"\\x0d\n\"");
	fl_append_int(g_string_truncate(out, 0), INT64_MIN);
	g_assert_cmpstr(out->str, ==, "-9223372036854775808");
}

static void add_index(void *sum, size_t index, unsigned worker)
{
	g_assert_cmpuint(worker, <, fl_parallel_workers());
	*(atomic_size_t *)sum += index;
}

static void add_hundred(void *sum, size_t index G_GNUC_UNUSED, unsigned worker G_GNUC_UNUSED)
{
	fl_parallel_for(100, add_index, sum);
}

static void test_nested_loops_do_each_index_once(void)
{
	atomic_size_t sum = 0;

	fl_parallel_for(0, add_hundred, &sum);
	fl_parallel_for(200, add_hundred, &sum);
	g_assert_cmpuint(sum, ==, (size_t)200 * 4950);
}

static void test_kallsyms_finds_the_enclosing_symbol(void)
{
	static const char text[] = "00000200 t later\t[mod]\n00000100 T first\n00000100 T alias\n"
				   "00000150 t $x\nnonsense\n00000000 T hidden\n00000300 T end";
	g_autoptr(FlKallsyms) symbols = fl_kallsyms_new((FlSpan){ text, strlen(text) });

	g_assert_null(fl_kallsyms_find(symbols, 0xff));
	g_assert_true(fl_span_is(fl_kallsyms_find(symbols, 0x1ff)->name, "first"));
	g_assert_true(fl_span_is(fl_kallsyms_find(symbols, 0x200)->name, "later"));
	g_assert_null(fl_kallsyms_find(symbols, 0x301));
}

static void test_a_rank_has_as_many_values_below_it_as_a_sort_would_leave(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(11);
	int64_t values[300];

	for (int round = 0; round < 3000; round++) {
		size_t count = (size_t)g_rand_int_range(random, 1, G_N_ELEMENTS(values));
		size_t rank = g_rand_int(random) % count;
		int64_t sum = 0;
		for (size_t i = 0; i < count; i++)
			sum += values[i] = g_rand_int_range(random, 0, 1 << round % 12) - 5;

		int64_t found = fl_select_rank(values, count, rank);
		g_assert_cmpint(values[rank], ==, found);
		for (size_t i = 0; i < count; i++) {
			g_assert_true(i < rank ? values[i] <= found : values[i] >= found);
			sum -= values[i];
		}
		g_assert_cmpint(sum, ==, 0);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/cursor/first-short-read", test_cursor_reports_the_first_short_read);
	g_test_add_func("/time/parse", test_times_parse_exactly);
	g_test_add_func("/text/stays-text", test_text_stays_text);
	g_test_add_func("/parallel/nested", test_nested_loops_do_each_index_once);
	g_test_add_func("/kallsyms/find", test_kallsyms_finds_the_enclosing_symbol);
	g_test_add_func("/rank/select",
			test_a_rank_has_as_many_values_below_it_as_a_sort_would_leave);
	return g_test_run();
}
