/* A user's pattern, matched against bytes on any thread. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef enum {
	FL_MATCH_EXACT,
	FL_MATCH_GLOB,	    /* of the whole text, with *, ? and [...] */
	FL_MATCH_SUBSTRING, /* in any letter case */
	FL_MATCH_REGEX,
} FlMatchKind;

typedef struct FlMatcher FlMatcher;

FlMatcher *fl_matcher_new(FlMatchKind kind, const char *pattern, GError **error);
void fl_matcher_free(FlMatcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlMatcher, fl_matcher_free)

bool fl_matcher_matches(FlMatcher *matcher, const char *text, size_t size);
/* Fails if a match was given up as too costly; from then on nothing matched. */
bool fl_matcher_check(const FlMatcher *matcher, GError **error);
