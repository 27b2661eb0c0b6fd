// Convolutions at stride 1 that keep their input's size, and the merging of their filters.
#include "nn/op.h"

#include <stdlib.h>

static bool check_filters(const Filter *filters, int count, Error *error) {
    if (count < 1)
        return FAIL(error, "has no filter");
    for (int i = 0; i < count; i++)
        if (filters[i].size % 2 != 1 || filters[i].dilation < 1)
            return FAIL(error, "a filter needs an odd size and a positive dilation");
    return true;
}

// The leading axes of a TAP_CONV weight. A single filter keeps one axis for each spatial axis, and
// merged filters list their distinct taps along one.
static Shape taps_shape(const Filter *filters, int count, int rank) {
    if (count == 1)
        return filter_shape(filters[0], rank);
    Taps taps = taps_of_filters(filters, count, rank);
    free(taps.taps);
    return SHAPE(taps.count);
}

static bool infer_output(const Signature *signature, Shape weight, int channels, Shape *output,
                         Error *error) {
    *output = signature->inputs[0];
    output->dims[1] = channels;
    return op_expect_shape(signature, 1, weight, error) &&
           (signature->count < 3 || op_expect_shape(signature, 2, SHAPE(channels), error));
}

static bool infer_onnx(const Signature *signature, bool transposed, Shape *output, Error *error) {
    const ConvAttributes *conv = &signature->attributes->conv;
    if (!op_expect_spatial(signature, error) ||
        !check_filters(conv->filters, conv->filter_count, error))
        return false;
    if (conv->filter_count != 1 || conv->filters[0].transposed != transposed)
        return FAIL(error, "needs one filter that is%s transposed", transposed ? "" : " not");
    Shape x = signature->inputs[0];
    int in = x.dims[1], out = conv->depthwise ? in : signature->inputs[1].dims[transposed];
    Shape channels = conv->depthwise ? SHAPE(in, 1) : transposed ? SHAPE(in, out) : SHAPE(out, in);
    Shape weight = shape_join(channels, taps_shape(conv->filters, conv->filter_count, x.rank - 2));
    return infer_output(signature, weight, out, output, error);
}

static bool infer_conv(const Signature *signature, Shape *output, Error *error) {
    return infer_onnx(signature, false, output, error);
}

static bool infer_conv_transpose(const Signature *signature, Shape *output, Error *error) {
    return infer_onnx(signature, true, output, error);
}

static bool infer_tap_conv(const Signature *signature, Shape *output, Error *error) {
    const ConvAttributes *conv = &signature->attributes->conv;
    if (!op_expect_spatial(signature, error) ||
        !check_filters(conv->filters, conv->filter_count, error))
        return false;
    Shape x = signature->inputs[0], given = signature->inputs[1];
    int in = x.dims[1], out = conv->depthwise || !given.rank ? 1 : given.dims[given.rank - 1];
    Shape weight =
        shape_join(taps_shape(conv->filters, conv->filter_count, x.rank - 2), SHAPE(in, out));
    return infer_output(signature, weight, conv->depthwise ? in : out, output, error);
}

static bool infer_mix_filters(const Signature *signature, Shape *output, Error *error) {
    const MixtureAttributes *mixture = &signature->attributes->mixture;
    if (!op_expect_spatial(signature, error) ||
        !check_filters(mixture->filters, mixture->parts, error) ||
        !op_expect_shares(signature, signature->count - 1, error))
        return false;
    int rank = signature->inputs[0].rank - 2;
    Shape channels = shape_tail(signature->inputs[0], rank);
    for (int i = 0; i < mixture->parts; i++) {
        Shape weight = shape_join(filter_shape(mixture->filters[i], rank), channels);
        if (!op_expect_shape(signature, i, weight, error))
            return false;
    }
    *output = shape_join(taps_shape(mixture->filters, mixture->parts, rank), channels);
    return true;
}

// Every weight is used once at every position of every case.
static double conv_macs(const Signature *signature, Shape output) {
    return (double)shape_count(signature->inputs[1]) * output.dims[0] * shape_positions(output);
}

const OpInfo op_conv = {
    .min_inputs = 2,
    .max_inputs = 3,
    .layout = WANTS_CHANNELS_LAST,
    .infer = infer_conv,
    .macs = conv_macs,
    .backward_reads_inputs = true,
    .keeps_cases_apart = true,
    .onnx_type = "Conv",
};

const OpInfo op_conv_transpose = {
    .min_inputs = 2,
    .max_inputs = 3,
    .layout = WANTS_CHANNELS_LAST,
    .infer = infer_conv_transpose,
    .macs = conv_macs,
    .backward_reads_inputs = true,
};

const OpInfo op_tap_conv = {
    .min_inputs = 2,
    .max_inputs = 3,
    .layout = WANTS_CHANNELS_LAST,
    .infer = infer_tap_conv,
    .macs = conv_macs,
    .backward_reads_inputs = true,
};

const OpInfo op_mix_filters = {
    .min_inputs = 3,
    .max_inputs = MAX_INPUTS,
    .layout = WANTS_PLAIN,
    .infer = infer_mix_filters,
    .backward_reads_inputs = true,
};
