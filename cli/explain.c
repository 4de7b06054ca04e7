/* dpr explain. */
#include "cli/handlers.h"

bool run_explain(Invocation *call, Error *error)
{
    const char *code = argument_text(call->arguments, P_MESSAGE_ID);
    for (int id = 0; id < MESSAGE_COUNT; id++) {
        if (text_equal_fold(message_code((MessageId)id), code)) {
            terminal_line(call->terminal, "%s %s", message_code((MessageId)id),
                          message_meaning((MessageId)id));
            return true;
        }
    }
    error_set(error, MSG_UNKNOWN_MESSAGE, "dpr has no message %s",
              argument_excerpt(code, call->arguments->arena));
    return FAIL_ADVISING(error, "An id is the first word of a message, such as %s.", message_code(MSG_GAP));
}
