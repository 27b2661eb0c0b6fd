// Building, inspecting, binding and differentiating graphs.
#include "tests/library/common.h"

#define ADD(type, output, attributes, ...) \
    nas_graph_add(graph, type, NAS_NAMES(__VA_ARGS__), NAS_NAMES(output), attributes)

// product = x·w and y = relu(product), which are both outputs.
static NasGraph *layer(void **state) {
    NasGraph *graph = nas_graph_create(*state);
    nas_graph_variable(graph, "x", NAS_FLOAT32, NAS_SHAPE(NAS_ANY, 2));
    nas_graph_parameter(graph, "w", NAS_WEIGHT, FLOATS(NAS_SHAPE(2, 2), 1, -2, 3, -4));
    ADD("MatMul", "product", NULL, "x", "w");
    ADD("Relu", "y", NULL, "product");
    nas_graph_output(graph, "y");
    nas_graph_output(graph, "product");
    return graph;
}

static void arguments_and_shapes_are_listed(void **state) {
    NasGraph *graph = layer(state);
    NasInfo info;
    OK(nas_graph_argument(graph, 0, &info) && strcmp(info.name, "x") == 0 &&
       info.role == NAS_VARIABLE && info.shape.dims[0] == NAS_ANY);
    OK(nas_graph_argument(graph, 1, &info) && strcmp(info.name, "w") == 0 &&
       info.role == NAS_WEIGHT);
    assert_false(nas_graph_argument(graph, 2, &info));
    assert_string_equal(nas_graph_output_name(graph, 1), "product");
    assert_null(nas_graph_output_name(graph, 2));
    OK(nas_graph_infer(graph, "y", NAS_NAMES("x"), &NAS_SHAPE(7, 2), &info));
    OK(info.type == NAS_FLOAT32 && info.shape.rank == 2 && info.shape.dims[0] == 7);
    REFUSED(nas_graph_infer(graph, "y", NULL, NULL, &info), "the variable 'x' needs a shape");
    nas_graph_variable(graph, "z", NAS_FLOAT32, NAS_SHAPE(3));
    ADD("Add", "sum", NULL, "y", "z");
    REFUSED(nas_graph_infer(graph, "sum", NAS_NAMES("x"), &NAS_SHAPE(7, 2), &info),
            "Add 'sum': the shapes [7, 2] and [3] do not broadcast");
    nas_graph_output(graph, "sum");
    REFUSED(nas_graph_save(graph, "unsound.onnx"), "Add 'sum'");
}

static void an_answer_need_not_be_kept(void **state) {
    NasGraph *graph = layer(state);
    OK(nas_graph_argument(graph, 0, NULL) && nas_graph_argument(graph, 1, NULL));
    OK(nas_graph_infer(graph, "y", NAS_NAMES("x"), &NAS_SHAPE(7, 2), NULL));
    OK(nas_executor_parameter(nas_executor_create(graph, NULL, 0), NAS_WEIGHT, 0, NULL));
}

static void parameters_are_there_before_the_shapes(void **state) {
    NasGraph *graph = nas_graph_create(*state);
    NasShape taps = NAS_SHAPE(1, 1, 2);
    nas_graph_variable(graph, "x", NAS_FLOAT32, NAS_SHAPE(NAS_ANY, 1, NAS_ANY));
    nas_graph_parameter(graph, "w", NAS_WEIGHT, FLOATS(taps, 1, 2));
    ADD("Conv", "features", NULL, "x", "w");
    nas_graph_dropout(graph, "y", "features", 0.5);
    NasExecutor *executor = nas_executor_create(graph, NAS_NAMES("y"), 0);
    NasInfo info;
    OK(nas_executor_parameter(executor, NAS_WEIGHT, 0, &info) && strcmp(info.name, "w") == 0);
    EXPECT(nas_executor_get(executor, "w"), taps, 1, 2);
    OK(nas_executor_bind(executor, "w", FLOATS(taps, 10, 1)));
    OK(nas_executor_save(executor, "unbound.onnx", NULL));
    OK(nas_executor_bind(executor, "x", FLOATS(NAS_SHAPE(1, 1, 3), 1, 2, 3)));
    OK(nas_executor_forward(executor, NAS_EVALUATE));
    EXPECT(nas_executor_get(executor, "y"), taps, 12, 23);
}

// h = relu(2·x + 2·h), over two steps.
static void a_first_output_may_be_left_out(void **state) {
    NasGraph *graph = nas_graph_create(*state);
    nas_graph_parameter(graph, "x", NAS_CONSTANT, FLOATS(NAS_SHAPE(2, 1, 1), 1, 3));
    nas_graph_parameter(graph, "w", NAS_WEIGHT, FLOATS(NAS_SHAPE(1, 1, 1), 2));
    OK(nas_graph_add(graph, "RNN", NAS_NAMES("x", "w", "w"), NAS_NAMES("", "h"),
                     "activations=Relu"));
    NasExecutor *executor = nas_executor_create(graph, NAS_NAMES("h"), 0);
    OK(nas_executor_forward(executor, NAS_EVALUATE));
    EXPECT(nas_executor_get(executor, "h"), NAS_SHAPE(1, 1, 1), 10);
    REFUSED(nas_graph_add(graph, "RNN", NAS_NAMES("x"), NAS_NAMES("", "g"), NULL), "RNN 'g'");
    graph = layer(state);
    REFUSED(ADD("Neg", "", NULL, "x"), "the operator's output is missing");
}

