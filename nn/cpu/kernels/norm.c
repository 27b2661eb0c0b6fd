// Batch norm, instance norm, and their mixture. One pass gives each case's statistics, from which
// the batch's follow; a second applies one scale and shift for each case and channel.
#include "nn/cpu/kernels/kernels.h"

#include <math.h>

typedef Vec Real;
#define FORMULA INLINE
#include "nn/formulas/norm.h"

enum { STRIP = 16 }; // positions

typedef struct {
    int cases, channels, positions, vectors;
    Moments *moments; // [cases][vectors]; they last from the forward pass to the backward
} Norm;

static bool prepare(Call *call, Pool *pool, Error *error) {
    Shape x = call->output.shape;
    Norm *norm = call->state = POOL_NEW(pool, Norm, 1);
    *norm = (Norm){.cases = x.dims[0],
                   .channels = x.dims[1],
                   .positions = shape_positions(x),
                   .vectors = divide_up(x.dims[1], LANES),
                   .moments = NULL};
    char *memory =
        POOL_NEW(pool, char, sizeof(Moments) * ((size_t)norm->cases * norm->vectors + 1));
    norm->moments = (Moments *)(memory + -(uintptr_t)memory % sizeof(Moments)); // aligned
    call->scratch_count = round_up(
        norm->vectors * (sizeof(Affine) + sizeof(BatchGradient)) / sizeof(float), CACHE_LINE);
    return true;
}

static float weight_of(const Call *call, int part) {
    if (call->op == OP_MIX_NORMS)
        return mixture_weight(call, part);
    return call->op == (part == PART_BATCH ? OP_BATCH_NORM : OP_INSTANCE_NORM);
}

static NormWeights weights_of(const Call *call) {
    const Norm *norm = call->state;
    float per_case = 1 / (float)norm->positions;
    return (NormWeights){.batch = weight_of(call, PART_BATCH),
                         .instance = weight_of(call, PART_INSTANCE),
                         .per_batch =
                             call->mode == MODE_EVALUATE ? 0 : per_case / (float)norm->cases,
                         .per_case = per_case};
}

INLINE Vec inverse_deviation(Vec variance) {
    Vec inverse;
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++)
        inverse[lane] = 1 / sqrtf(variance[lane] + NORM_EPSILON);
    return inverse;
}

INLINE Moments *moments_of(const Norm *norm, size_t n, int vector) {
    return &norm->moments[n * norm->vectors + vector];
}

// A strip is a few positions of one vector of channels. Going through a case strip by strip reads
// its memory in order, and still keeps each channel's statistics in registers.
typedef struct {
    size_t begin, end, stride;
    int vector, width;
} Strip;

typedef struct {
    const float *x, *dy;
    float *out;
    bool accumulate;
    Moments *moments;
    Affine *affines; // by vector
} Case;

typedef void StripFunction(const Case *c, Strip strip);

INLINE void for_each_strip(const Norm *norm, size_t n, Case c, StripFunction *function) {
    size_t channels = norm->channels, length = norm->positions * channels, stop = (n + 1) * length;
    int full = norm->channels / LANES, rest = norm->channels % LANES;
    c.moments = moments_of(norm, n, 0);
    for (size_t begin = n * length; begin < stop; begin += STRIP * channels) {
        size_t end = MIN(begin + STRIP * channels, stop);
        for (int vector = 0; vector < full; vector++)
            function(&c, (Strip){.begin = begin + (size_t)vector * LANES,
                                 .end = end,
                                 .stride = channels,
                                 .vector = vector,
                                 .width = LANES});
        if (rest)
            function(&c, (Strip){.begin = begin + (size_t)full * LANES,
                                 .end = end,
                                 .stride = channels,
                                 .vector = full,
                                 .width = rest});
    }
}

// Leaves Σ d in the mean and Σ d² in the variance, for d = x − origin.
INLINE void measure_strip(const Case *c, Strip strip) {
    Affine *affine = &c->affines[strip.vector];
    Vec origin = affine->origin, sum = {0}, squares = {0};
    for (size_t i = strip.begin; i < strip.end; i += strip.stride) {
        Vec d = vec_get(c->x + i, strip.width) - origin;
        sum += d;
        squares += d * d;
    }
    c->moments[strip.vector].mean += sum;
    c->moments[strip.vector].variance += squares;
}

