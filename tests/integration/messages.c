/* The messages of ADDDPRSUBM, from one table of id and condition. */
#include "tests/support/scenario.h"

typedef struct {
    const char *id;
    const char *parameters;
    const char *named[3]; /* in the message */
    const char *set;      /* NULL for MAIN */
    const char *source_sql;
    const char *target_sql;
    unsigned only;   /* on this engine */
    bool serverless; /* the parameters alone show it */
    bool accepted;
} Condition;

#define TOTAL "CALCCOL((total 'SUM(qty)'))"
#define KEY_CHANGE "TGTKEYCHG(*YES)"
#define INTERNAL_CCD "TGTTYPE(*CCD) INTERNAL(*YES)"

static const Condition conditions[] = {
    {"ASN1038", "item t COLUMN(*NONE)", .serverless = true},
    {"ASN303A", "item t ROWSLT('qty >')", .named = {"qty >"}},
    {"ASN303A", "item t ROWSLT('colour = 1')", .named = {"colour"}},
    {"ASN303A", "part t ROWSLT('qty = 1')", .named = {"qty"}},
    {"ASN303A", "item t ROWSLT('WHERE qty = 1')", .named = {"WHERE"}},
    {"ASN303A", "item t ROWSLT('qty = 1; DELETE FROM item')", .named = {"qty"}},
    {"ASN303A", "item t ROWSLT('qty = 1) OR (qty = 2')", .named = {"qty"}},
    {"ASN3036", "item t COLUMN(id colour)", .named = {"colour"}},
    {"ASN3036", "part t COLUMN(id qty)", .named = {"qty"}},
    {"ASN3036", "item t KEYCOL(colour)", .named = {"colour"}},
    {"ASN3036", "part t KEYCOL(qty)", .named = {"qty"}},
    {"ASN3036", "item t TGTCOL((colour tint))", .named = {"colour"}},
    {"ASN3036", "item t TGTTYPE(*CCD) COLUMN(id xqty)", .named = {"xqty"}},
    {"ASN3037", "item t COLUMN(id label LABEL)", .named = {"label"}},
    {"ASN3037", "item t KEYCOL(id id)", .named = {"id"}},
    {"ASN3037", "item t TGTCOL((label a) (label b))", .named = {"label"}},
    {"ASN3039", "item t TGTCOL((label qty))", .named = {"qty"}},
    {"ASN3039", "item t CALCCOL((LABEL 'qty + 1'))", .named = {"label"}},
    {"ASN3039", "item t CALCCOL((more 'qty + 1') (more 'qty + 2'))", .named = {"more"}},
    {"ASN3041", "item t " TOTAL, .named = {"total"}},
    {"ASN3041", "item t TGTTYPE(*BASEAGR) " TOTAL, .named = {"COLUMN"}},
    {"ASN3041", "item t TGTTYPE(*CHANGEAGR) COLUMN(id label) GROUPBY(id) " TOTAL, .named = {"label"}},
    {"ASN3041", "item t TGTTYPE(*BASEAGR) COLUMN(*NONE) CALCCOL((n 'count(*)') (more 'qty + 1'))",
     .named = {"qty"}},
    {"ASN3042", "item t COLUMN(*NONE) CALCCOL((n 'id')) TGTCOL((id code))", .serverless = true},
    {"ASN3047", "odd t", .named = {"odd"},
     .source_sql = "UPDATE {asn}ibmsnap_register SET source_structure = 42 WHERE source_table = 'odd'"},
    {"ASN3068", "heap t", .named = {"heap"}},
    {"ASN3068", "heap t TGTTYPE(*POINTINTIME)", .named = {"heap"}},
    {"ASN3068", "heap t TGTTYPE(*CCD)", .named = {"heap"}},
    {"ASN3072", "item t TGTTYPE(*POINTINTIME) KEYCOL(*RRN)", .named = {"CAPRRN"}},
    {"ASN3073", "item t TGTTYPE(*CCD) COLUMN(id IBMQSQ_RRN)", .named = {"IBMQSQ_RRN"}},
    {"ASN3073", "item t TGTTYPE(*POINTINTIME) KEYCOL(IBMQSQ_RRN)", .named = {"IBMQSQ_RRN"}},
    {"ASN3073", "moment t TGTTYPE(*POINTINTIME) KEYCOL(*RRN)", .named = {"IBMQSQ_RRN"}},
    {"ASN3074", "item t KEYCOL(IBMQSQ_RRN)", .serverless = true},
    {"ASN3074", "item t TGTTYPE(*REPLICA) KEYCOL(id ibmqsq_rrn)", .serverless = true},
    {"ASN3078", "item clashing", .named = {"label", "qty"},
     .target_sql = "CREATE TABLE clashing (id integer PRIMARY KEY, label integer, qty date)"},
    {"ASN3078", "item narrow", .named = {"label", "qty"}, .only = POSTGRESQL,
     .target_sql = "CREATE TABLE narrow (id integer PRIMARY KEY, label varchar(5), qty smallint)"},
    {"ASN3078", "item strict", .named = {"owner", "origin"},
     .target_sql = "CREATE TABLE strict (id integer PRIMARY KEY, label text, qty integer,"
                   " owner text NOT NULL, origin text NOT NULL)"},
    {"ASN3079", "item short", .named = {"label", "qty"},
     .target_sql = "CREATE TABLE short (id integer PRIMARY KEY)"},
    {"ASN3079", "item short COLUMN(id) TGTTYPE(*POINTINTIME) CRTTGTTBL(*NO)", .named = {"IBMSNAP_LOGMARKER"}},
    {"ASN3210", "item t TGTTYPE(*POINTINTIME) UNIQUE(*NO)", .serverless = true},
    {"ASN3218", "item t KEYCOL(*RRN)", .serverless = true},
    {"ASN3218", "item t TGTTYPE(*REPLICA) KEYCOL(*RRN)", .serverless = true},
    {"ASN3218", "item t TGTTYPE(*BASEAGR) KEYCOL(*RRN) COLUMN(*NONE) " TOTAL, .serverless = true},
    {"ASN3220", "item t KEYCOL(*NONE)", .serverless = true},
    {"ASN3220", "item t TGTTYPE(*POINTINTIME) KEYCOL(*NONE)", .serverless = true},
    {"ASN3220", "item t TGTTYPE(*REPLICA) KEYCOL(*NONE)", .serverless = true},
    {"ASN3231", "item t TGTTYPE(*REPLICA) UNIQUE(*NO)", .serverless = true},
    {"ASN3232", "item t UNIQUE(*NO)", .serverless = true},
    {"ASN3233", "item t TGTTYPE(*REPLICA) COLUMN(id)", .serverless = true},
    {"ASN3233", "item t TGTTYPE(*REPLICA) COLUMN(*NONE)", .serverless = true},
    {"ASN3235", "item t TGTTYPE(*REPLICA) CALCCOL((n 'qty + 1'))", .serverless = true},
    {"ASN3241", "item known TGTTYPE(*CCD) ADDREG(*YES)", .named = {"known"}},
    {"ASN3253", "spare t", .named = {"spare"}, .source_sql = "CREATE TABLE spare (id integer PRIMARY KEY)"},
    {"ASN3254", "item known TGTTYPE(*POINTINTIME) ADDREG(*YES)", .named = {"known"}},
    {"ASN3262", "item ITEM", .named = {"item"}, .set = "NEAR"},
    {"ASN3262", "seen t TGTTYPE(*CCD) KEYCOL(id) UNIQUE(*NO)", .named = {"seen"}},
    {"ASN3262", "still t TGTTYPE(*CCD) COMPLETE(*NO)", .named = {"still"}},
    {"ASN3262", "still t TGTTYPE(*CHANGEAGR) COLUMN(*NONE) " TOTAL, .named = {"still"}},
    {"ASN3262", "recent t KEYCOL(id)", .named = {"recent"}},
    {"ASN3266", "item t", .named = {"ABSENT"}, .set = "ABSENT"},
    {"ASN3267", "item t SRCSVR(TGT)", .named = {"MAIN"}},
    {"ASN3268", "item twin", .named = {"twin", "MAIN"}, .accepted = true},
    {"ASN3267", "staged t KEYCOL(id)", .named = {"staged"}},
    {"ASN3269", "part TWIN", .named = {"twin"}},
    {"ASN3277", "marked t TGTTYPE(*POINTINTIME)", .named = {"IBMSNAP_LOGMARKER"}},
    {"ASN3278", "item t TGTTYPE(*REPLICA) TGTCOL((label name))", .serverless = true},
    {"ASN3283", "seen t TGTTYPE(*REPLICA) KEYCOL(id)", .named = {"seen"}},
    {"DPR0407", "item t CALCCOL((more 'qty +'))", .named = {"more"}},
    {"DPR0407", "part t CALCCOL((more 'qty + 1'))", .named = {"more"}},
    {"DPR0407", "item t CALCCOL((more 'qty, id'))", .named = {"more"}},
    {"DPR0407", "item t TGTTYPE(*BASEAGR) COLUMN(*NONE) GROUPBY(colour) " TOTAL, .named = {"colour"}},
    {"DPR0408", "item t " KEY_CHANGE, .named = {"IMAGE"}},
    {"DPR0408", "paired t " KEY_CHANGE, .named = {"UPDDELINS"}},
    {"DPR0408", "imaged t CALCCOL((code 'id + 1')) KEYCOL(code) " KEY_CHANGE, .named = {"code"}},
    {"DPR0409", "item t COMPLETE(*NO)", .named = {"COMPLETE"}, .serverless = true},
    {"DPR0409", "item t TGTTYPE(*POINTINTIME) INTERNAL(*YES)", .named = {"INTERNAL"}, .serverless = true},
    {"DPR0409", "item t TGTTYPE(*CCD) GROUPBY(label)", .named = {"GROUP"}, .serverless = true},
    {"DPR0410", "item t " INTERNAL_CCD, .named = {"internal"}},
    {"DPR0410", "item t COLUMN(id label) " INTERNAL_CCD, .named = {"qty"}, .set = "NEAR"},
    {"DPR0410", "item t ROWSLT('qty > 1') " INTERNAL_CCD, .named = {"ROWSLT"}, .serverless = true},
    {"ASN3268", "item inside " INTERNAL_CCD, .set = "NEAR", .accepted = true},
    {"DPR0410", "item t " INTERNAL_CCD, .named = {"inside"}, .set = "NEAR"},
    {"DPR0411", "item chosen ROWSLT('id IN (SELECT id FROM heap)')", .named = {"subquery"}, .accepted = true},
};

