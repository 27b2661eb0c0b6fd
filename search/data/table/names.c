#include "search/data/table/names.h"

#include "base/numbers.h"
#include "search/data/reader/files.h"

#include <fnmatch.h>
#include <string.h>

enum { MAX_NAME_BYTES = 40 }; // no longer name has a special use

#define UNIT "?([ _/([]*([!0-9]))" // as in "time (s)", but not "time_1"

static const struct {
    NameKind kind;
    const char *pattern;
} patterns[] = {
    {NAME_LABEL, "@(label?(s)|class|target|class?([ _])label)"},
    {NAME_LIKELY_LABEL, "@(activity|category|gesture|classes|@(label|class|activity)?([ _])id)"},
    {NAME_TIME, "@(t_?(m)s|?(date?([ _]))time?(?([ _])stamp?(s))" UNIT ")"},
    {NAME_TIME, "@(seconds|millis?(econds)|elapsed)" UNIT},
    {NAME_DATE, "date"},
    {NAME_KEY, "@(id|index|idx|#|nr|row|step|frame|name|file?(name)|unnamed: *)"},
    {NAME_KEY, "@(subject|user|participant|patient|session|recording|trial)?(?([ _])id)"},
    {NAME_KEY, "@(case|sample|series|row)?([ _])id"},
};

NameKind name_kind(const char *name) {
    // A header may have a million names such as x17, which need no search.
    size_t length = strlen(name);
    if (length > MAX_NAME_BYTES || (strpbrk(name, "0123456789") && !strchr(name, ':')))
        return NAME_PLAIN;
    for (int i = 0; i < COUNT_OF(patterns); i++)
        if (name_matches(name, patterns[i].pattern))
            return patterns[i].kind;
    return NAME_PLAIN;
}

static bool is_named(const char *name, const char *pattern) {
    return strlen(name) <= MAX_NAME_BYTES && name_matches(name, pattern);
}

bool name_is_subject(const char *name) {
    return is_named(name, "@(subject|user|participant|patient|person|device)?(?([ _])id)");
}

bool name_is_counter(const char *name) {
    return is_named(name, "*@(count|cnt|packet|pkt|seq|index|idx)*");
}

bool name_is_remark(const char *name) {
    return is_named(name, "@(comment|remark|note|annotation)?(s)");
}

bool name_resembles_time(const char *name) {
    return is_named(name, "@(t|ts|utc|*@(time|stamp|epoch|clock|tick|millis|micros|zeit)*)");
}

bool name_is_calendar(const char *name) {
    return is_named(name, "@(year|month|day|h?(our)|m?(in?(ute))|s?(ec?(ond))|ms|millisecond)");
}

bool name_is_channel(const char *name) {
    return is_named(name, "@(?([agm]|@(acc|gyr|mag)*)?([ _])[xyz]|@(ch?(annel)|value|signal)?([ "
                          "_])*([0-9]))?( [[(]*)");
}

double name_time_unit(const char *name) {
    return is_named(name, "?(*[ _/([])@(ms|msec|milli?(second)s)?([])])")      ? 1e-3
           : is_named(name, "?(*[ _/([])@(us|µs|usec|micro?(second)s)?([])])") ? 1e-6
           : is_named(name, "?(*[ _/([])@(ns|nsec|nano?(second)s)?([])])")     ? 1e-9
           : is_named(name, "?(*[ _/([])@(s|sec?(s)|seconds)?([])])")          ? 1
                                                                               : 0;
}

#define SYMBOL "?([kMGcmunp]|µ|μ)@(g|m|s|V|A|W|J|N|K|T|Pa|Hz|[Oo]hm|Ω|bar|mol|[lL]|eV|Wh|Ah)"
#define WORD "@(h|min|sec|d|day?(s)|year?(s)|deg?(C|F)|rad|dB|rpm|bpm|pp[mb]|psi|mmHg|a?(.)u?(.))"
#define FACTOR "@(" SYMBOL "|" WORD ")?(?(^)?(-)[1-3]|²|³)"

bool name_is_unit(const char *name) {
    static const char pattern[] =
        "@(-|\\[*\\]|[(]*[)]|?(wt|vol)?( )%|°?([CF])|?(1/)" FACTOR "*([/ *.]" FACTOR "))";
    return strlen(name) <= 20 && fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}
