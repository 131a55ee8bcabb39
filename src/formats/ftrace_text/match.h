/* Matches an event's text against one form. */
#pragma once
#include "formats/ftrace_text/forms.h"

/* On success, sets one of @values for each field of @form and moves @text past the match. */
bool fl_ftext_match_form(const FlForm *form, FlChars *text, FlChars values[FL_FORM_MAX_STEPS]);
