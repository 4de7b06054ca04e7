/* The monitor's web server. Its thread serves what was last published, so no request reaches a database. */
#ifndef DPR_CLI_MONITOR_HTTP_H
#define DPR_CLI_MONITOR_HTTP_H

#include "cli/monitor/listener.h"

typedef struct Http Http;

typedef struct HttpContent {
    Buffer page;
    const char *nonce; /* of the page's style and script */
    Buffer metrics;
    Buffer health;
    bool healthy;
} HttpContent;

/* Takes ownership of the socket, even on failure. Fails if libmicrohttpd is missing. */
MUST_CHECK bool http_start(const Listener *listener, Http **http, Error *error);
/* Copies the content. Until the first call, every path responses 503. */
void http_publish(Http *http, const HttpContent *content);
void http_stop(Http *http);

#endif
