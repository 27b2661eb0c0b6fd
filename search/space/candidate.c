#include "search/space/candidate.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

const char *const kind_names[] = {"conv",      "activation", "pool", "norm",
                                  "recurrent", "features",   "head", NULL};

static Shape input_shape(const Site *site) {
    return graph_shape(site->graph, site->x);
}

static Shape input_size(const Site *site) {
    return shape_tail(input_shape(site), 2);
}

static NodeId parameter(const Site *site, Candidate candidate, const char *field, Shape shape,
                        ParameterGroup group, Initial initial) {
    char *name = text_format("%s.%s.%s", site->name, candidate_name(candidate).text, field);
    NodeId id = graph_parameter(site->graph, name, shape, group, initial);
    free(name);
    return id;
}

// Creates a weight that starts uniform within ±1/√fan_in, as in PyTorch.
static NodeId random_weight(const Site *site, Candidate candidate, const char *field, Shape shape,
                            size_t fan_in) {
    Initial initial = {.spread = 1 / sqrtf((float)fan_in)};
    return parameter(site, candidate, field, shape, GROUP_WEIGHTS, initial);
}

Filter candidate_filter(Candidate candidate) {
    return (Filter){candidate.size, candidate.dilation, candidate.family == FAMILY_TCONV};
}

bool candidate_contains(Candidate whole, Candidate part) {
    if (part.size >= whole.size)
        return false;
    if (whole.family == FAMILY_BINS_HEAD)
        return part.family == FAMILY_BINS_HEAD || part.family == FAMILY_MEAN_HEAD;
    return part.family == whole.family && candidate_kind(whole) == KIND_CONV &&
           (part.size == 1 || part.dilation % whole.dilation == 0) &&
           filter_reach(candidate_filter(part)) <= filter_reach(candidate_filter(whole));
}

static const Filter pointwise = {.size = 1, .dilation = 1};

ConvParameters candidate_conv_parameters(const Site *site, Candidate candidate) {
    int in = input_shape(site).dims[1], rank = input_size(site).rank;
    Shape taps = filter_shape(candidate_filter(candidate), rank);
    ConvParameters parameters = {.depthwise = NO_NODE};
    if (candidate.family == FAMILY_SEP) {
        parameters.depthwise = random_weight(site, candidate, "depthwise",
                                             shape_join(taps, SHAPE(in, 1)), shape_count(taps));
        taps = filter_shape(pointwise, rank);
    }
    size_t fan_in = shape_count(taps) * in;
    parameters.weight = random_weight(site, candidate, "weight",
                                      shape_join(taps, SHAPE(in, site->channels)), fan_in);
    parameters.bias = random_weight(site, candidate, "bias", SHAPE(site->channels), fan_in);
    return parameters;
}

// A depthwise convolution is the one without a bias. ONNX wants the channel axes first: out before
// in for a dense Conv, and as they stand for the others.
static NodeId convolve(const Site *site, NodeId x, Filter filter, NodeId weight, NodeId bias) {
    Attributes attributes = {
        .conv = {.filter_count = 1, .filters = {filter}, .depthwise = bias == NO_NODE}};
    Op op = OP_TAP_CONV;
    if (!site->fused) {
        int rank = input_size(site).rank,
            out_first = !filter.transposed && !attributes.conv.depthwise;
        Attributes order = {
            .transpose.permutation = {rank + out_first, rank + !out_first, 0, 1, 2}};
        weight = GRAPH_ADD(site->graph, OP_TRANSPOSE, &order, weight);
        op = filter.transposed ? OP_CONV_TRANSPOSE : OP_CONV;
    }
    return graph_add(site->graph, op, &attributes, (NodeId[]){x, weight, bias},
                     attributes.conv.depthwise ? 2 : 3);
}

static NodeId build_conv(const Site *site, Candidate candidate) {
    ConvParameters p = candidate_conv_parameters(site, candidate);
    return convolve(site, site->x, candidate_filter(candidate), p.weight, p.bias);
}

static NodeId build_sep(const Site *site, Candidate candidate) {
    ConvParameters p = candidate_conv_parameters(site, candidate);
    NodeId filtered = convolve(site, site->x, candidate_filter(candidate), p.depthwise, NO_NODE);
    return convolve(site, filtered, pointwise, p.weight, p.bias);
}

