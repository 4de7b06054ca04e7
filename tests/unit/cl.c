#include "tests/unit/unit.h"

#include "cli/args/cl.h"

static void add_items(Buffer *out, const ClList *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const ClItem *item = &list->items[i];
        buffer_format(out, "%s%s", i > 0 ? "|" : "", item->keyword ? item->keyword : "");
        if (item->text) {
            buffer_format(out, item->quoted ? "<%s>" : "%s", item->text);
        } else {
            buffer_add_char(out, '[');
            add_items(out, &item->list);
            buffer_add_char(out, ']');
        }
    }
}

/* The tree, or the error's text. */
static const char *read_cl(const char *text)
{
    ClList items;
    Buffer out = {0};
    if (!cl_read(text, (Location){.line = 1, .column = 1}, unit_arena, &items, unit_error))
        return buffer_text(&unit_error->text);
    add_items(&out, &items);
    return buffer_finish(&out, unit_arena);
}

UNIT_TEST(keywords_fold_and_values_stay_as_typed)
{
    assert_string_equal(read_cl("Shop/Orders  *N apyQual( aq )SETNAME(s1)"),
                        "Shop/Orders|*N|APYQUAL[aq]|SETNAME[s1]");
}

UNIT_TEST(apostrophes_are_taken_off_and_double_quotes_are_kept)
{
    assert_string_equal(read_cl("TEXT('it''s (so), /* yes */') '' T(\"a b\"/\"c\"\"(d'\")"),
                        "TEXT[<it's (so), /* yes */>]|<>|T[\"a b\"/\"c\"\"(d'\"]");
}

UNIT_TEST(lists_nest_three_deep)
{
    assert_string_equal(read_cl("CALCCOL((A 'x+1')(B 'y')) (c d)"), "CALCCOL[[A|<x+1>]|[B|<y>]]|[c|d]");
    assert_string_equal(read_cl("S(('q' *TGTSVR (02000 23505)))"), "S[[<q>|*TGTSVR|[02000|23505]]]");
    assert_string_equal(read_cl("S((((a))))"), "column 5: lists are nested more than three deep");
}

UNIT_TEST(a_comment_is_a_blank_but_a_generic_name_is_no_comment)
{
    assert_string_equal(read_cl("/*a*/ LIB/*ALL b/* c */K(/** d */e)"), "LIB/*ALL|b|K[e]");
}

UNIT_TEST(a_mistake_names_its_line_and_column)
{
    assert_string_equal(read_cl("é K(a"), "column 4: this parenthesis is never closed");
    assert_string_equal(read_cl("A(b)\r\n\tC('d)"), "line 2, column 4: this apostrophe is never closed");
    assert_string_equal(read_cl("a)"), "column 2: this parenthesis closes nothing");
    assert_non_null(strstr(read_cl("K(a,b)"), "not commas"));
    assert_non_null(strstr(read_cl("K('it's')"), "write ''"));
    assert_non_null(strstr(read_cl("K(a L(b)"), "column 5: a keyword"));
    assert_non_null(strstr(read_cl("K(\"a)"), "double quote"));
    assert_non_null(strstr(read_cl("a /* b"), "comment"));
}

UNIT_TEST(any_text_is_read_or_refused_as_usage)
{
    static const char alphabet[] = "'\"()/* \na,";
    for (size_t round = 0; round < 4000; round++) {
        const size_t size = unit_random_below(12);
        char *text = ARENA_ARRAY(unit_arena, char, size + 1);
        ClList items;
        for (size_t i = 0; i < size; i++)
            text[i] = alphabet[unit_random_below(sizeof alphabet - 1)];
        if (!cl_read(text, (Location){.line = 1, .column = 1}, unit_arena, &items, unit_error))
            assert_int_equal(unit_error->id, MSG_USAGE);
    }
}
