// A graph for each operator, built in C: it gives the same after saving and loading, and its
// gradients match finite differences. test_library.py runs the saved models in ONNX Runtime.
#include "tests/library/common.h"

#include <math.h>

enum { MOST = 5 };

// A variable of a shape, or a constant list of integers.
typedef struct {
    enum { ABSENT, LEFT_OUT, AROUND_ZERO, ABOVE_ONE, TRUTHS, BYTES, LIST, COLUMN, SCALAR } kind;
    NasShape numbers;
} Input;

typedef struct {
    const char *type, *attributes;
    Input inputs[MOST];
    int more_outputs;
} Case;

// clang-format off
#define NUMBERS(...) {sizeof((int[]){__VA_ARGS__}) / sizeof(int), {__VA_ARGS__}}
#define X(...) {AROUND_ZERO, NUMBERS(__VA_ARGS__)}
#define P(...) {ABOVE_ONE, NUMBERS(__VA_ARGS__)}
#define B(...) {TRUTHS, NUMBERS(__VA_ARGS__)}
#define Q(...) {BYTES, NUMBERS(__VA_ARGS__)}
#define L(...) {LIST, NUMBERS(__VA_ARGS__)}
#define N(number) {SCALAR, NUMBERS(number)}
#define NONE {LEFT_OUT}
#define UNARY(type, attributes) {type, attributes, {X(3, 7)}}
#define BINARY(type) {type, NULL, {P(2, 1, 4), P(3, 1)}}
#define REDUCTION(type) {type, NULL, {X(3, 4, 2), L(0, -1)}}
#define NORM(attributes) "BatchNormalization", attributes, {X(4, 3, 5), X(3), X(3), X(3), P(3)}

