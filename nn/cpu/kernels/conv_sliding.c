// Depthwise convolution of signals. A window of the input slides through registers, so each value
// is loaded once instead of once for each tap. Backward, one window of ∂y serves both gradients.
#include "nn/cpu/kernels/conv.h"

enum { MAX_TAPS = 9 };

typedef struct {
    int taps, dilation, length, channels;
} Sliding;

// The positions of one case that lie a dilation apart, for one vector of channels. A dilated filter
// is a plain one on each such strand.
typedef struct {
    size_t begin, stride; // in floats
    int count, width;
} Strand;

INLINE Vec value_at(const float *values, Strand strand, int i) {
    return i < strand.count ? vec_get(values + strand.begin + i * strand.stride, strand.width)
                            : (Vec){0};
}

// Forward, y[i] = Σ w[t]·x[i + t − reach]. Backward the taps are mirrored, and
// ∂w[t] = Σ x[i]·∂y[i − t + reach].
INLINE void slide(const Sweep *sweep, Strand strand, const Vec *weights, Vec *sums, int taps,
                  bool backward) {
    int reach = taps / 2;
    Vec window[MAX_TAPS];
    UNROLLED_FOR (int t = 1; t < taps; t++)
        window[t] = t > reach ? value_at(sweep->input, strand, t - reach - 1) : (Vec){0};
    for (int i = 0; i < strand.count; i++) {
        UNROLLED_FOR (int t = 1; t < taps; t++)
            window[t - 1] = window[t];
        window[taps - 1] = value_at(sweep->input, strand, i + reach);
        if (sweep->output) {
            Vec y = {0};
            UNROLLED_FOR (int t = 0; t < taps; t++)
                y += weights[backward ? taps - 1 - t : t] * window[t];
            vec_emit(sweep->output + strand.begin + i * strand.stride, y, strand.width,
                     sweep->accumulate);
        }
        if (backward && sweep->sums) {
            Vec x = value_at(sweep->x, strand, i);
            UNROLLED_FOR (int t = 0; t < taps; t++)
                sums[taps - 1 - t] += x * window[t];
        }
    }
}

INLINE void sweep_channels(Sliding s, const Sweep *sweep, int channel, int taps, bool backward) {
    Vec weights[MAX_TAPS] = {0}, sums[MAX_TAPS] = {0};
    size_t row = padded(s.channels);
    UNROLLED_FOR (int t = 0; t < taps; t++)
        if (sweep->output)
            weights[t] = vec_load(sweep->weights + t * row + channel);
    for (size_t n = 0; n < (size_t)sweep->cases; n++)
        for (int first = 0; first < MIN(s.dilation, s.length); first++)
            slide(sweep,
                  (Strand){.begin = (n * s.length + first) * s.channels + channel,
                           .stride = (size_t)s.dilation * s.channels,
                           .count = divide_up(s.length - first, s.dilation),
                           .width = vec_width(s.channels - channel)},
                  weights, sums, taps, backward);
    UNROLLED_FOR (int t = 0; t < taps; t++)
        if (backward && sweep->sums)
            vec_store(sweep->sums + t * row + channel, sums[t]);
}

INLINE void sweep_all(const Sliding *sliding, const Sweep *given, bool backward) {
    const Sliding s = *sliding;
    const Sweep sweep = *given; // copies that no store can change
    for (int channel = 0; channel < s.channels; channel += LANES)
        if (s.taps == 3)
            sweep_channels(s, &sweep, channel, 3, backward);
        else if (s.taps == 5)
            sweep_channels(s, &sweep, channel, 5, backward);
        else if (s.taps == 7)
            sweep_channels(s, &sweep, channel, 7, backward);
        else
            sweep_channels(s, &sweep, channel, MAX_TAPS, backward);
}

static void forward(const void *state, const Sweep *sweep) {
    sweep_all(state, sweep, false);
}

static void backward(const void *state, const Sweep *sweep) {
    sweep_all(state, sweep, true);
}

bool VARIANT(conv_sliding)(Method *method, const ConvShape *shape, const Call *call, Pool *pool) {
    const ConvAttributes *attributes = &call->attributes->conv;
    Filter filter = attributes->filters[0];
    if (!attributes->depthwise || attributes->filter_count > 1 || shape->size.rank > 1 ||
        filter.transposed || filter.size < 3 || filter.size > MAX_TAPS ||
        optional_input(call, 2)->data)
        return false;
    Sliding *sliding = POOL_NEW(pool, Sliding, 1);
    *sliding = (Sliding){filter.size, filter.dilation, shape->size.dims[0], shape->in};
    *method = (Method){.state = sliding, .forward = forward, .backward = backward};
    return true;
}
