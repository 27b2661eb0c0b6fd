#include "cli/output/conclusion.h"

#include "base/numbers.h"
#include "cli/config/config.h"
#include "cli/output/findings.h"
#include "cli/output/terminal.h"
#include "search/run/results.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

// Writes a chain as nested calls, as in "gelu(batch(conv9(c1)))".
static Phrase describe_chain(const Arch *arch, const Chain *chain) {
    Phrase text =
        phrase_format("%s", chain->from == FROM_INPUT ? "in" : arch->cells[chain->from].id);
    for (int i = 0; i < chain->count; i++)
        text =
            phrase_format("%s(%s)", candidate_name(chain->steps[i].candidates[0]).text, text.text);
    return text;
}

static void print_score(const char *name, Score score, const char *remark) {
    terminal_line(stdout, "%-12s%s, of %s cases%s", name, score_phrase(score).text,
                  terminal_count(score.count).text, remark);
}

static void print_finding(const char *name, Phrase finding) {
    if (finding.text[0])
        terminal_line(stdout, "%-12s%s", name, finding.text);
}

// Prints the headline metric and how certain it is, and then the one that ranked the graphs.
static void print_assessment(const char *name, const cJSON *json, Metric ranking,
                             const char *remark) {
    Score score;
    if (!score_from_json(&score, json))
        return;
    print_score(name, score, remark);
    print_finding("", findings_certainty(json, score.task->headline));
    if (ranking == score.task->headline)
        return;
    terminal_line(stdout, "%-12s%s %s, the metric that ranked the graphs", "",
                  metrics[ranking].title,
                  metric_format(ranking, metrics[ranking].measure(score)).text);
    print_finding("", findings_certainty(json, ranking));
}

static void print_classes(const cJSON *score) {
    enum { MAX_SHOWN = 20 };
    const cJSON *classes = json_get(score, "by_class"), *entry;
    if (cJSON_GetArraySize(classes) > MAX_SHOWN) {
        terminal_line(stdout, "%-12sthe worst is %s; the report has all",
                      "Classes:", findings_worst_class(score).text);
        return;
    }
    if (classes)
        terminal_line(stdout, "%-12s%7s %10s %10s  class", "Classes:", "recall", "precision",
                      "cases");
    cJSON_ArrayForEach(entry, classes) {
        terminal_line(stdout, "%-12s%7s %10s %10s  %s", "", findings_share(entry, "recall").text,
                      findings_share(entry, "precision").text,
                      terminal_count(json_number(entry, "cases")).text, entry->string);
    }
}

static void print_group_scores(const cJSON *groups) {
    enum { MAX_SHOWN = 20 };
    Score score;
    const cJSON *group = groups ? groups->child : NULL;
    for (int i = 0; group && i < MAX_SHOWN && score_from_json(&score, group); i++) {
        print_score(phrase_format("  %s ", group->string).text, score, "");
        group = group->next;
    }
    if (group)
        terminal_line(stdout, "  result.json has the other groups");
}

static bool has_diverged(const Job *job) {
    return job->status == JOB_FAILED && !job->recipe.includes_valid;
}

static void print_diverged(const Run *run) {
    int diverged = 0, graphs = 0;
    for (int graph = 0; graph < run->experiment->graph_count; graph++) {
        graphs += run->experiment->graphs[graph].cell_count > 0;
        diverged += schedule_latest(&run->schedule, graph, has_diverged) != NULL;
    }
    if (diverged)
        terminal_line(stdout, "%-12s%d of %d graphs; a lower learning rate may help",
                      "Diverged:", diverged, graphs);
}

static void print_network(const Arch *arch) {
    int id = (int)strlen("head"), shape = (int)strlen("shape");
    const Cell *end = arch->cells + arch->cell_count;
    for (const Cell *cell = arch->cells; cell < end; cell++) {
        id = MAX(id, (int)strlen(cell->id));
        shape = MAX(shape, (int)strlen(shape_phrase(cell->shape).text));
    }
    terminal_line(stdout, "  %-*s  %-*s  computes", id, "cell", shape, "shape");
    for (const Cell *cell = arch->cells; cell < end; cell++) {
        Phrase right = phrase_format(" %c %s", cell->join == JOIN_SUM ? '+' : '*',
                                     describe_chain(arch, &cell->chains[1]).text);
        terminal_line(stdout, "  %-*s  %-*s  %s%s", id, cell->id, shape,
                      shape_phrase(cell->shape).text, describe_chain(arch, &cell->chains[0]).text,
                      cell->is_single ? "" : right.text);
    }
    terminal_line(stdout, "  %-*s  %-*s  linear(%s(%s))", id, "head", shape,
                  shape_phrase(SHAPE(arch->outputs)).text,
                  candidate_name(arch->head.candidates[0]).text, end[-1].id);
}

