#include "tests/support/sections.h"

#include "tests/support/process.h"

#include <string.h>

const char *after_prefix(const char *line, const char *prefix)
{
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

Sections sections_read(const char *application, const Engine *engine, const char *kind)
{
    const char *stem = project_file(text("tests/applications/%s", application));
    char *rest =
        text("%s%s", read_file(text("%s.txt", stem)), read_file(text("%s-%s.txt", stem, engine->name)));
    size_t most = 1;
    for (const char *c = rest; *c; c++)
        most += *c == '\n';

    const char *heading = text("== %s ", kind);
    const char **next = allocate(most * sizeof *next);
    Sections sections = {allocate(most * sizeof(Section)), 0};
    Section *section = NULL;
    for (const char *line = NULL; (line = strsep(&rest, "\n"));) {
        if (after_prefix(line, heading)) {
            section = &sections.items[sections.count++];
            *section = (Section){after_prefix(line, heading), next, 0};
        } else if (after_prefix(line, "==")) {
            section = NULL;
        } else if (section && *line == ' ' && section->count > 0) {
            next[-1] = text("%s %s", next[-1], line + strspn(line, " "));
        } else if (section && *line && !after_prefix(line, "--")) {
            *next++ = line;
            section->count++;
        }
    }
    return sections;
}