// Sums are taken about the first value, so that a large mean does not swamp the variance.
static void measure_case(const Norm *norm, size_t n, const float *x, Affine *affines) {
    const float *first = x + n * norm->positions * norm->channels;
    for (int vector = 0, c = 0; vector < norm->vectors; vector++, c += LANES) {
        affines[vector].origin = vec_get(first + c, vec_width(norm->channels - c));
        *moments_of(norm, n, vector) = (Moments){0};
    }
    for_each_strip(norm, n, (Case){.x = x, .affines = affines}, measure_strip);
    for (int vector = 0; vector < norm->vectors; vector++) {
        Moments *own = moments_of(norm, n, vector);
        Vec mean = own->mean / (float)norm->positions;
        own->variance = vec_max((Vec){0}, own->variance / (float)norm->positions - mean * mean);
        own->mean = affines[vector].origin + mean;
    }
}

INLINE void apply_strip(const Case *c, Strip strip) {
    Affine affine = c->affines[strip.vector];
    for (size_t i = strip.begin; i < strip.end; i += strip.stride) {
        Vec result =
            (vec_get(c->x + i, strip.width) - affine.origin) * affine.slope + affine.offset;
        if (c->dy)
            result += affine.of_dy * vec_get(c->dy + i, strip.width);
        vec_emit(c->out + i, result, strip.width, c->accumulate);
    }
}

// For each vector of channels, a thread's scratch memory holds an Affine, and after those a Batch
// or BatchGradient.
static Affine *affines_of(const Call *call, const Team *team) {
    return (Affine *)team_scratch(call, team->thread);
}

static Batch batch_of(const Call *call, int vector) {
    const Norm *norm = call->state;
    if (call->op == OP_INSTANCE_NORM)
        return (Batch){0};
    int c = vector * LANES, width = vec_width(norm->channels - c);
    Batch batch = {.scale = vec_get(call->inputs[NORM_SCALE].data + c, width),
                   .shift = vec_get(call->inputs[NORM_SHIFT].data + c, width)};
    if (call->mode == MODE_EVALUATE) {
        batch.mean = vec_get(call->inputs[NORM_RUNNING_MEAN].data + c, width);
        batch.variance = vec_get(call->inputs[NORM_RUNNING_VARIANCE].data + c, width);
    } else {
        for (int n = 0; n < norm->cases; n++)
            batch.mean += moments_of(norm, n, vector)->mean;
        batch.mean /= (float)norm->cases;
        for (int n = 0; n < norm->cases; n++) {
            const Moments *own = moments_of(norm, n, vector);
            batch.variance += own->variance + (own->mean - batch.mean) * (own->mean - batch.mean);
        }
        batch.variance /= (float)norm->cases;
    }
    batch.inverse = inverse_deviation(batch.variance);
    return batch;
}

// The running variance is unbiased, as in PyTorch.
static void track(const Call *call, int vector, const Batch *batch) {
    const Norm *norm = call->state;
    int c = vector * LANES, width = vec_width(norm->channels - c);
    float count = (float)norm->cases * (float)norm->positions;
    Vec seen[] = {batch->mean, batch->variance * (count / MAX(count - 1, 1))};
    for (int i = 0; i < 2; i++) {
        float *running = call->inputs[NORM_RUNNING_MEAN + i].data + c;
        Vec before = vec_get(running, width);
        vec_put(running, before + NORM_MOMENTUM * (seen[i] - before), width);
    }
}

static void forward(const Call *call, const Team *team) {
    const Norm *norm = call->state;
    const float *x = call->inputs[NORM_X].data;
    Affine *affines = affines_of(call, team);
    Range cases = team_share(team, norm->cases, 1);
    // Without statistics to measure, the cases' means stay 0, and the formulas hold as they are.
    if (call->op != OP_BATCH_NORM || call->mode != MODE_EVALUATE) {
        for (size_t n = cases.end; n-- > cases.begin;) // the last is the likeliest to be cached
            measure_case(norm, n, x, affines);
        team_wait(team);
    }
    Batch *batches = (Batch *)(affines + norm->vectors);
    for (int vector = 0; vector < norm->vectors; vector++) {
        batches[vector] = batch_of(call, vector);
        if (call->mode == MODE_TRAIN && call->op != OP_INSTANCE_NORM && team->thread == 0)
            track(call, vector, &batches[vector]);
    }
    NormWeights weights = weights_of(call);
    for (size_t n = cases.begin; n < cases.end; n++) {
        for (int vector = 0; vector < norm->vectors; vector++) {
            const Moments *own = moments_of(norm, n, vector);
            affines[vector] =
                norm_affine(weights, own, &batches[vector], inverse_deviation(own->variance));
        }
        for_each_strip(norm, n, (Case){.x = x, .out = call->output.data, .affines = affines},
                       apply_strip);
    }
}