static void print_ensemble(const Run *run) {
    Phrase ids = {0};
    for (int i = 0; i < run->schedule.member_count; i++)
        phrase_list(&ids, text_of_number(run->schedule.members[i]->recipe.graph).text);
    if (run->schedule.member_count > 1)
        terminal_line(stdout, "%-12sthe model averages the graphs %s", "Ensemble:", ids.text);
    const Job *fitted = schedule_fitted(&run->schedule, run->schedule.members[0]);
    if (fitted->recipe.teacher_count)
        terminal_line(stdout,
                      "%-12sthe model has learned from %d network%s, which it does not contain",
                      "Teachers:", fitted->recipe.teacher_count,
                      fitted->recipe.teacher_count == 1 ? "" : "s");
    if (fitted->cost.params != run->schedule.members[0]->cost.params)
        terminal_line(stdout, "%-12sit was validated before that, with %s parameters", "",
                      terminal_count(run->schedule.members[0]->cost.params).text);
    if (run->schedule.member_count < run->experiment->settings.ensemble)
        terminal_line(
            stderr,
            "nas: only %d of the %d networks of retrain.ensemble were retrained and fit the budget",
            run->schedule.member_count, run->experiment->settings.ensemble);
}

static void print_restraints(const Schedule *schedule) {
    if (schedule->is_brief)
        terminal_line(stdout, "%-12skept brief, since a longer one validated worse", "Training:");
    double damping = 0;
    for (int i = 0; i < schedule->member_count; i++)
        damping += schedule_fitted(schedule, schedule->members[i])->recipe.damping;
    damping /= schedule->member_count;
    if (damping >= 0.05)
        terminal_line(stdout,
                      "%-12spredictions are pulled %.0f%% towards the mean, since the validation "
                      "cases bore out no more",
                      "Damping:", 100 * damping);
}

// The plan leaves the trials out if there is too little time for them, and so may the clock.
static void print_augmentation(const Run *run) {
    const Job *trials = run->schedule.jobs;
    int finished = 0, skipped = 0;
    for (const Job *job = trials; job < trials + run->schedule.count; job++) {
        finished += job->recipe.is_trial && job->status == JOB_FINISHED;
        skipped += job->recipe.is_trial && job->status == JOB_SKIPPED;
    }
    Bytes config = {0};
    Error ignored;
    bool is_left_out = file_read(run->folder->config, INT_MAX, &config, &ignored) &&
                       config_was_auto(config, "data.augment");
    free(config.data);
    if (is_left_out || (skipped && finished < 2))
        terminal_line(stdout, "%-12snot tried, for want of time", "Augment:");
    else
        terminal_line(stdout, "%-12s%s%s",
                      "Augment:", augment_phrase(schedule_model_augment(&run->schedule)).text,
                      skipped ? " (some kinds were not tried, for want of time)" : "");
}

static void print_cuts(const cJSON *outcome) {
    const cJSON *cuts = json_get(outcome, "cuts"), *cut;
    terminal_line(stdout, "%-12sthe clock shaped this run, so another will differ", "Time limit:");
    cJSON_ArrayForEach(cut, cuts) {
        terminal_line(stdout, "%-12s%s", "", json_text(cut));
    }
}

static const char *remark_on_validation(const Experiment *experiment) {
    const Pretrained *pretrained = experiment->pretrained;
    return !pretrained                  ? " (optimistic: it chose the network)"
           : pretrained->knows_valid    ? " (optimistic: the original run trained on them)"
           : pretrained->best.count > 1 ? " (of the best network alone)"
                                        : "";
}

static void print_scores(const Run *run, const cJSON *outcome) {
    const Task *task = run->experiment->dataset.task;
    Metric ranking = run->experiment->settings.metric;
    Metric shown = task_shown_metric(task, ranking);
    const cJSON *folds = json_get(outcome, "cross_validation");
    const char *name;
    const cJSON *score = review_main_score(outcome, &name);
    print_assessment("Validation:", json_get(outcome, "valid"), ranking,
                     remark_on_validation(run->experiment));
    print_assessment("Folds:", folds, ranking,
                     phrase_format(" in %.0f folds", json_number(folds, "folds")).text);
    print_assessment("Test:", json_get(outcome, "test"), ranking, "");
    print_group_scores(json_get(score, "groups"));
    print_finding("Recordings:", findings_recordings(score));
    print_classes(score);
    print_finding("Expected:", findings_expected(outcome, shown));
    print_finding("Stress:", findings_stress(outcome, shown));
    print_finding("New:", findings_new_classes(outcome));
    print_finding("Tuning:", findings_tuning(outcome, shown));
}

