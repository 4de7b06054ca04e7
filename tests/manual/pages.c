#include "tests/manual/pages.h"

#include "base/text_file.h"

#include <glob.h>
#include <stdio.h>

enum {
    MOST_BYTES = 1 << 20
};

static int complaints;

const char *project_path(const char *name)
{
    return arena_format(unit_arena, SUPPORT_DIR "/../../%s", name);
}

const char *read_page(const char *name)
{
    Buffer bytes = {0};
    const bool found = text_file_read(project_path(name), MOST_BYTES, &bytes);
    const char *text = buffer_finish(&bytes, unit_arena);
    if (!found)
        fail_msg("cannot read %s", name);
    return text;
}

TextList list_files(const char *pattern)
{
    glob_t found;
    TextList names = {0};
    assert_int_equal(glob(project_path(pattern), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        texts_add(unit_arena, &names,
                  arena_format(unit_arena, "%s", found.gl_pathv[i] + strlen(project_path(""))));
    globfree(&found);
    return names;
}

TextList list_pages(void)
{
    TextList pages = list_files("docs/*.md");
    texts_add(unit_arena, &pages, "README.md");
    texts_add(unit_arena, &pages, "CHANGELOG.md");
    return pages;
}

TextList split_lines(const char *text)
{
    TextList lines = {0};
    for (size_t size; *text; text += size + (text[size] == '\n')) {
        size = strcspn(text, "\n");
        texts_add(unit_arena, &lines, arena_copy(unit_arena, text, size));
    }
    return lines;
}

bool has_name(const char *text, const char *name)
{
    for (const char *at = text; (at = strstr(at, name)); at++)
        if ((at == text || !char_is_word(at[-1])) && !char_is_word(at[strlen(name)]))
            return true;
    return false;
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    complaints++;
}

void assert_no_complaint(void)
{
    const int count = complaints;
    complaints = 0;
    assert_int_equal(count, 0);
}
