#include "tests/unit/unit.h"

#include "base/clock.h"
#include "drivers/sockets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static Timeouts read_from(DriverFamily family, const char *text)
{
    Attributes attributes;
    Timeouts timeouts = {0};
    assert_true(attributes_parse(text, unit_arena, &attributes, unit_error) &&
                timeouts_read(family, &attributes, unit_arena, &timeouts, unit_error));
    return timeouts;
}

static int option(int number, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    assert_int_equal(getsockopt(number, IPPROTO_TCP, name, &value, &size), 0);
    return value;
}

UNIT_TEST(a_users_time_out_for_connecting_wins)
{
    unsetenv("PGCONNECT_TIMEOUT");
    unsetenv("PGSERVICE");
    assert_int_equal(read_from(DRIVER_POSTGRESQL, "").connect_seconds, 30);
    assert_int_equal(read_from(DRIVER_POSTGRESQL, "connect_timeout=5").connect_seconds, 5);
    assert_int_equal(read_from(DRIVER_POSTGRESQL, "pqopt={connect_timeout=5}").connect_seconds, 0);
    assert_int_equal(read_from(DRIVER_MARIADB, "").connect_seconds, 30);
    assert_int_equal(read_from(DRIVER_MARIADB, "CONN_TIMEOUT=5").connect_seconds, 0);
    assert_int_equal(read_from(DRIVER_OTHER, "").connect_seconds, 0);
    assert_int_equal(read_from(DRIVER_OTHER, "answer_timeout=1.5").answer, 1500 * MILLISECOND);
}

UNIT_TEST(a_drivers_socket_starts_with_the_time_outs)
{
    const Timeouts timeouts = read_from(DRIVER_MARIADB, "keepalives_count=7");
    Sockets *sockets = sockets_make(&timeouts);
    sockets_listen(sockets);
    const int drivers = socket(AF_INET, SOCK_STREAM, 0);
    sockets_listen(NULL);
    const int other = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(option(drivers, TCP_KEEPIDLE), 30);
    assert_int_equal(option(drivers, TCP_KEEPINTVL), 10);
    assert_int_equal(option(drivers, TCP_KEEPCNT), 7);
    assert_int_equal(fcntl(drivers, F_GETFD), FD_CLOEXEC);
    assert_int_equal(option(other, TCP_USER_TIMEOUT), 0);
    sockets_allow_stall(sockets, true);
    assert_int_equal(option(drivers, TCP_USER_TIMEOUT), 0);
    sockets_allow_stall(sockets, false);
    assert_int_equal(option(drivers, TCP_USER_TIMEOUT), 60000);
    close(drivers);
    close(other);
    sockets_free(sockets);
}

UNIT_TEST(a_cut_spares_a_socket_that_has_taken_the_number_of_a_closed_one)
{
    int pair[2];
    Sockets *sockets = sockets_make(&(Timeouts){0});
    sockets_listen(sockets);
    const int closed = socket(AF_UNIX, SOCK_STREAM, 0);
    sockets_listen(NULL);
    close(closed);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    assert_int_equal(pair[0], closed);

    sockets_cut(sockets);
    assert_int_equal(send(pair[0], "x", 1, MSG_NOSIGNAL), 1);
    close(pair[0]);
    close(pair[1]);
    sockets_free(sockets);
}
