/*
 * A source can hold a row that its own definition forbids: a writer may turn checks off, or have a generated
 * value cut to fit. The translation of that definition then refuses the row at the target, and has to go.
 */
#ifndef DPR_ENGINE_SCHEMA_REFUSING_TRANSLATION_H
#define DPR_ENGINE_SCHEMA_REFUSING_TRANSLATION_H

#include "engine/mapping/mapping.h"
#include "engine/subscription.h"

/* Drops what has caused `refusal`, if that is a translation in the mapping's target. It then sets `dropped`.
 */
MUST_CHECK bool refusing_translation_drop(const Subscription *subscription, const Mapping *mapping,
                                          const Error *refusal, bool *dropped, Error *error);

#endif
