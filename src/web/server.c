#include "web/server.h"

#include "base/error.h"
#include "query/json.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <sys/random.h>
#include <unistd.h>

#define TOKEN_CHARS 32
#define MAX_CONNECTIONS 256
#define MAX_REQUEST_BYTES (256 << 10)
#define MAX_BODY_BYTES (1 << 20)
#define IDLE_SECONDS 120

struct FlServer {
	struct MHD_Daemon *daemon;
	FlRoute route;
	void *context;
	char token[TOKEN_CHARS + 1];
	char *url;
};

static const char *const headers[][2] = {
	{ "Content-Security-Policy",
	  "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
	  "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" },
	{ "X-Content-Type-Options", "nosniff" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
	{ "Referrer-Policy", "no-referrer" },
	{ "Cache-Control", "no-store" },
};

FlReply fl_reply_error(unsigned status, const char *message)
{
	g_auto(FlJson) json;

	fl_json_init(&json, g_string_new(NULL));
	fl_json_object(&json, NULL);
	fl_json_string(&json, "error", message);
	fl_json_end_line(&json);
	return (FlReply){ status, "application/json", json.out };
}

/* Any port will do, since an SSH tunnel may use another. */
static bool is_loopback_host(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };

	for (size_t i = 0; host && i < G_N_ELEMENTS(names); i++) {
		size_t size = strlen(names[i]);
		if (g_ascii_strncasecmp(host, names[i], size) == 0 &&
		    (!host[size] || (host[size] == ':' &&
				     !host[size + 1 + strspn(host + size + 1, "0123456789")])))
			return true;
	}
	return false;
}

static bool has_token(const FlServer *server, struct MHD_Connection *connection)
{
	const char *given = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token");
	const char *header =
		MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
	volatile char difference = 0;

	if (!given && header && g_ascii_strncasecmp(header, "Bearer ", strlen("Bearer ")) == 0)
		given = header + strlen("Bearer ");
	if (!given || strlen(given) != TOKEN_CHARS)
		return false;
	/* The time this takes must not tell how much of a guess was right. */
	for (size_t i = 0; i < TOKEN_CHARS; i++)
		difference = (char)(difference | (given[i] ^ server->token[i]));
	return !difference;
}

static enum MHD_Result add_argument(void *arguments, enum MHD_ValueKind kind G_GNUC_UNUSED,
				    const char *name, const char *value)
{
	FlArgument argument = { name, value ? value : "" };

	if (*name && strcmp(name, "token") != 0)
		g_array_append_val(arguments, argument);
	return MHD_YES;
}

/* Has no body if the request may go on. */
static FlReply screen(const FlServer *server, struct MHD_Connection *connection, const char *method)
{
	const char *length =
		MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");

	if (!is_loopback_host(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
		return fl_reply_error(MHD_HTTP_FORBIDDEN,
				      "the host must be 127.0.0.1 or localhost");
	if (!has_token(server, connection))
		return fl_reply_error(MHD_HTTP_FORBIDDEN,
				      "wrong or missing token: use the URL that flameline printed");
	if (!g_strv_contains((const char *[]){ "GET", "HEAD", "POST", NULL }, method))
		return fl_reply_error(MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and POST are served");
	if (length && g_ascii_strtoull(length, NULL, 10) > MAX_BODY_BYTES)
		return fl_reply_error(MHD_HTTP_CONTENT_TOO_LARGE, "the body is over 1 MiB");
	return (FlReply){ 0 };
}

static FlReply answer(const FlServer *server, struct MHD_Connection *connection, const char *path,
		      const GByteArray *posted)
{
	g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(FlArgument));
	g_autoptr(GBytes) body = posted ? g_bytes_new(posted->data, posted->len) : NULL;

	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_argument, arguments);
	return server->route(server->context, path, arguments, body, server->token);
}

static void free_body(void *context G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED,
		      void **body, enum MHD_RequestTerminationCode reason G_GNUC_UNUSED)
{
	g_clear_pointer((GByteArray **)body, g_byte_array_unref);
}

static enum MHD_Result handle(void *server, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version G_GNUC_UNUSED,
			      const char *upload, size_t *upload_size, void **state)
{
	bool posts = strcmp(method, "POST") == 0;
	GByteArray *body = *state;

	if (*upload_size) {
		if (!body || !posts || *upload_size > MAX_BODY_BYTES - body->len)
			return MHD_NO;
		g_byte_array_append(body, (const guint8 *)upload, (guint)*upload_size);
		*upload_size = 0;
		return MHD_YES;
	}

	/* An answer to the first call spares reading a body, but closes the connection. */
	FlReply reply = { 0 };
	if (body || strcmp(method, "GET") != 0)
		reply = screen(server, connection, method);
	if (!body && !reply.body) {
		*state = g_byte_array_new();
		return MHD_YES;
	}
	if (!reply.body)
		reply = answer(server, connection, path, posts ? body : NULL);

	size_t size = reply.body->len;
	struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(
		size, g_string_free(reply.body, FALSE), g_free);
	MHD_add_response_header(response, "Content-Type", reply.content_type);
	for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
		MHD_add_response_header(response, headers[i][0], headers[i][1]);

	enum MHD_Result result = MHD_queue_response(connection, reply.status, response);
	MHD_destroy_response(response);
	return result;
}

/* The library would open the socket, but not say why that failed. */
static int listen_on_loopback(uint16_t *port, GError **error)
{
	struct sockaddr_in address = { AF_INET, htons(*port), { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&address, &size)) {
		fl_set_error(error, FL_ERROR_IO, "cannot listen on port %u: %s", *port,
			     g_strerror(errno));
		if (fd >= 0)
			close(fd);
		return -1;
	}
	*port = ntohs(address.sin_port);
	return fd;
}

FlServer *fl_server_start(uint16_t port, FlRoute route, void *context, GError **error)
{
	g_autoptr(FlServer) server = g_new(FlServer, 1);
	uint8_t random[TOKEN_CHARS / 2];

	*server = (FlServer){ .route = route, .context = context };
	if (getentropy(random, sizeof(random))) {
		fl_set_error(error, FL_ERROR_IO, "cannot make a token: %s", g_strerror(errno));
		return NULL;
	}
	for (size_t i = 0; i < sizeof(random); i++)
		g_snprintf(server->token + 2 * i, 3, "%02x", random[i]);

	int fd = listen_on_loopback(&port, error);
	if (fd < 0)
		return NULL;
	server->url = g_strdup_printf("http://127.0.0.1:%u/?token=%s", port, server->token);
	server->daemon = MHD_start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, port,
		NULL, NULL, handle, server, MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		(size_t)MAX_REQUEST_BYTES, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
		MHD_OPTION_NOTIFY_COMPLETED, free_body, NULL, MHD_OPTION_END);
	if (!server->daemon) {
		fl_set_error(error, FL_ERROR_IO, "cannot start the server");
		return NULL;
	}
	return g_steal_pointer(&server);
}

void fl_server_free(FlServer *server)
{
	if (!server)
		return;
	g_clear_pointer(&server->daemon, MHD_stop_daemon);
	g_free(server->url);
	g_free(server);
}

const char *fl_server_get_url(const FlServer *server)
{
	return server->url;
}
