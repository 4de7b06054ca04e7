/* What a command did to each table, for its closing lines. */
#ifndef DPR_ENGINE_SUMMARY_H
#define DPR_ENGINE_SUMMARY_H

#include "base/text.h"

typedef struct RowCounts {
    int64_t inserted;
    int64_t updated;
    int64_t deleted;
    int64_t reworked; /* how many of these found the target's row unexpectedly present or missing */
} RowCounts;

typedef struct TableSummary {
    const char *source;
    const char *target;
    bool loaded;
    RowCounts row_counts;
} TableSummary;

/* A zeroed Summary is empty and ready. It copies what it is given. */
typedef struct Summary {
    Arena arena;
    struct {
        TableSummary *items;
        size_t count;
    } tables;
    TextList notes;   /* whole messages, each with its id */
    int64_t rejected; /* transactions of replicas that lost a conflict */
} Summary;

void row_counts_add(RowCounts *sum, const RowCounts *more);
int64_t row_counts_total(const RowCounts *row_counts);

/* Adds the counts to the line for this pair of tables, which is created if it is missing. */
void summary_add(Summary *summary, const char *source, const char *target, bool loaded,
                 const RowCounts *row_counts);
void summary_note(Summary *summary, const char *note);
void summary_note_all(Summary *summary, const TextList *notes);
void summary_merge(Summary *summary, const Summary *more);
void summary_free(Summary *summary);

#endif
