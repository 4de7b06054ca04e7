#include "drivers/address/tls.h"

#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

bool tls_is_setting(const char *key)
{
    return text_contains_fold(key, "ssl") || text_contains_fold(key, "tls");
}

bool tls_check_file(const char *key, const char *path, Error *error)
{
    if (!path || access(path, R_OK) == 0)
        return true;
    error_set(error, MSG_TLS, "cannot read %s, which %s names: %s", path, key, strerror(errno));
    return FAIL_ADVISING(error, "Give an absolute path, so that it is found from any folder.");
}