static void print_warnings(const Run *run, const cJSON *outcome) {
    cJSON *warnings = results_warnings_json(run, outcome), *warning;
    cJSON_ArrayForEach(warning, warnings) {
        terminal_line(stdout, "%-12s%s", "Warning:", json_text(warning));
    }
    cJSON_Delete(warnings);
}

static Phrase figure_in(const cJSON *size, const char *part) {
    Score score;
    return score_from_json(&score, json_get(size, part)) ? score_figure(score) : (Phrase){"-"};
}

static void print_sizes(const cJSON *outcome) {
    const cJSON *sizes = json_get(outcome, "sizes"), *size;
    if (!sizes)
        return;
    terminal_line(stdout, "%-12s%5s %11s %14s %10s %9s %11s %9s", "Sizes:", "graph", "parameters",
                  "multiply-adds", "flash", "RAM", "validation", "test");
    cJSON_ArrayForEach(size, sizes) {
        terminal_line(stdout, "%-12s%5.0f %11s %14s %10s %9s %11s %9s", "",
                      json_number(size, "graph"), terminal_count(json_number(size, "params")).text,
                      terminal_count(json_number(size, "macs")).text,
                      terminal_count(json_number(size, "flash")).text,
                      terminal_count(json_number(size, "ram")).text, figure_in(size, "valid").text,
                      figure_in(size, "test").text);
    }
    terminal_line(
        stdout,
        "%-12sthe first is the model; predict, eval and export take another with --graph ID", "");
}

static const char *describe_plain(const Schedule *schedule) {
    for (int graph = PLAIN_GRAPH + 1; graph < schedule->experiment->graph_count; graph++)
        if (schedule_retrained(schedule, graph))
            return ", the plain one, which no searched graph beat";
    return ", the plain one, since no other was retrained";
}

void conclusion_print(const Run *run) {
    const Job *best = run->schedule.members[0];
    cJSON *outcome = results_outcome_json(run);
    if (!isfinite(run->test.loss))
        terminal_line(stderr, "nas: " REVIEW_UNSOUND_TEST);
    terminal_line(stdout, "Best network: graph %d%s, after %s", best->recipe.graph,
                  best->recipe.graph == PLAIN_GRAPH ? describe_plain(&run->schedule) : "",
                  terminal_duration(run->seconds).text);
    print_network(&schedule_fitted(&run->schedule, best)->derived);
    print_ensemble(run);
    print_finding("Views:", findings_views(outcome));
    print_augmentation(run);
    print_restraints(&run->schedule);
    print_scores(run, outcome);
    terminal_line(
        stdout, "%-12s%s parameters, %s multiply-adds a case, %s bytes of flash, %s of RAM",
        "Size:", terminal_count(run->schedule.cost.params).text,
        terminal_count(run->schedule.cost.macs).text, terminal_count(run->schedule.cost.flash).text,
        terminal_count(run->schedule.cost.ram).text);
    terminal_line(stdout,
                  "%-12s%s: about %s bytes of code, and %s instructions (not cycles) a case",
                  "Cortex-M4:", precision_names[run->experiment->settings.space.precision],
                  terminal_count(run->schedule.cost.code).text,
                  terminal_count(run->schedule.cost.instructions).text);
    print_finding("Budget:", findings_budget(outcome));
    print_sizes(outcome);
    print_diverged(run);
    if (run->experiment->settings.time_limit)
        print_cuts(outcome);
    print_warnings(run, outcome);
    terminal_line(stdout, "%-12s%s", "Model:", run->folder->best_onnx);
    cJSON_Delete(outcome);
}

void conclusion_advise(const Folder *folder) {
    char *nas = terminal_shell_word(program_invocation_name),
         *run = terminal_shell_word(folder->root);
    terminal_line(stdout, "%-12s%s predict %s DATA -o predictions.csv", "Next:", nas, run);
    terminal_line(stdout, "%-12s%s eval %s DATA", "", nas, run);
    terminal_line(stdout, "%-12s%s export %s -o model.c", "", nas, run);
    free(nas);
    free(run);
}
