/* Finds the option that would let a refused value through. */
#ifndef DPR_ENGINE_LOAD_REMEDY_H
#define DPR_ENGINE_LOAD_REMEDY_H

#include "engine/load/mapping.h"

/* As it is typed, for the source's value of this column; NULL where only skipping the row would do. */
const char *remedy_find(const Mapping *mapping, size_t index, const Value *value, Arena *arena);
/* Gives the error its advice: `mending`, and the options where the mapping's command has them. */
void remedy_advise(const Mapping *mapping, const char *mending, const char *remedy, Error *error);

#endif
