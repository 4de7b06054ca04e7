/* dpr explain: prints one message with its advice, or lists messages. */
#ifndef DPR_CLI_COMMANDS_EXPLAIN_H
#define DPR_CLI_COMMANDS_EXPLAIN_H

#include "base/messages.h"

typedef struct Advice {
    const char *page; /* the manual's page, without its folder */
    const char *text; /* NULL for a message that asks for nothing, or whose meaning says what to do */
} Advice;

/* NULL where there is none. */
const Advice *advice_for(MessageId id);

#endif
