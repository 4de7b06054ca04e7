/* Every message id, and what it means. Users' scripts rely on ids, so an id is never reused. */
#ifndef DPR_BASE_MESSAGES_H
#define DPR_BASE_MESSAGES_H

typedef enum MessageId {
#define MESSAGE(name, code, meaning) MSG_##name,
#include "base/messages.def"
#undef MESSAGE
    MESSAGE_COUNT
} MessageId;

const char *message_code(MessageId id);
const char *message_meaning(MessageId id);

#endif