static void register_table(Db *db, const char *name, const char *columns, const char *parameters)
{
    if (columns)
        sql(db, text("CREATE TABLE %s (label varchar(20), qty integer, %s)", name, columns));
    dpr(DONE, "ADDDPRREG", name, db == source ? "SRCSVR(SRC)" : "SRCSVR(TGT)", parameters);
}

static void set_up_databases(void)
{
    const char *key = "id integer PRIMARY KEY";
    const char *marked = text("%s, ibmsnap_logmarker timestamp", key);
    const char *staged =
        text("%s, ibmsnap_commitseq bigint, ibmsnap_intentseq bigint, ibmsnap_operation char(1)", marked);
    add_dsn(source, "SRC", "");
    add_dsn(target, "TGT", "");
    register_table(source, "item", key, "");
    register_table(source, "odd", key, "");
    register_table(source, "heap", "id integer", "");
    register_table(source, "part", key, "CAPCOL(id label)");
    register_table(source, "still", key, "CAPCOL(*NONE)");
    register_table(source, "imaged", key, "IMAGE(*BOTH)");
    register_table(source, "paired", key, "IMAGE(*BOTH) USEDELINS(*YES)");
    register_table(source, "marked", marked, "");
    register_table(source, "moment", marked, "SRCTYPE(*POINTINTIME)");
    register_table(source, "staged", staged, "SRCTYPE(*CCD)");
    register_table(source, "recent", staged, "SRCTYPE(*CCD) COMPLETE(*NO)");
    register_table(target, "known", marked, "SRCTYPE(*POINTINTIME)");
    sql(source, "INSERT INTO item VALUES ('kettle', 3, 1); CREATE VIEW seen AS SELECT id, label FROM item");
    register_table(source, "seen", NULL, "");
    dpr(DONE, "ADDDPRSUB", "Q MAIN CTLSVR(TGT) SRCSVR(SRC) TGTSVR(TGT)");
    dpr(DONE, "ADDDPRSUB", "Q NEAR CTLSVR(TGT) SRCSVR(SRC) TGTSVR(SRC)");
}

