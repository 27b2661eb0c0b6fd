// nn/spectrogram.h has the formula.
#include "nn/op.h"

#include <limits.h>
#include <math.h>

static bool infer(const Signature *signature, Shape *output, Error *error) {
    Spectrogram s = signature->attributes->spectrogram;
    Shape x = signature->inputs[SPECTROGRAM_X], window = signature->inputs[SPECTROGRAM_WINDOW];
    int size = window.rank == 1 ? window.dims[0] : 0;
    if (size < SHORTEST_FRAME || size > LONGEST_FRAME || size & (size - 1))
        return FAIL(error, "its window needs a power of two from %d to %d values", SHORTEST_FRAME,
                    LONGEST_FRAME);
    if (x.rank != 3 || s.hop < 1 || s.frames < 1 || (s.frames - 1L) * s.hop + size > x.dims[2])
        return FAIL(error, "%d frames of %d values every %d do not fit the shape %s", s.frames,
                    size, s.hop, shape_phrase(x).text);
    if (s.bands < 1 || s.bands > size / 2 || x.dims[1] > INT_MAX / s.bands)
        return FAIL(error, "a frame of %d values cannot give %d bands", size, s.bands);
    if (signature->count == SPECTROGRAM_FACTOR)
        return FAIL(error, "it has a mean but no factor");
    for (int i = SPECTROGRAM_MEAN; i < signature->count; i++)
        if (!op_expect_shape(signature, i, SHAPE(x.dims[1], 1), error))
            return false;
    *output = s.averages ? SHAPE(x.dims[0], x.dims[1], s.bands)
                         : SHAPE(x.dims[0], x.dims[1] * s.bands, s.frames);
    return op_expect_shape(signature, SPECTROGRAM_PLACES, SHAPE(size / 2 + 1, 1), error);
}

// For each value of a frame, the C export multiplies log₂(N/2) times in its transform, and 6 times
// in the window, the step from a complex transform to a real one, the power and the bands.
static double count_macs(const Signature *signature, Shape output) {
    Shape x = signature->inputs[SPECTROGRAM_X];
    double size = signature->inputs[SPECTROGRAM_WINDOW].dims[0];
    return size * (log2(size / 2) + 6) * signature->attributes->spectrogram.frames * x.dims[0] *
           x.dims[1];
}

const OpInfo op_spectrogram = {
    .min_inputs = SPECTROGRAM_PLACES + 1,
    .max_inputs = SPECTROGRAM_FACTOR + 1,
    .layout = WANTS_PLAIN,
    .infer = infer,
    .macs = count_macs,
    .keeps_cases_apart = true,
};