static const Case cases[] = {
    UNARY("Abs", NULL), UNARY("Acos", NULL), UNARY("Asin", NULL), UNARY("Asinh", NULL),
    UNARY("Cos", NULL), UNARY("Elu", "alpha=0.7"), UNARY("Gelu", NULL),
    UNARY("Gelu", "approximate=tanh"), UNARY("HardSigmoid", "alpha=0.3 beta=0.4"),
    UNARY("Identity", NULL), UNARY("LeakyRelu", "alpha=0.25"), UNARY("Mish", NULL),
    UNARY("Neg", NULL), UNARY("Relu", NULL), UNARY("Sigmoid", NULL), UNARY("Sin", NULL),
    UNARY("Softplus", NULL), UNARY("Tanh", NULL), UNARY("Softmax", NULL), UNARY("Softmax", "axis=0"),
    UNARY("Shape", "start=-1"), UNARY("Flatten", "axis=2"), UNARY("Transpose", NULL),
    BINARY("Add"), BINARY("Sub"), BINARY("Mul"), BINARY("Div"), BINARY("Pow"),
    UNARY("Atan", NULL), UNARY("Atanh", NULL), UNARY("Celu", "alpha=0.6"), UNARY("Cosh", NULL),
    UNARY("Erf", NULL), UNARY("Exp", NULL), UNARY("HardSwish", NULL), UNARY("IsInf", NULL),
    UNARY("IsNaN", NULL), UNARY("Selu", NULL), UNARY("Shrink", "bias=0.2"), UNARY("Sign", NULL),
    UNARY("Sinh", NULL), UNARY("Softsign", NULL), UNARY("Tan", NULL), UNARY("Ceil", NULL),
    UNARY("Floor", NULL), UNARY("Round", NULL), UNARY("ThresholdedRelu", "alpha=0.3"),
    UNARY("LogSoftmax", NULL), UNARY("LpNormalization", "p=1"), UNARY("LpNormalization", "axis=0"),
    UNARY("Size", NULL), UNARY("EyeLike", "k=1"), UNARY("Dropout", NULL),
    UNARY("ArgMax", "axis=1"), UNARY("ArgMin", "keepdims=0"), UNARY("Trilu", "upper=0"),
    BINARY("Greater"), BINARY("GreaterOrEqual"), BINARY("Less"), BINARY("LessOrEqual"),
    BINARY("Min"), BINARY("Sum"), BINARY("Mean"), BINARY("CastLike"),
    REDUCTION("ReduceMax"), REDUCTION("ReduceMin"), REDUCTION("ReduceProd"), REDUCTION("ReduceL1"),
    REDUCTION("ReduceL2"), REDUCTION("ReduceSumSquare"), REDUCTION("ReduceLogSumExp"),
    {"ReduceLogSum", NULL, {P(3, 4), L(0)}},
    {"CumSum", "exclusive=1 reverse=1", {X(2, 7), N(1)}},
    {"BitwiseNot", NULL, {Q(3, 7)}},
    {"BitwiseAnd", NULL, {Q(3, 7), Q(7)}},
    {"BitwiseOr", NULL, {Q(3, 7), Q(7)}},
    {"BitwiseXor", NULL, {Q(3, 7), Q(7)}},
    {"Reciprocal", NULL, {P(3, 7)}},
    {"Sqrt", NULL, {P(3, 7)}},
    {"Mod", "fmod=1", {P(5), P(1)}},
    {"PRelu", NULL, {X(2, 3, 4), X(3, 1)}},
    {"Not", NULL, {B(3, 7)}},
    {"Or", NULL, {B(3, 7), B(7)}},
    {"Xor", NULL, {B(3, 7), B(7)}},
    {"Einsum", "equation=bij,bkj->bik", {X(2, 3, 4), X(2, 2, 4)}},
    {"Einsum", "equation=...ii", {X(2, 3, 3)}},
    {"Range", NULL, {N(9), N(2), N(-3)}},
    {"Tile", NULL, {X(2, 3), L(2, 3)}},
    {"Pad", NULL, {X(3, 4), L(1, -1, 0, 2), {AROUND_ZERO}}},
    {"Pad", "mode=reflect", {X(3, 4), L(2, 3), NONE, L(-1)}},
    {"DepthToSpace", "blocksize=2 mode=CRD", {X(1, 8, 2, 3)}},
    {"SpaceToDepth", "blocksize=2", {X(1, 2, 4, 2)}},
    {"Resize", NULL, {X(1, 2, 4), NONE, NONE, L(1, 2, 7)}},
    {"Resize", "mode=cubic", {X(1, 1, 4, 5), NONE, NONE, L(1, 1, 7, 3)}},
    {"GatherElements", NULL, {X(4, 3), {COLUMN, NUMBERS(2, -1, 2)}}},
    {"ScatterElements", "reduction=mul", {X(4, 3), {COLUMN, NUMBERS(2, -1, 2)}, X(3, 1)}},
    {"ScatterND", NULL, {X(4, 3), {COLUMN, NUMBERS(2, 0)}, X(2, 3)}},
    {"ReverseSequence", NULL, {X(4, 3, 2), L(4, 1, 3)}},
    {"TopK", NULL, {X(3, 7), L(3)}, 1},
    {"OneHot", NULL, {L(2, 0, -1), N(4), X(2)}},
    {"ConvTranspose", "strides=2 pads=1,0 output_padding=1 group=2", {X(2, 4, 5), X(4, 3, 3), X(6)}},
    {"ConvTranspose", "strides=2,1 dilations=1,2", {X(1, 2, 3, 3), X(2, 2, 2, 2)}},
    {"GroupNormalization", "num_groups=2", {X(2, 4, 3), X(4), X(4)}},
    {"LayerNormalization", "axis=1", {X(2, 3, 4), X(3, 4), X(3, 4)}, 2},
    {"LRN", "size=3 alpha=2", {X(2, 4, 2, 2)}},
    {"Acosh", NULL, {P(3, 7)}},
    {"Log", NULL, {P(3, 7)}},
    {"STFT", NULL, {X(2, 20, 1), N(3), X(8)}},
    {"STFT", "onesided=0", {X(1, 9, 1), N(2), X(5), N(5)}},
    {"And", NULL, {B(3, 7), B(7)}},
    {"Equal", NULL, {B(3, 7), B(3, 1)}},
    {"Max", NULL, {X(3, 4), X(4), X(2, 1, 1)}},
    {"Clip", NULL, {X(3, 8), {AROUND_ZERO}, {ABOVE_ONE}}},
    {"Where", NULL, {B(3, 7), X(7), X(3, 1)}},
    {"ReduceMean", "keepdims=0", {X(3, 4, 5), L(0, -1)}},
    {"ReduceSum", NULL, {X(3, 4, 5), L(1)}},
    {"MatMul", NULL, {X(2, 1, 3, 4), X(3, 4, 2)}},
    {"MatMul", NULL, {X(4), X(3, 4, 2)}},
    {"Gemm", NULL, {X(3, 4), X(4, 2), X(2)}},
    {"Gemm", "transA=1 transB=1 alpha=0.5 beta=2", {X(4, 3), X(2, 4), X(3, 1)}},
    UNARY("Cast", "to=1"), UNARY("Cast", "to=9"),
    {"QuantizeLinear", NULL, {P(3, 7), X(7), Q(7)}},
    {"DequantizeLinear", "axis=0", {Q(3, 7), P(3), Q(3)}},
    {"Constant", "value_floats=1.5,-2"},
    {"Constant", "value=int32:3,4"},
    {"ConstantOfShape", "value=float64:2.5", {L(2, 3)}},
    {"Reshape", NULL, {X(2, 3, 4), L(0, -1, 2)}},
    {"Squeeze", NULL, {X(1, 3, 1), L(-1)}},
    {"Unsqueeze", NULL, {X(3, 2), L(3, 0)}},
    {"Expand", NULL, {X(3, 1), L(2, 1, 4)}},
    {"Slice", NULL, {X(5, 6), L(-1, 1), L(0, 4), L(1, 0), L(-2, 1)}},
    {"Split", "axis=1 num_outputs=3", {X(2, 7)}, 2},
    {"Concat", "axis=-1", {X(2, 3), X(2, 1), X(2, 2)}},
    {"Gather", "axis=1", {X(2, 4, 3), L(3, -1, 0)}},
    {"GatherND", "batch_dims=1", {X(2, 4, 3), {COLUMN, NUMBERS(2, 1)}}},
    {"Conv", "pads=1,1,1,1", {X(2, 2, 4, 5), X(3, 2, 3, 3), X(3)}},
    {"Conv", "strides=2 dilations=2 pads=0,3 group=2", {X(2, 4, 9), X(6, 2, 3), X(6)}},
    {"Conv", "auto_pad=SAME_LOWER strides=1,2,1", {X(1, 2, 3, 4, 3), X(2, 2, 2, 3, 1)}},
    {"AveragePool", "kernel_shape=2,2 strides=2,2", {X(2, 2, 4, 4)}},
    {"AveragePool", "kernel_shape=3 strides=2 pads=1,1 ceil_mode=1 count_include_pad=1", {X(2, 2, 8)}},
    {"MaxPool", "kernel_shape=2,3 pads=1,0,0,2 dilations=2,1", {X(1, 2, 4, 4)}, 1},
    {"GlobalAveragePool", NULL, {X(2, 3, 2, 3)}},
    {"GlobalMaxPool", NULL, {X(2, 3, 5)}},
    {NORM("epsilon=0.01")},
    {NORM("training_mode=1 momentum=0.8"), 2},
    {"InstanceNormalization", NULL, {X(2, 3, 6), X(3), X(3)}},
    {"InstanceNormalization", "epsilon=0.1", {X(2, 3, 2, 3), X(3), X(3)}},
    {"RNN", "hidden_size=3 activations=Sigmoid direction=reverse", {X(4, 2, 2), X(1, 3, 2), X(1, 3, 3)}, 1},
    {"GRU", "hidden_size=2 direction=bidirectional", {X(4, 2, 3), X(2, 6, 3), X(2, 6, 2), X(2, 12)}, 1},
    {"GRU", "hidden_size=2 linear_before_reset=1", {X(4, 2, 3), X(1, 6, 3), X(1, 6, 2), X(1, 12)}, 1},
    {"LSTM", "hidden_size=2 direction=reverse", {X(4, 2, 3), X(1, 8, 3), X(1, 8, 2)}, 2},
    {"LSTM", "hidden_size=2 input_forget=1", {X(4, 2, 3), X(1, 8, 3), X(1, 8, 2), X(1, 16)}, 2},
};
// clang-format on