static void the_first_mistake_is_reported(void **state) {
    static const char *const mistakes[][3] = {
        {"Det", NULL, "the operator Det is not supported"},
        {"Elu", "gamma=1", "Elu 'z': the attribute 'gamma' is not supported"},
        {"Elu", "alpha=1,5", "cannot read the attribute 'alpha=1,5'"},
        {"Softmax", "axis=0.5", "cannot read the attribute"},
        {"Squeeze", "axes=0", "'axes' is an input"},
        {"Add", NULL, "takes 2 inputs, not 1"},
    };
    for (size_t i = 0; i < LENGTH(mistakes); i++) {
        NasGraph *graph = layer(state);
        assert_false(ADD(mistakes[i][0], "z", mistakes[i][1], "y"));
        assert_false(nas_graph_variable(graph, NULL, NAS_BOOL, NAS_SCALAR));
        REFUSED(nas_executor_forward(nas_executor_create(graph, NULL, 0), NAS_EVALUATE),
                mistakes[i][2]);
    }
    NasGraph *graph = layer(state);
    ADD("Neg", "y", NULL, "x");
    REFUSED(nas_executor_create(graph, NULL, 0), "two values are named 'y'");
}

static void a_plan_is_made_once_for_each_shape(void **state) {
    NasGraph *graph = layer(state);
    NasExecutor *executor = nas_executor_create(graph, NULL, 0);
    nas_graph_free(graph);
    REFUSED(nas_executor_forward(executor, NAS_EVALUATE), "the input 'x' is not bound");
    REFUSED(nas_executor_get(executor, "y"), "before a forward pass");
    REFUSED(nas_executor_bind(executor, "x", FLOATS(NAS_SHAPE(2), 1, 2)),
            "must be float32 [any, 2], not float32 [2]");
    for (int round = 1; round <= 3; round++) {
        float k = (float)round;
        OK(nas_executor_bind(executor, "x", FLOATS(NAS_SHAPE(1, 2), k, k)));
        OK(nas_executor_forward(executor, NAS_EVALUATE));
        EXPECT(nas_executor_get(executor, "product"), NAS_SHAPE(1, 2), 4 * k, -6 * k);
        OK(nas_executor_bind(executor, "x", FLOATS(NAS_SHAPE(2, 2), k, 0, 0, -k)));
        OK(nas_executor_forward(executor, NAS_EVALUATE));
        EXPECT(nas_executor_get(executor, "y"), NAS_SHAPE(2, 2), k, 0, 0, 4 * k);
        assert_int_equal(nas_executor_plan_count(executor), 2);
    }
    for (int batch = 1; batch < 100; batch++) { // more than it keeps
        OK(nas_executor_bind(executor, "x", nas_ones(*state, NAS_FLOAT32, NAS_SHAPE(batch, 2))));
        OK(nas_executor_forward(executor, NAS_EVALUATE));
        EXPECT(nas_sum(nas_executor_get(executor, "y"), NAS_ALL_AXES, false), NAS_SCALAR,
               4.f * batch);
    }
    assert_int_equal(nas_executor_plan_count(executor), 99);
}

static void values_that_decide_a_shape_get_their_own_plan(void **state) {
    NasGraph *graph = nas_graph_create(*state);
    nas_graph_variable(graph, "size", NAS_INT64, NAS_SHAPE(1));
    ADD("Add", "twice", NULL, "size", "size");
    ADD("ConstantOfShape", "y", "value=3", "twice");
    nas_graph_output(graph, "y");
    OK(nas_graph_save(graph, "open.onnx"));
    NasExecutor *executor = nas_executor_create(nas_graph_load(*state, "open.onnx"), NULL, 0);
    for (int i = 0; i < 4; i++) {
        OK(nas_executor_bind(executor, "size", INTEGERS(NAS_SHAPE(1), i % 2)));
        OK(nas_executor_forward(executor, NAS_EVALUATE));
        EXPECT(nas_executor_get(executor, "y"), NAS_SHAPE(i % 2 * 2), 3, 3);
    }
    assert_int_equal(nas_executor_plan_count(executor), 2);
}

