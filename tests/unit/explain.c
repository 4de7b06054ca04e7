#include "tests/unit/unit.h"

#include "cli/args/grammar.h"
#include "cli/commands/explain.h"

static bool has_option(const char *option)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        for (const Parameter *each = NULL; (each = parameter_next(&commands[i], each));)
            if (text_equal(each->option, text_starts(option, "no-") ? option + strlen("no-") : option))
                return true;
    return text_equal(option, "version");
}

UNIT_TEST(each_message_has_a_row_of_advice)
{
    for (MessageId id = 0; id < MESSAGE_COUNT; id++)
        if (!advice_for(id))
            fail_msg("%s has no row in cli/advice.def", message_code(id));
}

UNIT_TEST(each_id_is_one_message_and_its_advice_names_options_that_exist)
{
    for (MessageId id = 0; id < MESSAGE_COUNT; id++) {
        const Advice *advice = advice_for(id);
        for (MessageId other = 0; other < id; other++)
            assert_string_not_equal(message_code(id), message_code(other));
        for (const char *rest = advice ? advice->text : NULL; rest && (rest = strstr(rest, "--"));) {
            rest += strlen("--");
            const char *option = arena_copy(unit_arena, rest, strspn(rest, "abcdefghijklmnopqrstuvwxyz-"));
            if (!has_option(option))
                fail_msg("%s advises --%s", message_code(id), option);
        }
    }
}
