#include "capture/tracing/recorder.h"

#include "capture/tracing/dat_file.h"
#include "capture/tracing/loss_page.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

/* A hole until it is written. A CPU that fills half of it pays for a move to a larger one. */
#define REGION_BYTES (256U << 20)
#define BATCH_BYTES (256U << 10)
/* SIGKILL costs the events of at most this long. */
#define FLUSH_MS 250
/*
 * Older kernels wake a reader for each event, and each read then ends on a part-empty page. So a
 * reader pauses for this long, divided by one more than the pages it got: least when it is busiest.
 */
#define PAUSE_US 20000
#define READER_NICENESS (-10)
#define FIRST_NAMES_MS 500
#define MAX_NAMES_MS 30000

typedef struct {
	FlRecorder *recorder;
	uint32_t cpu;
	uint64_t lost; /* as the pages written so far state it */
} Reader;

struct FlRecorder {
	FlTracer *tracer;
	char *folder;
	FlDatFile *file;
	int stop_fd, failure_fd;
	Reader *readers;
	GPtrArray *threads;
	GError *failure; /* the first; set atomically */
};

static void note_failure(FlRecorder *recorder, GError *error)
{
	if (!g_atomic_pointer_compare_and_exchange(&recorder->failure, NULL, error)) {
		g_error_free(error);
		return;
	}
	fl_tracer_stop(recorder->tracer, NULL);
	eventfd_write(recorder->failure_fd, 1);
}

/* Events that the kernel has overwritten, and that no page in the file counts yet. */
static uint64_t count_unstated(const Reader *reader)
{
	g_autofree char *stats = fl_tracer_dup_stats(reader->recorder->tracer, reader->cpu, NULL);
	const char *line = stats ? strstr(stats, "\noverrun:") : NULL;
	uint64_t overrun = line ? strtoull(line + strlen("\noverrun:"), NULL, 10) : 0;

	return overrun - MIN(overrun, reader->lost);
}

/* A loss may be given the count of one that follows it closely, but their sum is right. */
static bool write_batch(Reader *reader, uint8_t *pages, size_t size, GError **error)
{
	FlDatFile *file = reader->recorder->file;
	size_t page_bytes = (size_t)getpagesize(), done = 0;

	for (size_t at = 0; at < size; at += page_bytes) {
		uint64_t stated;
		if (!fl_page_get_loss(pages + at, &stated))
			continue;

		uint64_t count = MIN(count_unstated(reader), stated ? stated : UINT64_MAX);
		g_autofree uint8_t *first = g_malloc(page_bytes);
		if ((stated && count == stated) || !fl_page_split_loss(pages + at, first, count)) {
			reader->lost += stated;
			continue;
		}
		reader->lost += count;
		if (!fl_dat_file_append(file, reader->cpu, pages + done, at - done, error) ||
		    !fl_dat_file_append(file, reader->cpu, first, page_bytes, error))
			return false;
		done = at;
	}
	return fl_dat_file_append(file, reader->cpu, pages + done, size - done, error);
}

/*
 * Stops at the writer's own page: to read on would take a new page for every few events. The first
 * page may be short for another reason, as the rest of one that was read in part.
 */
static size_t read_full_pages(const Reader *reader, uint8_t *batch, size_t wanted)
{
	size_t page_bytes = (size_t)getpagesize(), count = 0;

	for (uint8_t *page = batch; count < wanted; page += page_bytes) {
		if (!fl_tracer_read_pages(reader->recorder->tracer, reader->cpu, page, 1))
			break;
		if (++count > 1 && fl_page_count_bytes(page) < page_bytes / 2)
			break;
	}
	return count;
}

/* Returns the pages moved to the file, or -1 on failure. */
static ssize_t drain(Reader *reader, uint8_t *batch, bool is_last)
{
	FlRecorder *recorder = reader->recorder;
	size_t page_bytes = (size_t)getpagesize(), wanted = BATCH_BYTES / page_bytes, total = 0;

	for (size_t count = wanted; count == wanted; total += count) {
		GError *error = NULL;
		count = is_last ? fl_tracer_read_pages(recorder->tracer, reader->cpu, batch, wanted)
				: read_full_pages(reader, batch, wanted);
		if (count && !write_batch(reader, batch, count * page_bytes, &error)) {
			note_failure(recorder, error);
			return -1;
		}
	}
	return (ssize_t)total;
}

static void *read_cpu(void *data)
{
	Reader *reader = data;
	g_autofree uint8_t *batch = g_malloc(BATCH_BYTES);
	struct pollfd waits[] = {
		{ reader->recorder->stop_fd, POLLIN },
		{ fl_tracer_get_fd(reader->recorder->tracer, reader->cpu), POLLIN },
	};

	/* Where that is allowed, this thread goes ahead of the load that fills its buffer. */
	setpriority(PRIO_PROCESS, (id_t)gettid(), READER_NICENESS);
	while (!waits[0].revents) {
		poll(waits, G_N_ELEMENTS(waits), FLUSH_MS);

		ssize_t pages = drain(reader, batch, waits[0].revents);
		if (pages < 0)
			break;
		if (waits[1].revents)
			g_usleep(PAUSE_US / ((size_t)pages + 1));
	}
	return NULL;
}

static bool describe(FlRecorder *recorder, GPtrArray *stats, GError **error)
{
	g_autofree char *names = fl_tracer_dup_task_names(recorder->tracer, error);

	return names && fl_dat_file_describe(recorder->file, names, stats, error);
}

