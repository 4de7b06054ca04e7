/*
 * A table that only plain copies read can have triggers that ask less of the source (see Recording.plain).
 * Each member's row in IBMSNAP_PRUNCNTL says whether it is one.
 */
#ifndef DPR_ENGINE_CAPTURE_PLAIN_CAPTURE_H
#define DPR_ENGINE_CAPTURE_PLAIN_CAPTURE_H

#include "engine/capture/registry.h"

/* A user copy of all rows, by the table's primary key if it has one. */
bool plain_capture_suits(const Member *member, const Mapping *mapping);

typedef struct PlainNeed {
    Name source;
    Name target;
    bool is_plain;
} PlainNeed;

/*
 * Stores what these members of a set need, and gives their tables the triggers that suit all their members.
 * The pending changes stay. `changed` is set if any triggers were replaced.
 */
MUST_CHECK bool plain_capture_fit(Session *source, const SetKey *set, const PlainNeed *needs, size_t count,
                                  bool *changed, Error *error);

/* Logs which DDL the triggers at this source do not survive, if any. */
void plain_capture_announce_limits(Session *source);

#endif
