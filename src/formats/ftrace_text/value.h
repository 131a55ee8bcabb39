/* Turns a field's printed value back into a number, where it was one. */
#pragma once
#include "formats/ftrace_text/forms.h"
#include "model/source.h"

/* Text that is not what @kind promises comes back as a string. The value points into @text. */
FlValue fl_ftext_convert(FlFormKind kind, FlChars text);
