/* The sink for tables in a SQL database. A block is one transaction there, and the progress row is one of its
 * rows. */
#ifndef DPR_ENGINE_SINK_SQL_SINK_H
#define DPR_ENGINE_SINK_SQL_SINK_H

#include "engine/sink/sink.h"

/* Opens the subscription's target. */
MUST_CHECK bool sql_sink_open(Subscription *subscription, Sink *sink, Error *error);

#endif
