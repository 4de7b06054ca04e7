/* Users and their rights, on an engine that has them. A NULL user is everybody. */
#ifndef DPR_DIALECTS_RIGHTS_H
#define DPR_DIALECTS_RIGHTS_H

#include "dialects/dialect.h"

typedef enum Right {
    RIGHT_READ = 1 << 0,
    RIGHT_INSERT = 1 << 1,
    RIGHT_UPDATE = 1 << 2, /* also to lock the table, and to move its counters on */
    RIGHT_DELETE = 1 << 3,
    RIGHT_CREATE_BESIDE = 1 << 4 /* other tables, in its schema */
} Right;

#define RIGHT_WRITE (RIGHT_READ | RIGHT_INSERT | RIGHT_UPDATE | RIGHT_DELETE)

/* Each fails as ERROR_PERMISSION where the login may not do it. A missing table is ignored. */
struct RightOps {
    bool (*list_users)(Session *session, Arena *arena, TextList *users, Error *error);
    /* `owner` becomes NULL where there is no such table. */
    bool (*read_owner)(Session *session, const Name *table, Arena *arena, const char **owner, Error *error);
    /* Also grants what is needed to reach the table. */
    bool (*grant)(Session *session, const char *user, const Name *table, unsigned rights, Error *error);
    bool (*revoke)(Session *session, const char *user, const Name *table, Error *error);
    /* Lets the user read and prune the change tables that are made from now on, whoever makes them. */
    bool (*grant_later_changes)(Session *session, const char *user, Error *error);
    /* Undoes `grant_later_changes`, and revokes the rights on the schema of the control tables. */
    bool (*revoke_control_schema)(Session *session, const char *user, Error *error);
};

#endif
