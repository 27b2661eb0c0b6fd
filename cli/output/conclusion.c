#include "cli/output/conclusion.h"

#include "base/numbers.h"
#include "cli/output/terminal.h"
#include "search/schedule/schedule.h"

#include <errno.h>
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
    for (const Cell *cell = arch->cells; cell < end; cell++)
        terminal_line(stdout, "  %-*s  %-*s  %s %c %s", id, cell->id, shape,
                      shape_phrase(cell->shape).text, describe_chain(arch, &cell->chains[0]).text,
                      cell->join == JOIN_SUM ? '+' : '*',
                      describe_chain(arch, &cell->chains[1]).text);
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
    if (run->schedule.member_count < run->experiment->settings.ensemble)
        terminal_line(
            stderr,
            "nas: only %d of the %d networks of retrain.ensemble were retrained and fit the budget",
            run->schedule.member_count, run->experiment->settings.ensemble);
}

static void print_damping(const Schedule *schedule) {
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

void conclusion_print(const Run *run) {
    const Job *best = run->schedule.members[0];
    if (!isfinite(run->test.loss))
        terminal_line(stderr, "nas: the test loss is not finite, so the test score is unsound; "
                              "look in data.test for values far beyond those of data.train");
    terminal_line(
        stdout, "Best network: graph %d%s, after %s", best->recipe.graph,
        best->recipe.graph == PLAIN_GRAPH ? ", the plain one, which no searched graph beat" : "",
        terminal_duration(run->seconds).text);
    print_network(&best->derived);
    print_ensemble(run);
    terminal_line(stdout, "%-12s%s",
                  "Augment:", augment_phrase(schedule_model_augment(&run->schedule)).text);
    print_damping(&run->schedule);
    print_score("Validation:", best->valid, " (optimistic: it chose the network)");
    if (run->test.count)
        print_score("Test:", run->test, "");
    print_group_scores(json_get(run->details[run->test.count ? PART_TEST : PART_VALID], "groups"));
    terminal_line(
        stdout, "%-12s%s parameters, %s multiply-adds a case, %s bytes of flash, %s of RAM",
        "Size:", terminal_count(run->schedule.cost.params).text,
        terminal_count(run->schedule.cost.macs).text, terminal_count(run->schedule.cost.flash).text,
        terminal_count(run->schedule.cost.ram).text);
    print_diverged(run);
    if (run->experiment->settings.time_limit)
        terminal_line(stdout, "%-12sthe clock shaped this run, so another will differ",
                      "Time limit:");
    terminal_line(stdout, "%-12s%s", "Model:", run->folder->best_onnx);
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
