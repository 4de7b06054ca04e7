/* What dpr explain says beyond a message's meaning. */
#ifndef DPR_CLI_ADVICE_H
#define DPR_CLI_ADVICE_H

#include "base/messages.h"

typedef struct Advice {
    const char *page; /* of the manual, without its folder */
    const char *text; /* NULL for a message that asks for nothing, or whose meaning says what to do */
} Advice;

/* NULL where there is none. */
const Advice *advice_for(MessageId id);

#endif
