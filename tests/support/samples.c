#include "tests/support/scenario.h"

/* By name the lines come before their orders, so alphabetical order does not satisfy the foreign keys. */
void create_shop(Db *db)
{
    sql(db,
        "CREATE TABLE customers (id integer PRIMARY KEY, name varchar(40) NOT NULL UNIQUE, city text);"
        "CREATE TABLE orders (id integer PRIMARY KEY, customer integer NOT NULL REFERENCES customers (id),"
        "  total numeric(10,2), placed timestamp);"
        "CREATE TABLE lines (order_id integer NOT NULL REFERENCES orders (id), place integer NOT NULL,"
        "  article text, PRIMARY KEY (order_id, place))");
    fill(db, "customers", 7, "n, 'customer ' || n, CASE WHEN n % 3 > 0 THEN 'Zürich' END");
    fill(db, "orders", 11, "n, 1 + n % 5, n * 1.25, '2031-05-17 08:30:00'");
    fill(db, "lines", 22, "(n + 1) / 2, n % 2, 'article ' || n");
}

void change_shop(Db *db)
{
    sql(db, "INSERT INTO customers VALUES (8, 'O''Neill', 'Cork');"
            "INSERT INTO orders VALUES (12, 8, 99.99, '2031-06-01 23:59:59.25');"
            "INSERT INTO lines VALUES (12, 0, 'kettle'), (12, 1, NULL)");
    sql(db,
        "UPDATE orders SET total = total + 0.5 WHERE id < 9; UPDATE customers SET city = NULL WHERE id = 1");
    sql(db, "DELETE FROM lines WHERE order_id IN (5, 10); DELETE FROM orders WHERE customer = 1;"
            "DELETE FROM customers WHERE id IN (1, 7)");
}

void create_items(Db *db, int count)
{
    sql(db, "CREATE TABLE item (id integer PRIMARY KEY, label text)");
    if (count > 0)
        fill(db, "item", count, "n, 'item ' || n");
}
