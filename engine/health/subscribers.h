/* The sets that a source keeps changes for, read from the source alone. A NULL source is *LOCAL. */
#ifndef DPR_ENGINE_HEALTH_SUBSCRIBERS_H
#define DPR_ENGINE_HEALTH_SUBSCRIBERS_H

#include "catalog/source.h"
#include "engine/context.h"

/*
 * How many digits of a control server's id are shown, and must be typed. Fewer could be mistaken for a name.
 */
enum {
    SUBSCRIBER_ID_DIGITS = 8
};

typedef struct SourceSubscribers {
    Session *source;
    const ServerRow *server; /* NULL if the source has no control tables */
    Subscribers all;         /* sorted by name */
} SourceSubscribers;

typedef struct ListedSubscriber {
    const Subscriber *subscriber;
    int64_t backlog; /* the number of unread changes; NO_NUMBER if they cannot be counted */
    int64_t lag;     /* the age of the oldest of them */
} ListedSubscriber;

typedef struct ListedSubscribers {
    ListedSubscriber *items;
    size_t count;
} ListedSubscribers;

/* Opens the source, and reads its subscribers. */
MUST_CHECK bool subscribers_open(Context *ctx, const char *source, SourceSubscribers *subscribers,
                                 Error *error);
/* Lists the subscribers with their backlogs. A backlog that cannot be counted is a warning. */
MUST_CHECK bool subscribers_list(Context *ctx, const char *source, ListedSubscribers *listed, Error *error);

#endif
