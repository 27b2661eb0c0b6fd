// Functions of up to three broadcast operands, in double or int64, a block at a time. A scatter
// applies such a function to chosen elements, one at a time.
#include "nn/cpu/general/general.h"

#include <math.h>

enum { OPERANDS = 3 };

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double softplus(double x) {
    return MOST(x, 0) + log1p(exp(-fabs(x)));
}

static double mish_gate(double x) {
    return tanh(softplus(x));
}

static double normal_cdf(double x) {
    return erfc(-x / M_SQRT2) / 2;
}

// (1 + tanh u)/2 = sigmoid(2u), where 2u = √(8/π)·(x + 0.044715·x³); and the slope of 2u.
static double gelu_gate(double x) {
    return sigmoid(sqrt(8 / M_PI) * (x + 0.044715 * x * x * x));
}

static double gelu_rate(double x) {
    return sqrt(8 / M_PI) * (1 + 3 * 0.044715 * x * x);
}

static int64_t integer_power(int64_t base, int64_t exponent) {
    if (exponent < 0) // the reciprocal, rounded toward zero
        return base == 1 || base == -1 ? (exponent % 2 ? base : 1) : 0;
    int64_t power = 1;
    for (; exponent; exponent /= 2, base = WRAP(base, *, base))
        if (exponent % 2)
            power = WRAP(power, *, base);
    return power;
}

static double real_modulo(double a, double b) {
    double rest = fmod(a, b);
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t integer_modulo(int64_t a, int64_t b) {
    int64_t rest = b && b != -1 ? a % b : 0;
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

typedef struct {
    size_t count;
    double alpha, beta;
    ptrdiff_t offsets[OPERANDS][LOCATED];
    double reals[OPERANDS][LOCATED];
    int64_t integers[OPERANDS][LOCATED];
} Block;

// The names that the formulas may use, for element i.
#define NAME_OPERANDS(Number, list)                                                    \
    __attribute__((unused)) const double alpha = block->alpha, beta = block->beta;     \
    __attribute__((unused)) const Number a = block->list[0][i], b = block->list[1][i], \
                                         c = block->list[2][i]

// Each leaves its result in place of the first operand.
#define X(ID, real, integer, ...)                                          \
    static void reals_##ID(Block *block) {                                 \
        for (size_t i = 0; i < block->count; i++) {                        \
            NAME_OPERANDS(double, reals);                                  \
            block->reals[0][i] = real;                                     \
        }                                                                  \
    }                                                                      \
    static void integers_##ID(Block *block) {                              \
        for (size_t i = 0; i < block->count; i++) {                        \
            NAME_OPERANDS(int64_t, integers);                              \
            block->integers[0][i] = integer;                               \
        }                                                                  \
    }                                                                      \
    static void slopes_##ID(Block *block, int operand) {                   \
        for (size_t i = 0; i < block->count; i++) {                        \
            NAME_OPERANDS(double, reals);                                  \
            __attribute__((unused)) const double y = real;                 \
            block->reals[0][i] = (double[OPERANDS]){__VA_ARGS__}[operand]; \
        }                                                                  \
    }
FUNCTIONS(X) // NOLINT(misc-redundant-expression): x != x finds NaN
#undef X

static const struct {
    void (*reals)(Block *), (*integers)(Block *), (*slopes)(Block *, int operand);
} routines[] = {
#define X(ID, ...) {reals_##ID, integers_##ID, slopes_##ID},
    FUNCTIONS(X)
#undef X
};

static void load(Block *block, const Call *call, size_t begin, size_t end, bool as_reals) {
    block->count = MIN(end - begin, LOCATED);
    for (int k = 0; k < call->input_count; k++) {
        const Operand x = call->inputs[k];
        View view = view_broadcast(x.shape, call->output.shape);
        view_locate(&view, begin, block->count, block->offsets[k]);
        for (size_t i = 0; i < block->count; i++)
            if (as_reals)
                block->reals[k][i] = element_real(x.data, x.type, block->offsets[k][i]);
            else
                block->integers[k][i] = element_integer(x.data, x.type, block->offsets[k][i]);
    }
}

