/* The text names no systems, so they come from a table of common events. */
#pragma once

/* NULL for an event that is not in the table. */
const char *fl_ftext_find_system(const char *event);
