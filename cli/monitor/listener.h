/* The socket that the monitor listens on. */
#ifndef DPR_CLI_MONITOR_LISTENER_H
#define DPR_CLI_MONITOR_LISTENER_H

#include "base/error.h"

#define DEFAULT_ENDPOINT "127.0.0.1:8470"

typedef struct Endpoint {
    const char *host;
    const char *port;
} Endpoint;

typedef struct Listener {
    int socket;
    const char *url; /* with the address and the port that it got */
    bool on_loopback;
} Listener;

/* HOST:PORT, [IPv6]:PORT, or for loopback :PORT or PORT. Fails with MSG_USAGE. */
MUST_CHECK bool endpoint_parse(const char *text, Arena *arena, Endpoint *endpoint, Error *error);
MUST_CHECK bool listener_open(const Endpoint *endpoint, Arena *arena, Listener *listener, Error *error);

/* Whether a request's Host is localhost or an IP address. Refusing other names prevents DNS rebinding. */
bool host_is_literal(const char *header);

#endif
