/* Reads the parameters of one CL command into a tree. It knows the syntax, and nothing about any command. */
#ifndef DPR_CLI_CL_H
#define DPR_CLI_CL_H

#include "base/error.h"

/* From 1, in characters. Line 0 is nowhere: the value did not come from CL. */
typedef struct Place {
    size_t line;
    size_t column;
} Place;

typedef struct ClItem ClItem;

typedef struct ClList {
    ClItem *items;
    size_t count;
} ClList;

/* A value, a (list), or at the top level a KEYWORD(list). */
struct ClItem {
    const char *keyword; /* in upper case; NULL for none */
    const char *text;    /* as typed, with any double quotes, but without apostrophes; NULL for a list */
    bool quoted;         /* it stood in apostrophes, so it is never a special value */
    ClList list;
    Place place;
};

/* `start` is where the text stands in its file. Every failure is MSG_USAGE, and names a place. */
MUST_CHECK bool cl_read(const char *text, Place start, Arena *arena, ClList *parameters, Error *error);

/* Whether it is a value such as *ALL. */
bool cl_is_special(const ClItem *item);
/* Puts the place before the error's text. Returns false. */
bool cl_fail_at(Place place, Error *error);

#endif