INLINE void measure_gradient_strip(const Case *c, Strip strip) {
    Moments *own = &c->moments[strip.vector];
    Vec mean = own->mean, sum = {0}, centred = {0};
    for (size_t i = strip.begin; i < strip.end; i += strip.stride) {
        Vec dy = vec_get(c->dy + i, strip.width);
        sum += dy;
        centred += dy * (vec_get(c->x + i, strip.width) - mean);
    }
    own->dy += sum;
    own->dy_centred += centred;
}

static BatchGradient batch_gradient_of(const Call *call, int vector) {
    const Norm *norm = call->state;
    BatchGradient total = {.batch = batch_of(call, vector)};
    for (int n = 0; n < norm->cases; n++) {
        const Moments *own = moments_of(norm, n, vector);
        total.dy += own->dy;
        total.dy_normalized += own->dy_centred + (own->mean - total.batch.mean) * own->dy;
    }
    total.dy_normalized *= total.batch.inverse;
    return total;
}

static double emit_batch_gradients(const Call *call, int vector, const BatchGradient *total) {
    const Norm *norm = call->state;
    int c = vector * LANES, width = vec_width(norm->channels - c);
    Vec gradients[] = {total->dy_normalized, total->dy};
    for (int i = 0; i < 2; i++) {
        const Operand *parameter = optional_input(call, NORM_SCALE + i);
        if (parameter->gradient)
            vec_emit(parameter->gradient + c, weight_of(call, PART_BATCH) * gradients[i], width,
                     parameter->accumulate);
    }
    return vec_sum(total->batch.scale * total->dy_normalized + total->batch.shift * total->dy);
}

static void backward(const Call *call, const Team *team) {
    const Norm *norm = call->state;
    const Operand *x = &call->inputs[NORM_X];
    Affine *affines = affines_of(call, team);
    Case c = {.x = x->data,
              .dy = call->output.gradient,
              .out = x->gradient,
              .accumulate = x->accumulate,
              .affines = affines};
    Range cases = team_share(team, norm->cases, 1);
    for (size_t n = cases.end; n-- > cases.begin;) {
        for (int vector = 0; vector < norm->vectors; vector++)
            moments_of(norm, n, vector)->dy = moments_of(norm, n, vector)->dy_centred = (Vec){0};
        for_each_strip(norm, n, c, measure_gradient_strip);
    }
    team_wait(team);

    NormWeights weights = weights_of(call);
    double products[2] = {0};
    BatchGradient *totals = (BatchGradient *)(affines + norm->vectors);
    for (int vector = 0; vector < norm->vectors; vector++) {
        totals[vector] = batch_gradient_of(call, vector);
        if (team->thread == 0)
            products[PART_BATCH] += emit_batch_gradients(call, vector, &totals[vector]);
    }
    for (size_t n = cases.begin; n < cases.end; n++) {
        Vec with_instance = {0};
        for (int vector = 0; vector < norm->vectors; vector++) {
            const Moments *own = moments_of(norm, n, vector);
            Vec r = inverse_deviation(own->variance);
            with_instance += r * own->dy_centred;
            affines[vector] = norm_gradient_affine(weights, own, &totals[vector], r);
        }
        products[PART_INSTANCE] += vec_sum(with_instance);
        if (x->gradient)
            for_each_strip(norm, n, c, apply_strip);
    }
    if (call->op == OP_MIX_NORMS)
        mixture_emit(call, team, products);
}

KERNEL(batch_norm) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(instance_norm) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(mix_norms) = {.prepare = prepare, .forward = forward, .backward = backward};
