/*
 * delay PORT MILLISECONDS LOG: a slow link to a port of this machine, with that time for a round trip.
 *
 * Prints its own port, and runs until standard input closes. It adds a byte to LOG whenever a client has
 * waited for the server: it sends after an answer, and has sent nothing for as long as a round trip takes.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    CLIENT,
    SERVER,
    PIECE_BYTES = 256 * 1024
};

typedef struct Piece {
    struct Piece *next;
    double due;
    size_t size; /* 0 for the end of the connection */
    size_t sent;
    char bytes[];
} Piece;

/* What one end has sent, on its way to the other. */
typedef struct {
    Piece *first;
    Piece *last;
    bool ended;
} Queue;

static double trip_ms;

static _Noreturn void die(const char *what)
{
    perror(what);
    exit(EXIT_FAILURE);
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void take(int from, Queue *queue)
{
    static char bytes[PIECE_BYTES];
    const ssize_t got = read(from, bytes, sizeof bytes);
    const size_t size = got > 0 ? (size_t)got : 0;
    Piece *piece = malloc(sizeof *piece + size);
    if (!piece)
        die("malloc");
    *piece = (Piece){.due = now_ms() + trip_ms / 2, .size = size};
    memcpy(piece->bytes, bytes, size);
    *(queue->first ? &queue->last->next : &queue->first) = piece;
    queue->last = piece;
    queue->ended = size == 0;
}

static void give(int to, Queue *queue)
{
    Piece *piece = queue->first;
    if (piece->size == 0)
        exit(EXIT_SUCCESS);
    const ssize_t sent = send(to, piece->bytes + piece->sent, piece->size - piece->sent, MSG_DONTWAIT);
    piece->sent += sent > 0 ? (size_t)sent : 0;
    if (piece->sent == piece->size) {
        queue->first = piece->next;
        free(piece);
    }
}

/* Returns how long poll() may wait. */
static int choose_events(struct pollfd *ends, const Queue *queues)
{
    int wait = -1;
    for (int end = CLIENT; end <= SERVER; end++) {
        const Piece *coming = queues[!end].first;
        const double left = coming ? coming->due - now_ms() : 0;
        ends[end].events = (short)((queues[end].ended ? 0 : POLLIN) | (coming && left < 0.5 ? POLLOUT : 0));
        if (left >= 0.5 && (wait < 0 || left < wait))
            wait = (int)(left + 0.5);
    }
    return wait;
}

static _Noreturn void relay(int client, int server, int log)
{
    struct pollfd ends[] = {{.fd = client}, {.fd = server}};
    Queue queues[2] = {0};
    double last_sent = 0;
    bool answered = true;
    for (;;) {
        poll(ends, 2, choose_events(ends, queues));
        if (ends[CLIENT].revents & POLLIN) {
            if (answered && now_ms() - last_sent >= trip_ms - 1 && write(log, ".", 1) != 1)
                die("write");
            last_sent = now_ms();
            answered = false;
        }
        for (int end = CLIENT; end <= SERVER; end++) {
            if (ends[end].revents & POLLIN)
                take(ends[end].fd, &queues[end]);
            if ((ends[end].revents & POLLOUT) && queues[!end].first)
                give(ends[end].fd, &queues[!end]);
        }
        answered = answered || (ends[CLIENT].revents & POLLOUT);
    }
}

static int prompt(int socket)
{
    if (socket < 0 || setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0)
        die("socket");
    return socket;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        die("usage: delay PORT MILLISECONDS LOG");
    trip_ms = strtod(argv[2], NULL);
    const int log = open(argv[3], O_WRONLY | O_CREAT | O_APPEND, 0600);
    const int listener = prompt(socket(AF_INET, SOCK_STREAM, 0));
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (log < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 8) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0)
        die("listen");
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);

    address.sin_port = htons((uint16_t)strtoul(argv[1], NULL, 10));
    struct pollfd watched[] = {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = listener, .events = POLLIN}};
    while (poll(watched, 2, -1) > 0 && !watched[0].revents) {
        const int client = prompt(accept(listener, NULL, NULL));
        if (fork() == 0) {
            const int server = prompt(socket(AF_INET, SOCK_STREAM, 0));
            if (connect(server, (struct sockaddr *)&address, sizeof address) != 0)
                die("connect");
            relay(client, server, log);
        }
        close(client);
    }
    return EXIT_SUCCESS;
}