static NodeId build_skip(const Site *site, Candidate candidate) {
    return site->x;
}

static NodeId build_activation(const Site *site, Candidate candidate) {
    return graph_activation(site->graph, candidate.size, site->x);
}

Attributes candidate_pool_attributes(const Site *site, Shape size) {
    Attributes attributes = {0};
    Shape in = input_size(site);
    for (int axis = 0; axis < size.rank; axis++) {
        attributes.pool.stride[axis] = in.dims[axis] / size.dims[axis];
        attributes.pool.window[axis] =
            in.dims[axis] - (size.dims[axis] - 1) * attributes.pool.stride[axis];
    }
    return attributes;
}

static NodeId pool_to(const Site *site, Op op, Shape size) {
    Attributes attributes = candidate_pool_attributes(site, size);
    return shape_equal(size, input_size(site)) ? site->x
                                               : GRAPH_ADD(site->graph, op, &attributes, site->x);
}

static NodeId build_pool(const Site *site, Candidate candidate) {
    return pool_to(site, candidate.family == FAMILY_MAX_POOL ? OP_MAX_POOL : OP_AVERAGE_POOL,
                   site->size);
}

void candidate_norm_parameters(const Site *site, Candidate candidate, NodeId parameters[4]) {
    Shape channels = SHAPE(input_shape(site).dims[1]);
    const Initial zeros = {.centre = 0}, ones = {.centre = 1};
    parameters[0] = parameter(site, candidate, "scale", channels, GROUP_WEIGHTS, ones);
    parameters[1] = parameter(site, candidate, "shift", channels, GROUP_WEIGHTS, zeros);
    parameters[2] = parameter(site, candidate, "mean", channels, GROUP_STATISTICS, zeros);
    parameters[3] = parameter(site, candidate, "variance", channels, GROUP_STATISTICS, ones);
}

static NodeId build_batch_norm(const Site *site, Candidate candidate) {
    NodeId inputs[5] = {site->x};
    candidate_norm_parameters(site, candidate, inputs + 1);
    return graph_add(site->graph, OP_BATCH_NORM, NULL, inputs, COUNT_OF(inputs));
}

static NodeId build_instance_norm(const Site *site, Candidate candidate) {
    return GRAPH_ADD(site->graph, OP_INSTANCE_NORM, NULL, site->x);
}

static bool expect_sequence(const Site *site, Candidate candidate) {
    if (input_size(site).rank != 1)
        graph_fail(site->graph,
                   "%s: %s needs 1-D data, since it follows the steps along one axis, but here the "
                   "size is %s",
                   site->name, candidate_name(candidate).text, shape_phrase(input_size(site)).text);
    return !site->graph->failed;
}

// Returns (x[t + 1] − x[t − 1]) / 2.
static NodeId add_slope(const Site *site, Candidate candidate) {
    int channels = input_shape(site).dims[1];
    float *taps = NEW(float, 3 * (size_t)channels);
    for (int c = 0; c < channels; c++) {
        taps[c] = -0.5f;
        taps[2 * channels + c] = 0.5f;
    }
    NodeId difference = parameter(site, candidate, "difference", SHAPE(3, channels, 1),
                                  GROUP_STATISTICS, (Initial){.values = taps});
    free(taps);
    return convolve(site, site->x, (Filter){.size = 3, .dilation = 1}, difference, NO_NODE);
}

// A filter of the signal's slope. Random filters of a smooth signal all give much the same, and are
// slow to learn that their taps should cancel.
static NodeId build_diff(const Site *site, Candidate candidate) {
    if (!expect_sequence(site, candidate))
        return NO_NODE;
    Site slope = *site;
    slope.x = add_slope(site, candidate);
    return build_conv(&slope, candidate);
}

static NodeId build_feature(const Site *site, Candidate candidate) {
    Feature feature = candidate.size;
    if (feature != FEATURE_RAW && !expect_sequence(site, candidate))
        return NO_NODE;
    Phrase name = phrase_format("%s.%s", site->name, feature_names[feature]);
    return feature_build(site->graph, name.text, feature,
                         feature_reads_slope(feature) ? add_slope(site, candidate) : site->x,
                         shape_join(SHAPE(site->channels), site->size), site->rate);
}

