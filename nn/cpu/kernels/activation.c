// One activation, or a mixture of several in one pass over memory: each block of the input stays
// in the first-level cache while every part visits it. The backward pass recomputes from x.
#include "nn/cpu/kernels/kernels.h"
#include "nn/cpu/kernels/real.h"

enum { BLOCK = 512 };

typedef struct {
    const float *x, *dy;
    const Vec *e; // the exponential that the part needs
    float *out;   // y forward, dx backward
    size_t count;
    bool accumulate;
} Block;

typedef Response Formula(Vec x, Vec e);

// Forward, adds p·f(x) to y. Backward, adds p·f′(x)·dy to dx and gives dy·f(x).
INLINE Vec visit_vector(const Block *b, size_t i, int width, float p, Formula *f, bool backward) {
    Response response = f(vec_get(b->x + i, width), b->e ? b->e[i / LANES] : (Vec){0});
    Vec dy = backward ? vec_get(b->dy + i, width) : (Vec){0};
    vec_emit(b->out + i, p * (backward ? response.slope * dy : response.value), width,
             b->accumulate);
    return backward ? dy * response.value : dy;
}

INLINE float visit_block(Block b, float p, Formula *f, bool backward) {
    Vec products = {0};
    size_t i = 0;
    for (; i + LANES <= b.count; i += LANES)
        products += visit_vector(&b, i, LANES, p, f, backward);
    if (i < b.count)
        products += visit_vector(&b, i, (int)(b.count - i), p, f, backward);
    return backward ? vec_sum(products) : 0;
}

#define X(ID, name, exponential, ...)                      \
    static void forward_##name(Block b, float p) {         \
        visit_block(b, p, activation_##name, false);       \
    }                                                      \
    static float backward_##name(Block b, float p) {       \
        return visit_block(b, p, activation_##name, true); \
    }
ACTIVATIONS(X)
#undef X

static const struct {
    void (*forward)(Block, float);
    float (*backward)(Block, float);
    Exponential exponential;
} routines[] = {
#define X(ID, name, exponential, ...) {forward_##name, backward_##name, exponential},
    ACTIVATIONS(X)
#undef X
};

// A block's exponentials are computed in a loop of their own. Together with the rest of a formula,
// the chain of dependent instructions would be too long for a core to overlap iterations.
typedef struct {
    Vec values[EXP_COUNT][BLOCK / LANES];
    bool known[EXP_COUNT];
} Exponentials;

INLINE void exponentiate(const Block *block, Exponential exponential, Vec *e) {
    const float *x = block->x;
    size_t left = block->count;
    for (; left >= LANES; left -= LANES, x += LANES)
        *e++ = activation_exp(vec_load(x), exponential);
    if (left)
        *e = activation_exp(vec_get(x, (int)left), exponential);
}

static Block open_block(const Call *call, size_t begin, size_t end, Exponentials *e) {
    memset(e->known, 0, sizeof e->known);
    return (Block){.x = call->inputs[0].data + begin, .count = MIN(BLOCK, end - begin)};
}

static const Vec *exponentials_for(Activation activation, const Block *block, Exponentials *e) {
    Exponential needed = routines[activation].exponential;
    if (needed == EXP_X && !e->known[needed])
        exponentiate(block, EXP_X, e->values[needed]);
    if (needed == EXP_GELU && !e->known[needed])
        exponentiate(block, EXP_GELU, e->values[needed]);
    e->known[needed] = true;
    return needed == EXP_NONE ? NULL : e->values[needed];
}

static float weight_of(const Call *call, int part) {
    return call->op == OP_ACTIVATION ? 1 : mixture_weight(call, part);
}

static void forward(const Call *call, const Team *team) {
    Exponentials e;
    Range range = team_share(team, shape_count(call->output.shape), CACHE_LINE);
    for (size_t i = range.begin; i < range.end; i += BLOCK) {
        Block block = open_block(call, i, range.end, &e);
        block.out = call->output.data + i;
        for (int part = 0; part < call_activation_count(call); part++) {
            Activation activation = call_activation(call, part);
            block.e = exponentials_for(activation, &block, &e);
            routines[activation].forward(block, weight_of(call, part));
            block.accumulate = true;
        }
    }
}

static void backward(const Call *call, const Team *team) {
    Exponentials e;
    float unwanted[BLOCK];
    const Operand *x = &call->inputs[0];
    double products[MAX_PARTS] = {0};
    Range range = team_share(team, shape_count(x->shape), CACHE_LINE);
    for (size_t i = range.begin; i < range.end; i += BLOCK) {
        Block block = open_block(call, i, range.end, &e);
        block.dy = call->output.gradient + i;
        block.out = x->gradient ? x->gradient + i : unwanted;
        block.accumulate = x->gradient && x->accumulate;
        for (int part = 0; part < call_activation_count(call); part++) {
            Activation activation = call_activation(call, part);
            block.e = exponentials_for(activation, &block, &e);
            products[part] += routines[activation].backward(block, weight_of(call, part));
            block.accumulate = true;
        }
    }
    if (call->op == OP_MIX_ACTIVATIONS)
        mixture_emit(call, team, products);
}

KERNEL(activation) = {.forward = forward, .backward = backward};
KERNEL(mix_activations) = {.forward = forward, .backward = backward};
