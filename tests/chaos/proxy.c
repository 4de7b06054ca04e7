#define _GNU_SOURCE

#include "tests/chaos/proxy.h"

#include "tests/support/fixture.h"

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
    MOST_CHANNELS = 128,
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
    Cut cut; /* the cut that has hit this connection */
    End ends[ENDS];
} Channel;

struct Proxy {
    const atomic_int *server_port;
    int port;
    int listener;
    int wakeup; /* wakes the thread */
    pthread_t thread;
    pthread_mutex_t lock; /* protects all fields below */
    bool closing;
    Cut waiting;
    int spared;
    int hits;
    Channel channels[MOST_CHANNELS];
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

static void close_channel(Channel *channel, bool resets)
{
    for (int i = 0; channel->is_open && i < ENDS; i++)
        close_end(&channel->ends[i], resets);
    channel->is_open = false;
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
    Channel *channel = proxy->channels;
    while (channel < proxy->channels + MOST_CHANNELS && channel->is_open)
        channel++;
    const int sockets[ENDS] = {client, channel < proxy->channels + MOST_CHANNELS ? reach_server(proxy) : -1};
    if (sockets[SERVER] < 0) {
        close(client);
        return;
    }
    channel->is_open = true;
    channel->cut = CUT_NONE;
    for (int i = 0; i < ENDS; i++) {
        channel->ends[i].socket = sockets[i];
        channel->ends[i].size = channel->ends[i].sent = 0;
        setsockopt(sockets[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    }
}

/* Matches COMMIT at the end of a statement, so neither READ COMMITTED nor ON COMMIT DROP. Both protocols send
 * SQL as plain text. */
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

static void watch_for_commit(Proxy *proxy, Channel *channel)
{
    if (proxy->waiting == CUT_NONE || !holds_commit(&channel->ends[CLIENT]) || proxy->spared-- > 0)
        return;
    channel->cut = proxy->waiting;
    proxy->waiting = CUT_NONE;
    if (channel->cut == CUT_DELAY) {
        close_end(&channel->ends[CLIENT], true);
        proxy->hits++;
    }
}

static bool is_relayed(const Channel *channel)
{
    return channel->is_open && (channel->cut == CUT_NONE || channel->cut == CUT_ANSWER);
}

/* False once the other end has gone. */
static bool pass_on(Channel *channel, int from)
{
    End *end = &channel->ends[from];
    const ssize_t sent =
        send(channel->ends[!from].socket, end->data + end->sent, end->size - end->sent, MSG_NOSIGNAL);
    end->sent += sent > 0 ? (size_t)sent : 0;
    if (end->sent == end->size)
        end->size = end->sent = 0;
    return sent >= 0 || errno == EAGAIN;
}

static void relay(Proxy *proxy, Channel *channel, int from)
{
    End *end = &channel->ends[from];
    if (end->size == 0) {
        const ssize_t got = recv(end->socket, end->data, PIECE, 0);
        if (got < 0 && errno == EAGAIN)
            return;
        const bool is_answer = got > 0 && from == SERVER && channel->cut == CUT_ANSWER;
        if (got <= 0 || is_answer) {
            proxy->hits += is_answer;
            close_channel(channel, is_answer);
            return;
        }
        end->size = (size_t)got;
        if (from == CLIENT)
            watch_for_commit(proxy, channel);
    }
    if (is_relayed(channel) && !pass_on(channel, from))
        close_channel(channel, false);
}

/* One entry for each direction of each channel: it waits to read, or to forward what it has read. */
static void list_waits(const Proxy *proxy, struct pollfd *waits)
{
    for (int i = 0; i < MOST_CHANNELS * ENDS; i++) {
        const Channel *channel = &proxy->channels[i / ENDS];
        const int from = i % ENDS;
        const bool holds = channel->ends[from].size > 0;
        waits[i] = (struct pollfd){is_relayed(channel) ? channel->ends[holds ? !from : from].socket : -1,
                                   holds ? POLLOUT : POLLIN, 0};
    }
}

static void *serve(void *argument)
{
    Proxy *proxy = argument;
    struct pollfd waits[2 + MOST_CHANNELS * ENDS] = {{proxy->wakeup, POLLIN, 0},
                                                     {proxy->listener, POLLIN, 0}};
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
            if (waits[i + 2].revents && is_relayed(&proxy->channels[i / ENDS]))
                relay(proxy, &proxy->channels[i / ENDS], (int)(i % ENDS));
        if (waits[0].revents)
            eventfd_read(proxy->wakeup, &(eventfd_t){0});
        if (waits[1].revents)
            admit(proxy);
    }
    pthread_mutex_unlock(&proxy->lock);
    return NULL;
}

/* A socket that the thread is polling closes only once it has woken. */
static void unlock_and_wake(Proxy *proxy)
{
    eventfd_write(proxy->wakeup, 1);
    pthread_mutex_unlock(&proxy->lock);
}

static void close_proxy(void *argument)
{
    Proxy *proxy = argument;
    pthread_mutex_lock(&proxy->lock);
    proxy->closing = true;
    unlock_and_wake(proxy);
    pthread_join(proxy->thread, NULL);
    for (int i = 0; i < MOST_CHANNELS; i++)
        close_channel(&proxy->channels[i], true);
    close(proxy->listener);
    close(proxy->wakeup);
}

Proxy *proxy_open(const atomic_int *server_port)
{
    Proxy *proxy = allocate(sizeof *proxy);
    struct sockaddr_in address = loopback(0);
    proxy->server_port = server_port;
    proxy->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    proxy->wakeup = eventfd(0, EFD_CLOEXEC);
    if (proxy->listener < 0 || proxy->wakeup < 0 ||
        bind(proxy->listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        getsockname(proxy->listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0 ||
        listen(proxy->listener, MOST_CHANNELS) != 0 || pthread_mutex_init(&proxy->lock, NULL) != 0 ||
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
static bool drop_packets(const Channel *channel)
{
    for (int i = 0; i < ENDS; i++) {
        const int socket = channel->ends[i].socket;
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
    for (Channel *channel = proxy->channels; cut < CUT_ANSWER && channel < proxy->channels + MOST_CHANNELS;
         channel++) {
        if (!is_relayed(channel) || proxy->spared-- > 0 || (cut == CUT_DROP && !drop_packets(channel)))
            continue;
        proxy->hits++;
        channel->cut = cut;
        if (cut == CUT_RESET)
            close_channel(channel, true);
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

int proxy_restore(Proxy *proxy)
{
    pthread_mutex_lock(&proxy->lock);
    const int hits = proxy->hits;
    proxy->waiting = CUT_NONE;
    for (Channel *channel = proxy->channels; channel < proxy->channels + MOST_CHANNELS; channel++) {
        if (!channel->is_open || is_relayed(channel))
            continue;
        if (channel->cut == CUT_DELAY)
            pass_on(channel, CLIENT);
        close_channel(channel, channel->cut != CUT_DELAY);
    }
    unlock_and_wake(proxy);
    return hits;
}