static NodeId crop(const Site *site, NodeId x, int channels, int steps) {
    Attributes attributes = {.crop = {channels, steps}};
    return GRAPH_ADD(site->graph, OP_CROP, &attributes, x);
}

// Creates the bias. A forget gate starts mostly open, so that gradients reach far back in time from
// the start of training.
static NodeId recurrent_bias(const Site *site, Candidate candidate, Unit unit, int directions,
                             int width) {
    Shape shape = SHAPE(directions, 2 * UNIT_GATES(unit) * width);
    float *values = NEW(float, shape_count(shape));
    for (size_t at = 0; at < shape_count(shape); at += shape.dims[1])
        recurrence_first_bias(unit, width, 1, values + at);
    NodeId bias =
        parameter(site, candidate, "bias", shape, GROUP_WEIGHTS, (Initial){.values = values});
    free(values);
    return bias;
}

// In a bidirectional layer, each direction yields half the channels. If their number is odd, the
// last channel of the second direction is dropped.
static NodeId build_recurrent(const Site *site, Candidate candidate) {
    static const Recurrence recurrences[FAMILY_COUNT] = {
        [FAMILY_RNN] = {UNIT_TANH},
        [FAMILY_GRU] = {UNIT_GRU},
        [FAMILY_LSTM] = {UNIT_LSTM},
        [FAMILY_BIGRU] = {UNIT_GRU, RUNS_BOTH_WAYS},
        [FAMILY_BILSTM] = {UNIT_LSTM, RUNS_BOTH_WAYS}};
    if (!expect_sequence(site, candidate))
        return NO_NODE;
    Recurrence recurrence = recurrences[candidate.family];
    Shape x = input_shape(site);
    int directions = recurrence_directions(recurrence);
    int width = divide_up(site->channels, directions), rows = UNIT_GATES(recurrence.unit) * width;
    NodeId i2h =
        random_weight(site, candidate, "i2h_weight", SHAPE(directions, rows, x.dims[1]), x.dims[1]);
    NodeId h2h =
        random_weight(site, candidate, "h2h_weight", SHAPE(directions, rows, width), width);
    NodeId bias = recurrent_bias(site, candidate, recurrence.unit, directions, width);
    NodeId y = GRAPH_ADD(site->graph, OP_RECURRENT, &(Attributes){.recurrence = recurrence},
                         site->x, i2h, h2h, bias);
    return directions * width == site->channels ? y : crop(site, y, site->channels, x.dims[2]);
}

// Reduces the spatial axes for a head. `mean` and `max` pool to a single bin.
static NodeId summarize(const Site *site, Candidate candidate) {
    if (candidate.family == FAMILY_LAST_HEAD)
        return expect_sequence(site, candidate) ? crop(site, site->x, input_shape(site).dims[1], 1)
                                                : NO_NODE;
    Shape bins = input_size(site);
    for (int axis = 0; axis < bins.rank; axis++)
        bins.dims[axis] = MIN(bins.dims[axis], candidate.size);
    return pool_to(site, candidate.family == FAMILY_MAX_HEAD ? OP_MAX_POOL : OP_AVERAGE_POOL, bins);
}

static NodeId build_head(const Site *site, Candidate candidate) {
    NodeId features = GRAPH_ADD(site->graph, OP_FLATTEN, NULL, summarize(site, candidate));
    int in = graph_shape(site->graph, features).dims[1];
    NodeId weight = random_weight(site, candidate, "weight", SHAPE(in, site->channels), in);
    NodeId bias = random_weight(site, candidate, "bias", SHAPE(site->channels), in);
    return GRAPH_ADD(site->graph, OP_GEMM, NULL, features, weight, bias);
}

// The dilations rise evenly in their logarithm, until a filter spans the whole signal.
Banks candidate_banks(int steps) {
    enum { FILTERS = 896, WIDTH_STEP = 16 };
    Banks banks = {0};
    double widest = fmax((steps - 1.0) / (BANK_TAPS - 1), 1);
    for (int i = 0; i < MAX_BANKS; i++) {
        int dilation = (int)(pow(widest, i / (MAX_BANKS - 1.0)) + 1e-6);
        if (i == 0 || dilation > banks.dilations[banks.count - 1])
            banks.dilations[banks.count++] = dilation;
    }
    banks.width = FILTERS / banks.count / WIDTH_STEP * WIDTH_STEP;
    return banks;
}

