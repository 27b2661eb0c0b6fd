#include "search/experiment/tuning.h"

#include "base/numbers.h"
#include "search/space/lower.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_EPOCHS = 10, FEWEST_STEPS = 300, MOST_STEPS = 2000 };
enum { FEWEST_REHEARSED = 32 };      // of each class, if it has as many
enum { REHEARSED_VALUES = 1 << 24 }; // limits the copy in the run folder to 64 MiB

void tuning_adopt(Settings *settings, const Pretrained *pretrained) {
    settings->space.networks = (Networks){pretrained->best.archs, pretrained->best.count};
    DataSettings *data = &settings->data;
    data->follows_first_release = pretrained->follows_first_release;
    data->options.has_first_rules = pretrained->has_first_rules;
    if (!pretrained->reads_like_model)
        return;
    data->model = &pretrained->model.preprocessing;
    data->options.is_sound = data->model->options.is_sound;
    data->options.arrangement = data->model->options.arrangement;
    data->options.columns = data->model->options.columns;
    data->options.roles = data->model->options.roles;
}

static bool check_fits(const Preprocessing *old, const Dataset *dataset, Error *error) {
    if (!shape_equal(dataset->shape, old->shape))
        return FAIL(error, "the cases have the shape %s, and the model takes %s",
                    shape_phrase(dataset->shape).text, shape_phrase(old->shape).text);
    Names outputs = preprocessing_output_names(old);
    for (int k = 0; k < outputs.count; k++)
        if (dataset->task != old->task || k >= dataset->outputs.count ||
            !text_equal(outputs.items[k], dataset->outputs.items[k]))
            return FAIL(error, "with these settings, the data's %s are not the model's",
                        dataset->task->outputs_noun);
    return true;
}

static void replace(float **values, float *others) {
    free(*values);
    *values = others;
}

// A target keeps the new data's mean, since that is what damping pulls towards. Its deviation is
// that of the least damped network, as the new cases may span only a part of the old range.
static void keep_deviations(const Pretrained *pretrained, int count, float *deviations) {
    float *widest = NEW(float, count);
    for (int i = 0; i < pretrained->best.count; i++) {
        float *own = pretrained_read(pretrained, i, TASK_OUTPUT_DEVIATION);
        for (int k = 0; k < count; k++)
            widest[k] = fmaxf(widest[k], own[k]);
        free(own);
    }
    for (int k = 0; k < count; k++)
        deviations[k] = widest[k] > 0 ? widest[k] : deviations[k];
    free(widest);
}

bool tuning_fit_data(const Pretrained *pretrained, Dataset *dataset, Partition *partition,
                     Error *error) {
    if (!check_fits(&pretrained->model.preprocessing, dataset, error))
        return false;
    Scaling *scaling = &partition->scaling;
    replace(&scaling->mean, pretrained_read(pretrained, 0, LOWER_INPUT_MEAN));
    replace(&scaling->factor, pretrained_read(pretrained, 0, LOWER_INPUT_FACTOR));
    if (dataset->task->has_targets)
        keep_deviations(pretrained, dataset->outputs.count, scaling->targets.deviation);
    return true;
}

bool tuning_rehearse(const Pretrained *pretrained, Dataset *dataset, Partition *partition,
                     Folds *folds, Error *error) {
    const Rehearsal *rehearsal = &pretrained->rehearsal;
    Cases *cases = &dataset->sources[PART_TRAIN];
    int first = cases->count;
    if (!rehearsal->count)
        return true;
    if (!cases_append(cases, rehearsal->values, rehearsal->classes, rehearsal->count, error))
        return false;
    split_extend(&partition->splits[PART_TRAIN], first);
    for (int i = 0; i < folds->count; i++)
        split_extend(&folds->items[i].train, first);
    return true;
}

void tuning_plan(Settings *settings, const Partition *partition) {
    Training *training = &settings->retrain;
    double per_epoch = divide_up(partition->splits[PART_TRAIN].count, training->batch_size);
    double epochs = fmin(fmax(USUAL_EPOCHS * per_epoch, FEWEST_STEPS), MOST_STEPS) / per_epoch;
    if (training->epochs == AUTO)
        training->epochs = epochs >= 3 ? round(epochs) : ceil(100 * epochs) / 100;
}

bool *tuning_find_lacking(const Pretrained *pretrained, const Split *split, int *count) {
    int classes = pretrained->model.preprocessing.classes.count, present;
    int *sizes = split_class_sizes(split, &present);
    bool *is_lacking = NEW(bool, classes);
    *count = 0;
    for (int k = 0; k < classes; k++) {
        is_lacking[k] = k >= present || !sizes[k];
        *count += is_lacking[k];
    }
    free(sizes);
    return is_lacking;
}

// The classes that the new data has are rehearsed too. Otherwise the networks could tell the
// lacking ones by their coming from the old people or machines.
Rehearsal tuning_draw_rehearsal(const Partition *original, int classes, int new_cases) {
    const Split *train = &original->splits[PART_TRAIN];
    size_t length = shape_count(train->cases->shape);
    int room = (int)MAX(REHEARSED_VALUES / length / classes, 1);
    int each = MIN(MAX(new_cases / classes, FEWEST_REHEARSED), room);
    size_t most = MIN((size_t)each * classes, (size_t)train->count);
    Rehearsal rehearsal = {.values = NEW(float, most *length), .classes = NEW(int, most)};
    int *order = NEW(int, train->count), *taken = NEW(int, classes);
    for (int n = 0; n < train->count; n++)
        order[n] = n;
    Rng rng = rng_fork(rng_seed(0), "rehearsal", 0);
    rng_shuffle(&rng, order, train->count);
    for (int i = 0; i < train->count; i++) {
        int k = split_class(train, order[i]);
        if (taken[k]++ >= each)
            continue;
        memcpy(rehearsal.values + rehearsal.count * length, split_values(train, order[i]),
               length * sizeof(float));
        rehearsal.classes[rehearsal.count++] = k;
    }
    free(order);
    free(taken);
    return rehearsal;
}
