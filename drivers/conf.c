#include "drivers/conf.h"

#include "base/text.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_LINE = 8192
};

static const char SERVER_SECTION[] = "server ";

typedef struct Parser {
    Conf *conf;
    Arena *arena;
    const char *problem; /* the first */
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

static int take_setting(void *context, const char *section, const char *key, const char *value)
{
    Parser *parser = context;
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
    if (setting)
        *setting = arena_text(parser->arena, value);
    else if (!parser->problem)
        parser->problem = problem;
    return setting != NULL;
}

/* Debian's inih takes its options at run time. Elsewhere a line ends at " ;" and after 200 bytes. */
static void configure_inih(void)
{
#if defined(HAVE_DECL_INI_MAX_LINE) && HAVE_DECL_INI_MAX_LINE
    ini_max_line = LONGEST_LINE;
    ini_allow_inline_comments = false;
    ini_allow_multiline = false;
#endif
}

bool conf_load(Arena *arena, Conf *conf, Error *error)
{
    *conf = (Conf){.path = find_file(arena)};
    FILE *file = fopen(conf->path, "re");
    if (!file)
        return errno == ENOENT || FAIL(error, MSG_CONF, "cannot read %s: %s", conf->path, strerror(errno));

    Parser parser = {conf, arena, NULL};
    configure_inih();
    const int bad_line = ini_parse_file(file, take_setting, &parser);
    fclose(file);
    if (bad_line != 0)
        return FAIL(error, MSG_CONF, "%s, line %d: %s", conf->path, bad_line,
                    parser.problem ? parser.problem : "expected [section] or key = value");

    for (size_t i = 0; i < conf->servers.count; i++)
        if (!conf->servers.items[i].url)
            return FAIL(error, MSG_CONF, "%s: [server %s] has no url", conf->path,
                        conf->servers.items[i].name);
    return true;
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
    FILE *file = fopen(server->password_file, "re");
    if (!file)
        return FAIL(error, MSG_CONF, "cannot read %s, the password_file of [server %s]: %s",
                    server->password_file, server->name, strerror(errno));

    char *line = NULL;
    size_t capacity = 0;
    *password = getline(&line, &capacity, file) > 0 ? arena_copy(arena, line, strcspn(line, "\r\n")) : "";
    free(line);
    fclose(file);
    return true;
}
