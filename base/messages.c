#include "base/messages.h"

static const struct {
    const char *code;
    const char *meaning;
} messages[] = {
#define MESSAGE(name, code, meaning) {code, meaning},
#include "base/messages.def"
#undef MESSAGE
};

const char *message_code(MessageId id)
{
    return messages[id].code;
}

const char *message_meaning(MessageId id)
{
    return messages[id].meaning;
}
