#include "search/space/candidates/candidate.h"

#include "base/numbers.h"
#include "search/space/candidates/banks.h"

#include <stdlib.h>

const char *const kind_names[] = {"conv",      "activation", "pool", "norm",
                                  "recurrent", "features",   "head", NULL};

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

static ConvParameters conv_parameters(const Site *site, Candidate candidate) {
    int in = site_input_channels(site), rank = site_input_size(site).rank;
    Shape taps = filter_shape(candidate_filter(candidate), rank);
    ConvParameters parameters = {.depthwise = NO_NODE};
    if (candidate.family == FAMILY_SEP) {
        parameters.depthwise =
            site_weight(site, "depthwise", shape_join(taps, SHAPE(in, 1)), shape_count(taps));
        taps = filter_shape(POINTWISE, rank);
    }
    size_t fan_in = shape_count(taps) * in;
    parameters.weight =
        site_weight(site, "weight", shape_join(taps, SHAPE(in, site->channels)), fan_in);
    parameters.bias = site_weight(site, "bias", SHAPE(site->channels), fan_in);
    return parameters;
}

static NodeId build_conv(const Site *site, Candidate candidate) {
    ConvParameters p = conv_parameters(site, candidate);
    return site_convolve(site, site->x, candidate_filter(candidate), p.weight, p.bias);
}

static NodeId build_sep(const Site *site, Candidate candidate) {
    ConvParameters p = conv_parameters(site, candidate);
    NodeId filtered =
        site_convolve(site, site->x, candidate_filter(candidate), p.depthwise, NO_NODE);
    return site_convolve(site, filtered, POINTWISE, p.weight, p.bias);
}

static NodeId build_skip(const Site *site, Candidate candidate) {
    return site->x;
}

static NodeId build_activation(const Site *site, Candidate candidate) {
    return graph_activation(site->graph, candidate.size, site->x);
}

static NodeId build_pool(const Site *site, Candidate candidate) {
    return site_pool(site, candidate.family == FAMILY_MAX_POOL ? OP_MAX_POOL : OP_AVERAGE_POOL,
                     site->x, site->size);
}

static void norm_parameters(const Site *site, NodeId parameters[4]) {
    Shape channels = SHAPE(site_input_channels(site));
    const Initial zeros = {.centre = 0}, ones = {.centre = 1};
    parameters[0] = site_parameter(site, "scale", channels, GROUP_WEIGHTS, ones);
    parameters[1] = site_parameter(site, "shift", channels, GROUP_WEIGHTS, zeros);
    parameters[2] = site_parameter(site, "mean", channels, GROUP_STATISTICS, zeros);
    parameters[3] = site_parameter(site, "variance", channels, GROUP_STATISTICS, ones);
}

static NodeId build_batch_norm(const Site *site, Candidate candidate) {
    NodeId inputs[5] = {site->x};
    norm_parameters(site, inputs + 1);
    return graph_add(site->graph, OP_BATCH_NORM, NULL, inputs, COUNT_OF(inputs));
}

static NodeId build_instance_norm(const Site *site, Candidate candidate) {
    return GRAPH_ADD(site->graph, OP_INSTANCE_NORM, NULL, site->x);
}

// A filter of the signal's slope. Random filters of a smooth signal all give much the same, and are
// slow to learn that their taps should cancel.
static NodeId build_diff(const Site *site, Candidate candidate) {
    Site slope = *site;
    slope.x = site_slope(site);
    return build_conv(&slope, candidate);
}

static NodeId build_feature(const Site *site, Candidate candidate) {
    return feature_build(site, candidate.size);
}

// Creates the bias. A forget gate starts mostly open, so that gradients reach far back in time from
// the start of training.
static NodeId recurrent_bias(const Site *site, Unit unit, int directions, int width) {
    Shape shape = SHAPE(directions, 2 * UNIT_GATES(unit) * width);
    float *values = NEW(float, shape_count(shape));
    for (size_t at = 0; at < shape_count(shape); at += shape.dims[1])
        recurrence_first_bias(unit, width, 1, values + at);
    NodeId bias = site_parameter(site, "bias", shape, GROUP_WEIGHTS, (Initial){.values = values});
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
    Recurrence recurrence = recurrences[candidate.family];
    Shape x = graph_shape(site->graph, site->x);
    int directions = recurrence_directions(recurrence);
    int width = divide_up(site->channels, directions), rows = UNIT_GATES(recurrence.unit) * width;
    NodeId i2h = site_weight(site, "i2h_weight", SHAPE(directions, rows, x.dims[1]), x.dims[1]);
    NodeId h2h = site_weight(site, "h2h_weight", SHAPE(directions, rows, width), width);
    NodeId bias = recurrent_bias(site, recurrence.unit, directions, width);
    NodeId y = GRAPH_ADD(site->graph, OP_RECURRENT, &(Attributes){.recurrence = recurrence},
                         site->x, i2h, h2h, bias);
    return directions * width == site->channels ? y : site_crop(site, y, site->channels, x.dims[2]);
}

