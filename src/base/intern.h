/* Strings numbered from 1, each stored once. Number 0 is the empty string. */
#pragma once
#include <glib.h>
#include <stdint.h>

typedef struct FlStrings FlStrings;

FlStrings *fl_strings_new(void);
void fl_strings_free(FlStrings *strings);
/* Any thread may add. @text ends at @size bytes or at a NUL. */
uint32_t fl_strings_add(FlStrings *strings, const char *text, size_t size);
/* Not while another thread adds. */
const char *fl_strings_get(const FlStrings *strings, uint32_t id);