static void backward_runs_again_with_other_gradients(void **state) {
    NasExecutor *executor = nas_executor_create(layer(state), NULL, 0);
    NasShape row = NAS_SHAPE(1, 2);
    OK(nas_executor_bind(executor, "x", FLOATS(row, 1, 2)) &&
       nas_executor_forward(executor, NAS_TRAIN));
    REFUSED(nas_executor_backward(executor, NAS_NAMES("y"), NULL), "no gradients were chosen");
    OK(nas_executor_differentiate(executor, NAS_WEIGHT, NAS_NAMES("x")));
    OK(nas_executor_forward(executor, NAS_TRAIN));
    const NasArray *seeds[] = {FLOATS(row, 10, 10), FLOATS(row, 0, 1)};
    for (int round = 0; round < 2; round++) {
        OK(nas_executor_backward(executor, NAS_NAMES("y"), NULL));
        EXPECT(nas_executor_gradient(executor, "x"), row, 1, 3);
        OK(nas_executor_backward(executor, NAS_NAMES("y", "product"), seeds));
        EXPECT(nas_executor_gradient(executor, "x"), row, 8, 26);
        EXPECT(nas_executor_gradient(executor, "w"), NAS_SHAPE(2, 2), 10, 1, 20, 2);
        EXPECT(nas_executor_get(executor, "product"), row, 7, -10);
    }
    seeds[0] = FLOATS(NAS_SHAPE(2), 1, 1);
    REFUSED(nas_executor_backward(executor, NAS_NAMES("y"), seeds), "must be float32 [1, 2]");
}

static void gradients_stop_at_comparisons_and_add_up_elsewhere(void **state) {
    NasGraph *graph = nas_graph_create(*state);
    NasShape two = NAS_SHAPE(2);
    nas_graph_variable(graph, "a", NAS_FLOAT32, two);
    nas_graph_variable(graph, "b", NAS_FLOAT32, two);
    ADD("Neg", "minus", NULL, "b");
    ADD("Equal", "same", NULL, "a", "minus");
    ADD("Div", "one", NULL, "a", "a");
    ADD("Where", "y", NULL, "same", "a", "one");
    ADD("Identity", "z", NULL, "y");
    NasExecutor *executor = nas_executor_create(graph, NAS_NAMES("y", "z", "a"), 0);
    OK(nas_executor_bind(executor, "a", FLOATS(two, 1, 2)) &&
       nas_executor_bind(executor, "b", FLOATS(two, -1, 5)) &&
       nas_executor_differentiate(executor, 0, NAS_NAMES("a", "b")) &&
       nas_executor_forward(executor, NAS_EVALUATE) &&
       nas_executor_backward(executor, NAS_NAMES("y", "z", "a"), NULL));
    EXPECT(nas_executor_gradient(executor, "a"), two, 3, 1);
    EXPECT(nas_executor_gradient(executor, "b"), two, 0, 0);
}

static void steps_follow_their_formulas(void **state) {
    NasExecutor *executor = nas_executor_create(layer(state), NULL, 0);
    NasShape square = NAS_SHAPE(2, 2);
    NasOptimizer sgd = {NAS_SGD, .rate = 0.5, .momentum = 0.5};
    OK(nas_executor_bind(executor, "x", FLOATS(NAS_SHAPE(1, 2), 1, 2)));
    REFUSED(nas_executor_step(executor, NAS_WEIGHT, sgd), "did not give the gradients");
    OK(nas_executor_differentiate(executor, NAS_WEIGHT, NULL));
    for (int step = 0; step < 2; step++) // by 0.5·g and then 0.75·g
        OK(nas_executor_forward(executor, NAS_TRAIN) &&
           nas_executor_backward(executor, NAS_NAMES("product"), NULL) &&
           nas_executor_step(executor, NAS_WEIGHT, sgd));
    EXPECT(nas_executor_get(executor, "w"), square, -0.25f, -3.25f, 0.5f, -6.5f);
    REFUSED(nas_executor_backward(executor, NAS_NAMES("y"), NULL), "present parameters");
    REFUSED(nas_executor_step(executor, NAS_WEIGHT, (NasOptimizer){.momentum = 1}), "momentum");

    OK(nas_executor_save(executor, "stepped.onnx", NULL));
    executor = nas_executor_create(nas_graph_load(*state, "stepped.onnx"), NULL, 0);
    OK(nas_executor_bind(executor, "x", FLOATS(NAS_SHAPE(1, 2), 1, -2)) &&
       nas_executor_differentiate(executor, NAS_WEIGHT, NULL) &&
       nas_executor_forward(executor, NAS_TRAIN) &&
       nas_executor_backward(executor, NAS_NAMES("product"), NULL) &&
       nas_executor_step(executor, NAS_WEIGHT, (NasOptimizer){NAS_ADAMW, 0.25, 0.9}));
    NasArray *by_sign = FLOATS(square, -0.5f, -3.5f, 0.75f, -6.25f);
    OK(nas_all_close(nas_executor_get(executor, "w"), by_sign, 0, 1e-5));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(arguments_and_shapes_are_listed),
        TEST(an_answer_need_not_be_kept),
        TEST(parameters_are_there_before_the_shapes),
        TEST(a_first_output_may_be_left_out),
        TEST(the_first_mistake_is_reported),
        TEST(a_plan_is_made_once_for_each_shape),
        TEST(values_that_decide_a_shape_get_their_own_plan),
        TEST(backward_runs_again_with_other_gradients),
        TEST(gradients_stop_at_comparisons_and_add_up_elsewhere),
        TEST(steps_follow_their_formulas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
