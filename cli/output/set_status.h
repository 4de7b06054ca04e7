/* A subscription set's status as text and as JSON, shared by dpr status and dpr monitor. */
#ifndef DPR_CLI_OUTPUT_SET_STATUS_H
#define DPR_CLI_OUTPUT_SET_STATUS_H

#include "cli/output/terminal.h"
#include "engine/health/status.h"

typedef struct Remedy {
    const char *purpose;
    const char *command;
} Remedy;

typedef struct Remedies {
    Remedy *items;
    size_t count;
} Remedies;

const char *state_word(SetState state);
const char *health_word(Health health);
/* "The set Q/S is late: ...", for any health but the good one. */
const char *health_text(const SetReport *report, Health health, Arena *arena);
/* "3s ago", or "never". */
const char *ago_text(int64_t time, Arena *arena);
/* A timestamp to the second, in UTC. */
const char *time_text(int64_t time, Arena *arena);
const char *apply_text(const LeaseRow *apply, Arena *arena);
/* The commands that may get a set running again after its last cycle failed. */
Remedies remedies_for(const SetReport *report, const char *control, Arena *arena);

/* An array. Each set has a health unless `max_lag` is NO_NUMBER. */
json_t *sets_json(const StatusReport *status, int64_t max_lag, Arena *arena);

#endif
