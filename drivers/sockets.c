#define _GNU_SOURCE
#include "drivers/sockets.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* Open at once: the connection, a request to cancel, and perhaps one of the name service. */
enum {
    MOST_SOCKETS = 8
};

/* The driver closes it without a word, and the number may then be another file's. */
typedef struct Socket {
    int number;
    ino_t identity; /* 0 for none */
    int unacknowledged_milliseconds;
} Socket;

struct Sockets {
    Timeouts timeouts;
    pthread_mutex_t lock;
    Socket items[MOST_SOCKETS];
};

/* socket() can be given no context. */
static _Thread_local Sockets *listener;

Sockets *sockets_make(const Timeouts *timeouts)
{
    Sockets *sockets = memory_zeroed(1, sizeof *sockets);
    sockets->timeouts = *timeouts;
    pthread_mutex_init(&sockets->lock, NULL);
    return sockets;
}

void sockets_free(Sockets *sockets)
{
    if (sockets)
        pthread_mutex_destroy(&sockets->lock);
    free(sockets);
}

void sockets_listen(Sockets *sockets)
{
    listener = sockets;
}

static ino_t identify(int number)
{
    struct stat file;
    return fstat(number, &file) == 0 && S_ISSOCK(file.st_mode) ? file.st_ino : 0;
}

static bool is_open(const Socket *known)
{
    return known->identity != 0 && known->identity == identify(known->number);
}

/* It fails, and does no harm, on a socket that is not TCP's. */
static void set_option(int number, int option, int value)
{
    setsockopt(number, IPPROTO_TCP, option, &value, sizeof value);
}

static void set_timeouts(int number, const Timeouts *timeouts)
{
    const struct {
        int option;
        int value;
    } options[] = {
#ifdef TCP_KEEPIDLE
        {TCP_KEEPIDLE, timeouts->idle_seconds},
#endif
#ifdef TCP_USER_TIMEOUT
        {TCP_USER_TIMEOUT, timeouts->unacknowledged_milliseconds},
#endif
        {TCP_KEEPINTVL, timeouts->interval_seconds},
        {TCP_KEEPCNT, timeouts->probes},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i].value > 0)
            set_option(number, options[i].option, options[i].value);
}

static void adopt(Sockets *sockets, int number)
{
    int type = 0;
    socklen_t size = sizeof type;
    if (getsockopt(number, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM)
        return;
    /* An exit program that inherited it could speak as dpr, and would keep the session alive. */
    fcntl(number, F_SETFD, FD_CLOEXEC);
    set_timeouts(number, &sockets->timeouts);

    pthread_mutex_lock(&sockets->lock);
    size_t slot = 0;
    while (slot < MOST_SOCKETS - 1 && is_open(&sockets->items[slot]))
        slot++;
    sockets->items[slot] = (Socket){.number = number, .identity = identify(number)};
    pthread_mutex_unlock(&sockets->lock);
}

int socket(int domain, int type, int protocol)
{
    int (*original)(int, int, int) = NULL;
    void *found = dlsym(RTLD_NEXT, "socket");
    if (!found) {
        errno = ENOSYS;
        return -1;
    }
    memcpy((void *)&original, (const void *)&found, sizeof original);
    const int number = original(domain, type, protocol);
    if (number >= 0 && listener)
        adopt(listener, number);
    return number;
}

void sockets_cut(Sockets *sockets)
{
    pthread_mutex_lock(&sockets->lock);
    for (size_t i = 0; i < MOST_SOCKETS; i++)
        if (is_open(&sockets->items[i]))
            shutdown(sockets->items[i].number, SHUT_RDWR);
    pthread_mutex_unlock(&sockets->lock);
}

void sockets_allow_stall(Sockets *sockets, bool allowed)
{
#ifdef TCP_USER_TIMEOUT
    for (Socket *known = sockets->items; known < sockets->items + MOST_SOCKETS; known++) {
        int *limit = &known->unacknowledged_milliseconds;
        socklen_t size = sizeof *limit;
        if (is_open(known) &&
            (!allowed || getsockopt(known->number, IPPROTO_TCP, TCP_USER_TIMEOUT, limit, &size) == 0))
            set_option(known->number, TCP_USER_TIMEOUT, allowed ? 0 : *limit);
    }
#else
    (void)sockets;
    (void)allowed;
#endif
}
