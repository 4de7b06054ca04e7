/* scheme://user:password@host:port/path?key=value&... with its percent escapes decoded. */
#ifndef DPR_DRIVERS_ADDRESS_URL_H
#define DPR_DRIVERS_ADDRESS_URL_H

#include "drivers/address/attributes.h"

/* An absent part is NULL. */
typedef struct Url {
    const char *user;
    const char *password; /* also where it was given as a parameter */
    const char *host;     /* of several hosts: each, with commas */
    const char *port;     /* likewise; a host without one has an empty place */
    bool has_host_list;
    const char *hosts; /* with their ports, as they were typed */
    const char *path;  /* without the leading slash */
    Attributes parameters;
    const char *shown; /* as it was typed, less its passwords */
    bool has_secret;   /* that `shown` lacks */
} Url;

/* `text` must hold "://". The error never quotes it. */
MUST_CHECK bool url_parse(const char *text, Arena *arena, Url *url, Error *error);

#endif
