/* A constant column that marks one source's slice of a table which many sources share. */
#ifndef DPR_ENGINE_MAPPING_TAG_H
#define DPR_ENGINE_MAPPING_TAG_H

#include "dialects/session.h"

/* A zeroed Tag is none. */
typedef struct Tag {
    const char *column;
    const char *value; /* as typed */
} Tag;

/* From COLUMN=VALUE, or from NULL. The column is spelled as a new one at the target would be. */
MUST_CHECK bool tag_parse(const Session *target, const char *typed, Arena *arena, Tag *tag, Error *error);
bool tag_equal(Tag a, Tag b);
/* "the tag shop=17", or "no tag". */
const char *tag_show(Tag tag, Arena *arena);

/* An integer only where that loses nothing of its spelling, so 007 is text. */
Value tag_value(Tag tag);
/* What the tag would be if the source had it as a column, and the source's SQL for it. */
const Column *tag_column(const Session *source, Tag tag, Arena *arena);
const char *tag_select(const Session *source, Tag tag, Arena *arena);
/* The value as this column of the target holds it. Returns NULL, or how "the value ..." does not fit. */
const char *tag_fit(const Session *target, const Column *column, Tag tag, Arena *arena, Value *value);

/* Fails where the source has a column of the tag's name. */
MUST_CHECK bool tag_check_source(Tag tag, const Table *from, Error *error);
/* Fails where a unique index would let the rows of one source keep out those of another. The tag's is the
 * first slot. */
MUST_CHECK bool tag_check_target(const RowDesc *row_desc, const char *label, Error *error);

#endif
