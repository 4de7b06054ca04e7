#include "base/datetime.h"

#include "base/clock.h"
#include "base/text.h"

#include <string.h>

enum {
    DAYS_IN_ERA = 146097,
    DAYS_BEFORE_1970 = 719468,
    FRACTION_DIGITS = 6,
    LONGEST_YEAR = 7
};

typedef struct Scanner {
    const char *at;
    const char *end;
} Scanner;

typedef struct Date {
    int64_t year; /* 0 is 1 BC */
    int64_t month;
    int64_t day;
} Date;

static int64_t floor_divide(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

/* Years start in March here, which puts the leap day last. The calendar repeats every era of 400 years. */
static int64_t days_of(Date date)
{
    const int64_t year = date.year - (date.month <= 2);
    const int64_t era = floor_divide(year, 400);
    const int64_t year_of_era = year - era * 400;
    const int64_t day_of_year = (153 * ((date.month + 9) % 12) + 2) / 5 + date.day - 1;
    return era * DAYS_IN_ERA + year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + day_of_year -
           DAYS_BEFORE_1970;
}

static Date date_of(int64_t days)
{
    const int64_t era = floor_divide(days + DAYS_BEFORE_1970, DAYS_IN_ERA);
    const int64_t day_of_era = days + DAYS_BEFORE_1970 - era * DAYS_IN_ERA;
    const int64_t year_of_era =
        (day_of_era - day_of_era / 1460 + day_of_era / 36524 - day_of_era / 146096) / 365;
    const int64_t day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    const int64_t from_march = (5 * day_of_year + 2) / 153;
    const int64_t month = (from_march + 2) % 12 + 1;
    return (Date){era * 400 + year_of_era + (month <= 2), month,
                  day_of_year - (153 * from_march + 2) / 5 + 1};
}

static int64_t days_in_month(Date date)
{
    static const int64_t lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const bool leap = date.year % 4 == 0 && (date.year % 100 != 0 || date.year % 400 == 0);
    return lengths[date.month - 1] + (leap && date.month == 2);
}

static bool take(Scanner *in, char c)
{
    if (in->at == in->end || *in->at != c)
        return false;
    in->at++;
    return true;
}

static bool at_digit(const Scanner *in)
{
    return in->at < in->end && char_is_digit(*in->at);
}

static bool take_number(Scanner *in, int fewest, int most, int64_t *number)
{
    int count = 0;
    for (*number = 0; count < most && at_digit(in); count++)
        *number = *number * 10 + (*in->at++ - '0');
    return count >= fewest;
}

static bool take_date(Scanner *in, bool before_christ, DateTime *datetime)
{
    Date date;
    if (!take_number(in, 4, LONGEST_YEAR, &date.year) || !take(in, '-') ||
        !take_number(in, 2, 2, &date.month) || !take(in, '-') || !take_number(in, 2, 2, &date.day) ||
        date.year == 0)
        return false;
    if (before_christ)
        date.year = 1 - date.year;
    datetime->has_date = true;
    datetime->days = days_of(date);
    return date.month >= 1 && date.month <= 12 && date.day >= 1 && date.day <= days_in_month(date);
}

static bool take_fraction(Scanner *in, int64_t *microseconds)
{
    const char *start = in->at;
    if (!take_number(in, 1, FRACTION_DIGITS, microseconds))
        return false;
    for (ptrdiff_t digits = in->at - start; digits < FRACTION_DIGITS; digits++)
        *microseconds *= 10;
    while (take(in, '0'))
        ;
    return !at_digit(in);
}

static bool take_time(Scanner *in, DateTime *datetime)
{
    int64_t hour = 0;
    int64_t minute = 0;
    int64_t second = 0;
    int64_t fraction = 0;
    if (!take_number(in, 2, 2, &hour) || !take(in, ':') || !take_number(in, 2, 2, &minute))
        return false;
    if (take(in, ':') &&
        (!take_number(in, 2, 2, &second) || (take(in, '.') && !take_fraction(in, &fraction))))
        return false;
    datetime->has_time = true;
    datetime->microseconds = hour * HOUR + minute * MINUTE + second * SECOND + fraction;
    /* A time of day may be 24:00:00. With a date, servers would turn it into the next day. */
    return minute < 60 && second < 60 && datetime->microseconds <= DAY - datetime->has_date;
}

static bool take_offset(Scanner *in, DateTime *datetime)
{
    int64_t offset = 0;
    if (!take(in, 'Z')) {
        const bool west = take(in, '-');
        if (!west && !take(in, '+'))
            return false;
        for (int64_t unit = HOUR; unit == HOUR || (unit >= SECOND && in->at < in->end); unit /= 60) {
            int64_t part = 0;
            if (unit != HOUR)
                take(in, ':');
            if (!take_number(in, 2, 2, &part) || part >= (unit == HOUR ? 24 : 60))
                return false;
            offset += (west ? -part : part) * unit;
        }
    }
    const int64_t carried = floor_divide(datetime->microseconds - offset, DAY);
    datetime->has_offset = true;
    datetime->days += carried;
    datetime->microseconds -= offset + carried * DAY;
    return true;
}

static bool is_word(const char *text, size_t size, const char *word)
{
    return size == strlen(word) && memcmp(text, word, size) == 0;
}

bool datetime_parse(const char *text, size_t size, DateTime *datetime)
{
    *datetime = (DateTime){.infinite = is_word(text, size, "infinity") - is_word(text, size, "-infinity")};
    if (datetime->infinite) {
        datetime->has_date = true;
        return true;
    }

    const bool before_christ = size > 3 && is_word(text + size - 3, 3, " BC");
    Scanner in = {text, text + size - (before_christ ? 3 : 0)};
    if (size > 2 && text[2] == ':')
        return !before_christ && take_time(&in, datetime) && in.at == in.end;

    if (!take_date(&in, before_christ, datetime))
        return false;
    if (take(&in, ' ') || take(&in, 'T'))
        if (!take_time(&in, datetime) || (in.at < in.end && !take_offset(&in, datetime)))
            return false;
    return in.at == in.end;
}

static void add_padded(Buffer *out, int64_t number, size_t digits, char after)
{
    char *text = buffer_reserve(out, digits + 1);
    for (size_t i = digits; i-- > 0; number /= 10)
        text[i] = (char)('0' + number % 10);
    text[digits] = after;
    buffer_advance(out, digits + (after != '\0'));
}

static void add_time(Buffer *out, int64_t microseconds)
{
    add_padded(out, microseconds / HOUR, 2, ':');
    add_padded(out, microseconds / MINUTE % 60, 2, ':');
    int64_t fraction = microseconds % SECOND;
    add_padded(out, microseconds / SECOND % 60, 2, fraction ? '.' : '\0');
    if (fraction == 0)
        return;
    size_t digits = FRACTION_DIGITS;
    for (; fraction % 10 == 0; fraction /= 10)
        digits--;
    add_padded(out, fraction, digits, '\0');
}

void datetime_format(Buffer *out, const DateTime *datetime)
{
    if (datetime->infinite) {
        buffer_add(out, datetime->infinite > 0 ? "infinity" : "-infinity");
        return;
    }
    const Date date = date_of(datetime->days);
    if (datetime->has_date) {
        const int64_t year = date.year > 0 ? date.year : 1 - date.year;
        size_t digits = 4;
        for (int64_t rest = year / 10000; rest > 0; rest /= 10)
            digits++;
        add_padded(out, year, digits, '-');
        add_padded(out, date.month, 2, '-');
        add_padded(out, date.day, 2, datetime->has_time ? ' ' : '\0');
    }
    if (datetime->has_time)
        add_time(out, datetime->microseconds);
    if (datetime->has_offset)
        buffer_add(out, "+00:00");
    if (datetime->has_date && date.year <= 0)
        buffer_add(out, " BC");
}

bool instant_parse(const char *text, int64_t *instant)
{
    DateTime datetime;
    return datetime_parse(text, strlen(text), &datetime) && datetime.has_date && !datetime.infinite &&
           !__builtin_mul_overflow(datetime.days, DAY, instant) &&
           !__builtin_add_overflow(*instant, datetime.microseconds, instant);
}

const char *instant_text(Arena *arena, int64_t instant)
{
    const int64_t days = floor_divide(instant, DAY);
    const DateTime datetime = {.has_date = true,
                               .has_time = true,
                               .has_offset = true,
                               .days = days,
                               .microseconds = instant - days * DAY};
    Buffer text = {0};
    datetime_format(&text, &datetime);
    return buffer_finish(&text, arena);
}