static NodeId build_bank(const Site *site, Candidate candidate, Banks banks, int bank) {
    const Initial random = {.spread = 10};
    Shape shape = SHAPE(BANK_TAPS, input_shape(site).dims[1], banks.width);
    NodeId filters = parameter(site, candidate, phrase_format("filters%d", bank).text, shape,
                               GROUP_STATISTICS, random);
    NodeId thresholds = parameter(site, candidate, phrase_format("thresholds%d", bank).text,
                                  SHAPE(banks.width), GROUP_STATISTICS, random);
    Site over = *site;
    over.x =
        convolve(site, site->x, (Filter){BANK_TAPS, banks.dilations[bank]}, filters, thresholds);
    over.x = graph_activation(site->graph, ACTIVATION_HARDSIGMOID, over.x);
    NodeId shares =
        GRAPH_ADD(site->graph, OP_FLATTEN, NULL, pool_to(&over, OP_AVERAGE_POOL, SHAPE(1)));
    size_t fan_in = (size_t)banks.count * banks.width;
    NodeId weight = random_weight(site, candidate, phrase_format("weight%d", bank).text,
                                  SHAPE(banks.width, site->channels), fan_in);
    NodeId bias = random_weight(site, candidate, phrase_format("bias%d", bank).text,
                                SHAPE(site->channels), fan_in);
    return GRAPH_ADD(site->graph, OP_GEMM, NULL, shares, weight, bias);
}

static NodeId build_ridge(const Site *site, Candidate candidate) {
    if (!expect_sequence(site, candidate))
        return NO_NODE;
    Banks banks = candidate_banks(input_size(site).dims[0]);
    NodeId sum = build_bank(site, candidate, banks, 0);
    for (int bank = 1; bank < banks.count && !site->graph->failed; bank++) {
        NodeId scores = build_bank(site, candidate, banks, bank);
        sum = GRAPH_ADD(site->graph, OP_ADD, NULL, sum, scores);
    }
    return sum;
}

// What follows the stem of a name.
typedef enum {
    SUFFIX_NONE,
    SUFFIX_COUNT,  // N
    SUFFIX_FILTER, // K or KdD
    SUFFIX_WORD    // one of the family's words
} Suffix;

static const struct {
    Kind kind;
    const char *stem;
    Suffix suffix;
    const char *const *words;
    NodeId (*build)(const Site *site, Candidate candidate);
} families[FAMILY_COUNT] = {
    [FAMILY_CONV] = {.kind = KIND_CONV,
                     .stem = "conv",
                     .suffix = SUFFIX_FILTER,
                     .build = build_conv},
    [FAMILY_TCONV] = {.kind = KIND_CONV,
                      .stem = "tconv",
                      .suffix = SUFFIX_FILTER,
                      .build = build_conv},
    [FAMILY_SEP] = {.kind = KIND_CONV, .stem = "sep", .suffix = SUFFIX_FILTER, .build = build_sep},
    [FAMILY_DIFF] = {.kind = KIND_CONV,
                     .stem = "diff",
                     .suffix = SUFFIX_FILTER,
                     .build = build_diff},
    [FAMILY_SKIP] = {.kind = KIND_CONV, .stem = "skip", .build = build_skip},
    [FAMILY_ACTIVATION] = {.kind = KIND_ACTIVATION,
                           .stem = "",
                           .suffix = SUFFIX_WORD,
                           .words = activation_names,
                           .build = build_activation},
    [FAMILY_MAX_POOL] = {.kind = KIND_POOL, .stem = "max", .build = build_pool},
    [FAMILY_MEAN_POOL] = {.kind = KIND_POOL, .stem = "mean", .build = build_pool},
    [FAMILY_BATCH_NORM] = {.kind = KIND_NORM, .stem = "batch", .build = build_batch_norm},
    [FAMILY_INSTANCE_NORM] = {.kind = KIND_NORM, .stem = "instance", .build = build_instance_norm},
    [FAMILY_RNN] = {.kind = KIND_RECURRENT, .stem = "rnn", .build = build_recurrent},
    [FAMILY_GRU] = {.kind = KIND_RECURRENT, .stem = "gru", .build = build_recurrent},
    [FAMILY_LSTM] = {.kind = KIND_RECURRENT, .stem = "lstm", .build = build_recurrent},
    [FAMILY_BIGRU] = {.kind = KIND_RECURRENT, .stem = "bigru", .build = build_recurrent},
    [FAMILY_BILSTM] = {.kind = KIND_RECURRENT, .stem = "bilstm", .build = build_recurrent},
    [FAMILY_FEATURE] = {.kind = KIND_FEATURES,
                        .stem = "",
                        .suffix = SUFFIX_WORD,
                        .words = feature_names,
                        .build = build_feature},
    [FAMILY_MEAN_HEAD] = {.kind = KIND_HEAD, .stem = "mean", .build = build_head},
    [FAMILY_MAX_HEAD] = {.kind = KIND_HEAD, .stem = "max", .build = build_head},
    [FAMILY_BINS_HEAD] = {.kind = KIND_HEAD,
                          .stem = "bins",
                          .suffix = SUFFIX_COUNT,
                          .build = build_head},
    [FAMILY_LAST_HEAD] = {.kind = KIND_HEAD, .stem = "last", .build = build_head},
    [FAMILY_RIDGE_HEAD] = {.kind = KIND_HEAD, .stem = "ridge", .build = build_ridge},
};

