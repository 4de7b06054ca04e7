#include "catalog/staging.h"

#define FOR_TABLE " WHERE SOURCE_OWNER = %L AND SOURCE_TABLE = %L"

const Registration *staging_find(const Registrations *all, const Name *ccd)
{
    for (size_t i = 0; i < all->count; i++) {
        const Registration *registration = &all->items[i];
        if (name_equal(registration->structure == STRUCTURE_CCD ? &registration->source : &registration->ccd,
                       ccd))
            return registration;
    }
    return NULL;
}

/* Readers that were waiting for a start get the one from which this filling has every change. */
static bool tell_readers(Session *target, const CcdProgress *filling, int64_t start, Error *error)
{
    const Name *ccd = &filling->ccd;
    return (!filling->restarted ||
            session_execute(target, error, "UPDATE %C SET SYNCHPOINT = NULL" FOR_TABLE " AND SYNCHPOINT > 0",
                            PRUNE_CONTROL_TABLE, ccd->schema, ccd->name)) &&
           session_execute(target, error, "UPDATE %C SET SYNCHPOINT = %q" FOR_TABLE " AND SYNCHPOINT = 0",
                           PRUNE_CONTROL_TABLE, start, ccd->schema, ccd->name);
}

bool staging_publish(Session *target, const Registration *registration, const CcdProgress *filling,
                     Error *error)
{
    Arena arena = {0};
    const Name *table = &registration->source;
    const int64_t start = filling->broken ? filling->synchpoint : filling->from;
    const bool keeps_oldest = !filling->broken && registration->ccd_old_synchpoint != NO_NUMBER &&
                              registration->synchpoint >= filling->from;
    const bool ok =
        session_execute(
            target, error, "UPDATE %C SET CCD_OLD_SYNCHPOINT = %q, SYNCHPOINT = %q, SYNCHTIME = %s" FOR_TABLE,
            REGISTER_TABLE, keeps_oldest ? registration->ccd_old_synchpoint : start, filling->synchpoint,
            store_time(&arena, filling->synchtime), table->schema, table->name) &&
        (registration->synchpoint != NO_NUMBER ||
         session_execute(target, error, "UPDATE %C SET FED_BY = %L" FOR_TABLE, EXTENSION_TABLE,
                         filling->fed_by, table->schema, table->name)) &&
        (registration->structure != STRUCTURE_CCD || tell_readers(target, filling, start, error));
    arena_free(&arena);
    return ok;
}

bool staging_withdraw(Session *target, const Registration *registration, Error *error)
{
    return session_execute(
        target, error,
        "UPDATE %C SET CCD_OLD_SYNCHPOINT = NULL, SYNCHPOINT = NULL, SYNCHTIME = NULL" FOR_TABLE,
        REGISTER_TABLE, registration->source.schema, registration->source.name);
}

bool staging_attach(Session *source, const Member *member, const char *key, const char *fed_by, Error *error)
{
    const Name *table = &member->source;
    return session_execute(source, error,
                           "UPDATE %C SET CCD_OWNER = %L, CCD_TABLE = %L, CCD_CONDENSED = %L, CCD_COMPLETE = "
                           "%L" FOR_TABLE,
                           REGISTER_TABLE, member->target.schema, member->target.name,
                           condensed_codes.text[member->condensed], flag_code(member->complete),
                           table->schema, table->name) &&
           session_execute(source, error, "UPDATE %C SET KEY_COLUMNS = %L, FED_BY = %L" FOR_TABLE,
                           EXTENSION_TABLE, key, fed_by, table->schema, table->name);
}

bool staging_detach(Session *source, const Name *ccd, Error *error)
{
    return session_execute(
        source, error,
        "UPDATE %C SET CCD_OWNER = NULL, CCD_TABLE = NULL, CCD_CONDENSED = NULL, CCD_COMPLETE = NULL,"
        " CCD_OLD_SYNCHPOINT = NULL, SYNCHPOINT = NULL, SYNCHTIME = NULL WHERE CCD_OWNER = %L AND CCD_TABLE "
        "= %L",
        REGISTER_TABLE, ccd->schema, ccd->name);
}
