#include "capture/privilege/launch.h"

#include "capture/helper/serve.h"
#include "capture/privilege/privilege.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define HELPER_NAME "flameline-helper"
#define MAX_COMPLAINT_BYTES 256

char *fl_privilege_find_helper(void)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *own_folder = g_path_get_dirname(self ? self : "/");
	const char *folders[] = { ".", FL_HELPER_FROM_BIN, FL_HELPER_DIR };

	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
		g_autofree char *name = g_build_filename(folders[i], HELPER_NAME, NULL);
		g_autofree char *path = g_canonicalize_filename(name, own_folder);
		if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
			return g_steal_pointer(&path);
	}
	return NULL;
}

static int wait_for(pid_t pid)
{
	int status = 0;

	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return status;
}

/* So that Ctrl-C ends a password prompt, whatever the caller has blocked. */
static void unblock_signals(G_GNUC_UNUSED void *data)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns a wait status, and adds to @complaints unless that is 0. Prompts go to the terminal. */
static int run_through(const char *const *argv, int socket_fd, GString *complaints)
{
	const char *tool = argv[0];
	int output_fd = memfd_create(tool, MFD_CLOEXEC), status = W_EXITCODE(127, 0);
	char text[MAX_COMPLAINT_BYTES] = "not installed";
	GPid pid;

	if (g_spawn_async_with_fds(NULL, (char **)argv, NULL,
				   G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, unblock_signals,
				   NULL, &pid, socket_fd, output_fd, output_fd, NULL)) {
		status = wait_for(pid);

		ssize_t size = pread(output_fd, text, sizeof(text) - 1, 0);
		text[MAX(size, 0)] = '\0';
		text[strcspn(text, "\r\n")] = '\0';
	}
	if (output_fd >= 0)
		close(output_fd);
	if (status) {
		bool is_signed = g_str_has_prefix(text, tool);
		g_string_append_printf(complaints, "%s%s%s%s", complaints->len ? "; " : "",
				       is_signed ? "" : tool, is_signed ? "" : ": ",
				       *text ? text : "failed");
	}
	return status;
}

static char *dup_own_command(void)
{
	g_autoptr(GString) command = g_string_new(NULL);
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *words = NULL;
	size_t size = 0;

	g_file_get_contents("/proc/self/cmdline", &words, &size, NULL);
	for (size_t at = 0; at < size; at += strlen(words + at) + 1) {
		const char *word = at || !self ? words + at : self;
		g_autofree char *quoted = g_shell_quote(word);
		bool is_plain =
			*word &&
			!word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_/.,:=+")];
		g_string_append_printf(command, " %s", is_plain ? word : quoted);
	}
	return g_strdup(command->str);
}

static bool elevate(int socket_fd, GError **error)
{
	g_autofree char *helper = fl_privilege_find_helper();
	/* In polkit 122, pkexec's own prompt refuses even the right password. sudo asks instead. */
	const char *tools[][4] = { { "pkexec", "--disable-internal-agent", helper },
				   { "sudo", helper } };
	g_autoptr(GString) complaints =
		g_string_new(helper ? "" : HELPER_NAME " is not in " FL_HELPER_DIR);

	for (size_t i = 0; helper && i < G_N_ELEMENTS(tools); i++) {
		int status = run_through(tools[i], socket_fd, complaints);
		if (!status)
			return true;
		if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
			break;
	}

	g_autofree char *command = dup_own_command();
	return fl_fail(error, FL_ERROR_IO,
		       "this needs root, and the helper did not start (%s). Run: sudo%s",
		       complaints->str, command);
}

static bool fork_helper(int socket_fd, GError **error)
{
	pid_t pid = fork();

	if (pid == 0)
		fl_helper_run(socket_fd);
	if (pid < 0 || wait_for(pid) != 0)
		return fl_fail(error, FL_ERROR_IO, "cannot start a process for the helper");
	return true;
}

int fl_helper_launch(GError **error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
		fl_set_error(error, FL_ERROR_IO, "no socket for the helper: %s", g_strerror(errno));
		return -1;
	}

	bool ok = geteuid() == 0 ? fork_helper(ends[1], error) : elevate(ends[1], error);
	close(ends[1]);
	if (!ok)
		close(ends[0]);
	return ok ? ends[0] : -1;
}
