#include "drivers/odbc/driver.h"

#include <sql.h>
#include <sqlext.h>

/* The types that Microsoft's and IBM's drivers add. */
enum {
    SS_UDT = -151,
    SS_XML = -152,
    SS_TIME2 = -154,
    SS_TIMESTAMPOFFSET = -155,
    DB2_GRAPHIC = -95,
    DB2_VARGRAPHIC = -96,
    DB2_LONGVARGRAPHIC = -97,
    DB2_BLOB = -98,
    DB2_CLOB = -99,
    DB2_DBCLOB = -350,
    DB2_DECFLOAT = -360,
    DB2_XML = -370
};

static const struct {
    int code;
    DriverKind kind;
    bool national;
} kinds[] = {
    {SQL_BIT, KIND_BIT, false},
    {SQL_TINYINT, KIND_TINYINT, false},
    {SQL_SMALLINT, KIND_SMALLINT, false},
    {SQL_INTEGER, KIND_INTEGER, false},
    {SQL_BIGINT, KIND_BIGINT, false},
    {SQL_DECIMAL, KIND_DECIMAL, false},
    {SQL_NUMERIC, KIND_DECIMAL, false},
    {DB2_DECFLOAT, KIND_DECIMAL, false},
    {SQL_REAL, KIND_REAL, false},
    {SQL_FLOAT, KIND_DOUBLE, false},
    {SQL_DOUBLE, KIND_DOUBLE, false},
    {SQL_CHAR, KIND_CHAR, false},
    {SQL_WCHAR, KIND_CHAR, true},
    {DB2_GRAPHIC, KIND_CHAR, true},
    {SQL_VARCHAR, KIND_VARCHAR, false},
    {SQL_WVARCHAR, KIND_VARCHAR, true},
    {DB2_VARGRAPHIC, KIND_VARCHAR, true},
    {SQL_LONGVARCHAR, KIND_LONG_TEXT, false},
    {DB2_CLOB, KIND_LONG_TEXT, false},
    {SQL_WLONGVARCHAR, KIND_LONG_TEXT, true},
    {DB2_LONGVARGRAPHIC, KIND_LONG_TEXT, true},
    {DB2_DBCLOB, KIND_LONG_TEXT, true},
    {SS_XML, KIND_LONG_TEXT, true},
    {DB2_XML, KIND_LONG_TEXT, true},
    {SQL_BINARY, KIND_BINARY, false},
    {SQL_VARBINARY, KIND_VARBINARY, false},
    {SQL_LONGVARBINARY, KIND_LONG_BINARY, false},
    {DB2_BLOB, KIND_LONG_BINARY, false},
    {SS_UDT, KIND_LONG_BINARY, false},
    {SQL_TYPE_DATE, KIND_DATE, false},
    {SQL_DATE, KIND_DATE, false},
    {SQL_TYPE_TIME, KIND_TIME, false},
    {SQL_TIME, KIND_TIME, false},
    {SS_TIME2, KIND_TIME, false},
    {SQL_TYPE_TIMESTAMP, KIND_TIMESTAMP, false},
    {SQL_TIMESTAMP, KIND_TIMESTAMP, false},
    {SS_TIMESTAMPOFFSET, KIND_INSTANT, false},
    {SQL_GUID, KIND_GUID, false},
};

DriverKind driver_kind(int code)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].code == code)
            return kinds[i].kind;
    return KIND_UNKNOWN;
}

bool driver_is_national(int code)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].code == code)
            return kinds[i].national;
    return false;
}