Kind candidate_kind(Candidate candidate) {
    return families[candidate.family].kind;
}

static bool kind_takes(Kind kind, Family family) {
    return families[family].kind == kind ||
           (kind_is_layer(kind) && kind_is_layer(families[family].kind));
}

NodeId candidate_build(const Site *site, Candidate candidate) {
    return site->graph->failed ? NO_NODE : families[candidate.family].build(site, candidate);
}

// Reads a number from 1 to 255 and returns what follows it, or NULL.
static const char *parse_count(const char *text, uint8_t *count) {
    if (*text < '1' || *text > '9')
        return NULL;
    char *end;
    long value = strtol(text, &end, 10);
    *count = (uint8_t)value;
    return value <= UINT8_MAX ? end : NULL;
}

static bool parse_suffix(const char *text, Candidate *candidate) {
    Suffix suffix = families[candidate->family].suffix;
    if (suffix == SUFFIX_WORD) {
        int index = text_find(families[candidate->family].words, text);
        candidate->size = (uint8_t)index;
        return index >= 0;
    }
    if (suffix != SUFFIX_NONE)
        text = parse_count(text, &candidate->size);
    if (text && suffix == SUFFIX_FILTER && *text == 'd')
        text = parse_count(text + 1, &candidate->dilation);
    return text && *text == '\0' && (suffix != SUFFIX_FILTER || candidate->size % 2 == 1);
}

bool candidate_parse(const char *name, Kind kind, Candidate *candidate) {
    for (Family family = 0; family < FAMILY_COUNT; family++) {
        size_t length = strlen(families[family].stem);
        *candidate = (Candidate){family, 1, 1};
        if (kind_takes(kind, family) && strncmp(name, families[family].stem, length) == 0 &&
            parse_suffix(name + length, candidate))
            return true;
    }
    return false;
}

Phrase candidate_name(Candidate candidate) {
    Suffix suffix = families[candidate.family].suffix;
    Phrase name = phrase_format("%s", families[candidate.family].stem);
    if (suffix == SUFFIX_WORD)
        phrase_append(&name, "%s", families[candidate.family].words[candidate.size]);
    else if (suffix != SUFFIX_NONE)
        phrase_append(&name, "%d", candidate.size);
    if (candidate.dilation > 1)
        phrase_append(&name, "d%d", candidate.dilation);
    return name;
}

Phrase candidate_list(Kind kind) {
    Phrase list = {0};
    for (Family family = 0; family < FAMILY_COUNT; family++) {
        if (!kind_takes(kind, family))
            continue;
        if (families[family].words)
            return phrase_of_words(families[family].words);
        phrase_list(&list, families[family].stem);
        if (families[family].suffix != SUFFIX_NONE)
            phrase_append(&list, "%s", families[family].suffix == SUFFIX_COUNT ? "N" : "K[dD]");
    }
    if (kind_is_layer(kind))
        phrase_append(&list, " (K taps, odd; dilation D; as in conv3 or conv9d4)");
    return list;
}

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
