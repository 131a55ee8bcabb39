#include "analysis/matcher.h"

#include "base/error.h"

#include <fnmatch.h>
#include <stdatomic.h>
#include <string.h>

/* Steps of backtracking for one text: far more than a sane pattern takes, and a few milliseconds.
 */
#define REGEX_PREFIX "(*LIMIT_MATCH=1000000)"

struct FlMatcher {
	FlMatchKind kind;
	char *pattern;
	size_t literal; /* leading bytes of the pattern that stand for themselves */
	GRegex *regex;
	atomic_bool gave_up;
};

static bool compile(FlMatcher *matcher, const char *pattern, GRegexCompileFlags flags,
		    GError **error)
{
	g_autofree char *limited = g_strconcat(REGEX_PREFIX, pattern, NULL);
	g_autoptr(GError) cause = NULL;

	matcher->regex = g_regex_new(limited, flags, 0, &cause);
	if (matcher->regex)
		return true;

	const char *reason = g_strrstr(cause->message, ": ");
	return fl_fail(error, FL_ERROR_USAGE, "\"%s\" is not a regular expression: %s", pattern,
		       reason ? reason + 2 : cause->message);
}

FlMatcher *fl_matcher_new(FlMatchKind kind, const char *pattern, GError **error)
{
	g_autoptr(FlMatcher) matcher = g_new0(FlMatcher, 1);
	g_autofree char *valid = g_utf8_make_valid(pattern, -1);

	matcher->kind = kind;
	matcher->pattern = g_strdup(pattern);
	matcher->literal = strcspn(pattern, kind == FL_MATCH_GLOB ? "*?[\\" : "");
	if (kind == FL_MATCH_REGEX && !compile(matcher, valid, 0, error))
		return NULL;
	if (kind == FL_MATCH_SUBSTRING && !g_str_is_ascii(pattern)) {
		g_autofree char *escaped = g_regex_escape_string(valid, -1);
		if (!compile(matcher, escaped, G_REGEX_CASELESS, error))
			return NULL;
	}
	return g_steal_pointer(&matcher);
}

void fl_matcher_free(FlMatcher *matcher)
{
	if (!matcher)
		return;
	g_clear_pointer(&matcher->regex, g_regex_unref);
	g_free(matcher->pattern);
	g_free(matcher);
}

static bool matches_regex(FlMatcher *matcher, const char *text, size_t size)
{
	g_autofree char *valid = g_utf8_make_valid(text, (gssize)size);
	g_autoptr(GError) error = NULL;

	if (matcher->gave_up)
		return false;

	bool found = g_regex_match_full(matcher->regex, valid, -1, 0, 0, NULL, &error);
	if (error)
		matcher->gave_up = true;
	return found;
}

bool fl_matcher_matches(FlMatcher *matcher, const char *text, size_t size)
{
	if (matcher->regex)
		return matches_regex(matcher, text, size);
	if (matcher->kind != FL_MATCH_SUBSTRING) {
		const char *rest = matcher->pattern + matcher->literal;
		if (size < matcher->literal ||
		    memcmp(text, matcher->pattern, matcher->literal) != 0)
			return false;
		if (!*rest)
			return size == matcher->literal;
		if (strcmp(rest, "*") == 0)
			return true;
	}

	char small[512];
	g_autofree char *large = size < sizeof(small) ? NULL : g_malloc(size + 1);
	char *terminated = memcpy(large ? large : small, text, size);
	terminated[size] = '\0';
	return matcher->kind == FL_MATCH_GLOB ? fnmatch(matcher->pattern, terminated, 0) == 0
					      : strcasestr(terminated, matcher->pattern) != NULL;
}

bool fl_matcher_check(const FlMatcher *matcher, GError **error)
{
	if (!matcher || !matcher->gave_up)
		return true;
	return fl_fail(error, FL_ERROR_USAGE,
		       "the regular expression \"%s\" backtracks too much; simplify it",
		       matcher->pattern);
}
