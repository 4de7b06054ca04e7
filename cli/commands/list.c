/* dpr register list, set list, member list and subscriber list. */
#include "engine/commands/list.h"

#include "cli/args/duration.h"
#include "cli/args/schedule.h"
#include "cli/commands/handlers.h"
#include "cli/output/result_table.h"
#include "dialects/products.h"
#include "engine/health/status.h"

static void add_name(ResultTable *out, const Name *name, Arena *arena)
{
    result_table_text(out, name->name ? arena_format(arena, "%s.%s", name->schema, name->name) : NULL);
}

bool run_register_list(Invocation *call, Error *error)
{
    static const char *const titles[] = {"TABLE",   "KIND",    "CHANGE TABLE", "REFRESH",
                                         "MEMBERS", "OPTIONS", "DESCRIPTION"};
    ListedRegistrations listed;
    if (!list_command_registrations(call->ctx, argument_text(call->arguments, P_SRCSVR), &listed, error))
        return false;
    ResultTable out = result_table_make(call->terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    for (size_t i = 0; i < listed.count; i++) {
        const Registration *registration = listed.items[i].registration;
        add_name(&out, &registration->source, call->arguments->arena);
        result_table_text(&out, listed.items[i].kind);
        add_name(&out, &registration->changes, call->arguments->arena);
        result_table_text(&out, registration->disable_refresh ? "no" : "yes");
        result_table_number(&out, listed.items[i].members);
        result_table_text(&out, listed.items[i].options);
        result_table_text(&out, registration->description);
    }
    result_table_finish(&out);
    return true;
}

bool run_set_list(Invocation *call, Error *error)
{
    static const char *const titles[] = {"QUALIFIER", "SET",    "ACTIVE", "MEMBERS",
                                         "SOURCE",    "TARGET", "TIMING", "STATEMENTS"};
    const SetName pattern = named_set(call->arguments);
    ListedSets listed;
    if (!list_command_sets(call->ctx, &pattern, &listed, error))
        return false;
    ResultTable out = result_table_make(call->terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    for (size_t i = 0; i < listed.count; i++) {
        const SetRow *set = listed.items[i].set;
        result_table_text(&out, set->qualifier);
        result_table_text(&out, set->name);
        result_table_text(&out, set->activate == ACTIVATE_OFF    ? "no"
                                : set->activate == ACTIVATE_ONCE ? "once"
                                                                 : "yes");
        result_table_number(&out, (int64_t)listed.items[i].members.count);
        result_table_text(&out, products_hide_secrets(set->source_server, call->arguments->arena));
        result_table_text(&out, products_hide_secrets(set->target_server, call->arguments->arena));
        result_table_text(&out, timing_text(&set->timing, call->arguments->arena));
        result_table_number(&out, set->statements);
    }
    result_table_finish(&out);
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
    if (!list_command_members(call->ctx, &pattern, &listed, error))
        return false;
    ResultTable out = result_table_make(call->terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    for (size_t i = 0; i < listed.count; i++) {
        const Member *member = listed.items[i].member;
        const TextList *key = &listed.items[i].key;
        result_table_text(&out, member->qualifier);
        result_table_text(&out, member->set_name);
        add_name(&out, &member->source, arena);
        add_name(&out, &member->target, arena);
        result_table_text(&out, listed.items[i].type);
        result_table_text(&out, member_state_word(member->state));
        result_table_text(&out, key->count > 0 ? texts_join(arena, key, ",") : "*ROW");
    }
    result_table_finish(&out);
    return true;
}

bool run_subscriber_list(Invocation *call, Error *error)
{
    static const char *const titles[] = {"QUALIFIER",  "SET",     "CONTROL", "CONTROL ID",   "TARGET",
                                         "SYNCHPOINT", "BACKLOG", "LAG",     "LAST HEARD OF"};
    Arena *arena = call->arguments->arena;
    ListedSubscribers listed;
    if (!subscribers_list(call->ctx, argument_text(call->arguments, P_SRCSVR), &listed, error))
        return false;
    ResultTable out = result_table_make(call->terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    for (size_t i = 0; i < listed.count; i++) {
        const Subscriber *subscriber = listed.items[i].subscriber;
        result_table_text(&out, subscriber->set.qualifier);
        result_table_text(&out, subscriber->set.name);
        result_table_text(&out, subscriber->control_server);
        result_table_text(&out,
                          arena_format(arena, "%.*s", SUBSCRIBER_ID_DIGITS, subscriber->set.control_id));
        result_table_text(&out, subscriber->target_server);
        result_table_number(&out, subscriber->synchpoint);
        result_table_number(&out, listed.items[i].backlog);
        result_table_text(&out, duration_rough(listed.items[i].lag, arena));
        result_table_time(&out, subscriber->synchtime);
    }
    result_table_finish(&out);
    return true;
}
