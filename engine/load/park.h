/*
 * Moves the unique values that are about to change out of the way, onto NULL or onto values that nothing
 * uses, so that the final rows can be written in any order. What cannot be parked is left, and the final
 * write then says why.
 */
#ifndef DPR_ENGINE_LOAD_PARK_H
#define DPR_ENGINE_LOAD_PARK_H

#include "engine/load/writer.h"

MUST_CHECK bool park_unique_values(Writer *writer, Transfer *transfer, Error *error);

#endif
