#include "drivers/address/conf.h"

#include "base/text.h"
#include "base/text_file.h"

#include <errno.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LARGEST_FILE = 1024 * 1024,
    LONGEST_LINE = 8000,
    LINE_SPARE = 8, /* inih takes a buffer that is nearly full for part of a longer line */
    LINE_ROOM = LONGEST_LINE + LINE_SPARE
};

static const char SERVER_SECTION[] = "server ";

typedef struct Parser {
    Conf *conf;
    Arena *arena;
    const char *unread;
    const char *line;    /* that inih is working on, without blanks at its ends */
    int line_number;     /* of that line */
    const char *section; /* whole: inih keeps only the first 49 bytes */
    const char *problem; /* the first */
    int problem_line;
} Parser;

static const char *find_file(Arena *arena)
{
    const char *chosen = getenv("DPR_CONF");
    if (chosen && *chosen)
        return chosen;
    const char *home = getenv("HOME");
    const char *own = home ? arena_format(arena, "%s/.config/dpr/dpr.conf", home) : NULL;
    return own && access(own, F_OK) == 0 ? own : "/etc/dpr.conf";
}

static ConfServer *find_server(const Conf *conf, const char *name)
{
    for (size_t i = 0; i < conf->servers.count; i++)
        if (text_equal_fold(conf->servers.items[i].name, name))
            return &conf->servers.items[i];
    return NULL;
}

static const char **server_setting(Parser *parser, const char *name, const char *key)
{
    ConfServer *server = find_server(parser->conf, name);
    if (!server) {
        server = LIST_PUSH(parser->arena, parser->conf->servers);
        server->name = name;
    }
    if (text_equal_fold(key, "url"))
        return &server->url;
    if (text_equal_fold(key, "password"))
        return &server->password;
    return text_equal_fold(key, "password_file") ? &server->password_file : NULL;
}

/* Not for a password, whose quotes may be part of it. */
static const char *unquote(const char *value, Arena *arena)
{
    const size_t size = strlen(value);
    const bool is_quoted = size > 2 && strchr("\"'", *value) && strchr(value + 1, *value) == value + size - 1;
    return is_quoted ? arena_copy(arena, value + 1, size - 2) : arena_text(arena, value);
}

static void note_problem(Parser *parser, const char *problem)
{
    if (parser->problem)
        return;
    parser->problem = problem;
    parser->problem_line = parser->line_number;
}

/* inih passes over whatever follows the first closing bracket. */
static void take_section(Parser *parser)
{
    const char *end = strchr(parser->line, ']');
    if (!end)
        return;
    const char *rest = end + 1 + strspn(end + 1, " \t");
    parser->section = text_trim(parser->arena, parser->line + 1, (size_t)(end - parser->line) - 1);
    if (*rest && *rest != '#' && *rest != ';')
        note_problem(parser, "nothing but a comment may follow the ] of a section");
}

/* As fgets(), for inih. */
static char *read_line(char *room, int room_size, void *context)
{
    Parser *parser = context;
    const size_t size = strcspn(parser->unread, "\n");
    if (!*parser->unread)
        return NULL;
    parser->line = text_trim(parser->arena, parser->unread, size);
    parser->line_number++;
    parser->unread += size + (parser->unread[size] == '\n');
    const size_t longest = room_size < LINE_ROOM ? (size_t)room_size - LINE_SPARE : LONGEST_LINE;
    if (size > longest) {
        note_problem(parser, arena_format(parser->arena, "a line has at most %zu bytes", longest));
        return NULL;
    }
    if (*parser->line == '[')
        take_section(parser);
    return memcpy(room, parser->line, strlen(parser->line) + 1);
}

