#include "search/data/reader/totals.h"

#include <fnmatch.h>

#define WORDS                                                                                    \
    "?(grand|sub)?([ -])@(total?(s|e)|sum?(me|a)|mean|average|avg|median|gesamt|mittelwert)?([ " \
    ":]*)"

// A word that more of the rows carry names a kind of case.
#define MAX_SHARE 0.1

void totals_note_row(Totals *totals, const char *field, const char *path, long line) {
    totals->rows++;
    if (field[0] < 'A' || fnmatch(WORDS, field, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
        return;
    if (totals->count++ == 0)
        totals->first = phrase_format("%.400s, line %ld, is named '%.40s'", path, line, field);
}

void totals_warn(const Totals *totals, Warnings *warnings) {
    if (totals->count && (double)totals->count <= 2 + MAX_SHARE * (double)totals->rows)
        warnings_add(warnings, "%s%s; if it sums up other rows and is not a case, remove it",
                     totals->first.text,
                     totals->count > 1 ? phrase_format(", as with %ld more", totals->count - 1).text
                                       : "");
}
