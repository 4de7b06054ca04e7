/* Bad input gets one message and changes nothing; refused() and malformed() check both. */
#include "tests/support/scenario.h"

/* Returns the last message. */
static const char *assert_refused_at_either_end(const char *server, const char *named)
{
    const char *message = NULL;
    create_items(source, 2);
    for (const char *const *command = WORDS("copy", "replicate", "verify"); *command; command++) {
        assert_mentions(refused(*command, server, "new.db")->err, named);
        message = refused(*command, source->name, server)->err;
        assert_mentions(message, named);
    }
    return message;
}

SCENARIO(an_unknown_dsn, ANY, NONE)
{
    assert_mentions(assert_refused_at_either_end("NOWHERE", "NOWHERE"), "odbc.ini");
}

SCENARIO(a_dsn_whose_driver_is_missing, SQLITE, NONE)
{
    append_file("../home/odbc.ini", "[ORPHAN]\nDriver=Unheard Of\n");
    assert_mentions(assert_refused_at_either_end("ORPHAN", "ORPHAN"), "driver");
}

SCENARIO(a_connection_string_whose_driver_is_missing, SQLITE, NONE)
{
    assert_refused_at_either_end("Driver=Unheard Of;Database=x", "Unheard Of");
}

SCENARIO(a_wrong_password, SERVERS, NONE)
{
    const char *url = text("%s://guarded:Not-the-one%s", source->engine->name, strchr(source->name, '@'));
    const char *message = assert_refused_at_either_end(url, "password");
    assert_mentions(message, "guarded");
    assert_omits(message, "Not-the-one");
}

SCENARIO(a_missing_database, SERVERS, NONE)
{
    assert_refused_at_either_end(text("%s_absent", source->name), "origin_absent");
}

SCENARIO(a_file_that_is_no_database, SQLITE, NONE)
{
    const char *letter =
        "Dear reader, this file is a letter, and it is long enough to be taken for a header.\n";
    append_file("letter.db", letter);
    assert_refused_at_either_end("letter.db", "letter.db");
    assert_string_equal(read_file("letter.db"), letter);
}

SCENARIO(a_path_that_the_driver_would_cut, SQLITE, NONE)
{
    set_env("DPR_TRANSPORT", "odbc");
    assert_refused_at_either_end("./half;way.db", "half;way.db");
}

SCENARIO(a_missing_file_is_not_created_by_reading, SQLITE, NONE)
{
    create_items(source, 2);
    assert_mentions(refused("copy", "absent.db", "new.db")->err, "absent.db");
    assert_mentions(refused("replicate", "absent.db", "new.db", "--once")->err, "absent.db");
    assert_mentions(refused("verify", source->name, "absent.db")->err, "absent.db");
    assert_mentions(refused("status", "absent.db")->err, "absent.db");
    assert_mentions(refused("set", "list", "--control", "absent.db")->err, "absent.db");
    assert_mentions(refused("apply", "Q", "--control", "absent.db", "--once")->err, "absent.db");
    assert_mentions(refused("register", "add", "item", "--source", "absent.db")->err, "absent.db");
}

SCENARIO(a_target_in_a_missing_folder, ANY, NONE)
{
    create_items(source, 2);
    assert_mentions(refused("replicate", source->name, "no/such/folder.db", "--once")->err, "folder.db");
}

SCENARIO(a_missing_table, ANY, ANY)
{
    create_items(source, 2);
    assert_mentions(refused("copy", source->name, target->name, "item", "unicorn")->err, "unicorn");
    assert_mentions(refused("replicate", source->name, target->name, "item", "unicorn", "--once")->err,
                    "unicorn");
    assert_mentions(refused("replicate", source->name, "new.db", "unicorn*", "--once")->err, "unicorn*");
    assert_mentions(refused("register", "add", "unicorn", "--source", source->name)->err, "unicorn");
}

SCENARIO(an_occupied_target, ANY, ANY)
{
    create_shop(source);
    create_items(source, 2);
    create_items(target, 1);
    assert_mentions(refused("copy", source->name, target->name)->err, "item", "--replace");
    assert_mentions(refused("replicate", source->name, target->name, "--once")->err, "item", "--replace");
}

SCENARIO(a_target_that_lacks_a_column, ANY, ANY)
{
    create_items(source, 2);
    sql(target, "CREATE TABLE item (id integer PRIMARY KEY)");
    assert_mentions(refused("copy", source->name, target->name)->err, "item", "label");
    assert_mentions(refused("replicate", source->name, target->name, "--once")->err, "item", "label");
}

SCENARIO(a_table_onto_itself, ANY, NONE)
{
    create_items(source, 2);
    assert_mentions(refused("copy", source->name, source->attributes, "--replace")->err, "item");
    assert_mentions(refused("replicate", source->name, source->attributes, "--replace", "--once")->err,
                    "item");
}

SCENARIO(an_unlogged_table, POSTGRESQL, ANY)
{
    create_items(source, 2);
    sql(source, "CREATE UNLOGGED TABLE scribble (id integer PRIMARY KEY)");
    assert_mentions(refused("replicate", source->name, target->name, "--once")->err, "scribble");
    copy();
}

SCENARIO(a_target_that_the_user_may_not_write, SQLITE, POSTGRESQL)
{
    create_items(source, 2);
    const char *url = text("postgresql://visitor@127.0.0.1:%s/mirror", postgresql_port());
    assert_mentions(refused("replicate", source->name, url, "--once")->err, "permission");
}

SCENARIO(a_qualifier_without_sets, ANY, NONE)
{
    dpr(DONE, "init", source->name);
    assert_mentions(refused("apply", "NOBODY", "--control", source->name, "--once")->err, "ASN1504",
                    "NOBODY");
}

SCENARIO(a_malformed_command_line, SQLITE, NONE)
{
    create_items(source, 2);
    assert_mentions(malformed("teleport")->err, "teleport");
    assert_mentions(malformed("copy", source->name, "new.db", "--sideways")->err, "--sideways");
    assert_mentions(malformed("copy", source->name, "new.db", "--exclude")->err, "--exclude");
    assert_mentions(malformed("copy", source->name, "new.db", "--names", "wavy")->err, "wavy");
    malformed("copy", source->name);
    assert_mentions(malformed("ADDDPRREG", "SRCTBL(ITEM) COLOUR(RED)")->err, "COLOUR");
    assert_mentions(malformed("ADDDPRREG", "SRCSVR('./origin.db')")->err, "SRCTBL");
    assert_mentions(malformed("ADDDPRREG", "SRCTBL(A) SRCTBL(B)")->err, "SRCTBL");
    malformed("ADDDPRREG", "SRCTBL(ITEM");
    malformed("ADDDPRREG", "SRCTBL(ITEM) SRCSVR('./origin.db)");
}
