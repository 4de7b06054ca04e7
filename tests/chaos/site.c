#include "tests/chaos/site.h"

#include <stdlib.h>
#include <sys/stat.h>

static void hang_up(void *argument)
{
    Db *db = argument;
    db->engine->disconnect(db);
}

Site *site_open(const Topology *topology, Role role, SharedState *shared_state)
{
    Site *site = allocate(sizeof *site);
    Db *db = &site->db;
    db->engine = topology->engines[role];
    if (db->engine->id == SQLITE) {
        site->folder = scratch(role_name(role));
        assert_int_equal(mkdir(site->folder, 0700), 0);
        db->name = db->location = text("%s/%s.db", site->folder, role_name(role));
    } else {
        site->host = host_get(db->engine, topology->shares_hosts ? SOURCE : role);
        site->folder = site->host->folder;
        site->port = &shared_state->ports[role];
        db->port = site->host->server_script.port;
        db->location = host_add_database(site->host, role_name(role));
        site->proxy = proxy_open(site->port);
        db->name = text("%s://app@127.0.0.1:%d/%s", db->engine->name, proxy_port(site->proxy), db->location);
    }
    at_end(hang_up, db);
    site_sql(site, topology->journal ? "SELECT 1" : "{readers beside writers}");
    return site;
}

static bool reach(Site *site)
{
    if (site->db.handle)
        return true;
    if (site->host)
        *site->port = host_command(site->host, "start");
    if (site->db.engine->connect(&site->db, NULL))
        hang_up(&site->db);
    return site->db.handle != NULL;
}

static bool is_answered(Site *site, const char *statements, const char **rows, const char **error)
{
    if (!reach(site))
        return false;
    *error = try_query(&site->db, statements, rows);
    if (!*error || !try_sql(&site->db, "SELECT 1"))
        return true;
    hang_up(&site->db);
    return false;
}

const char *site_try(Site *site, const char *statements, const char **rows)
{
    const char *error = NULL;
    eventually(is_answered(site, statements, rows, &error));
    return error;
}

const char *site_sql(Site *site, const char *statements)
{
    const char *rows = NULL;
    const char *error = site_try(site, statements, &rows);
    if (error)
        give_up("%s on %s: %s", statements, site->db.name, error);
    return rows;
}

long long site_number(Site *site, const char *select)
{
    const void *mark = fixture_mark();
    const long long found = strtoll(site_sql(site, select), NULL, 10);
    fixture_release(mark);
    return found;
}

Db *site_db(Site *site)
{
    site_number(site, "SELECT 1");
    return &site->db;
}
