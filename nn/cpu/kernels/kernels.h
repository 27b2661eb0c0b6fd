// What the CPU kernels share.
#pragma once

#include "base/numbers.h"
#include "nn/cpu/kernels/simd.h"
#include "nn/cpu/team.h"

// Defines an op's kernel. The back end finds it by the name that the op has in OPS.
#define KERNEL(name) const Kernel VARIANT(kernel_##name)

#define X(ID, name) extern KERNEL(name);
OPS(X)
#undef X

void VARIANT(update_parameters)(const Backend *backend, const Update *update, int threads);

// Moves one matrix along its orthogonalised direction.
void VARIANT(muon_step)(const Update *update, MuonMatrix matrix);

enum { CACHE_LINE = 16 }; // floats in a cache line, which no two threads should write

// An operand that may be absent.
static inline const Operand *optional_input(const Call *call, int index) {
    static const Operand absent;
    return index < call->input_count ? &call->inputs[index] : &absent;
}

// Stores one value of an operand's gradient, or adds it if another kernel has written there first.
static inline void emit(const Operand *operand, size_t index, float gradient) {
    operand->gradient[index] = operand->accumulate ? operand->gradient[index] + gradient : gradient;
}

// y = scale·x, or y += scale·x.
INLINE void scale_into(float *y, const float *x, float scale, size_t count, bool accumulate) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        vec_emit(y + i, scale * vec_load(x + i), LANES, accumulate);
    if (i < count)
        vec_emit(y + i, scale * vec_get(x + i, (int)(count - i)), (int)(count - i), accumulate);
}

// `sums` plus the products of a and b, spread over the lanes.
INLINE Vec add_products(Vec sums, const float *a, const float *b, size_t count) {
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        sums += vec_load(a + i) * vec_load(b + i);
    if (i < count)
        sums += vec_get(a + i, (int)(count - i)) * vec_get(b + i, (int)(count - i));
    return sums;
}

// A mixture's probabilities.
static inline const Operand *mixture_probabilities(const Call *call) {
    return &call->inputs[call->input_count - 1];
}

static inline float mixture_weight(const Call *call, int part) {
    int share = call->attributes->mixture.shares[part];
    return share == WHOLE_SHARE ? 1 : mixture_probabilities(call)->data[share];
}

// Writes the probabilities' gradient, given each thread's share of ⟨∂output, part⟩ for every part.
static inline void mixture_emit(const Call *call, const Team *team, double *products) {
    const Operand *p = mixture_probabilities(call);
    if (!p->gradient)
        return;
    team_sum(team, products, call->attributes->mixture.parts);
    if (team->thread != 0)
        return;
    if (!p->accumulate)
        memset(p->gradient, 0, shape_count(p->shape) * sizeof(float));
    for (int part = 0; part < call->attributes->mixture.parts; part++)
        if (call->attributes->mixture.shares[part] != WHOLE_SHARE)
            p->gradient[call->attributes->mixture.shares[part]] += (float)products[part];
}