static void forward(const Call *call, const Team *team) {
    const GeneralAttributes *attributes = &call->attributes->general;
    const Operand y = call->output;
    bool is_real = type_is_real(y.type);
    for (int k = 0; k < call->input_count; k++)
        is_real |= type_is_real(call->inputs[k].type);
    Block block = {.alpha = attributes->alpha, .beta = attributes->beta};
    Range range = team_share(team, shape_count(y.shape), LOCATED);
    for (size_t at = range.begin; at < range.end; at += LOCATED) {
        load(&block, call, at, range.end, is_real);
        (is_real ? routines[attributes->function].reals
                 : routines[attributes->function].integers)(&block);
        for (size_t i = 0; i < block.count; i++)
            if (is_real)
                element_set_real(y.data, y.type, at + i, block.reals[0][i]);
            else
                element_set_integer(y.data, y.type, at + i, block.integers[0][i]);
    }
}

static void backward(const Call *call, const Team *team) {
    const GeneralAttributes *attributes = &call->attributes->general;
    Block block = {.alpha = attributes->alpha, .beta = attributes->beta};
    size_t count = shape_count(call->output.shape);
    for (int k = 0; k < call->input_count; k++) {
        if (!claim_gradient(&call->inputs[k], team))
            continue;
        for (size_t at = 0; at < count; at += LOCATED) {
            load(&block, call, at, count, true);
            routines[attributes->function].slopes(&block, k);
            for (size_t i = 0; i < block.count; i++)
                call->inputs[k].gradient[block.offsets[k][i]] +=
                    (float)(block.reals[0][i] * call->output.gradient[at + i]);
        }
    }
}

// The place in x of update i, or −1 if it is out of range, which a check in the graph reports.
static ptrdiff_t place_of(const Call *call, size_t i) {
    int64_t place = element_integer(call->inputs[1].data, call->inputs[1].type, i);
    return place >= 0 && (size_t)place < shape_count(call->output.shape) ? place : -1;
}

// Copies x to y and applies the updates in order. `replaced` may be NULL, and otherwise receives
// the value that each update met.
static void scatter(const Call *call, void *y, float *replaced) {
    const Operand x = call->inputs[0], updates = call->inputs[2];
    Function function = call->attributes->general.function;
    Block block = {.count = 1};
    memcpy(y, x.data, shape_count(x.shape) * type_size(x.type));
    for (size_t i = 0, count = shape_count(updates.shape); i < count; i++) {
        ptrdiff_t at = place_of(call, i);
        if (at >= 0 && type_is_real(x.type)) {
            block.reals[0][0] = element_real(y, x.type, at);
            block.reals[1][0] = element_real(updates.data, x.type, i);
            if (replaced)
                replaced[i] = (float)block.reals[0][0];
            routines[function].reals(&block);
            element_set_real(y, x.type, at, block.reals[0][0]);
        } else if (at >= 0) {
            block.integers[0][0] = element_integer(y, x.type, at);
            block.integers[1][0] = element_integer(updates.data, x.type, i);
            routines[function].integers(&block);
            element_set_integer(y, x.type, at, block.integers[0][0]);
        }
    }
}

static bool scatter_prepare(Call *call, Pool *pool, Error *error) {
    size_t floats = shape_count(call->output.shape) + shape_count(call->inputs[2].shape);
    call->scratch_count = call->output.gradient ? round_up(floats, 16) : 0;
    return true;
}

static void scatter_forward(const Call *call, const Team *team) {
    if (team->thread == 0)
        scatter(call, call->output.data, NULL);
}

// Repeats the updates to learn what each met, and then carries the gradient back through them.
static void scatter_backward(const Call *call, const Team *team) {
    const Operand *x = &call->inputs[0], *updates = &call->inputs[2];
    if (team->thread != 0)
        return;
    size_t count = shape_count(x->shape);
    float *gradient = team_scratch(call, 0), *replaced = gradient + count;
    bool wants_x = claim_gradient(x, team), wants_updates = claim_gradient(updates, team);
    scatter(call, gradient, replaced);
    memcpy(gradient, call->output.gradient, count * sizeof(float));
    Block block = {.count = 1};
    for (size_t i = shape_count(updates->shape); i-- > 0;) {
        ptrdiff_t at = place_of(call, i);
        for (int operand = wants_updates; at >= 0 && operand >= 0; operand--) {
            block.reals[0][0] = replaced[i];
            block.reals[1][0] = updates->data[i];
            routines[call->attributes->general.function].slopes(&block, operand);
            if (operand)
                updates->gradient[i] += (float)block.reals[0][0] * gradient[at];
            else
                gradient[at] *= (float)block.reals[0][0];
        }
    }
    for (size_t i = 0; wants_x && i < count; i++)
        x->gradient[i] += gradient[i];
}

const Kernel kernel_map = {.forward = forward, .backward = backward};
const Kernel kernel_scatter = {
    .prepare = scatter_prepare, .forward = scatter_forward, .backward = scatter_backward};
