#include "cli/monitor/http.h"

#include <unistd.h>

#ifdef HAVE_MICROHTTPD

#include "base/text.h"

#include <dlfcn.h>
#include <microhttpd.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CONNECTIONS = 64,
    IDLE_SECONDS = 10,
    REQUEST_BYTES = 32 * 1024
};

typedef enum Path {
    PATH_PAGE,
    PATH_METRICS,
    PATH_HEALTH,
    PATHS
} Path;

static const char *const paths[PATHS] = {
    [PATH_PAGE] = "/", [PATH_METRICS] = "/metrics", [PATH_HEALTH] = "/healthz"};
static const char PLAIN[] = "text/plain; charset=utf-8";

/* The library reference-counts responses, so one may be replaced while it is being sent. */
typedef struct Response {
    unsigned status;
    struct MHD_Response *response; /* NULL where memory has run out, or nothing is published yet */
} Response;

struct Http {
    struct MHD_Daemon *daemon;
    bool on_loopback;
    pthread_mutex_t lock; /* protects the responses */
    Response responses[PATHS];
};

/* The library is loaded only here. Linked, it and its TLS libraries would add 5 ms and 3 MB to every command.
 */
static const char LIBRARY[] = "libmicrohttpd.so.12";

static struct {
    __typeof__(MHD_add_response_header) *add_response_header;
    __typeof__(MHD_create_response_from_buffer) *create_response_from_buffer;
    __typeof__(MHD_destroy_response) *destroy_response;
    __typeof__(MHD_lookup_connection_value) *lookup_connection_value;
    __typeof__(MHD_queue_response) *queue_response;
    __typeof__(MHD_start_daemon) *start_daemon;
    __typeof__(MHD_stop_daemon) *stop_daemon;
} mhd;

static bool load_library(Error *error)
{
    const struct {
        const char *name;
        void *place;
    } functions[] = {
        {"MHD_add_response_header", &mhd.add_response_header},
        {"MHD_create_response_from_buffer", &mhd.create_response_from_buffer},
        {"MHD_destroy_response", &mhd.destroy_response},
        {"MHD_lookup_connection_value", &mhd.lookup_connection_value},
        {"MHD_queue_response", &mhd.queue_response},
        {"MHD_start_daemon", &mhd.start_daemon},
        {"MHD_stop_daemon", &mhd.stop_daemon},
    };
    void *library = dlopen(LIBRARY, RTLD_NOW);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *symbol = library ? dlsym(library, functions[i].name) : NULL;
        if (!symbol) {
            error_set(error, MSG_NO_MONITOR, "the monitor cannot load libmicrohttpd: %s", dlerror());
            return FAIL_ADVISING(error, "Install it; Debian's package is libmicrohttpd12.");
        }
        memcpy(functions[i].place, &symbol, sizeof symbol);
    }
    return true;
}

static Response make_response(unsigned status, const char *type, const char *body)
{
    const char *const headers[][2] = {{MHD_HTTP_HEADER_CONTENT_TYPE, type},
                                      {MHD_HTTP_HEADER_CACHE_CONTROL, "no-store"},
                                      {MHD_HTTP_HEADER_CONNECTION, "close"},
                                      {MHD_HTTP_HEADER_ALLOW, "GET, HEAD"},
                                      {"X-Content-Type-Options", "nosniff"}};
    struct MHD_Response *response =
        mhd.create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);
    for (size_t i = 0; response && i < COUNT_OF(headers); i++)
        mhd.add_response_header(response, headers[i][0], headers[i][1]);
    return (Response){status, response};
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    const Response reply = make_response(status, PLAIN, why);
    if (!reply.response)
        return MHD_NO;
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        mhd.add_response_header(reply.response, "Refresh", "1");
    const enum MHD_Result result = mhd.queue_response(connection, status, reply.response);
    mhd.destroy_response(reply.response);
    return result;
}

static enum MHD_Result serve(Http *http, struct MHD_Connection *connection, Path path)
{
    pthread_mutex_lock(&http->lock);
    const Response reply = http->responses[path];
    const enum MHD_Result result =
        reply.response ? mhd.queue_response(connection, reply.status, reply.response)
                       : refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "dpr is taking its first look.\n");
    pthread_mutex_unlock(&http->lock);
    return result;
}

