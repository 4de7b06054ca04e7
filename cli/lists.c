/* register list, set list, member list and subscriber list. */
#include "engine/commands/list.h"

#include "cli/duration.h"
#include "cli/grid.h"
#include "cli/handlers.h"
#include "cli/timetable.h"
#include "drivers/address/secrets.h"

static void add_name(Grid *grid, const Name *name, Arena *arena)
{
    grid_text(grid, name->name ? arena_format(arena, "%s.%s", name->schema, name->name) : NULL);
}

bool run_register_list(Invocation *call, Error *error)
{
    static const char *const titles[] = {"TABLE",   "KIND",    "CHANGE TABLE", "REFRESH",
                                         "MEMBERS", "OPTIONS", "DESCRIPTION"};
    ListedRegistrations listed;
    if (!admin_list_registrations(call->ctx, argument_text(call->arguments, P_SRCSVR), &listed, error))
        return false;
    Grid grid = grid_make(call->terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    for (size_t i = 0; i < listed.count; i++) {
        const Registration *registration = listed.items[i].registration;
        add_name(&grid, &registration->source, call->arguments->arena);
        grid_text(&grid, listed.items[i].kind);
        add_name(&grid, &registration->changes, call->arguments->arena);
        grid_text(&grid, registration->disable_refresh ? "no" : "yes");
        grid_number(&grid, listed.items[i].members);
        grid_text(&grid, listed.items[i].options);
        grid_text(&grid, registration->description);
    }
    grid_finish(&grid);
    return true;
}

bool run_set_list(Invocation *call, Error *error)
{
    static const char *const titles[] = {"QUALIFIER", "SET",    "ACTIVE", "MEMBERS",
                                         "SOURCE",    "TARGET", "TIMING", "STATEMENTS"};
    const SetName pattern = named_set(call->arguments);
    ListedSets listed;
    if (!admin_list_sets(call->ctx, &pattern, &listed, error))
        return false;
    Grid grid = grid_make(call->terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    for (size_t i = 0; i < listed.count; i++) {
        const SetRow *set = listed.items[i].set;
        grid_text(&grid, set->qualifier);
        grid_text(&grid, set->name);
        grid_text(&grid, set->activate == ACTIVATE_OFF    ? "no"
                         : set->activate == ACTIVATE_ONCE ? "once"
                                                          : "yes");
        grid_number(&grid, (int64_t)listed.items[i].members.count);
        grid_text(&grid, secrets_hide(set->source_server, call->arguments->arena));
        grid_text(&grid, secrets_hide(set->target_server, call->arguments->arena));
        grid_text(&grid, timing_text(&set->timing, call->arguments->arena));
        grid_number(&grid, set->statements);
    }
    grid_finish(&grid);
    return true;
}

static const char *member_state_word(MemberStatus state)
{
    static const char *const words[] = {[MEMBER_NEW] = "new",
                                        [MEMBER_LOADED] = "loaded",
                                        [MEMBER_IN_STEP] = "following",
                                        [MEMBER_DISABLED] = "disabled"};
    return words[state];
}

bool run_member_list(Invocation *call, Error *error)
{
    static const char *const titles[] = {"QUALIFIER", "SET",   "SOURCE TABLE", "TARGET TABLE",
                                         "TYPE",      "STATE", "KEY"};
    Arena *arena = call->arguments->arena;
    const SetName pattern = named_set(call->arguments);
    ListedMembers listed;
    if (!admin_list_members(call->ctx, &pattern, &listed, error))
        return false;
    Grid grid = grid_make(call->terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    for (size_t i = 0; i < listed.count; i++) {
        const Member *member = listed.items[i].member;
        const TextList *key = &listed.items[i].key;
        grid_text(&grid, member->qualifier);
        grid_text(&grid, member->set_name);
        add_name(&grid, &member->source, arena);
        add_name(&grid, &member->target, arena);
        grid_text(&grid, listed.items[i].type);
        grid_text(&grid, member_state_word(member->state));
        grid_text(&grid, key->count > 0 ? texts_join(arena, key, ",") : "*ROW");
    }
    grid_finish(&grid);
    return true;
}

bool run_subscriber_list(Invocation *call, Error *error)
{
    static const char *const titles[] = {"QUALIFIER",  "SET",     "CONTROL", "CONTROL ID",   "TARGET",
                                         "SYNCHPOINT", "BACKLOG", "LAG",     "LAST HEARD OF"};
    Arena *arena = call->arguments->arena;
    ListedSubscribers listed;
    if (!admin_list_subscribers(call->ctx, argument_text(call->arguments, P_SRCSVR), &listed, error))
        return false;
    Grid grid = grid_make(call->terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    for (size_t i = 0; i < listed.count; i++) {
        const Subscriber *subscriber = listed.items[i].subscriber;
        grid_text(&grid, subscriber->set.qualifier);
        grid_text(&grid, subscriber->set.name);
        grid_text(&grid, subscriber->control_server);
        grid_text(&grid, arena_format(arena, "%.*s", SUBSCRIBER_ID_DIGITS, subscriber->set.control_id));
        grid_text(&grid, subscriber->target_server);
        grid_number(&grid, subscriber->synchpoint);
        grid_number(&grid, listed.items[i].backlog);
        grid_text(&grid, duration_rough(listed.items[i].lag, arena));
        grid_time(&grid, subscriber->synchtime);
    }
    grid_finish(&grid);
    return true;
}
