#define _GNU_SOURCE

#include "tests/chaos/proxy.h"

#include "tests/support/scene.h"

#include <ctype.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CLIENT,
    SERVER,
    ENDS
};

enum {
    MOST_WIRES = 128,
    PIECE = 16384
};

/* A socket, and what has been read from it and not passed on yet. */
typedef struct {
    int socket;
    size_t size;
    size_t sent;
    char data[PIECE];
} End;

typedef struct {
    bool is_open;
    Cut cut; /* that has hit it */
    End ends[ENDS];
} Wire;

struct Proxy {
    const atomic_int *server_port;
    int port;
    int listener;
    int bell; /* wakes the thread */
    pthread_t thread;
    pthread_mutex_t lock; /* for all below */
    bool closing;
    Cut waiting;
    int spared;
    int hits;
    Wire wires[MOST_WIRES];
};

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static void close_end(End *end, bool resets)
{
    if (end->socket < 0)
        return;
    if (resets)
        setsockopt(end->socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(end->socket);
    end->socket = -1;
}

static void close_wire(Wire *wire, bool resets)
{
    for (int i = 0; wire->is_open && i < ENDS; i++)
        close_end(&wire->ends[i], resets);
    wire->is_open = false;
}

static int reach_server(const Proxy *proxy)
{
    const struct sockaddr_in address = loopback(*proxy->server_port);
    const int server = address.sin_port ? socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (server < 0 || connect(server, (const struct sockaddr *)&address, sizeof address) == 0 ||
        errno == EINPROGRESS)
        return server;
    close(server);
    return -1;
}

static void admit(Proxy *proxy)
{
    const int client = accept4(proxy->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (client < 0)
        return;
    Wire *wire = proxy->wires;
    while (wire < proxy->wires + MOST_WIRES && wire->is_open)
        wire++;
    const int sockets[ENDS] = {client, wire < proxy->wires + MOST_WIRES ? reach_server(proxy) : -1};
    if (sockets[SERVER] < 0) {
        close(client);
        return;
    }
    wire->is_open = true;
    wire->cut = CUT_NONE;
    for (int i = 0; i < ENDS; i++) {
        wire->ends[i].socket = sockets[i];
        wire->ends[i].size = wire->ends[i].sent = 0;
        setsockopt(sockets[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
}

/* The word as a statement's end, so neither READ COMMITTED nor ON COMMIT DROP. Both protocols send SQL as it
 * is. */
static bool holds_commit(const End *end)
{
    static const char word[] = "COMMIT";
    const char *limit = end->data + end->size;
    for (const char *at = end->data; (at = memmem(at, (size_t)(limit - at), word, strlen(word)));) {
        at += strlen(word);
        if (at == limit || *at == '\0' || *at == ';')
            return true;
    }
    return false;
}

static void watch_for_commit(Proxy *proxy, Wire *wire)
{
    if (proxy->waiting == CUT_NONE || !holds_commit(&wire->ends[CLIENT]) || proxy->spared-- > 0)
        return;
    wire->cut = proxy->waiting;
    proxy->waiting = CUT_NONE;
    if (wire->cut == CUT_DELAY) {
        close_end(&wire->ends[CLIENT], true);
        proxy->hits++;
    }
}

static bool is_relayed(const Wire *wire)
{
    return wire->is_open && (wire->cut == CUT_NONE || wire->cut == CUT_ANSWER);
}

/* False once the other end has gone. */
static bool pass_on(Wire *wire, int from)
{
    End *end = &wire->ends[from];
    const ssize_t sent =
        send(wire->ends[!from].socket, end->data + end->sent, end->size - end->sent, MSG_NOSIGNAL);
    end->sent += sent > 0 ? (size_t)sent : 0;
    if (end->sent == end->size)
        end->size = end->sent = 0;
    return sent >= 0 || errno == EAGAIN;
}

static void relay(Proxy *proxy, Wire *wire, int from)
{
    End *end = &wire->ends[from];
    if (end->size == 0) {
        const ssize_t got = recv(end->socket, end->data, PIECE, 0);
        if (got < 0 && errno == EAGAIN)
            return;
        const bool is_answer = got > 0 && from == SERVER && wire->cut == CUT_ANSWER;
        if (got <= 0 || is_answer) {
            proxy->hits += is_answer;
            close_wire(wire, is_answer);
            return;
        }
        end->size = (size_t)got;
        if (from == CLIENT)
            watch_for_commit(proxy, wire);
    }
    if (is_relayed(wire) && !pass_on(wire, from))
        close_wire(wire, false);
}

/* One entry for each way through each wire: it waits to read, or to pass on what it has read. */
static void list_waits(const Proxy *proxy, struct pollfd *waits)
{
    for (int i = 0; i < MOST_WIRES * ENDS; i++) {
        const Wire *wire = &proxy->wires[i / ENDS];
        const int from = i % ENDS;
        const bool holds = wire->ends[from].size > 0;
        waits[i] = (struct pollfd){is_relayed(wire) ? wire->ends[holds ? !from : from].socket : -1,
                                   holds ? POLLOUT : POLLIN, 0};
    }
}

static void *serve(void *argument)
{
    Proxy *proxy = argument;
    struct pollfd waits[2 + MOST_WIRES * ENDS] = {{proxy->bell, POLLIN, 0}, {proxy->listener, POLLIN, 0}};
    pthread_mutex_lock(&proxy->lock);
    while (!proxy->closing) {
        list_waits(proxy, waits + 2);
        nfds_t count = LENGTH(waits);
        while (waits[count - 1].fd < 0)
            count--;
        pthread_mutex_unlock(&proxy->lock);
        poll(waits, count, -1);
        pthread_mutex_lock(&proxy->lock);
        for (nfds_t i = 0; i + 2 < count; i++)
            if (waits[i + 2].revents && is_relayed(&proxy->wires[i / ENDS]))
                relay(proxy, &proxy->wires[i / ENDS], (int)(i % ENDS));
        if (waits[0].revents)
            eventfd_read(proxy->bell, &(eventfd_t){0});
        if (waits[1].revents)
            admit(proxy);
    }
    pthread_mutex_unlock(&proxy->lock);
    return NULL;
}

/* A socket that the thread is polling closes only once it has woken. */
static void unlock_and_wake(Proxy *proxy)
{
    eventfd_write(proxy->bell, 1);
    pthread_mutex_unlock(&proxy->lock);
}

static void close_proxy(void *argument)
{
    Proxy *proxy = argument;
    pthread_mutex_lock(&proxy->lock);
    proxy->closing = true;
    unlock_and_wake(proxy);
    pthread_join(proxy->thread, NULL);
    for (int i = 0; i < MOST_WIRES; i++)
        close_wire(&proxy->wires[i], true);
    close(proxy->listener);
    close(proxy->bell);
}

Proxy *proxy_open(const atomic_int *server_port)
{
    Proxy *proxy = allocate(sizeof *proxy);
    struct sockaddr_in address = loopback(0);
    proxy->server_port = server_port;
    proxy->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    proxy->bell = eventfd(0, EFD_CLOEXEC);
    if (proxy->listener < 0 || proxy->bell < 0 ||
        bind(proxy->listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        getsockname(proxy->listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0 ||
        listen(proxy->listener, MOST_WIRES) != 0 || pthread_mutex_init(&proxy->lock, NULL) != 0 ||
        pthread_create(&proxy->thread, NULL, serve, proxy) != 0)
        give_up("cannot open a proxy: %s", strerror(errno));
    proxy->port = ntohs(address.sin_port);
    at_end(close_proxy, proxy);
    return proxy;
}

int proxy_port(const Proxy *proxy)
{
    return proxy->port;
}

/*
 * A socket that demands a longer time to live than this machine gives its packets discards them all, and
 * acknowledges none. Unlike a socket filter, that needs no privilege.
 */
static bool deafen(const Wire *wire)
{
    for (int i = 0; i < ENDS; i++) {
        const int socket = wire->ends[i].socket;
        int given = 0;
        if (getsockopt(socket, IPPROTO_IP, IP_TTL, &given, &(socklen_t){sizeof given}) != 0 ||
            setsockopt(socket, IPPROTO_IP, IP_MINTTL, &(int){given + 1}, sizeof(int)) != 0)
            return false;
    }
    return true;
}

void proxy_cut(Proxy *proxy, Cut cut, int spared)
{
    pthread_mutex_lock(&proxy->lock);
    proxy->hits = 0;
    proxy->spared = spared;
    proxy->waiting = cut >= CUT_ANSWER ? cut : CUT_NONE;
    for (Wire *wire = proxy->wires; cut < CUT_ANSWER && wire < proxy->wires + MOST_WIRES; wire++) {
        if (!is_relayed(wire) || proxy->spared-- > 0 || (cut == CUT_DROP && !deafen(wire)))
            continue;
        proxy->hits++;
        wire->cut = cut;
        if (cut == CUT_RESET)
            close_wire(wire, true);
    }
    unlock_and_wake(proxy);
}

int proxy_hits(Proxy *proxy)
{
    pthread_mutex_lock(&proxy->lock);
    const int hits = proxy->hits;
    pthread_mutex_unlock(&proxy->lock);
    return hits;
}

int proxy_mend(Proxy *proxy)
{
    pthread_mutex_lock(&proxy->lock);
    const int hits = proxy->hits;
    proxy->waiting = CUT_NONE;
    for (Wire *wire = proxy->wires; wire < proxy->wires + MOST_WIRES; wire++) {
        if (!wire->is_open || is_relayed(wire))
            continue;
        if (wire->cut == CUT_DELAY)
            pass_on(wire, CLIENT);
        close_wire(wire, wire->cut != CUT_DELAY);
    }
    unlock_and_wake(proxy);
    return hits;
}
