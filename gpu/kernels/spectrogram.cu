// nn/spectrogram.h has the formula. A thread sums each bin directly, in N steps. That is more
// arithmetic than a fast transform, but a batch has enough bins to fill a card.
#include "gpu/kernels/launch.cuh"

#include <cmath>

struct Spectra {
    float *cosines; // cos(2π·t/N)
    float *powers;  // [cases][channels][frames][bins]
    unsigned count; // of the powers
};

static bool spectrogram_prepare(Call *call, Pool *pool, Error *error) {
    Spectra &spectra = create_state<Spectra>(call, pool);
    const Operand x = call->inputs[SPECTROGRAM_X];
    unsigned size = count_of(call->inputs[SPECTROGRAM_WINDOW]);
    size_t count =
        size_t{count_of(x) / size_of(x, 2)} * call->attributes->spectrogram.frames * (size / 2 + 1);
    if (count > INT_MAX)
        return FAIL(error, "a batch has too many frames for a card");
    std::vector<float> cosines(size);
    for (unsigned t = 0; t < size; t++)
        cosines[t] = static_cast<float>(std::cos(2 * M_PI * t / size));
    spectra.count = static_cast<unsigned>(count);
    spectra.cosines = call_copy(call, cosines.data(), size, error);
    return spectra.cosines && call_allocate(call, spectra.powers, count, error);
}

static void find_powers(const Call *call, const Queue *queue) {
    const Spectra spectra = state_of<Spectra>(call);
    const Spectrogram s = call->attributes->spectrogram;
    const Operand x = call->inputs[SPECTROGRAM_X], window = call->inputs[SPECTROGRAM_WINDOW];
    const float *means = optional_input(call, SPECTROGRAM_MEAN).data;
    const float *factors = optional_input(call, SPECTROGRAM_FACTOR).data;
    unsigned size = count_of(window), channels = size_of(x, 1), steps = size_of(x, 2);
    for_each(queue, spectra.count, [=] __device__(unsigned i) {
        unsigned k = i % (size / 2 + 1), frame = i / (size / 2 + 1), line = frame / s.frames;
        const float *values = x.data + size_t{line} * steps + size_t{frame % s.frames} * s.hop;
        float mean = means ? means[line % channels] : 0, re = 0, im = 0;
        float factor = means ? factors[line % channels] : 1;
        for (unsigned t = 0; t < size; t++) {
            float value = (values[t] - mean) * factor * window.data[t];
            re += value * spectra.cosines[k * t & (size - 1)];
            im += value * spectra.cosines[(k * t + size / 4) & (size - 1)];
        }
        spectra.powers[i] = re * re + im * im;
    });
}

static void sum_bands(const Call *call, const Queue *queue) {
    const float *powers = state_of<Spectra>(call).powers;
    const float *places = call->inputs[SPECTROGRAM_PLACES].data;
    const Spectrogram s = call->attributes->spectrogram;
    const Operand y = call->output;
    unsigned size = count_of(call->inputs[SPECTROGRAM_WINDOW]), bins = size / 2 + 1;
    unsigned columns = s.averages ? 1 : s.frames, averaged = s.frames / columns;
    for_each(queue, count_of(y), [=] __device__(unsigned i) {
        unsigned band = i / columns % s.bands, line = i / columns / s.bands;
        const float *first = powers + size_t{line * s.frames + i % columns} * bins;
        float sum = 0;
        for (unsigned k = 0; k < bins; k++) {
            float share = 1 - fabsf(places[k] - static_cast<float>(band));
            for (unsigned frame = 0; share > 0 && frame < averaged; frame++)
                sum += share * first[frame * bins + k];
        }
        y.data[i] = logf(SPECTROGRAM_FLOOR + sum / static_cast<float>(size * averaged));
    });
}

static void spectrogram_forward(const Call *call, const Queue *queue) {
    find_powers(call, queue);
    sum_bands(call, queue);
}

KERNEL(spectrogram) = {.prepare = spectrogram_prepare, .forward = spectrogram_forward};