static void cause_error(const Condition *condition, const char *command, const char *control)
{
    if (condition->source_sql)
        sql(source, condition->source_sql);
    if (condition->target_sql)
        sql(target, condition->target_sql);
    const char *set =
        text("APYQUAL(Q) SETNAME(%s) CTLSVR(%s)", condition->set ? condition->set : "MAIN", control);
    const Process *process = condition->accepted ? dpr(DONE, command, condition->parameters, set)
                                                 : refused(command, condition->parameters, set);
    assert_mentions(process->err, condition->id, condition->named[0], condition->named[1],
                    condition->named[2]);
}

static void cause_errors_on_servers(void)
{
    set_up_databases();
    for (const Condition *each = conditions; each < conditions + LENGTH(conditions); each++)
        if (!each->serverless && (!each->only || each->only == target->engine->id))
            cause_error(each, "ADDDPRSUBM", "TGT");
}

SCENARIO(each_condition_gets_its_message_on_sqlite, SQLITE, SQLITE)
{
    cause_errors_on_servers();
}

SCENARIO(each_condition_gets_its_message_on_postgresql, POSTGRESQL, POSTGRESQL)
{
    cause_errors_on_servers();
}

SCENARIO(the_parameters_are_checked_before_any_server_is_asked, SQLITE, NONE)
{
    const char *absent = "'absent/control.db'";
    for (const Condition *each = conditions; each < conditions + LENGTH(conditions); each++) {
        if (!each->serverless)
            continue;
        cause_error(each, "ADDDPRSUBM", absent);
        Condition first_member = *each;
        first_member.parameters = text("*N *N %s", each->parameters);
        cause_error(&first_member, "ADDDPRSUB", absent);
    }
    cause_error(&(Condition){"ASN3290", "CMTCNT(-1)", .named = {"commit count"}}, "ADDDPRSUB", absent);
}
