/* An open input: all its bytes, unpacked if they were gzipped, and a name for messages. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Real traces pack 5 to 30 times. A small file may unpack further, since that costs little. */
#define FL_MAX_PACKING_RATIO 200

static inline uint64_t fl_max_unpacked_bytes(uint64_t packed_bytes)
{
	return ((uint64_t)256 << 20) + packed_bytes * FL_MAX_PACKING_RATIO;
}

/* Where the user says that symbols are. Each may be NULL. */
typedef struct {
	char *symfs; /* a folder that stands for the profiled machine's "/" */
	GBytes *kallsyms;
} FlSymbolPaths;

/* What will be asked of a file. A command that asks one thing is spared the rest of the index. */
typedef enum {
	FL_FOR_ANYTHING,
	FL_FOR_PROFILES,
	FL_FOR_EVENTS, /* with their tasks, but no track */
} FlPurpose;

typedef struct {
	char *name;
	char *path; /* absolute, if it can be opened again; otherwise NULL */
	GBytes *bytes;
	const FlSymbolPaths *symbol_paths; /* lent; may be NULL */
	int64_t shift_ns;		   /* to add to its times */
	bool is_folder;			   /* then it has a @path, and no bytes */
	bool cut_off;			   /* the gzip stream ended early */
	bool is_foreign; /* a stranger sent it: no file that it names may be opened */
	FlPurpose purpose;
} FlInput;

/* A file in $TMPDIR with no name, which is gone once closed and unmapped. -1 on failure. */
int fl_open_temporary(GError **error);

/* Maps a plain file; copies a pipe or a gzip stream to a nameless temporary file. Leaves @fd open.
 */
FlInput *fl_input_open_fd(int fd, const char *name, GError **error);
/* Takes a reference to @bytes. */
FlInput *fl_input_new(GBytes *bytes, const char *name);
/* Shares the bytes. */
FlInput *fl_input_dup(const FlInput *input);
void fl_input_free(FlInput *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlInput, fl_input_free)
