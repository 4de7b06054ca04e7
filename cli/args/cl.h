/* Reads the parameters of one CL command into a tree. It knows the syntax, and nothing about any command. */
#ifndef DPR_CLI_ARGS_CL_H
#define DPR_CLI_ARGS_CL_H

#include "base/error.h"

/*
 * A position in a script or on the command line. It counts characters from 1. Line 0 marks a value that did
 * not come from CL.
 */
typedef struct Location {
    size_t line;
    size_t column;
    const char *file; /* NULL on the command line */
} Location;

/* Maps joined continuation lines back to the file: from `offset` on, the text comes from `location`. */
typedef struct SourceMapEntry {
    size_t offset;
    Location location;
} SourceMapEntry;

typedef struct SourceMap {
    SourceMapEntry *items;
    size_t count;
} SourceMap;

typedef struct ClItem ClItem;

typedef struct ClList {
    ClItem *items;
    size_t count;
} ClList;

/* A value, a (list), or at the top level a KEYWORD(list). */
struct ClItem {
    const char *keyword; /* in upper case; NULL for none */
    const char *text;    /* as typed, with any double quotes, but without apostrophes; NULL for a list */
    bool quoted;         /* it was in apostrophes, so it is never a special value */
    ClList list;
    Location location;
};

/* `start` is the text's location in its file. Every failure is MSG_USAGE, and names a location. */
MUST_CHECK bool cl_read(const char *text, Location start, Arena *arena, ClList *parameters, Error *error);
/* As cl_read(), for a whole command of a script, whose EXEC may hold another. The map starts at byte 0. */
MUST_CHECK bool cl_read_command(const char *text, const SourceMap *source_map, Arena *arena, ClList *items,
                                Error *error);

/* Puts the text in quotes, doubling each quote inside it. */
const char *cl_quote(const char *text, char quote, Arena *arena);
/* Whether it is a value such as *ALL. */
bool cl_is_special(const ClItem *item);
/* Advances the line and column over `size` bytes of text. */
void location_advance(Location *location, const char *text, size_t size);
/* "FILE, line 1, column 2". The location must have a file. */
const char *location_show(Location location, Arena *arena);
/* Prefixes the error with the location, unless it has one in the same file already. Returns false. */
bool cl_fail_at(Location location, Error *error);

#endif
