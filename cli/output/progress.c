#include "cli/output/progress.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "cli/output/summary.h"
#include "cli/output/terminal.h"
#include "search/experiment/cluster.h"
#include "search/experiment/hardware.h"
#include "search/schedule/schedule.h"

#include <math.h>
#include <stdlib.h>

Progress progress_create(bool quiet) {
    double now = clock_seconds();
    return (Progress){.quiet = quiet, .started_at = now, .shown_at = now};
}

void progress_introduce(const Progress *progress, const Experiment *experiment,
                        const Folder *folder) {
    summary_warn(experiment);
    if (progress->quiet)
        return;
    const Settings *settings = &experiment->settings;
    summary_print_data(stderr, experiment);
    if (experiment->no_gpu.text[0])
        terminal_line(stderr, "GPU:   not used: %s", experiment->no_gpu.text);
    int ranks = cluster_get()->size;
    terminal_line(stderr, "Run:   %s; %d graph%s%s on %s (%s), %d thread%s%s", folder->root,
                  settings->graphs, settings->graphs == 1 ? "" : "s",
                  experiment->has_plain ? " and the plain one" : "",
                  experiment_name_devices(experiment).text, experiment->devices[0].backend->variant,
                  experiment->threads, experiment->threads == 1 ? "" : "s",
                  ranks > 1 ? phrase_format(" on each of %d ranks", ranks).text : "");
}

// A field of the progress line. A narrow terminal drops the least important ones first.
typedef struct {
    Phrase phrase;
    int importance;
} Field;

typedef struct {
    Field phase, job, epoch, share, best, time;
} Status;

// Returns the best score among the jobs with that status; its count is 0 if there is none.
// Augmentation trials and teachers count only during their own phases.
static Score best_score(const Schedule *schedule, JobStatus status) {
    Score best = {0};
    for (const Job *job = schedule->jobs; job < schedule->jobs + schedule->count; job++)
        if (job->status == status && job->valid.count && !job->recipe.fold &&
            job->recipe.is_trial == phases[schedule->phase].is_trial &&
            job->recipe.is_teacher == phases[schedule->phase].is_teacher &&
            (!best.count || score_beats(job->valid, best, schedule->experiment->settings.metric)))
            best = job->valid;
    return best;
}

static Phrase describe_score(const Run *run, Score score) {
    Metric metric = task_shown_metric(score.task, run->experiment->settings.metric);
    return phrase_format("%s %s", metrics[metric].title,
                         metric_format(metric, metrics[metric].measure(score)).text);
}

// Shows plain accuracy as a percentage alone, and any other metric with its name.
static Phrase describe_best(const Run *run, Score best) {
    if (!best.count)
        return (Phrase){""};
    bool is_plain =
        task_shown_metric(best.task, run->experiment->settings.metric) == METRIC_ACCURACY;
    return phrase_format("best %s",
                         (is_plain ? score_figure(best) : describe_score(run, best)).text);
}

static double work_of_all_steps(const Schedule *schedule) {
    double work = 0;
    for (const Job *job = schedule->jobs; job < schedule->jobs + schedule->count; job++)
        work += job->recipe.step_work * job->step;
    return work;
}

static Status assess(Progress *progress, const Run *run, const Job *job, double now) {
    double left = run_work_left(run), limit = run->experiment->settings.time_limit;
    double seconds =
        left * (now - progress->started_at) / fmax(run_work_done(run), job->recipe.step_work);
    double used = run->seconds + now - run->timed_at, done = work_of_all_steps(&run->schedule);
    progress->share = fmax(progress->share, done / (done + left));
    if (limit) {
        seconds = fmin(seconds, fmax(0, limit - used));
        progress->share = fmin(1, fmax(progress->share, used / limit));
    }
    Score best = best_score(&run->schedule, JOB_FINISHED);
    best = best.count ? best : best_score(&run->schedule, JOB_UNFINISHED);
    return (Status){
        .phase = {phrase_format("%-7s", job->recipe.phase), 4},
        .job = {phrase_format("%-8s", job_name(job).text), 2},
        .epoch = {phrase_format("epoch %d/%d", divide_up(job->step, job->recipe.steps_per_epoch),
                                divide_up(job->steps, job->recipe.steps_per_epoch)),
                  1},
        .share = {phrase_format("%3.0f%%", floor(100 * progress->share)), 6},
        .best = {describe_best(run, best), 3},
        .time = {phrase_format("%s left", terminal_duration(seconds).text), 5}};
}

