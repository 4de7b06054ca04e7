#include "engine/capture/views.h"

#include "engine/capture/offer.h"
#include "engine/naming.h"

static bool refuse(const Name *view, const char *why, Error *error)
{
    error_set(error, MSG_CANNOT_CAPTURE, "the changes of the view %s cannot be captured: %s", view->name,
              why);
    return FAIL_ADVISING(error, "With CAPCOL(*NONE) it is copied in full at each cycle.");
}

bool views_find_tables(Session *source, const Table *view, Arena *arena, NameList *tables, Error *error)
{
    ViewSources sources;
    NameList listed;
    if (!source->dialect->capture->view_sources(source, view, arena, &sources, error) ||
        !naming_list(source, arena, &listed, error))
        return false;
    if (sources.hidden)
        return refuse(&view->name, sources.hidden, error);
    for (size_t i = 0; i < sources.tables.count; i++) {
        const Name *name = &sources.tables.items[i];
        Table *table = NULL;
        if (!session_describe(source, name, arena, &table, error))
            return false;
        const char *why = names_find(&listed, name) == NOT_FOUND ? "it is no user table"
                                                                 : options_find_obstacle(source, table);
        if (why)
            return refuse(&view->name, arena_format(arena, "it reads %s, and %s", name->name, why), error);
    }
    *tables = sources.tables;
    return true;
}

const Name *views_find_reader(const Extensions *all, const Name *table, Arena *arena)
{
    for (size_t i = 0; i < all->count; i++) {
        const NameList tables = offer_base_tables(&all->items[i], arena);
        if (names_find(&tables, table) != NOT_FOUND)
            return &all->items[i].source;
    }
    return NULL;
}

static bool hold(const Site *site, const Name *view, Error *error)
{
    if (!site->registration)
        return installer_start(site, &(RegistrationOptions){.added_by = ADDED_BY_VIEW}, &(NameList){0},
                               error);
    const RegistrationOptions options = options_read(site->registration, site->extension, site->arena);
    /* The name was a view's when it was registered. */
    if (options_see_everything(&options) && !site->registration->changes.name)
        return installer_start(site, &options, &(NameList){0}, error);
    if (options_see_everything(&options))
        return true;
    error_set(error, MSG_CANNOT_CAPTURE,
              "the changes of the view %s cannot be captured: it reads %s, whose registration does not "
              "record every change",
              view->name, site->table.name);
    return FAIL_ADVISING(error,
                         "Widen that with 'dpr register alter', or register the view with CAPCOL(*NONE).");
}

bool views_hold_tables(Session *source, const Name *view, const NameList *tables, Arena *arena, Error *error)
{
    for (size_t i = 0; i < tables->count; i++) {
        Site site;
        if (!site_read(source, &tables->items[i], arena, &site, error) || !hold(&site, view, error))
            return false;
    }
    return true;
}

bool views_release_tables(Session *source, const NameList *tables, Arena *arena, Error *error)
{
    Interests interests = {0};
    if (tables->count > 0 && !interests_read(source, NULL, arena, &interests, error))
        return false;
    for (size_t t = 0; t < tables->count; t++) {
        Site site;
        if (!site_read(source, &tables->items[t], arena, &site, error))
            return false;
        bool needless = site.registration && site.extension &&
                        text_equal(site.extension->added_by, ADDED_BY_VIEW) &&
                        !views_find_reader(&site.extensions, &site.table, arena);
        for (size_t i = 0; needless && i < interests.count; i++)
            needless = !name_equal(&interests.items[i].source, &site.table);
        if (needless && !installer_remove(&site, error))
            return false;
    }
    return true;
}