// Reduces the spatial axes for a head. `mean` and `max` pool to a single bin.
static NodeId summarize(const Site *site, Candidate candidate) {
    if (candidate.family == FAMILY_LAST_HEAD)
        return site_crop(site, site->x, site_input_channels(site), 1);
    Shape bins = site_input_size(site);
    for (int axis = 0; axis < bins.rank; axis++)
        bins.dims[axis] = MIN(bins.dims[axis], candidate.size);
    return site_pool(site, candidate.family == FAMILY_MAX_HEAD ? OP_MAX_POOL : OP_AVERAGE_POOL,
                     site->x, bins);
}

static NodeId build_head(const Site *site, Candidate candidate) {
    NodeId features = GRAPH_ADD(site->graph, OP_FLATTEN, NULL, summarize(site, candidate));
    int in = graph_shape(site->graph, features).dims[1];
    NodeId weight = site_weight(site, "weight", SHAPE(in, site->channels), in);
    NodeId bias = site_weight(site, "bias", SHAPE(site->channels), in);
    return GRAPH_ADD(site->graph, OP_GEMM, NULL, features, weight, bias);
}

static NodeId build_ridge(const Site *site, Candidate candidate) {
    return banks_build(site, candidate.family == FAMILY_RIDGE_HEAD ? 0 : candidate.size);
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
    bool needs_sequence;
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
                     .build = build_diff,
                     .needs_sequence = true},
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
    [FAMILY_RNN] = {.kind = KIND_RECURRENT,
                    .stem = "rnn",
                    .build = build_recurrent,
                    .needs_sequence = true},
    [FAMILY_GRU] = {.kind = KIND_RECURRENT,
                    .stem = "gru",
                    .build = build_recurrent,
                    .needs_sequence = true},
    [FAMILY_LSTM] = {.kind = KIND_RECURRENT,
                     .stem = "lstm",
                     .build = build_recurrent,
                     .needs_sequence = true},
    [FAMILY_BIGRU] = {.kind = KIND_RECURRENT,
                      .stem = "bigru",
                      .build = build_recurrent,
                      .needs_sequence = true},
    [FAMILY_BILSTM] = {.kind = KIND_RECURRENT,
                       .stem = "bilstm",
                       .build = build_recurrent,
                       .needs_sequence = true},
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
    [FAMILY_LAST_HEAD] = {.kind = KIND_HEAD,
                          .stem = "last",
                          .build = build_head,
                          .needs_sequence = true},
    [FAMILY_RIDGE_HEAD] = {.kind = KIND_HEAD,
                           .stem = "ridge",
                           .build = build_ridge,
                           .needs_sequence = true},
    [FAMILY_PRUNED_RIDGE_HEAD] = {.kind = KIND_HEAD,
                                  .stem = "ridge",
                                  .suffix = SUFFIX_COUNT,
                                  .build = build_ridge,
                                  .needs_sequence = true},
};

Kind candidate_kind(Candidate candidate) {
    return families[candidate.family].kind;
}

static bool kind_takes(Kind kind, Family family) {
    return families[family].kind == kind ||
           (kind_is_layer(kind) && kind_is_layer(families[family].kind));
}

// A candidate's parameters are named after its ensemble and then itself, as in "c1.left.0.conv9".
// The graph keeps that name.
static Site site_of(const Site *site, Candidate candidate) {
    Site own = *site;
    own.name = pool_adopt(&site->graph->pool,
                          text_format("%s.%s", site->name, candidate_name(candidate).text));
    return own;
}

NodeId candidate_build(const Site *site, Candidate candidate) {
    if (families[candidate.family].needs_sequence && site_input_size(site).rank != 1)
        graph_fail(site->graph,
                   "%s: %s needs 1-D data, since it follows the steps along one axis, but here the "
                   "size is %s",
                   site->name, candidate_name(candidate).text,
                   shape_phrase(site_input_size(site)).text);
    Site own = site_of(site, candidate);
    return site->graph->failed ? NO_NODE : families[candidate.family].build(&own, candidate);
}

ConvParameters candidate_conv_parameters(const Site *site, Candidate candidate) {
    Site own = site_of(site, candidate);
    return conv_parameters(&own, candidate);
}

void candidate_norm_parameters(const Site *site, Candidate candidate, NodeId parameters[4]) {
    Site own = site_of(site, candidate);
    norm_parameters(&own, parameters);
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
