/*
 * The checks of 'dpr doctor' that differ by engine: whether the login has the rights for its work. They only
 * read.
 */
#ifndef DPR_DIALECTS_CHECKUP_H
#define DPR_DIALECTS_CHECKUP_H

#include "base/diagnostics.h"
#include "dialects/rights.h"
#include "dialects/session.h"

/* What the login must be able to do, beyond writing to the server, which every role in a replication needs.
 */
typedef enum Duty {
    DUTY_PREPARE = 1 << 0, /* to create the control tables */
    DUTY_CAPTURE = 1 << 1, /* to put triggers on tables */
    DUTY_CREATE = 1 << 2   /* to create target tables */
} Duty;

struct CheckupOps {
    /* A query for the server's version, and the login as 'dpr grant' takes it. */
    const char *identify;
    /* Adds a problem to `remarks` for each right or setting that is missing. */
    bool (*check_server)(Session *session, unsigned duties, Diagnostics *diagnostics, Error *error);
    /* Optional: the same for these Rights on an existing table, and with `triggers` for creating triggers on
     * it. */
    bool (*check_table)(Session *session, const Name *table, unsigned rights, bool triggers,
                        Diagnostics *diagnostics, Error *error);
};

extern const CheckupOps sqlite_checkup;
extern const CheckupOps postgresql_checkup;
extern const CheckupOps mariadb_checkup;

/* The names of the rights, as GRANT spells them. */
TextList rights_words(unsigned rights, Arena *arena);
/* Adds the problem that the login lacks the rights in `words`, unless that is empty. `object` and `grantee`
 * are SQL, and `shown` is the object's name for the message. */
void checkup_lack(const Session *session, const TextList *words, const char *shown, const char *object,
                  const char *grantee, Diagnostics *diagnostics);

#endif
