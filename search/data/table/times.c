#include "search/data/table/times.h"

#include "base/numbers.h"
#include "search/data/io/value.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { HALF_DAY = 12 * 60 * 60 };

// Returns a date in seconds, or NaN unless the whole date has that format.
static double read_date(const char *date, const char *format) {
    struct tm day = {0};
    const char *end = strptime(date, format, &day);
    return end && !*end ? (double)timegm(&day) : NAN;
}

// 01/02/2024 could be either of two days. Only the steps between rows matter, and the reading with
// the smaller step gives them right wherever a log runs through midnight.
static bool read_open_date(Calendar *calendar, const char *date) {
    double readings[] = {read_date(date, "%d/%m/%Y"), read_date(date, "%m/%d/%Y")};
    double a = readings[0] - calendar->readings[0], b = readings[1] - calendar->readings[1];
    double step = isnan(b) || fabs(a) < fabs(b) ? a : b;
    calendar->midnight = isnan(step) ? fmin(readings[0], readings[1]) : calendar->midnight + step;
    memcpy(calendar->readings, readings, sizeof readings);
    return !isnan(calendar->midnight);
}

// Returns what follows a date, or NULL.
static const char *parse_date(Calendar *calendar, const char *text) {
    size_t length = strspn(text, "0123456789-/.");
    char date[sizeof calendar->date] = "";
    if (length < strlen("1/2/24") || length >= sizeof date)
        return NULL;
    if (memcmp(memcpy(date, text, length), calendar->date, sizeof date) == 0)
        return text + length;
    double midnight = strspn(date, "0123456789") == 4
                          ? fmin(read_date(date, "%Y-%m-%d"), read_date(date, "%Y/%m/%d"))
                          : read_date(date, "%d.%m.%Y");
    if (!isnan(midnight))
        calendar->midnight = midnight;
    else if (!read_open_date(calendar, date))
        return NULL;
    memcpy(calendar->date, date, sizeof date);
    return text + length;
}

// Reads a date with the name of its month, and returns what follows, or NULL.
static const char *parse_named_date(const char *text, double *midnight) {
    static const char *const formats[] = {"%d %b %Y", "%d-%b-%Y",  "%d/%b/%Y", "%d. %b %Y",
                                          "%Y-%b-%d", "%b %d, %Y", "%b %d %Y"};
    struct tm day = {0};
    const char *start = strptime(text, "%a", &day) ?: text;
    start += strspn(start, ", ");
    for (int i = 0; i < COUNT_OF(formats); i++) {
        const char *end = strptime(start, formats[i], &day);
        if (end && strchr(" ,T", *end)) {
            *midnight = (double)timegm(&day);
            return end + (*end == ',');
        }
    }
    return NULL;
}

// Reads the forms whose date does not simply come before their time.
static bool parse_whole(const char *text, double *time) {
    static const char *const formats[] = {"%a %b %d %H:%M:%S %Y", "%d/%b/%Y:%H:%M:%S",
                                          "%Y%m%d_%H%M%S", "%Y%m%dT%H%M%S"};
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (!isnan(*time = read_date(text, formats[i])))
            return true;
    return false;
}

// As in 12:30, 12:30:05.25, 12:30:05:250, or 30:05.2 for minutes and seconds. Returns what follows,
// or NULL.
static const char *parse_clock(const char *text, bool has_first_rules, double *seconds) {
    int parts = 0;
    for (*seconds = 0; parts < 3 && (parts == 0 || *text == ':'); parts++) {
        text += parts > 0;
        if (!isdigit((unsigned char)*text))
            return NULL;
        double part = 0;
        for (; isdigit((unsigned char)*text); text++)
            part = 10 * part + (*text - '0');
        *seconds = 60 * *seconds + part;
    }
    if (*text == ':' && isdigit((unsigned char)text[1]) && !has_first_rules) {
        char *end; // milliseconds are a whole number, which not every app pads with zeros
        double count = (double)strtoul(text + 1, &end, 10);
        *seconds += count / pow(10, fmax(3, (double)(end - text - 1)));
        return end;
    }
    if (*text != '.' && *text != ',')
        *seconds *= parts == 2 ? 60 : 1;
    else
        for (double unit = 1; isdigit((unsigned char)*++text);)
            *seconds += (*text - '0') * (unit /= 10);
    return parts > 1 ? text : NULL;
}

static bool parse_zone(const char *text, double *offset) {
    struct tm zone = {0};
    const char *end = *text && strcmp(text, " UTC") != 0 ? strptime(text, "%z", &zone) : "";
    *offset = (double)zone.tm_gmtoff;
    return end && !*end;
}

static bool parse_date_and_clock(Calendar *calendar, const char *text, double *time) {
    double seconds, offset;
    *time = 0;
    const char *after_date = parse_date(calendar, text);
    if (after_date)
        *time = calendar->midnight;
    else if (!calendar->has_first_rules && text[strspn(text, "0123456789:.,+-")])
        after_date = parse_named_date(text, time);
    if (after_date) {
        text = after_date;
        if (*text != ' ' && *text != 'T')
            return !*text;
        text++;
    }
    text = parse_clock(text, calendar->has_first_rules, &seconds);
    if (text && (strcmp(text, " AM") == 0 || strcmp(text, " PM") == 0)) {
        seconds = fmod(seconds, HALF_DAY) + (text[1] == 'P' ? HALF_DAY : 0);
        text = "";
    }
    if (!text || !parse_zone(text, &offset))
        return false;
    *time += seconds - offset;
    return true;
}

bool time_parse(Calendar *calendar, const char *text, char mark, double *time) {
    return (!strchr(text, ':') && value_parse_double(text, mark, time)) ||
           parse_date_and_clock(calendar, text, time) ||
           (!calendar->has_first_rules && parse_whole(text, time));
}
