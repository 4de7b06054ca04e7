/* Parses scheme://user:password@host:port/path?key=value&... and decodes its percent escapes. */
#ifndef DPR_DRIVERS_ADDRESS_URL_H
#define DPR_DRIVERS_ADDRESS_URL_H

#include "drivers/address/attributes.h"

/* An absent part is NULL. */
typedef struct Url {
    const char *user;
    const char *password; /* also where it was given as a parameter */
    const char *host;     /* several hosts are separated by commas */
    const char *port;     /* likewise, with an empty item for a host that has no port */
    bool has_host_list;
    const char *hosts; /* with their ports, as they were typed */
    const char *path;  /* without the leading slash */
    Attributes parameters;
    const char *shown; /* the URL as it was typed, without its passwords */
    bool has_secret;   /* something was left out of `shown` */
} Url;

/* `text` must hold "://". The error never quotes it. */
MUST_CHECK bool url_parse(const char *text, Arena *arena, Url *url, Error *error);

#endif
