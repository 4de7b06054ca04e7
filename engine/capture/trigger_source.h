/*
 * Changes that triggers record in change tables. sequencer.h puts them into commit order, and each
 * transaction's synchpoint is its position. The same source serves views and tables without capture, which
 * are only read whole, and members that read their table's internal CCD, whose positions are those of the
 * change table.
 */
#ifndef DPR_ENGINE_CAPTURE_TRIGGER_SOURCE_H
#define DPR_ENGINE_CAPTURE_TRIGGER_SOURCE_H

#include "engine/capture/source.h"

extern const SourceOps trigger_source;

#endif
