// Functions of up to three broadcast operands, in double or int64.
#include "gpu/kernels/general.cuh"

#include "nn/formulas/functions.h"

constexpr int OPERANDS = 3;

FORMULA double slope_by(int operand, double by_a, double by_b = 0, double by_c = 0) {
    return operand == 0 ? by_a : operand == 1 ? by_b : by_c;
}

struct Formula {
    Function function;
    double alpha, beta;

    // NOLINTBEGIN(misc-redundant-expression, bugprone-branch-clone): rows of a table
    METHOD double of_reals(double a, double b, double c) const {
        switch (function) {
#define X(ID, real, ...) \
    case FUNCTION_##ID:  \
        return real;
            FUNCTIONS(X)
#undef X
        }
        return 0;
    }
    METHOD int64_t of_integers(int64_t a, int64_t b, int64_t c) const {
        switch (function) {
#define X(ID, real, integer, ...) \
    case FUNCTION_##ID:           \
        return integer;
            FUNCTIONS(X)
#undef X
        }
        return 0;
    }
    METHOD double slope(int operand, double a, double b, double c) const {
        const double y = of_reals(a, b, c);
        switch (function) {
#define X(ID, real, integer, ...) \
    case FUNCTION_##ID:           \
        return slope_by(operand, __VA_ARGS__);
            FUNCTIONS(X)
#undef X
        }
        return 0;
    }
    // NOLINTEND(misc-redundant-expression, bugprone-branch-clone)
};

// An operand as the output's elements see it. One that the function lacks has no data, and reads 0.
struct Broadcast {
    const void *data;
    DataType type;
    View view;

    METHOD double real(unsigned i) const {
        return data ? element_real(data, type, locate(view, i)) : 0;
    }
    METHOD int64_t integer(unsigned i) const {
        return data ? element_integer(data, type, locate(view, i)) : 0;
    }
};

struct Mapping {
    Formula formula;
    Broadcast x[OPERANDS];
    Operand y;
    bool is_real;
};

static Mapping mapping_of(const Call *call) {
    const GeneralAttributes &attributes = call->attributes->general;
    const Operand y = call->output;
    Mapping m = {
        {attributes.function, attributes.alpha, attributes.beta}, {}, y, type_is_real(y.type)};
    for (int k = 0; k < std::min(call->input_count, OPERANDS); k++) {
        const Operand &x = call->inputs[k];
        m.x[k] = {x.data, x.type, view_broadcast(x.shape, y.shape)};
        m.is_real |= type_is_real(x.type);
    }
    return m;
}

static void forward(const Call *call, const Queue *queue) {
    const Mapping m = mapping_of(call);
    for_each(queue, count_of(m.y), [=] __device__(unsigned i) {
        if (m.is_real)
            element_set_real(m.y.data, m.y.type, i,
                             m.formula.of_reals(m.x[0].real(i), m.x[1].real(i), m.x[2].real(i)));
        else
            element_set_integer(
                m.y.data, m.y.type, i,
                m.formula.of_integers(m.x[0].integer(i), m.x[1].integer(i), m.x[2].integer(i)));
    });
}

static void backward(const Call *call, const Queue *queue) {
    const Mapping m = mapping_of(call);
    for (int k = 0; k < std::min(call->input_count, OPERANDS); k++)
        if (call->inputs[k].gradient)
            add_through(queue, call->inputs[k], m.x[k].view, [=] __device__(unsigned i) {
                double slope = m.formula.slope(k, m.x[0].real(i), m.x[1].real(i), m.x[2].real(i));
                return static_cast<float>(slope * m.y.gradient[i]);
            });
}

KERNEL(map) = {.forward = forward, .backward = backward};
