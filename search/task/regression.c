// One or more numbers for each case, its targets. The network learns their standard scores, and its
// outputs are in their own units. A score's loss is the mean over the targets of squared error /
// variance, so a model that always gives their means has the loss 1.
#include "base/numbers.h"
#include "search/task/task.h"

#include <math.h>

#define MAX_DAMPING 0.9f // so that the outputs still put the cases in order

enum { MAX_PLOTTED_TARGETS = 12 };

// Running sums for one target. They are offsets from its first value, so that a large mean loses no
// precision.
typedef struct {
    double origin, squared_error;
    double sum, squares;               // of the truths
    double output_sum, output_squares; // of the outputs
    double products;                   // the sum of output times truth
} Column;

static void encode(const Encoding *encoding, Truth truth, float *values) {
    for (int k = 0; k < encoding->width; k++) {
        double deviation = encoding->scaling.deviation[k], mean = encoding->scaling.mean[k];
        values[k] = deviation > 0 ? (float)((truth.targets[k] - mean) / deviation) : 0;
    }
}

static NodeId add_output(Graph *graph, NodeId scores, const TargetScaling *scaling) {
    if (!scaling)
        return scores;
    Shape shape = shape_tail(graph_shape(graph, scores), 1);
    NodeId deviation = graph_parameter(graph, TASK_OUTPUT_DEVIATION, shape, GROUP_STATISTICS,
                                       (Initial){.values = scaling->deviation});
    NodeId mean = graph_parameter(graph, TASK_OUTPUT_MEAN, shape, GROUP_STATISTICS,
                                  (Initial){.values = scaling->mean});
    NodeId spread = GRAPH_ADD(graph, OP_MUL, NULL, scores, deviation);
    return GRAPH_ADD(graph, OP_ADD, NULL, spread, mean);
}

// A network that has learned noise spreads its predictions further than the validation cases
// justify, and the slope says by how much.
static float damping(Score valid) {
    return fminf(fmaxf(1 - valid.slope, 0), MAX_DAMPING);
}

static void tally_case(Tally *tally, const float *outputs, Truth truth) {
    for (int k = 0; k < tally->width; k++) {
        Column *column = (Column *)tally->columns + k;
        float target = truth.targets[k];
        column->origin = tally->count ? column->origin : target;
        double miss = (double)outputs[k] - target, offset = target - column->origin;
        column->squared_error += miss * miss;
        column->sum += offset;
        column->squares += offset * offset;
        double output = offset + miss;
        column->output_sum += output;
        column->output_squares += output * output;
        column->products += output * offset;
    }
    tally->known++;
}

// Moves the sums of `from` to the origin of `into` first.
static void merge_columns(Tally *into, const Tally *from, int sign) {
    double count = from->count;
    for (int k = 0; k < into->width; k++) {
        Column *sums = (Column *)into->columns + k;
        const Column *c = (Column *)from->columns + k;
        sums->origin = into->count ? sums->origin : c->origin;
        double shift = c->origin - sums->origin;
        sums->squared_error += sign * c->squared_error;
        sums->sum += sign * (c->sum + count * shift);
        sums->squares += sign * (c->squares + shift * (2 * c->sum + count * shift));
        sums->output_sum += sign * (c->output_sum + count * shift);
        sums->output_squares +=
            sign * (c->output_squares + shift * (2 * c->output_sum + count * shift));
        sums->products += sign * (c->products + shift * (c->sum + c->output_sum + count * shift));
    }
}

// The slope is Σ cov(output, target) / Σ var(output), with each target's terms divided by its
// variance. A constant target adds its squared error to the loss, and nothing to the slope.
static Score score(const Tally *tally) {
    const Column *columns = tally->columns;
    double squared_error = 0, loss = 0, covariance = 0, variance = 0, count = tally->count;
    for (const Column *c = columns; c < columns + tally->width; c++) {
        double spread = c->squares - c->sum * c->sum / count;
        squared_error += c->squared_error;
        loss += c->squared_error / (spread > 0 ? spread : count);
        if (spread > 0) {
            covariance += (c->products - c->output_sum * c->sum / count) / spread;
            variance += (c->output_squares - c->output_sum * c->output_sum / count) / spread;
        }
    }
    return (Score){.loss = (float)(loss / tally->width),
                   .rmse = (float)sqrt(squared_error / tally->width / count),
                   .slope = variance > 1e-9 ? (float)(covariance / variance) : 1};
}

// The trivial model always gives each target's mean.
static Score score_trivial(const Tally *tally) {
    const Column *columns = tally->columns;
    double spreads = 0, varying = 0;
    for (const Column *c = columns; c < columns + tally->width; c++) {
        double spread = fmax(0, c->squares - c->sum * c->sum / tally->count);
        spreads += spread;
        varying += spread > 0;
    }
    return (Score){.loss = (float)(varying / tally->width),
                   .rmse = (float)sqrt(spreads / tally->width / tally->count),
                   .slope = 1};
}

static void write_score(Score score, cJSON *json) {
    cJSON_AddItemToObject(json, "rmse", json_of_float(score.rmse));
    cJSON_AddItemToObject(json, "slope", json_of_float(score.slope));
}

static bool read_score(Score *score, const cJSON *json) {
    score->rmse = (float)json_number(json, "rmse");
    score->slope = (float)json_number(json, "slope");
    return true;
}

static void write_details(const Tally *tally, const char *const *names, cJSON *json) {
    const Column *columns = tally->columns;
    cJSON *list = tally->width > 1 ? cJSON_AddArrayToObject(json, "rmse_by_target") : NULL;
    for (int k = 0; list && k < tally->width; k++)
        cJSON_AddItemToArray(list,
                             json_of_float((float)sqrt(columns[k].squared_error / tally->count)));
}

static cJSON *examples(const float *outputs, const Truth *truths, int count, int width) {
    cJSON *list = cJSON_CreateArray();
    for (int k = 0; k < MIN(width, MAX_PLOTTED_TARGETS); k++) {
        cJSON *target = cJSON_CreateObject(), *actual = cJSON_AddArrayToObject(target, "true");
        cJSON *predicted = cJSON_AddArrayToObject(target, "predicted");
        for (int i = 0; i < count; i++) {
            cJSON_AddItemToArray(actual, json_of_float(truths[i].targets[k]));
            cJSON_AddItemToArray(predicted, json_of_float(outputs[i * width + k]));
        }
        cJSON_AddItemToArray(list, target);
    }
    return list;
}

const Task task_regression = {
    .name = "regression",
    .has_targets = true,
    .label_noun = "target",

    .loss = OP_SQUARED_ERROR,
    .encode = encode,
    .add_output = add_output,
    .damping = damping,

    .metrics = 1 << METRIC_RMSE | 1 << METRIC_LOSS,
    .headline = METRIC_RMSE,
    .ranking = METRIC_LOSS, // which weighs all targets alike, whatever their units
    .column_size = sizeof(Column),
    .tally_case = tally_case,
    .merge_columns = merge_columns,
    .score = score,
    .score_trivial = score_trivial,
    .write_score = write_score,
    .read_score = read_score,
    .write_details = write_details,
    .examples = examples,

    .column_prefix = "prediction_",
    .digits = 9, // all that a float has, since a target may be a small change on a large offset

    .output_noun = "target",
    .outputs_noun = "targets",
    .output_name = "prediction",
    .output_meaning = "the targets in their own units",
    .trivial_model = "always answering the mean",
    .mistakes_title = "Predicted against true",
};
