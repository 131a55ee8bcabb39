/*
 * How the events are printed whose fields "key=value" alone would get wrong: those with task
 * names or paths, which may hold anything; with keys that differ from the binary format's; and
 * with no keys.
 *
 * A pattern is literal text and fields. A field is {K}, named by the "key=" before it, {K:name},
 * or {K:} to leave it out. "key=value" pairs may follow the end of a pattern. K is one of:
 */
#pragma once
#include "formats/ftrace_text/chars.h"

typedef enum {
	FL_FORM_COMM = 'c',	  /* a task's name */
	FL_FORM_TEXT = 's',	  /* the longest text that lets the rest match; once in a pattern */
	FL_FORM_REST = 'r',	  /* text to the end */
	FL_FORM_ANY = 'a',	  /* a number or text, up to the next literal or a space */
	FL_FORM_SYMBOL = 'f',	  /* the same, of which only the function's name counts */
	FL_FORM_POINTER = 'p',	  /* the same, in hexadecimal unless it is hidden */
	FL_FORM_STATE = 't',	  /* a task's state, in letters or as a number */
	FL_FORM_DECIMAL = 'd',	  /* with any padding before it */
	FL_FORM_HEX = 'x',	  /* unsigned */
	FL_FORM_SIGNED_HEX = 'X', /* 64 bits of two's complement */
} FlFormKind;

#define FL_FORM_MAX_STEPS 10

typedef struct {
	FlChars literal; /* comes before the field */
	FlChars name;
	FlFormKind kind; /* 0 in the last step, which has only its literal */
} FlFormStep;

typedef struct FlForm {
	FlFormStep steps[FL_FORM_MAX_STEPS];
	const struct FlForm *next; /* to try if this one does not match */
} FlForm;

/* The first form to try for @event, a bare name. Never NULL, and never freed. */
const FlForm *fl_ftext_find_forms(const char *event);
