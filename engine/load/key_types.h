/* The types and collations at the two ends of a foreign key, which the target may judge otherwise. */
#ifndef DPR_ENGINE_LOAD_KEY_TYPES_H
#define DPR_ENGINE_LOAD_KEY_TYPES_H

#include "engine/load/job.h"

/* Why the target would refuse rows that the source's key allows; NULL where it would not. */
const char *key_types_objection(const Mapping *child, const Mapping *parent, const ForeignKey *key,
                                Arena *arena);
/* `type`, widened to hold the values of every column that the job's foreign keys tie to this one. */
Type key_types_common(const Job *job, const Mapping *mapping, const char *column, Type type);

#endif
