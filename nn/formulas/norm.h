// Batch norm, instance norm and their mixture, for one channel or a vector of channels alike. A
// back end defines FORMULA, the functions' qualifiers, and Real, the number type.
//
// With m and r the mean and 1/σ of one case, μ and ρ those of the batch, and weights pb and pi:
//     y = pb·(γ·ρ·(x − μ) + β) + pi·r·(x − m)
#pragma once

enum { PART_BATCH, PART_INSTANCE };
enum { NORM_X, NORM_SCALE, NORM_SHIFT, NORM_RUNNING_MEAN, NORM_RUNNING_VARIANCE }; // the inputs

// The statistics of one case.
typedef struct {
    Real mean, variance;
    Real dy, dy_centred; // backward: Σ ∂y and Σ ∂y·(x − m)
} Moments;

// The batch's side of the mixture.
typedef struct {
    Real mean, variance, inverse; // μ, σ², ρ
    Real scale, shift;            // γ, β
} Batch;

// The batch, with Σ ∂y and Σ ∂y·ρ·(x − μ) over all its cases: the gradients of β and γ.
typedef struct {
    Batch batch;
    Real dy, dy_normalized;
} BatchGradient;

// Within one case and channel, both the output and ∂x are affine functions: slope·(x − origin) +
// offset + of_dy·∂y.
typedef struct {
    Real origin, slope, offset, of_dy;
} Affine;

typedef struct {
    float batch, instance; // pb, pi
    // 1 / the values in each mean. Running statistics do not depend on x, so there it is 0.
    float per_batch, per_case;
} NormWeights;

FORMULA Affine norm_affine(NormWeights p, const Moments *own, const Batch *batch, Real r) {
    Real batch_scale = p.batch * batch->scale * batch->inverse;
    return (Affine){.origin = own->mean,
                    .slope = batch_scale + p.instance * r,
                    .offset = batch_scale * (own->mean - batch->mean) + p.batch * batch->shift};
}

// Each norm gives ∂x = scale·(∂y − mean(∂y) − x̂·mean(∂y·x̂)), with x̂ its normalised x.
FORMULA Affine norm_gradient_affine(NormWeights p, const Moments *own, const BatchGradient *total,
                                    Real r) {
    Real batch_scale = p.batch * total->batch.scale * total->batch.inverse;
    Real own_scale = p.instance * r;
    Real batch_slope = -batch_scale * total->batch.inverse * total->dy_normalized * p.per_batch;
    return (Affine){.origin = own->mean,
                    .slope = batch_slope - own_scale * r * r * own->dy_centred * p.per_case,
                    .offset = batch_slope * (own->mean - total->batch.mean) -
                              batch_scale * total->dy * p.per_batch -
                              own_scale * own->dy * p.per_case,
                    .of_dy = batch_scale + own_scale};
}