typedef struct {
    NasGraph *graph;
    const char *inputs[MOST + 1], *variables[MOST + 1], *reals[MOST + 1], *outputs[MOST + 1];
    NasArray *values[MOST], *real_values[MOST]; // of the variables, and of the float32 ones
} Built;

// Values from a grid, shuffled, so that none is near another or near a kink.
static NasArray *values_for(NasContext *context, Input input, int place) {
    NasType type = input.kind == TRUTHS ? NAS_BOOL : input.kind == BYTES ? NAS_INT8 : NAS_FLOAT32;
    NasArray *array = nas_zeros(context, type, input.numbers);
    for (int i = 0; i < (int)nas_array_size(array); i++) {
        int cell = (i * 37 + place * 11 + 20) % 83;
        if (type == NAS_INT8)
            ((int8_t *)nas_array_data(array))[i] = (int8_t)(cell % 7 - 3);
        else if (type == NAS_BOOL)
            ((bool *)nas_array_data(array))[i] = cell % 3;
        else
            ((float *)nas_array_data(array))[i] = ((float)cell - 41.3f + 0.2f * (float)place) / 50 +
                                                  (input.kind == ABOVE_ONE ? 2.f : 0);
    }
    return array;
}

static Built build(NasContext *context, const Case *c) {
    static const char *const inputs[MOST] = {"a", "b", "c", "d", "e"};
    static const char *const outputs[MOST] = {"y", "y1", "y2"};
    Built built = {nas_graph_create(context)};
    for (int i = 0, count = 0, reals = 0; i < MOST && c->inputs[i].kind; i++) {
        Input input = c->inputs[i];
        built.inputs[i] = input.kind == LEFT_OUT ? "" : inputs[i];
        if (input.kind == LEFT_OUT)
            continue;
        if (input.kind >= LIST) {
            NasShape shape = {input.kind == SCALAR ? 0
                              : input.kind == LIST ? 1
                                                   : 2,
                              {input.numbers.rank, 1}};
            nas_graph_parameter(built.graph, inputs[i], NAS_CONSTANT,
                                nas_array_create(context, NAS_INT64, shape, input.numbers.dims));
            continue;
        }
        NasArray *values = built.values[count] = values_for(context, input, i);
        built.variables[count++] = inputs[i];
        nas_graph_variable(built.graph, inputs[i], nas_array_type(values), input.numbers);
        if (nas_array_type(values) == NAS_FLOAT32) {
            built.real_values[reals] = values;
            built.reals[reals++] = inputs[i];
        }
    }
    for (int i = 0; i <= c->more_outputs; i++)
        nas_graph_output(built.graph, built.outputs[i] = outputs[i]);
    nas_graph_add(built.graph, c->type, built.inputs, built.outputs, c->attributes);
    return built;
}

