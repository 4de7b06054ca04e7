/* Fills a table without decoding its rows, where the two servers are of one engine and no value changes. */
#ifndef DPR_ENGINE_LOAD_RELAY_H
#define DPR_ENGINE_LOAD_RELAY_H

#include "engine/load/job.h"

/*
 * Unless it sets `relayed`, nothing has been written. That is also the outcome where the target refuses a
 * row: the usual way then meets the same row, and can name it.
 */
MUST_CHECK bool relay_try(Job *job, Transfer *transfer, bool *relayed, Error *error);

#endif