/* So that a recording that is killed still names its tasks. It also notices a dead helper. */
static void *keep_names(void *data)
{
	FlRecorder *recorder = data;
	struct pollfd stop = { recorder->stop_fd, POLLIN };
	GError *error = NULL;

	for (int ms = FIRST_NAMES_MS; !error && poll(&stop, 1, ms) <= 0;
	     ms = MIN(2 * ms, MAX_NAMES_MS))
		describe(recorder, NULL, &error);
	if (error)
		note_failure(recorder, error);
	return NULL;
}

static bool add_thread(FlRecorder *recorder, GThreadFunc run, void *data, GError **error)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	GThread *thread = g_thread_try_new("flameline-trace", run, data, error);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (thread)
		g_ptr_array_add(recorder->threads, thread);
	return thread != NULL;
}

FlRecorder *fl_recorder_new(FlTracer *tracer, const char *folder, GError **error)
{
	g_autoptr(FlRecorder) recorder = g_new0(FlRecorder, 1);
	g_autofree char *path = g_build_filename(folder, "trace.dat", NULL);
	uint32_t cpus = fl_tracer_count_cpus(tracer);

	recorder->tracer = tracer;
	recorder->folder = g_strdup(folder);
	recorder->threads = g_ptr_array_new();
	recorder->readers = g_new(Reader, cpus);
	recorder->stop_fd = eventfd(0, EFD_CLOEXEC);
	recorder->failure_fd = eventfd(0, EFD_CLOEXEC);
	if (recorder->stop_fd < 0 || recorder->failure_fd < 0) {
		fl_set_error(error, FL_ERROR_IO, "cannot record: %s", g_strerror(errno));
		return NULL;
	}

	g_autoptr(GBytes) formats = fl_tracer_dup_formats(tracer, error);
	recorder->file = formats ? fl_dat_file_new(path, formats, cpus, REGION_BYTES, error) : NULL;
	if (!recorder->file || !add_thread(recorder, keep_names, recorder, error))
		return NULL;
	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		recorder->readers[cpu] = (Reader){ recorder, cpu };
		if (fl_tracer_get_fd(tracer, cpu) >= 0 &&
		    !add_thread(recorder, read_cpu, &recorder->readers[cpu], error))
			return NULL;
	}
	return g_steal_pointer(&recorder);
}

/* Tracing stops first, or a busy CPU's reader might never reach the end. */
static void stop(FlRecorder *recorder)
{
	GError *error = NULL;

	if (!recorder->threads->len)
		return;
	if (!fl_tracer_stop(recorder->tracer, &error))
		note_failure(recorder, error);
	eventfd_write(recorder->stop_fd, 1);
	for (guint i = 0; i < recorder->threads->len; i++)
		g_thread_join(recorder->threads->pdata[i]);
	g_ptr_array_set_size(recorder->threads, 0);
}

void fl_recorder_free(FlRecorder *recorder)
{
	if (!recorder)
		return;
	stop(recorder);
	if (recorder->stop_fd >= 0)
		close(recorder->stop_fd);
	if (recorder->failure_fd >= 0)
		close(recorder->failure_fd);
	fl_dat_file_free(recorder->file);
	g_ptr_array_unref(recorder->threads);
	g_clear_error(&recorder->failure);
	g_free(recorder->readers);
	g_free(recorder->folder);
	g_free(recorder);
}

int fl_recorder_get_failure_fd(const FlRecorder *recorder)
{
	return recorder->failure_fd;
}

static bool write_stats(FlRecorder *recorder, GError **error)
{
	g_autoptr(GPtrArray) stats = g_ptr_array_new_with_free_func(g_free);

	for (uint32_t cpu = 0; cpu < fl_tracer_count_cpus(recorder->tracer); cpu++) {
		if (fl_tracer_get_fd(recorder->tracer, cpu) < 0)
			continue;

		g_autofree char *text = fl_tracer_dup_stats(recorder->tracer, cpu, error);
		if (!text)
			return false;
		g_ptr_array_add(stats, g_strdup_printf("CPU: %u\n%s", cpu, text));
	}
	return describe(recorder, stats, error);
}

static bool write_hists(FlRecorder *recorder, GError **error)
{
	for (const char *const *event = fl_tracer_get_hist_events(recorder->tracer); *event;
	     event++) {
		g_autofree char *name =
			g_strdelimit(g_strdup_printf("hist-%s.txt", *event), "/", '-');
		g_autofree char *path = g_build_filename(recorder->folder, name, NULL);
		g_autoptr(GBytes) text = fl_tracer_dup_hist(recorder->tracer, *event, error);
		if (!text || !g_file_set_contents_full(path, g_bytes_get_data(text, NULL),
						       (gssize)g_bytes_get_size(text),
						       G_FILE_SET_CONTENTS_CONSISTENT, 0600, error))
			return false;
	}
	return true;
}

bool fl_recorder_finish(FlRecorder *recorder, FlRecorded *recorded, GError **error)
{
	GError *cause = NULL;

	stop(recorder);
	*recorded = (FlRecorded){ 0 };
	if (!fl_tracer_count_lost(recorder->tracer, &recorded->lost_events, &cause) ||
	    !write_stats(recorder, &cause) || !write_hists(recorder, &cause))
		note_failure(recorder, cause);
	recorded->data_bytes = fl_dat_file_squeeze(recorder->file);
	if (recorder->failure)
		g_propagate_error(error, g_error_copy(recorder->failure));
	return !recorder->failure;
}
