#include "search/run/run.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "search/run/assess.h"
#include "search/run/before_after.h"
#include "search/run/deliver.h"
#include "search/run/results.h"
#include "search/schedule/assign.h"
#include "search/schedule/effort.h"
#include "search/workers/round.h"

#include <stdlib.h>

#define TIME_USED 0.98 // the fraction of a time limit that the phases plan to use

static void count_time(Run *run) {
    double now = clock_seconds();
    run->seconds += now - run->timed_at;
    run->phase_seconds[run->schedule.phase] += now - run->timed_at;
    run->timed_at = now;
}

static bool is_from_one_machine(const Run *run) {
    const char *first = NULL;
    for (int i = 0; i < run->schedule.count; i++) {
        const char *machine = run->schedule.jobs[i].machine.text;
        if (!machine[0])
            continue;
        first = first ? first : machine;
        if (!text_equal(machine, first) || text_equal(machine, MACHINE_MIXED))
            return false;
    }
    return true;
}

// Writes the run's progress to its result files. `failure` may be NULL.
static bool publish(Run *run, const Error *failure, Error *error) {
    count_time(run);
    if (run->is_repeatable && !is_from_one_machine(run)) {
        run->is_repeatable = false;
        run->observer.warn("parts of this run were trained on different devices, kernels or thread "
                           "counts, so another run of its config may not give the same bytes");
    }
    bool ok = results_save_progress(run, failure, error);
    // Both files are written whole, so the pause grows with them to keep their cost under 1%.
    double now = clock_seconds();
    run->publish_after = now + MAX(1, 100 * (now - run->timed_at));
    return ok;
}

static bool on_event(void *state, Event event, const Job *job, Error *error) {
    Run *run = state;
    run->observer.show(run->observer.state, run, event, job);
    return event == EVENT_STEP || clock_seconds() < run->publish_after || publish(run, NULL, error);
}

// Goes on to the first phase that has work to do, or to the last.
static bool pass_ended_phases(Run *run, Error *error) {
    while (run->schedule.phase + 1 < PHASE_COUNT && schedule_has_round_ended(&run->schedule)) {
        count_time(run);
        run->schedule.phase++;
        if (!assign_jobs(&run->schedule, error))
            return false;
    }
    schedule_settle(&run->schedule);
    return true;
}

// Only the present phase has unfinished jobs, once the ridge graphs are solved.
static double work_left_in_phase(const Run *run) {
    double left = 0;
    for (int i = 0; i < run->schedule.count; i++)
        left += job_work_left(&run->schedule.jobs[i]);
    return left;
}

double run_work_left(const Run *run) {
    double left = work_left_in_phase(run);
    for (Phase later = run->schedule.phase + 1; later < PHASE_COUNT; later++)
        left += run->phase_work[later];
    return left;
}

// The work per second so far, or the planned speed until the run has gone on long enough to tell.
static double speed_so_far(const Run *run) {
    double seconds = run->timed_at - run->began_at;
    return seconds > run->experiment->settings.time_limit / 20 && run_work_done(run) > 0
               ? run_work_done(run) / seconds
               : effort_speed(run->experiment);
}

// Keeps time for scoring the model. The phase gets what later ones do not need of the rest, but at
// least its usual share, so that no phase can starve another.
static Deadlines deadlines_of_phase(const Run *run) {
    const Experiment *experiment = run->experiment;
    if (!experiment->settings.time_limit)
        return (Deadlines){0};
    double speed = speed_so_far(run), model_step_work = 0;
    for (int i = 0; i < run->schedule.member_count; i++)
        model_step_work += run->schedule.members[i]->recipe.step_work;
    double left = TIME_USED * experiment->settings.time_limit - run->seconds;
    left -= MIN(effort_scoring_work(experiment, model_step_work) / speed,
                run->schedule.member_count ? left : left / 2);
    double later = (run_work_left(run) - work_left_in_phase(run)) / speed;
    double own = MAX(left - later, phases[run->schedule.phase].time_share * left);
    return (Deadlines){.round = run->timed_at + own, .run = run->timed_at + left};
}

static bool deliver_best(Run *run, Error *error) {
    Bytes onnx = {0};
    bool ok = deliver_encode_model(run, &onnx, error) &&
              file_replace(run->folder->best_onnx, onnx.data, onnx.size, error) &&
              results_save_best(run, error) && assess_model(run, onnx, error) &&
              before_after_compare(run, error);
    free(onnx.data);
    return ok;
}

// The ridge graphs come first, so that the run has a model and a score at once. Their time says
// little about the speed of training, which is therefore measured from their end.
static bool solve_ridges(Run *run, Supervisor *supervisor, Error *error) {
    const Experiment *experiment = run->experiment;
    if (experiment->settings.ridge != RIDGE_YES || run->schedule.phase >= PHASE_RETRAIN)
        return true;
    double end = deadlines_of_phase(run).run;
    bool ok =
        publish(run, NULL, error) &&
        round_run(schedule_jobs(&run->schedule, PHASE_RETRAIN), run->schedule.slots, experiment,
                  run->folder, supervisor, (Deadlines){.round = end, .run = end}, error);
    run->began_at = clock_seconds();
    return ok;
}

static bool run_phases(Run *run, Error *error) {
    Supervisor supervisor = {.notify = on_event,
                             .state = run,
                             .stop = run->observer.stop,
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!solve_ridges(run, &supervisor, error))
        return false;
    while (!schedule_has_round_ended(&run->schedule) && !*supervisor.stop)
        if (!publish(run, NULL, error) ||
            !round_run(schedule_jobs(&run->schedule, run->schedule.phase), run->schedule.slots,
                       run->experiment, run->folder, &supervisor, deadlines_of_phase(run), error) ||
            !pass_ended_phases(run, error))
            return false;
    if (*supervisor.stop)
        return true;
    folder_refresh(run->folder);
    if (!run->schedule.member_count)
        return FAIL(error,
                    "every graph diverged (its loss was no longer finite); start a new search "
                    "with a lower search.weights.lr or retrain.weights.lr");
    if (!deliver_best(run, error))
        return false;
    folder_tidy(run->folder);
    run->status = RUN_FINISHED;
    return true;
}

bool run_open(Run *run, const Experiment *experiment, const Folder *folder, Observer observer,
              Error *error) {
    *run = (Run){.experiment = experiment,
                 .folder = folder,
                 .observer = observer,
                 .is_repeatable = !experiment->settings.time_limit,
                 .began_at = clock_seconds(),
                 .timed_at = experiment->opened_at};
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        run->phase_work[phase] = effort_phase_work(experiment, phase);
    results_restore(run);
    run->schedule = schedule_create(experiment, folder, observer.warn);
    return assign_ridges(&run->schedule, error) && assign_jobs(&run->schedule, error) &&
           pass_ended_phases(run, error);
}

bool run_execute(Run *run, Error *error) {
    if (run_phases(run, error))
        return publish(run, NULL, error);
    run->status = RUN_FAILED;
    Error ignored; // the first failure is the one to report
    publish(run, error, &ignored);
    return false;
}

double run_work_done(const Run *run) {
    double done = 0;
    for (int i = 0; i < run->schedule.count; i++) {
        const Job *job = &run->schedule.jobs[i];
        done += job->recipe.step_work * (job->step - job->first_step);
    }
    return done;
}

void run_free(Run *run) {
    schedule_free(&run->schedule);
    for (Part part = PART_VALID; part < PART_COUNT; part++)
        cJSON_Delete(run->details[part]);
    cJSON_Delete(run->findings);
    warnings_free(&run->earlier_warnings);
}
