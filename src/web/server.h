/*
 * An HTTP server for one user. It listens on loopback; a random token keeps out the machine's other
 * users, and a check of Host keeps out web pages that point a name of their own at 127.0.0.1.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct FlServer FlServer;

typedef struct {
	unsigned status;
	const char *content_type;
	GString *body; /* handed over */
} FlReply;

typedef struct {
	const char *name, *value;
} FlArgument;

/*
 * Answers a permitted request, on any thread. @arguments (FlArgument) leave out the token. @body is
 * that of a POST, and NULL for a GET.
 */
typedef FlReply (*FlRoute)(void *context, const char *path, const GArray *arguments, GBytes *body,
			   const char *token);

/* Port 0 picks a free one. */
FlServer *fl_server_start(uint16_t port, FlRoute route, void *context, GError **error);
/* Waits for running requests. */
void fl_server_free(FlServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlServer, fl_server_free)
const char *fl_server_get_url(const FlServer *server);

/* {"error": @message} */
FlReply fl_reply_error(unsigned status, const char *message);
