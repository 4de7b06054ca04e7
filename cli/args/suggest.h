/* "Did you mean": the known word that a mistyped one is closest to. */
#ifndef DPR_CLI_ARGS_SUGGEST_H
#define DPR_CLI_ARGS_SUGGEST_H

#include "base/error.h"
#include "base/text.h"

/* NULL where none is close. Letter case and leading dashes or stars do not count. NULL items are skipped. */
const char *suggest_closest(const char *typed, const TextList *known);
/* Sets the closest word, if there is one, as the error's advice. Returns false. */
bool suggest_instead(const char *typed, const TextList *known, Error *error);

#endif