static bool run(NasExecutor *executor, const Built *built) {
    for (int i = 0; built->variables[i]; i++)
        if (!nas_executor_bind(executor, built->variables[i], built->values[i]))
            return false;
    return nas_executor_forward(executor, NAS_EVALUATE);
}

static void saved_graphs_load_back(void **state) {
    for (size_t index = 0; index < LENGTH(cases); index++) {
        Built built = build(*state, &cases[index]);
        char name[60], path[100];
        snprintf(name, sizeof name, "%s-%zu", cases[index].type, index);
        OK(nas_graph_save(built.graph, model_path(path, name, ".onnx")));
        NasExecutor *own = nas_executor_create(built.graph, NULL, 0);
        NasExecutor *loaded = nas_executor_create(nas_graph_load(*state, path), NULL, 0);
        OK(run(own, &built) && run(loaded, &built));
        const char *names[2 * MOST + 1] = {0};
        NasArray *arrays[2 * MOST];
        int count = 0;
        for (; built.variables[count]; count++) {
            names[count] = built.variables[count];
            arrays[count] = built.values[count];
        }
        for (int i = 0; built.outputs[i]; i++, count++) {
            arrays[count] = nas_executor_get(own, names[count] = built.outputs[i]);
            OK(nas_all_close(nas_executor_get(loaded, names[count]), arrays[count], 0, 0));
        }
        OK(save_arrays(*state, model_path(path, name, ".arrays"), names, arrays));
    }
}