/* It responds as soon as the headers are in, so a request's body is never read. */
static enum MHD_Result
handle(void *context, struct MHD_Connection *connection, const char *url, const char *method,
       const char *version, const char *body,
       size_t *body_size, /* NOLINT(readability-non-const-parameter): the library's type */
       void **state)
{
    Http *http = context;
    const char *host = mhd.lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST);
    (void)version;
    (void)body;
    (void)body_size;
    (void)state;
    if (http->on_loopback && host && !host_is_literal(host))
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "On loopback, dpr answers only as localhost or by its address.\n");
    if (!text_equal(method, MHD_HTTP_METHOD_GET) && !text_equal(method, MHD_HTTP_METHOD_HEAD))
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "The monitor only reads.\n");
    for (Path path = PATH_PAGE; path < PATHS; path++)
        if (text_equal(url, paths[path]))
            return serve(http, connection, path);
    return refuse(connection, MHD_HTTP_NOT_FOUND, "The monitor has /, /metrics and /healthz.\n");
}

bool http_start(const Listener *listener, Http **started, Error *error)
{
    if (!load_library(error)) {
        close(listener->socket);
        return false;
    }
    Http *http = memory_zeroed(1, sizeof *http);
    http->on_loopback = listener->on_loopback;
    pthread_mutex_init(&http->lock, NULL);
    http->daemon =
        mhd.start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, handle, http,
                         MHD_OPTION_LISTEN_SOCKET, listener->socket, MHD_OPTION_CONNECTION_LIMIT,
                         (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES, MHD_OPTION_END);
    if (!http->daemon) {
        http_stop(http);
        return FAIL(error, MSG_CANNOT_LISTEN, "the web server for %s did not start", listener->url);
    }
    *started = http;
    return true;
}

static void replace_responses(Http *http, const Response responses[PATHS])
{
    pthread_mutex_lock(&http->lock);
    for (Path path = PATH_PAGE; path < PATHS; path++) {
        if (http->responses[path].response)
            mhd.destroy_response(http->responses[path].response);
        http->responses[path] = responses[path];
    }
    pthread_mutex_unlock(&http->lock);
}

void http_publish(Http *http, const HttpContent *content)
{
    Buffer policy = {0};
    const Response responses[PATHS] = {
        [PATH_PAGE] = make_response(MHD_HTTP_OK, "text/html; charset=utf-8", buffer_text(&content->page)),
        [PATH_METRICS] = make_response(MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                                       buffer_text(&content->metrics)),
        [PATH_HEALTH] = make_response(content->healthy ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, PLAIN,
                                      buffer_text(&content->health)),
    };
    buffer_format(&policy,
                  "default-src 'none'; style-src 'nonce-%s'; script-src 'nonce-%s'; connect-src 'self'; "
                  "img-src data:; base-uri 'none'; form-action 'none'",
                  content->nonce, content->nonce);
    if (responses[PATH_PAGE].response)
        mhd.add_response_header(responses[PATH_PAGE].response, "Content-Security-Policy",
                                buffer_text(&policy));
    buffer_free(&policy);
    replace_responses(http, responses);
}

void http_stop(Http *http)
{
    if (http->daemon)
        mhd.stop_daemon(http->daemon);
    replace_responses(http, (const Response[PATHS]){{0}});
    pthread_mutex_destroy(&http->lock);
    free(http);
}

#else

bool http_start(const Listener *listener, Http **started, Error *error)
{
    *started = NULL;
    close(listener->socket);
    error_set(error, MSG_NO_MONITOR, "this dpr was built without libmicrohttpd, which the monitor needs");
    return FAIL_ADVISING(
        error, "Install it (Debian's package is libmicrohttpd-dev), run configure, and build again.");
}

void http_publish(Http *http, const HttpContent *content)
{
    (void)http;
    (void)content;
}

void http_stop(Http *http)
{
    (void)http;
}

#endif
