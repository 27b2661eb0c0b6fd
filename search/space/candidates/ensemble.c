#include "search/space/candidates/ensemble.h"

#include <stdlib.h>

int ensemble_find(const Ensemble *ensemble, Candidate candidate) {
    for (int i = 0; i < ensemble->count; i++)
        if (memcmp(&ensemble->candidates[i], &candidate, sizeof candidate) == 0)
            return i;
    return -1;
}

Ensemble ensemble_largest(const Ensemble *ensemble) {
    Ensemble kept = {.kind = ensemble->kind};
    for (int i = 0; i < ensemble->count; i++) {
        bool is_contained = false;
        for (int j = 0; j < ensemble->count; j++)
            is_contained |= candidate_contains(ensemble->candidates[j], ensemble->candidates[i]);
        if (!is_contained)
            kept.candidates[kept.count++] = ensemble->candidates[i];
    }
    return kept;
}

bool ensemble_add(Ensemble *ensemble, const char *name, Error *error) {
    Candidate candidate;
    if (!candidate_parse(name, ensemble->kind, &candidate))
        return FAIL(error, "'%.40s' is not a candidate of the kind %s; allowed: %s", name,
                    kind_names[ensemble->kind], candidate_list(ensemble->kind).text);
    if (ensemble_find(ensemble, candidate) >= 0)
        return FAIL(error, "%s is listed twice", name);
    if (ensemble->count == MAX_PARTS)
        return FAIL(error, "an ensemble holds at most %d candidates", MAX_PARTS);
    ensemble->candidates[ensemble->count++] = candidate;
    return true;
}

Ensemble ensemble_of(Kind kind, const char *names) {
    Ensemble ensemble = {.kind = kind};
    char *copy = text_format("%s", names), *rest = copy;
    Error error;
    while (rest)
        if (!ensemble_add(&ensemble, strsep(&rest, " "), &error))
            abort(); // the names come from the program, never from the user
    free(copy);
    return ensemble;
}