// Σ ⟨seed, output⟩
static double objective(NasExecutor *executor, const Built *built, const char *const *outputs,
                        const NasArray *const *seeds) {
    double sum = run(executor, built) ? 0 : NAN;
    for (int k = 0; outputs[k]; k++) {
        NasArray *output = nas_executor_get(executor, outputs[k]);
        const float *y = nas_array_data(output), *seed = nas_array_data(seeds[k]);
        for (size_t i = 0; i < nas_array_size(output); i++)
            sum += (double)y[i] * seed[i];
        nas_array_free(output);
    }
    return sum;
}

static void check_gradients(void **state, const Case *c) {
    const float step = 0.003f;
    Built built = build(*state, c);
    NasExecutor *executor = nas_executor_create(built.graph, NULL, 0);
    OK(nas_executor_differentiate(executor, 0, built.reals) && run(executor, &built));
    const char *outputs[MOST + 1] = {0};
    const NasArray *seeds[MOST] = {0};
    for (int i = 0, count = 0; built.outputs[i]; i++) {
        NasArray *output = nas_executor_get(executor, built.outputs[i]);
        seeds[count] = nas_uniform(*state, nas_array_shape(output), -1, 1, i);
        if (nas_array_type(output) == NAS_FLOAT32)
            outputs[count++] = built.outputs[i];
    }
    for (int k = 0; outputs[0] && built.reals[k]; k++) {
        OK(run(executor, &built) && nas_executor_backward(executor, outputs, NULL) &&
           nas_executor_backward(executor, outputs, seeds));
        NasArray *analytic = nas_executor_gradient(executor, built.reals[k]);
        NasArray *numeric = nas_array_copy(analytic);
        float *x = nas_array_data(built.real_values[k]), *slopes = nas_array_data(numeric);
        for (size_t i = 0; i < nas_array_size(numeric); i++) {
            float before = x[i];
            x[i] = before + step;
            double above = objective(executor, &built, outputs, seeds);
            x[i] = before - step;
            slopes[i] = (float)((above - objective(executor, &built, outputs, seeds)) / (2 * step));
            x[i] = before;
        }
        if (!nas_all_close(analytic, numeric, 2e-3, 2e-3))
            fail_msg("%s, input %s: %s", c->type, built.reals[k], nas_error(*state));
    }
}

static void gradients_match_finite_differences(void **state) {
    OK(nas_context_set_threads(*state, 1));
    for (size_t index = 0; index < LENGTH(cases); index++)
        check_gradients(state, &cases[index]);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(saved_graphs_load_back),
                                       TEST(gradients_match_finite_differences)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