static Phrase join_fields(const Status *status, int least_importance) {
    const Field *fields[] = {&status->share, &status->phase, &status->job,
                             &status->epoch, &status->best,  &status->time};
    Phrase line = {0};
    for (int i = 0; i < COUNT_OF(fields); i++)
        if (fields[i]->importance >= least_importance && fields[i]->phrase.text[0])
            phrase_append(&line, "%s%s", line.text[0] ? "  " : "", fields[i]->phrase.text);
    return line;
}

// The last column stays empty, since some terminals wrap as soon as it is written.
static void draw_bar(const Status *status, double share, int columns) {
    int length = columns < 30 ? 0 : MIN(columns / 5, 40), filled = (int)(share * length);
    int room = columns - 1 - (length ? length + 3 : 0);
    Phrase fields = join_fields(status, 0), line = {0};
    for (int least = 2; (int)strlen(fields.text) > room; least++)
        fields = join_fields(status, least);
    const char *no_colour = getenv("NO_COLOR");
    bool is_coloured = !no_colour || !no_colour[0];
    if (length) {
        phrase_append(&line, "[%s", is_coloured ? "\033[32m" : "");
        for (int i = 0; i < filled; i++)
            phrase_append(&line, "=");
        phrase_append(&line, "%s%*s] ", is_coloured ? "\033[0m" : "", length - filled, "");
    }
    phrase_append(&line, "%s", fields.text);
    terminal_status(line.text);
}

static void report_phase(const Run *run) {
    int counts[JOB_SKIPPED + 1] = {0};
    for (int slot = 0; slot < run->schedule.slots; slot++)
        counts[schedule_jobs(&run->schedule, run->schedule.phase)[slot].status]++;
    Phrase line = phrase_format("%d %s%s trained", counts[JOB_FINISHED],
                                phases[run->schedule.phase].is_trial          ? "trial"
                                : phases[run->schedule.phase].is_teacher      ? "teacher"
                                : phases[run->schedule.phase].cross_validates ? "network"
                                                                              : "graph",
                                counts[JOB_FINISHED] == 1 ? "" : "s");
    if (counts[JOB_FAILED])
        phrase_append(&line, ", %d diverged", counts[JOB_FAILED]);
    if (counts[JOB_SKIPPED])
        phrase_append(&line, ", %d skipped for want of time", counts[JOB_SKIPPED]);
    const Job *best = schedule_best(&run->schedule, run->schedule.phase, NULL);
    if (best && phases[run->schedule.phase].cross_validates)
        phrase_append(&line, "; %s leads", job_name(best).text);
    else if (best && !best->recipe.is_trial) // trials do not compete
        phrase_append(&line, "; %s leads with %s at epoch %d/%d", job_name(best).text,
                      describe_score(run, best->valid).text,
                      divide_up(best->step, best->recipe.steps_per_epoch),
                      divide_up(best->steps, best->recipe.steps_per_epoch));
    terminal_line(stderr, "%-8s %s", phrase_format("%s:", phases[run->schedule.phase].name).text,
                  line.text);
}

// The time that is left is estimated from training alone, so the clock starts again.
static void report_first_model(Progress *progress, const Run *run, Event event, const Job *job) {
    if (event == EVENT_ENDED && job->status == JOB_FINISHED)
        terminal_line(stderr, "%-8s %s is solved, and can be exported already; %s",
                      "ridge:", job_name(job).text, describe_score(run, job->valid).text);
    progress->started_at = progress->shown_at = clock_seconds();
}

// When standard error is not a terminal, lines come every 10 seconds at first, and slow down to one
// every 5 minutes.
void progress_show(void *state, const Run *run, Event event, const Job *job) {
    Progress *progress = state;
    if (progress->quiet)
        return;
    if (job->recipe.is_solved && run->schedule.phase < PHASE_RETRAIN) {
        report_first_model(progress, run, event, job);
        return;
    }
    if (event == EVENT_ENDED && run->schedule.phase >= progress->unreported &&
        schedule_has_round_ended(&run->schedule)) {
        progress->unreported = run->schedule.phase + 1;
        report_phase(run);
    }
    double now = clock_seconds();
    if (now - progress->shown_at < 0.1)
        return;
    int columns = terminal_status_width();
    if (!columns &&
        now - progress->shown_at < fmin(300, fmax(10, (now - progress->started_at) / 20)))
        return;
    progress->shown_at = now;
    Status status = assess(progress, run, job, now);
    if (columns)
        draw_bar(&status, progress->share, columns);
    else
        terminal_line(stderr, "%s", join_fields(&status, 0).text);
}
