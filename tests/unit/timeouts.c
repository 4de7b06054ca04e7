#include "tests/unit/unit.h"

#include "dialects/products.h"
#include "drivers/odbc/text_transport.h"
#include "drivers/timed_call.h"

#include <semaphore.h>
#include <stdlib.h>

#define PSQLODBC "Driver=/nowhere/psqlodbcw.so;"
#define MAODBC "Driver=/nowhere/libmaodbc.so;"
#define OTHER_DRIVER "Driver=/nowhere/other.so;"

static Address address_of(const char *name)
{
    Address address = {0};
    unsetenv("PGCONNECT_TIMEOUT");
    unsetenv("PGSERVICE");
    assert_true(address_parse(&known_products, name, unit_arena, &address, unit_error));
    return address;
}

static const char *driver_option(const char *name, const char *key)
{
    const Address address = address_of(name);
    Attributes attributes = {0};
    assert_true(odbc_connection_string(&address, OPEN_EXISTING, unit_arena, &attributes, unit_error));
    return attributes_get(&attributes, key);
}

UNIT_TEST(a_users_time_out_for_connecting_wins)
{
    assert_int_equal(address_of(PSQLODBC).timeouts.connect_seconds, 30);
    assert_int_equal(address_of(PSQLODBC "connect_timeout=5").timeouts.connect_seconds, 5);
    assert_int_equal(address_of(PSQLODBC "pqopt={connect_timeout=5}").timeouts.connect_seconds, 0);
    assert_int_equal(address_of(MAODBC).timeouts.connect_seconds, 30);
    assert_int_equal(address_of(MAODBC "CONN_TIMEOUT=5").timeouts.connect_seconds, 0);
    assert_int_equal(address_of(OTHER_DRIVER).timeouts.connect_seconds, 0);
    assert_int_equal(address_of(OTHER_DRIVER "answer_timeout=1.5").timeouts.answer, 1500 * MILLISECOND);
}

/* dpr adds this to every connection, to recognise a pooler. */
#define ENCODING " client_encoding='SQL_ASCII'"

UNIT_TEST(psqlodbc_gets_the_keep_alives_that_the_user_has_not_given_it)
{
    assert_string_equal(driver_option(PSQLODBC "keepalives_count=7", "pqopt"),
                        "keepalives_idle='30' keepalives_interval='10' keepalives_count='7' "
                        "tcp_user_timeout='60000'" ENCODING);
    assert_string_equal(
        driver_option(PSQLODBC "KeepaliveTime=9;tcp_user_timeout=0;pqopt={keepalives_count=2}", "pqopt"),
        "keepalives_count='2' keepalives_interval='10'" ENCODING);
    assert_string_equal(driver_option(PSQLODBC "SSLmode=prefer;keepalives_idle=5;pqopt={service=s}", "pqopt"),
                        "service='s' keepalives_idle='5'" ENCODING);
}

UNIT_TEST(mariadbs_driver_gets_the_answer_time_out_in_whole_seconds)
{
    assert_null(driver_option(MAODBC, "READ_TIMEOUT"));
    assert_string_equal(driver_option(MAODBC "answer_timeout=1.5", "READ_TIMEOUT"), "2");
    assert_string_equal(driver_option(MAODBC "answer_timeout=3", "WRITE_TIMEOUT"), "3");
    assert_string_equal(driver_option(MAODBC "answer_timeout=3;READ_TIMEOUT=9", "READ_TIMEOUT"), "9");
    assert_null(driver_option(MAODBC "answer_timeout=31536000", "READ_TIMEOUT"));
}

typedef struct Gate {
    sem_t opened;
    sem_t released;
} Gate;

static void wait_at_gate(void *context)
{
    sem_wait(&((Gate *)context)->opened);
}

static void note_release(void *context)
{
    sem_post(&((Gate *)context)->released);
}

UNIT_TEST(an_overdue_call_is_released_only_after_it_has_returned)
{
    static Gate gate;
    TimedCall *overdue = NULL;
    sem_init(&gate.opened, 0, 1);
    sem_init(&gate.released, 0, 0);
    assert_true(timed_call_run(wait_at_gate, &gate, MINUTE, &overdue, unit_error));
    assert_null(overdue);

    assert_false(timed_call_run(wait_at_gate, &gate, 10 * MILLISECOND, &overdue, unit_error));
    assert_int_equal(unit_error->id, MSG_SILENT);
    timed_call_abandon(overdue, note_release);
    assert_int_equal(sem_trywait(&gate.released), -1);
    sem_post(&gate.opened);
    assert_int_equal(sem_wait(&gate.released), 0);
}
