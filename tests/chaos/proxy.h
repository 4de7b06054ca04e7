/* A relay on loopback between dpr and one server, which can break the connections in several ways. */
#ifndef TESTS_CHAOS_PROXY_H
#define TESTS_CHAOS_PROXY_H

#include <stdatomic.h>

typedef struct Proxy Proxy;

typedef enum {
    CUT_NONE,
    /* These hit the connections that there are. New ones work. */
    CUT_RESET, /* both ends are notified */
    CUT_DROP,  /* neither is notified, and no packet is acknowledged any more, not even a keep-alive */
    CUT_STALL, /* neither is notified, and packets are acknowledged but not passed on */
    /* These wait for a COMMIT. */
    CUT_ANSWER, /* the server gets it and answers, and the client gets a reset instead */
    CUT_DELAY   /* the client gets a reset at once, and the server gets the COMMIT only at proxy_restore() */
} Cut;

/* Lasts until the scenario ends. Each new connection goes to the port that `server_port` then holds. */
Proxy *proxy_open(const atomic_int *server_port);
int proxy_port(const Proxy *proxy);

/* The first `spared` connections or COMMITs are left alone. */
void proxy_cut(Proxy *proxy, Cut cut, int spared);
/* How many connections the last cut has hit so far. */
int proxy_hits(Proxy *proxy);
/* Cancels a waiting cut, delivers a delayed COMMIT, and closes the hung connections. Returns how many
 * connections were hit. */
int proxy_restore(Proxy *proxy);

#endif
