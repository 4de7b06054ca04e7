/* Reads the parameters of one CL command into a tree. It knows the syntax, and nothing about any command. */
#ifndef DPR_CLI_CL_H
#define DPR_CLI_CL_H

#include "base/error.h"

/* From 1, in characters. Line 0 is nowhere: the value did not come from CL. */
typedef struct Place {
    size_t line;
    size_t column;
    const char *file; /* NULL on the command line */
} Place;

/* From this byte on, a text that was put together comes from this place. */
typedef struct Seam {
    size_t offset;
    Place place;
} Seam;

typedef struct Seams {
    Seam *items;
    size_t count;
} Seams;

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
/* The same for a whole command of a file, whose EXEC may hold another. The first seam is at byte 0. */
MUST_CHECK bool cl_read_command(const char *text, const Seams *seams, Arena *arena, ClList *items,
                                Error *error);

/* Between two of this quote, with each one in it doubled. */
const char *cl_quote(const char *text, char quote, Arena *arena);
/* Whether it is a value such as *ALL. */
bool cl_is_special(const ClItem *item);
/* Moves on over these bytes. */
void place_advance(Place *place, const char *text, size_t size);
/* Of a file: "NAME, line 1, column 2". */
const char *place_show(Place place, Arena *arena);
/* Puts the place before the error's text, unless that names one in the same file already. Returns false. */
bool cl_fail_at(Place place, Error *error);

#endif
