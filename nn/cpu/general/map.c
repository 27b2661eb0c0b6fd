// Functions of up to three broadcast operands, in double or int64, a block at a time.
#include "nn/cpu/general/general.h"

#include "nn/formulas/functions.h"

enum { OPERANDS = 3 };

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

const Kernel kernel_map = {.forward = forward, .backward = backward};
