/* Reads dpr.conf: $DPR_CONF, else ~/.config/dpr/dpr.conf, else /etc/dpr.conf. It need not exist. */
#ifndef DPR_DRIVERS_ADDRESS_CONF_H
#define DPR_DRIVERS_ADDRESS_CONF_H

#include "base/error.h"

typedef struct ConfServer {
    const char *name;
    const char *url;
    const char *password;
    const char *password_file;
} ConfServer;

typedef struct Conf {
    const char *path;
    const char *local;
    struct {
        ConfServer *items;
        size_t count;
    } servers;
} Conf;

MUST_CHECK bool conf_load(Arena *arena, Conf *conf, Error *error);
/* Parses the bytes of a file. `path` is only for messages. */
MUST_CHECK bool conf_parse(const char *path, const char *bytes, size_t size, Arena *arena, Conf *conf,
                           Error *error);
const ConfServer *conf_server(const Conf *conf, const char *name);
/* Gives the server's password or the first line of its password_file; NULL where it has neither. */
MUST_CHECK bool conf_password(const ConfServer *server, Arena *arena, const char **password, Error *error);

#endif
