/* The monitor's web server. Its own thread hands out what was last published, so no request reaches a
 * database. */
#ifndef DPR_CLI_MONITOR_HTTP_H
#define DPR_CLI_MONITOR_HTTP_H

#include "cli/monitor/listener.h"

typedef struct Http Http;

typedef struct Edition {
    Buffer page;
    const char *nonce; /* of the page's style and script */
    Buffer metrics;
    Buffer health;
    bool healthy;
} Edition;

/* Takes the socket over, even if it fails, as it does without libmicrohttpd. */
MUST_CHECK bool http_start(const Listener *listener, Http **http, Error *error);
/* Copies what it needs. Until the first edition, every path answers 503. */
void http_publish(Http *http, const Edition *edition);
void http_stop(Http *http);

#endif
