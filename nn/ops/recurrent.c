// A recurrent layer, and the crop that takes the end of a sequence.
#include "nn/op.h"

static bool expect_sequence(const Signature *signature, Error *error) {
    return signature->inputs[0].rank == 3 ||
           FAIL(error, "needs cases, channels and one axis of steps, not the shape %s",
                shape_phrase(signature->inputs[0]).text);
}

static bool infer_recurrent(const Signature *signature, Shape *output, Error *error) {
    enum { MAX_WIDTH = 1 << 20 };
    Recurrence recurrence = signature->attributes->recurrence;
    Shape x = signature->inputs[RECURRENT_X], h2h = signature->inputs[RECURRENT_H2H];
    if (!expect_sequence(signature, error))
        return false;
    if (h2h.rank != 3 || h2h.dims[2] > MAX_WIDTH)
        return FAIL(error, "cannot take an h2h weight of the shape %s", shape_phrase(h2h).text);
    if (recurrence.outputs_cell_state && recurrence.unit != UNIT_LSTM)
        return FAIL(error, "only an LSTM has a memory to yield");
    int directions = recurrence_directions(recurrence), width = h2h.dims[2];
    int rows = UNIT_GATES(recurrence.unit) * width;
    Shape start = SHAPE(x.dims[0], UNIT_STATES(recurrence.unit) * directions * width);
    *output = SHAPE(x.dims[0], (1 + recurrence.outputs_cell_state) * directions * width, x.dims[2]);
    return op_expect_shape(signature, RECURRENT_I2H, SHAPE(directions, rows, x.dims[1]), error) &&
           op_expect_shape(signature, RECURRENT_H2H, SHAPE(directions, rows, width), error) &&
           op_expect_shape(signature, RECURRENT_BIAS, SHAPE(directions, 2 * rows), error) &&
           (signature->count <= RECURRENT_START ||
            op_expect_shape(signature, RECURRENT_START, start, error));
}

// Every step uses every weight once.
static double count_macs(const Signature *signature, Shape output) {
    size_t weights = shape_count(signature->inputs[RECURRENT_I2H]) +
                     shape_count(signature->inputs[RECURRENT_H2H]);
    return (double)output.dims[0] * output.dims[2] * (double)weights;
}

static size_t count_saved(const Attributes *attributes, Shape output) {
    Recurrence recurrence = attributes->recurrence;
    return shape_count(output) / (1 + recurrence.outputs_cell_state) * UNIT_SAVED(recurrence.unit);
}

static bool infer_crop(const Signature *signature, Shape *output, Error *error) {
    Shape x = signature->inputs[0];
    Crop crop = signature->attributes->crop;
    *output = SHAPE(x.dims[0], crop.channels, crop.steps);
    return expect_sequence(signature, error) &&
           ((crop.channels <= x.dims[1] && crop.steps <= x.dims[2]) ||
            FAIL(error, "cannot crop the shape %s to %s", shape_phrase(x).text,
                 shape_phrase(*output).text));
}

const OpInfo op_recurrent = {
    .min_inputs = 4,
    .max_inputs = 5,
    .layout = WANTS_CHANNELS_LAST,
    .infer = infer_recurrent,
    .macs = count_macs,
    .backward_reads_inputs = true,
    .backward_reads_output = true,
    .saved = count_saved,
};

const OpInfo op_crop = {
    .min_inputs = 1,
    .max_inputs = 1,
    .layout = WANTS_CHANNELS_LAST,
    .infer = infer_crop,
};
