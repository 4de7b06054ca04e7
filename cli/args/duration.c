#include "cli/args/duration.h"

#include "base/text.h"
#include "catalog/rows.h"

#include <inttypes.h>
#include <string.h>

/* A century: far from an overflow, whatever is added to it. */
#define LONGEST (36525 * DAY)

static const struct {
    const char *letters;
    const char *special;
    int64_t length;
} units[] = {{"w", "*WEEK", 7 * DAY}, {"d", "*DAY", DAY},    {"h", "*HOUR", HOUR},
             {"m", "*MIN", MINUTE},   {"s", "*SEC", SECOND}, {"ms", NULL, MILLISECOND}};

static const char numerals[] = "0123456789.";

/*
 * Adds `number` times `unit` to the sum. Fails unless the result is a whole number of milliseconds in range.
 */
static bool add_amount(const char *number, size_t size, int64_t unit, int64_t *sum)
{
    int64_t amount = 0;
    size_t at = 0;
    for (; at < size && char_is_digit(number[at]) && amount <= LONGEST; at++)
        amount = amount * 10 + (number[at] - '0') * unit;
    if (at < size && number[at] == '.')
        for (at++; at < size && char_is_digit(number[at]) && (unit % 10 == 0 || number[at] == '0'); at++) {
            unit /= unit % 10 == 0 ? 10 : 1;
            amount += (number[at] - '0') * unit;
        }
    *sum += amount;
    return at == size && size > (*number == '.' ? 1U : 0U) && *sum <= LONGEST && amount % MILLISECOND == 0;
}

bool duration_read(const char *text, int64_t unit, int64_t *length)
{
    *length = 0;
    if (!text[strspn(text, numerals)])
        return add_amount(text, strlen(text), unit ? unit : SECOND, length) && (unit || *length == 0);
    while (*text) {
        const size_t digits = strspn(text, numerals);
        const size_t letters = strcspn(text + digits, numerals);
        size_t u = 0;
        while (u < COUNT_OF(units) &&
               !(strlen(units[u].letters) == letters && text_starts_fold(text + digits, units[u].letters)))
            u++;
        if (u == COUNT_OF(units) || !add_amount(text, digits, units[u].length, length))
            return false;
        text += digits + letters;
    }
    return true;
}

static bool add_pair(const ClList *pair, int64_t *sum)
{
    for (size_t u = 0; pair->count == 2 && pair->items[0].text && pair->items[1].text && u < COUNT_OF(units);
         u++)
        if (units[u].special && text_equal_fold(units[u].special, pair->items[1].text))
            return add_amount(pair->items[0].text, strlen(pair->items[0].text), units[u].length, sum);
    return false;
}

bool duration_read_list(const ClList *list, int64_t *length)
{
    *length = 0;
    if (list->count == 0 || list->items[0].text)
        return add_pair(list, length);
    for (size_t i = 0; i < list->count; i++)
        if (!add_pair(&list->items[i].list, length))
            return false;
    return true;
}

const char *duration_exact(int64_t length, Arena *arena)
{
    Buffer text = {0};
    for (size_t u = 0; u < COUNT_OF(units); u++) {
        if (length >= units[u].length)
            buffer_format(&text, "%" PRId64 "%s", length / units[u].length, units[u].letters);
        length %= units[u].length;
    }
    buffer_add(&text, text.size == 0 ? "0" : "");
    return buffer_finish(&text, arena);
}

const char *duration_rough(int64_t length, Arena *arena)
{
    return length == NO_NUMBER ? NULL : clock_format_duration(length, arena);
}
