#include "search/train/teachers.h"

#include "search/folder/checkpoint.h"
#include "search/space/lower.h"

static bool read_arch(Arch *arch, const char *checkpoint, Error *error) {
    cJSON *state = checkpoint_load_state(checkpoint, error);
    bool ok = state && arch_from_json(arch, json_get(state, "derived"), error);
    cJSON_Delete(state);
    return ok || FAIL_IN(error, "%s", checkpoint);
}

static bool open_teacher(Teacher *teacher, const Experiment *experiment, const char *checkpoint,
                         int threads, Error *error) {
    Arch arch = experiment_empty_arch(experiment);
    Network network = {0};
    Feeder *feeder = &teacher->feeder;
    if (read_arch(&arch, checkpoint, error) &&
        lower(&network, &arch, &experiment->partition.scaling, LOWER_FUSED, error) &&
        store_create_values(&teacher->store, &network.graph, feeder->memory.backend, rng_seed(0),
                            error) &&
        checkpoint_load_store(checkpoint, &teacher->store, CONTENTS_VALUES, error)) {
        // Without their scaling, the outputs are in the units of the encoded targets.
        PlanOptions options = {.output =
                                   arch.task->add_output(&network.graph, network.scores, NULL),
                               .batch = feeder->feed.count,
                               .mode = MODE_EVALUATE,
                               .threads = threads};
        teacher->plan = plan_create(&network.graph, &teacher->store, options, error);
        feeder->feed.means = store_address(
            &teacher->store, store_find(&teacher->store, LOWER_INPUT_MEAN), PLANE_VALUE);
    }
    graph_free(&network.graph);
    arch_free(&arch);
    return teacher->plan != NULL;
}

bool teachers_open(Teachers *teachers, const Experiment *experiment, const Recipe *recipe,
                   const Feeder *feeder, int threads, Error *error) {
    *teachers = (Teachers){.memory = {feeder->memory.backend}};
    if (!recipe->teacher_count)
        return true;
    const float *share =
        device_pool_copy(&teachers->memory, &(float){TEACHER_SHARE}, sizeof(float), error);
    bool ok = share != NULL;
    for (int i = 0; ok && i < recipe->teacher_count; i++) {
        Teacher *teacher = &teachers->items[teachers->count++];
        *teacher = (Teacher){.feeder = *feeder, .share = share};
        ok = open_teacher(teacher, experiment, recipe->teachers[i], threads, error);
    }
    return ok;
}

static void mark(void *argument) {
    const Teacher *teacher = argument;
    const Backend *backend = teacher->store.backend;
    const Feed *feed = &teacher->feeder.feed;
    feeder_gather(&teacher->feeder, plan_input(teacher->plan, 0), NULL);
    plan_forward(teacher->plan, NULL);
    backend->scale(backend, &(Scale){.y = (float *)feed->given_targets,
                                     .x = plan_output(teacher->plan),
                                     .factor = teacher->share,
                                     .count = (size_t)feed->count * feed->target_length,
                                     .accumulate = true});
}

void teachers_mark(Teachers *teachers, int step) {
    if (!teachers->count)
        return;
    Teacher *teacher = &teachers->items[step % teachers->count];
    teacher->store.backend->repeat(teacher->store.backend, &teacher->recording, mark, teacher);
}

void teachers_free(Teachers *teachers) {
    const Backend *backend = teachers->memory.backend;
    for (Teacher *teacher = teachers->items; teacher < teachers->items + teachers->count;
         teacher++) {
        backend->forget(backend, teacher->recording);
        plan_free(teacher->plan);
        store_free(&teacher->store);
    }
    device_pool_free(&teachers->memory);
}
