/* The written references name all that the program has, and the manual names nothing that it lacks. */
#include "tests/manual/pages.h"

#include "base/messages.h"
#include "catalog/tables.h"
#include "cli/args/grammar.h"

UNIT_TEST(the_manual_lists_each_command)
{
    const char *page = read_page("docs/commands.md");
    for (const Command *command = commands; command < commands + COMMAND_COUNT; command++) {
        if (!has_name(page, arena_format(unit_arena, "`dpr %s", command->words)) &&
            !strstr(page, arena_format(unit_arena, "`%s`", command->words)))
            complain("commands.md lacks %s", command->words);
        if (command->cl && !has_name(page, command->cl))
            complain("commands.md lacks %s", command->cl);
    }
    assert_no_complaint();
}

/* From its heading to the next one. */
static const char *section(const char *page, const char *heading)
{
    const char *start = strstr(page, arena_format(unit_arena, "# %s\n", heading));
    const char *end = start ? strstr(start, "\n#") : NULL;
    return end ? arena_copy(unit_arena, start, (size_t)(end - start)) : start;
}

UNIT_TEST(the_manual_describes_each_column_of_each_control_table)
{
    const char *page = read_page("docs/control-tables.md");
    const char *common = section(page, "Common columns");
    assert_non_null(common);
    for (const ControlTable *const *table = control_tables; *table; table++) {
        const char *own = section(page, (*table)->name);
        if (!own)
            complain("control-tables.md lacks %s", (*table)->name);
        for (size_t i = 0; own && i < (*table)->count; i++) {
            const char *column = arena_format(unit_arena, "`%s`", (*table)->columns[i].name);
            if (!strstr(own, column) && !strstr(common, column))
                complain("control-tables.md lacks %s of %s", column, (*table)->name);
        }
    }
    assert_no_complaint();
}

/* MONMSG takes an id that ends in 00 for a range. */
static bool is_message(const char *code)
{
    for (MessageId id = 0; id < MESSAGE_COUNT; id++)
        if (text_equal(message_code(id), code))
            return true;
    return text_ends_fold(code, "00");
}

UNIT_TEST(each_message_that_the_manual_names_exists)
{
    const TextList pages = list_pages();
    for (size_t i = 0; i < pages.count; i++) {
        for (const char *at = read_page(pages.items[i]); *at; at++) {
            if ((!text_starts(at, "DPR") && !text_starts(at, "ASN")) || !char_is_digit(at[strlen("DPR")]))
                continue;
            const char *code = arena_format(unit_arena, "%.7s", at);
            if (!is_message(code))
                complain("%s names %s, which dpr does not have", pages.items[i], code);
        }
    }
    assert_no_complaint();
}

/* Each string of a source file that starts with the prefix, as far as it is a name. */
static void check_names(const char *pattern, const char *prefix, const char *manual)
{
    const TextList files = list_files(pattern);
    for (size_t i = 0; i < files.count; i++) {
        const char *opening = arena_format(unit_arena, "\"%s", prefix);
        for (const char *at = read_page(files.items[i]); (at = strstr(at, opening));) {
            size_t size = 0;
            for (at++; char_is_word(at[size]);)
                size++;
            const char *name = arena_copy(unit_arena, at, size);
            if (at[size - 1] != '_' && !has_name(manual, name))
                complain("the manual lacks %s of %s", name, files.items[i]);
        }
    }
}

UNIT_TEST(the_manual_names_each_variable_and_metric)
{
    const TextList pages = list_pages();
    TextList texts = {0};
    for (size_t i = 0; i < pages.count; i++)
        texts_add(unit_arena, &texts, read_page(pages.items[i]));
    const char *manual = texts_join(unit_arena, &texts, "\n");
    check_names("[bcde]*/*.c", "DPR_", manual);
    check_names("[cde]*/*/*.c", "DPR_", manual);
    check_names("cli/monitor/metrics.c", "dpr_", manual);
    assert_no_complaint();
}
