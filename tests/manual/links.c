/* Every page can be reached from the README, and every link arrives. */
#include "tests/manual/pages.h"

#include <unistd.h>

static const char *anchor_of(const char *heading)
{
    Buffer anchor = {0};
    for (const char *c = heading + strspn(heading, "# "); *c; c++)
        if (char_is_word(*c) || *c == '-' || *c == ' ')
            buffer_append(&anchor, *c == ' ' ? "-" : c, 1);
    return text_lower(unit_arena, buffer_finish(&anchor, unit_arena));
}

static bool has_anchor(const char *page, const char *anchor)
{
    const TextList lines = split_lines(read_page(page));
    for (size_t i = 0; i < lines.count; i++)
        if (*lines.items[i] == '#' && text_equal(anchor_of(lines.items[i]), anchor))
            return true;
    return false;
}

static bool arrives(const char *page, const char *link)
{
    const int size = (int)strcspn(link, "#");
    const char *file =
        size == 0 ? page
                  : arena_format(unit_arena, "%s%.*s", text_starts(page, "docs/") ? "docs/" : "", size, link);
    return access(project_path(file), F_OK) == 0 && (!link[size] || has_anchor(file, link + size + 1));
}

UNIT_TEST(each_link_of_the_manual_arrives)
{
    const TextList pages = list_pages();
    for (size_t i = 0; i < pages.count; i++) {
        for (const char *at = read_page(pages.items[i]); (at = strstr(at, "]("));) {
            at += strlen("](");
            const char *link = arena_copy(unit_arena, at, strcspn(at, ")"));
            if (!text_starts(link, "https://") && !arrives(pages.items[i], link))
                complain("%s has a link to %s, which does not exist", pages.items[i], link);
        }
    }
    assert_no_complaint();
}

static bool is_source_path(const char *code)
{
    static const char *const folders[] = {".ci/",     "base/",     "catalog/", "cli/",  "conf/",
                                          "drivers/", "dialects/", "engine/",  "tests/"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (text_starts(code, folders[i]))
            return !strpbrk(code, " *");
    return false;
}

UNIT_TEST(each_source_file_that_the_manual_names_exists)
{
    const TextList pages = list_pages();
    for (size_t i = 0; i < pages.count; i++) {
        for (const char *at = read_page(pages.items[i]); (at = strchr(at, '`'));) {
            at++;
            const char *code = arena_copy(unit_arena, at, strcspn(at, "`"));
            if (is_source_path(code) && access(project_path(code), F_OK) != 0)
                complain("%s names %s, which does not exist", pages.items[i], code);
        }
    }
    assert_no_complaint();
}

UNIT_TEST(the_index_of_the_manual_has_each_page)
{
    const char *index = strstr(read_page("README.md"), "\n## Manual\n");
    const TextList pages = list_files("docs/*.md");
    assert_non_null(index);
    for (size_t i = 0; i < pages.count; i++)
        if (!strstr(index, arena_format(unit_arena, "](%s)", pages.items[i])))
            complain("the README's index lacks %s", pages.items[i]);
    assert_no_complaint();
}
