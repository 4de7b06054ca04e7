/*
 * A tag (--tag) is a constant column that tells which source a row came from, in a target table that many
 * sources share. The rows with one tag are that source's slice of the table.
 */
#ifndef DPR_ENGINE_MAPPING_TAG_H
#define DPR_ENGINE_MAPPING_TAG_H

#include "dialects/session.h"

/* A zeroed Tag means that there is none. */
typedef struct Tag {
    const char *column;
    const char *value; /* as typed */
} Tag;

/* Parses COLUMN=VALUE. NULL gives a zeroed Tag. The column's name is folded as the target folds names. */
MUST_CHECK bool tag_parse(const Session *target, const char *typed, Arena *arena, Tag *tag, Error *error);
bool tag_equal(Tag a, Tag b);
/* "the tag shop=17", or "no tag". */
const char *tag_show(Tag tag, Arena *arena);

/* The value is an integer only if it would be printed as it was typed, so 007 is text. */
Value tag_value(Tag tag);
/* What the tag would be if the source had it as a column, and the source's SQL for it. */
const Column *tag_column(const Session *source, Tag tag, Arena *arena);
const char *tag_select(const Session *source, Tag tag, Arena *arena);
/* The value as this column of the target holds it. Returns NULL, or how "the value ..." does not fit. */
const char *tag_fit(const Session *target, const Column *column, Tag tag, Arena *arena, Value *value);

/* Fails where the source has a column of the tag's name. */
MUST_CHECK bool tag_check_source(Tag tag, const Table *from, Error *error);
/* Fails if a unique index lacks the tag, so that rows of two sources could collide. The tag is the row's
 * first column. */
MUST_CHECK bool tag_check_target(const RowDesc *row_desc, const char *label, Error *error);

#endif