static int take_setting(void *context, const char *cut_section, const char *key, const char *value)
{
    (void)cut_section;
    Parser *parser = context;
    const char *section = parser->section;
    const char **setting = NULL;
    const char *problem = "the sections are [dpr] and [server NAME]";
    if (text_starts_fold(section, SERVER_SECTION)) {
        const char *name = section + strlen(SERVER_SECTION);
        setting = server_setting(parser, text_trim(parser->arena, name, strlen(name)), key);
        problem = "a server's settings are url, password and password_file";
    } else if (!*section || text_equal_fold(section, "dpr")) {
        setting = text_equal_fold(key, "local") ? &parser->conf->local : NULL;
        problem = "the only setting outside [server NAME] is local";
    }
    if (!setting)
        note_problem(parser, problem);
    else if (!*value && !text_equal_fold(key, "password"))
        note_problem(parser, "the setting has no value");
    else if (*setting)
        note_problem(parser, "the setting is given twice");
    else if (!text_ends_fold(parser->line, value))
        note_problem(parser, "this system's inih takes a ; after a blank for the start of a comment");
    else
        *setting = text_equal_fold(key, "password") ? arena_text(parser->arena, value)
                                                    : unquote(value, parser->arena);
    return true;
}

/* Debian's inih takes its options at run time. Elsewhere a line ends at " ;" and after 200 bytes. */
static void configure_inih(void)
{
#if defined(HAVE_DECL_INI_MAX_LINE) && HAVE_DECL_INI_MAX_LINE
    ini_max_line = LINE_ROOM;
    ini_use_stack = true;
    ini_allow_inline_comments = false;
    ini_allow_multiline = false;
#endif
}

static bool decode(const char *path, const char *bytes, size_t size, Arena *arena, const char **text,
                   Error *error)
{
    if (size > LARGEST_FILE)
        return FAIL(error, MSG_CONF, "%s is larger than 1 MiB", path);
    Buffer decoded = {0};
    if (!text_file_decode(path, bytes, size, &decoded, MSG_CONF, error))
        return false;
    const bool has_nul = strlen(buffer_text(&decoded)) < decoded.size;
    *text = buffer_finish(&decoded, arena);
    if (!has_nul)
        return true;
    error_set(error, MSG_CONF, "%s holds a NUL byte, as UTF-16 does", path);
    return FAIL_ADVISING(error, "Save it as UTF-8.");
}

bool conf_parse(const char *path, const char *bytes, size_t size, Arena *arena, Conf *conf, Error *error)
{
    const char *text = NULL;
    *conf = (Conf){.path = path};
    if (!decode(path, bytes, size, arena, &text, error))
        return false;

    Parser parser = {.conf = conf, .arena = arena, .unread = text, .section = ""};
    configure_inih();
    const int bad_line = ini_parse_stream(read_line, &parser, take_setting, &parser);
    if (bad_line != 0 && (!parser.problem || bad_line < parser.problem_line))
        return FAIL(error, MSG_CONF, "%s, line %d: expected [section] or key = value", path, bad_line);
    if (parser.problem)
        return FAIL(error, MSG_CONF, "%s, line %d: %s", path, parser.problem_line, parser.problem);

    for (size_t i = 0; i < conf->servers.count; i++)
        if (!conf->servers.items[i].url)
            return FAIL(error, MSG_CONF, "%s: [server %s] has no url", conf->path,
                        conf->servers.items[i].name);
    return true;
}

bool conf_load(Arena *arena, Conf *conf, Error *error)
{
    Buffer bytes = {0};
    *conf = (Conf){.path = find_file(arena)};
    const bool ok =
        text_file_read(conf->path, LARGEST_FILE, &bytes)
            ? conf_parse(conf->path, buffer_text(&bytes), bytes.size, arena, conf, error)
            : errno == ENOENT || FAIL(error, MSG_CONF, "cannot read %s: %s", conf->path, strerror(errno));
    buffer_free(&bytes);
    return ok;
}

const ConfServer *conf_server(const Conf *conf, const char *name)
{
    return find_server(conf, name);
}

bool conf_password(const ConfServer *server, Arena *arena, const char **password, Error *error)
{
    *password = server->password;
    if (!server->password_file)
        return true;
    Buffer bytes = {0};
    const char *text = "";
    const bool ok = text_file_read(server->password_file, LARGEST_FILE, &bytes)
                        ? decode(server->password_file, buffer_text(&bytes), bytes.size, arena, &text, error)
                        : FAIL(error, MSG_CONF, "cannot read %s, the password_file of [server %s]: %s",
                               server->password_file, server->name, strerror(errno));
    *password = arena_copy(arena, text, strcspn(text, "\n"));
    buffer_free(&bytes);
    return ok;
}
