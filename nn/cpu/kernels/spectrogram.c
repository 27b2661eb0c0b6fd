// nn/spectrogram.h has the formula. Each lane of a vector has a frame of its own.
//
// A frame of N real values is transformed as N/2 complex ones, z[t] = x[2t] + i·x[2t + 1]. With
// a = Z[k] and b = conj(Z[N/2 − k]), 2·X[k] = (a + b) − i·(a − b)·exp(−2πi·k/N).
#include "nn/cpu/kernels/fft.h"
#include "nn/cpu/kernels/kernels.h"
#include "nn/cpu/kernels/real.h"

#include <math.h>

typedef struct {
    int size; // N
    FftPlan plan;
    int *points;         // for each k up to N/2, where the transform leaves Z[k]
    Rotation *rotations; // exp(−2πi·k/N)
} Transform;

static bool prepare(Call *call, Pool *pool, Error *error) {
    Transform *t = call->state = POOL_NEW(pool, Transform, 1);
    int size = call->inputs[SPECTROGRAM_WINDOW].shape.dims[0], half = size / 2;
    *t = (Transform){.size = size,
                     .plan = fft_plan(SHAPE(half), pool),
                     .points = POOL_NEW(pool, int, half + 1),
                     .rotations = POOL_NEW(pool, Rotation, half + 1)};
    for (int point = 0; point < half; point++)
        t->points[t->plan.frequencies[point][0]] = point;
    t->points[half] = t->points[0];
    for (int k = 0; k <= half; k++)
        t->rotations[k] = (Rotation){(float)cos(M_PI * k / half), (float)-sin(M_PI * k / half)};
    call->scratch_count =
        round_up((size_t)(size + call->attributes->spectrogram.bands + 2) * LANES, CACHE_LINE);
    return true;
}

// Frames are numbered through all channels of all cases. Lanes past `end` repeat the last one.
static void load_frames(Vec *values, const Call *call, size_t first, size_t end) {
    const Operand *x = &call->inputs[SPECTROGRAM_X], *window = &call->inputs[SPECTROGRAM_WINDOW];
    Spectrogram s = call->attributes->spectrogram;
    const float *starts[LANES];
    Vec mean = vec_all(0), factor = vec_all(1);
    for (int lane = 0; lane < LANES; lane++) {
        size_t frame = MIN(first + lane, end - 1), line = frame / s.frames;
        starts[lane] = x->data + line * x->shape.dims[2] + frame % s.frames * s.hop;
        if (call->input_count > SPECTROGRAM_MEAN) {
            mean[lane] = call->inputs[SPECTROGRAM_MEAN].data[line % x->shape.dims[1]];
            factor[lane] = call->inputs[SPECTROGRAM_FACTOR].data[line % x->shape.dims[1]];
        }
    }
    for (int t = 0; t < window->shape.dims[0]; t += LANES) {
        Vec square[LANES];
        UNROLLED_FOR (int lane = 0; lane < LANES; lane++)
            square[lane] = vec_load(starts[lane] + t);
        vec_transpose(square);
        UNROLLED_FOR (int i = 0; i < LANES; i++)
            values[t + i] = (square[i] - mean) * factor * window->data[t + i];
    }
}

// Returns 4·|X[k]|².
INLINE Vec power_of(const Transform *t, const Complex *z, int k) {
    Complex a = z[t->points[k]], b = z[t->points[t->size / 2 - k]];
    Rotation by = t->rotations[k];
    Vec odd_re = a.im + b.im, odd_im = b.re - a.re;
    Vec re = a.re + b.re + odd_re * by.cosine - odd_im * by.sine;
    Vec im = a.im - b.im + odd_re * by.sine + odd_im * by.cosine;
    return re * re + im * im;
}

// `bands` has room for one more at either end, for the shares that fall outside.
static void sum_bands(Vec *bands, const Call *call, const Complex *z) {
    const Transform *t = call->state;
    int count = call->attributes->spectrogram.bands;
    memset(bands - 1, 0, (count + 2) * sizeof(Vec));
    for (int k = 0; k <= t->size / 2; k++) {
        float place = call->inputs[SPECTROGRAM_PLACES].data[k], lower = floorf(place);
        if (!(place > -1 && place < (float)count))
            continue;
        Vec power = power_of(t, z, k);
        bands[(int)lower] += (1 + lower - place) * power;
        bands[(int)lower + 1] += (place - lower) * power;
    }
}

static void take_logarithms(float *y, size_t count, float scale) {
    for (size_t i = 0; i < count; i += LANES) {
        int width = vec_width(count - i);
        Vec over_floor = 1 + vec_get(y + i, width) * (scale / SPECTROGRAM_FLOOR);
        Vec logarithm = activation_log(over_floor) + logf(SPECTROGRAM_FLOOR);
        vec_put(y + i, vec_select(over_floor < INFINITY, logarithm, over_floor), width);
    }
}

static void forward(const Call *call, const Team *team) {
    const Transform *t = call->state;
    Spectrogram s = call->attributes->spectrogram;
    Shape x = call->inputs[SPECTROGRAM_X].shape;
    Range lines = team_share(team, (size_t)x.dims[0] * x.dims[1], 1);
    size_t columns = s.averages ? 1 : s.frames, per_line = s.bands * columns;
    size_t count = (lines.end - lines.begin) * per_line, end = lines.end * s.frames;
    float *y = call->output.data;
    Vec *values = (Vec *)team_scratch(call, team->thread), *bands = values + t->size + 1;

    memset(y + lines.begin * per_line, 0, count * sizeof(float));
    for (size_t first = lines.begin * s.frames; first < end; first += LANES) {
        load_frames(values, call, first, end);
        VARIANT(fft_forward)(&t->plan, (Complex *)values);
        sum_bands(bands, call, (Complex *)values);
        for (size_t frame = first; frame < MIN(first + LANES, end); frame++) {
            float *own = y + frame / s.frames * per_line + frame % columns;
            for (int band = 0; band < s.bands; band++)
                own[band * columns] += bands[band][frame - first];
        }
    }
    take_logarithms(y + lines.begin * per_line, count,
                    (float)columns / (4 * (float)t->size * (float)s.frames));
}

KERNEL(spectrogram) = {.prepare = prepare, .forward = forward};
