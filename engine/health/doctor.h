/*
 * dpr doctor: finds what keeps a replication from running, or would keep one from being set up. It writes
 * nothing.
 */
#ifndef DPR_ENGINE_HEALTH_DOCTOR_H
#define DPR_ENGINE_HEALTH_DOCTOR_H

#include "engine/context.h"

/* A request that names no server is about *LOCAL, if that exists. */
typedef struct DoctorRequest {
    TextList servers;      /* each is checked with its sets, their servers and its registrations */
    const char *qualifier; /* NULL for all sets */
    const char *source;    /* of a replication that is yet to be set up; or NULL */
    const char *target;
    int64_t max_lag; /* or NO_NUMBER */
    int64_t timeout;
} DoctorRequest;

/* Fails only for a malformed qualifier, or when it is told to stop. Every other failure is a finding. */
MUST_CHECK bool doctor_examine(Context *ctx, const DoctorRequest *request, Diagnostics *diagnostics,
                               Error *error);

#endif
