#include "search/schedule/members.h"

#include "search/schedule/effort.h"
#include "search/space/cost.h"

#include <math.h>
#include <stdlib.h>

// Limits for `retrain.ensemble: auto`: the networks' total parameters, and a member's validation
// loss as a multiple of the best member's, before allowing for noise.
#define MAX_AVERAGED_PARAMS 100000
#define MAX_AVERAGED_LOSS 1.5
// If the best member is flawless, the others' merit under stress may be this much below its own.
#define MAX_STRESSED_LAG 0.05
#define MAX_EASY_MISTAKES 0.05 // as a share of the cases, or of the variance

double members_noise_ratio(const Schedule *schedule) {
    return 1 + 2 / sqrt(schedule->experiment->partition.splits[PART_VALID].count);
}

bool members_is_close(const Schedule *schedule, const Job *job, const Job *leader) {
    Standing own = schedule_standing(schedule, job), best = schedule_standing(schedule, leader);
    bool is_fragile = standing_is_flawless(best) && own.stressed < best.stressed - MAX_STRESSED_LAG;
    return !is_fragile && own.loss <= MAX_AVERAGED_LOSS * members_noise_ratio(schedule) * best.loss;
}

// An average corrects its members' mistakes in ways that a student cannot learn from few cases. So
// one network is as good only where the best member hardly makes any, even counting one more.
bool members_task_is_easy(const Job *best) {
    Metric metric = best->recipe.arch->task->ranking;
    double mistakes = metrics[metric].is_share - score_merit(best->valid, metric);
    return mistakes + 1.0 / best->valid.count <= MAX_EASY_MISTAKES;
}

static bool suits(const Schedule *schedule, const Job *job, Cost cost) {
    const Settings *settings = &schedule->experiment->settings;
    if (schedule->member_count == 0)
        return true;
    bool has_room = cost.params <= MAX_AVERAGED_PARAMS || job->recipe.is_solved;
    return budget_excess(settings->budget, cost) < 0 &&
           (settings->ensemble != AUTO ||
            (has_room && members_is_close(schedule, job, schedule->members[0])));
}

// Adds the best of the graphs that are not taken, until there are `most` members.
static bool add_best(Schedule *schedule, bool *taken, int most, Error *error) {
    for (const Job *job;
         schedule->member_count < most && (job = schedule_best(schedule, PHASE_RETRAIN, taken));) {
        const Arch *archs[MAX_ENSEMBLE];
        for (int i = 0; i < schedule->member_count; i++)
            archs[i] = &schedule->members[i]->derived;
        archs[schedule->member_count] = &job->derived;
        taken[job->recipe.graph] = true;
        Cost cost;
        if (!cost_of_model(archs, schedule->member_count + 1, &cost, error))
            return false;
        if (suits(schedule, job, cost)) {
            schedule->members[schedule->member_count++] = job;
            schedule->cost = cost;
        }
    }
    return true;
}

// A ridge graph is seldom the best, but its mistakes differ from those of the networks. So with
// `auto`, ridge graphs join the networks instead of competing with them, for up to half of the
// model. A budget is spent on one graph, so there they do compete.
bool members_choose(Schedule *schedule, Error *error) {
    const Experiment *experiment = schedule->experiment;
    bool *taken = NEW(bool, schedule->slots);
    bool adds_ridges = experiment->settings.ensemble == AUTO &&
                       experiment->settings.ridge == RIDGE_YES &&
                       !budget_is_set(experiment->settings.budget);
    int first_ridge = experiment_first_ridge(experiment);
    for (int graph = first_ridge; adds_ridges && graph < experiment->graph_count; graph++)
        taken[graph] = true;
    bool ok = add_best(schedule, taken, effort_most_averaged(experiment), error);
    int networks = schedule->member_count;
    if (ok && adds_ridges && !(networks && members_task_is_easy(schedule->members[0]))) {
        for (int graph = 0; graph < experiment->graph_count; graph++)
            taken[graph] = graph < first_ridge;
        ok = add_best(schedule, taken, networks ? 2 * networks : RIDGE_GRAPHS, error);
    }
    free(taken);
    return ok;
}
