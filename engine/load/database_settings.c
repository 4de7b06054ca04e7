#include "engine/load/database_settings.h"

static bool carry(SettingsCopier *copier, Session *source, Session *target, Summary *summary, Error *error)
{
    Arena arena = {0};
    TextList lost = {0};
    const bool ok = !copier || copier(source, target, &arena, &lost, error);
    if (ok && summary && lost.count > 0)
        summary_note(summary, arena_format(&arena, "%s These settings of the source are not carried: %s.",
                                           message_code(MSG_NOT_CARRIED), texts_join(&arena, &lost, "; ")));
    arena_free(&arena);
    return ok;
}

bool database_settings_prepare(Session *source, Session *target, Summary *summary, Error *error)
{
    return carry(source->dialect->schema->prepare_target, source, target, summary, error);
}

bool database_settings_copy_version(Session *source, Session *target, Summary *summary, Error *error)
{
    return carry(source->dialect->schema->copy_version, source, target, summary, error);
}
