/* What dpr doctor asks of an engine: whether the login could do the work. Nothing is tried out, or written.
 */
#ifndef DPR_DIALECTS_CHECKUP_H
#define DPR_DIALECTS_CHECKUP_H

#include "base/diagnostics.h"
#include "dialects/rights.h"
#include "dialects/session.h"

/* Beyond writing to the server at all, which every part in a replication takes. */
typedef enum Duty {
    DUTY_PREPARE = 1 << 0, /* to create the control tables */
    DUTY_CAPTURE = 1 << 1, /* to put triggers on tables */
    DUTY_CREATE = 1 << 2   /* to create target tables */
} Duty;

struct CheckupOps {
    /* A query for the server's version, and the login as 'dpr grant' takes it. */
    const char *identify;
    /* Adds a problem for each thing that stands in the way. */
    bool (*check_server)(Session *session, unsigned duties, Diagnostics *diagnostics, Error *error);
    /* Optional, likewise: for these Rights on a table that exists, and for putting `triggers` on it. */
    bool (*check_table)(Session *session, const Name *table, unsigned rights, bool triggers,
                        Diagnostics *diagnostics, Error *error);
};

extern const CheckupOps sqlite_checkup;
extern const CheckupOps postgresql_checkup;
extern const CheckupOps mariadb_checkup;

/* As GRANT spells them. */
TextList rights_words(unsigned rights, Arena *arena);
/* Adds the problem, if there are any such words. `object` and `grantee` are SQL, and `shown` is for people.
 */
void checkup_lack(const Session *session, const TextList *words, const char *shown, const char *object,
                  const char *grantee, Diagnostics *diagnostics);

#endif
