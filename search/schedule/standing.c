#include "search/schedule/standing.h"

#include <math.h>

void standing_add(Standing *standing, const Job *job, Metric metric) {
    standing->cases += job->valid.count;
    standing->folds++;
    double weight = (double)job->valid.count / standing->cases;
    standing->merit += weight * (score_merit(job->valid, metric) - standing->merit);
    standing->loss += weight * (job->valid.loss - standing->loss);
    standing->stressed += weight * (job->stressed - standing->stressed);
}

bool standing_is_flawless(Standing standing) {
    return !isnan(standing.stressed) &&
           (1 - standing.merit) * standing.cases < CHANCE_MISTAKES * standing.folds;
}

bool standing_beats(Standing a, Standing b) {
    if (standing_is_flawless(a) && standing_is_flawless(b) && a.stressed != b.stressed)
        return a.stressed > b.stressed;
    return a.merit != b.merit ? a.merit > b.merit : a.loss < b.loss;
}
