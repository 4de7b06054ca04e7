#include "cli/monitor/listener.h"

#include "base/number.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

enum {
    LOOPBACK_NET = 127
};

bool endpoint_parse(const char *text, Arena *arena, Endpoint *endpoint, Error *error)
{
    const char *colon = strrchr(text, ':');
    const size_t size = colon ? (size_t)(colon - text) : 0;
    const bool bracketed = size > 2 && text[0] == '[' && text[size - 1] == ']';
    int64_t port = 0;
    endpoint->port = colon ? colon + 1 : text;
    endpoint->host = bracketed ? arena_copy(arena, text + 1, size - 2)
                     : size    ? arena_copy(arena, text, size)
                               : "127.0.0.1";
    return (!strpbrk(endpoint->host, bracketed ? "[]/@" : "[]/@:") && char_is_digit(*endpoint->port) &&
            integer_parse(endpoint->port, strlen(endpoint->port), &port) && port <= UINT16_MAX) ||
           FAIL(error, MSG_USAGE,
                "--listen takes HOST:PORT, [IPv6]:PORT or a PORT alone, with a port from 0 to %d",
                UINT16_MAX);
}

/* Returns 0, or errno. */
static int listen_at(const struct addrinfo *address, int *descriptor)
{
    const int on = 1;
    *descriptor = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*descriptor < 0)
        return errno;
    if (setsockopt(*descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(*descriptor, address->ai_addr, address->ai_addrlen) == 0 && listen(*descriptor, SOMAXCONN) == 0)
        return 0;
    const int failure = errno;
    close(*descriptor);
    return failure;
}

static void describe(Listener *listener, Arena *arena)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound;
    socklen_t size = sizeof bound;
    char host[INET6_ADDRSTRLEN] = "";
    memset(&bound, 0, sizeof bound);
    getsockname(listener->socket, &bound.any, &size);
    if (bound.any.sa_family == AF_INET6) {
        inet_ntop(AF_INET6, &bound.v6.sin6_addr, host, sizeof host);
        listener->url = arena_format(arena, "http://[%s]:%d/", host, ntohs(bound.v6.sin6_port));
        listener->on_loopback = IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr);
    } else {
        inet_ntop(AF_INET, &bound.v4.sin_addr, host, sizeof host);
        listener->url = arena_format(arena, "http://%s:%d/", host, ntohs(bound.v4.sin_port));
        listener->on_loopback = ntohl(bound.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == LOOPBACK_NET;
    }
}

bool listener_open(const Endpoint *endpoint, Arena *arena, Listener *listener, Error *error)
{
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    const int unknown = getaddrinfo(endpoint->host, endpoint->port, &wanted, &found);
    int failure = EADDRNOTAVAIL;
    for (const struct addrinfo *each = unknown ? NULL : found; each && failure && failure != EADDRINUSE;
         each = each->ai_next)
        failure = listen_at(each, &listener->socket);
    if (!unknown)
        freeaddrinfo(found);
    if (failure) {
        error_set(error, MSG_CANNOT_LISTEN, "cannot listen on port %s of %s: %s", endpoint->port,
                  endpoint->host, unknown ? gai_strerror(unknown) : strerror(failure));
        return FAIL_ADVISING(error, "Choose another address with --listen; port 0 takes a free one.");
    }
    describe(listener, arena);
    return true;
}

bool host_is_literal(const char *header)
{
    const bool bracketed = *header == '[';
    const size_t size = strcspn(header + bracketed, bracketed ? "]" : ":");
    char host[INET6_ADDRSTRLEN] = "";
    struct in6_addr address;
    if (size >= sizeof host)
        return false;
    memcpy(host, header + bracketed, size);
    return text_equal_fold(host, "localhost") ||
           inet_pton(bracketed ? AF_INET6 : AF_INET, host, &address) == 1;
}
