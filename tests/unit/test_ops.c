// Every op, in every CPU variant that the host can run.
#include "nn/cpu/cpu.h"
#include "tests/support/check.h"
#include "tests/support/muon.h"
#include "tests/support/op_cases.h"
#include "tests/support/pass.h"

#include <math.h>
#include <stdlib.h>

static void run_case(Pass *pass, const OpCase *op_case, const Backend *backend, int threads,
                     bool twice) {
    Graph graph = {0};
    NodeId output = op_case_build(op_case, twice, &graph);
    pass_run(pass, &graph, backend,
             (PlanOptions){
                 .output = output, .mode = op_case->mode, .threads = threads, .isolate = true});
    graph_free(&graph);
}

// ⟨output gradient, output⟩ at the store's present values.
static double objective(Pass *pass) {
    plan_forward(pass->plan, pass->output);
    double sum = 0;
    for (size_t i = 0; i < pass->count; i++)
        sum += (double)pass->output[i] * pass->output_gradient[i];
    return sum;
}

static float central_difference(Pass *pass, const Tensor *tensor, size_t index, float step) {
    float *value = store_address(&pass->store, tensor, PLANE_VALUE) + index, before = *value;
    *value = before + step;
    double above = objective(pass), width = *value;
    *value = before - step;
    double below = objective(pass);
    width -= *value;
    *value = before;
    return (float)((above - below) / width);
}

static void check_gradient(Pass *pass, const Tensor *tensor, const OpCase *op_case) {
    enum { SAMPLES = 24 };
    size_t count = shape_count(tensor->shape);
    // Kinks lie half the first input's spacing away, or more; smooth ops take a step that drowns
    // the rounding.
    float step = op_case->has_kinks ? fminf(0.03f, 3.0f / (float)(count + 8)) : 0.03f;
    if (op_case->op == OP_RECURRENT) // its steps compound the curvature, and may have kinks
        step = 0.004f;
    float analytic[SAMPLES], numeric[SAMPLES];
    Rng rng = rng_seed(4);
    for (int i = 0; i < SAMPLES; i++) {
        size_t index = i < 2 ? i * (count - 1) : (size_t)rng_between(&rng, 0, (int)count - 1);
        analytic[i] = store_address(&pass->store, tensor, PLANE_GRADIENT)[index];
        numeric[i] = central_difference(pass, tensor, index, step);
    }
    assert_values(phrase_format("%s (%s), input %s", op_case->name, pass->store.backend->variant,
                                tensor->name)
                      .text,
                  analytic, numeric, SAMPLES, 2e-3, 0.01);
}

static void gradients_match_finite_differences(void **state) {
    for (int variant = 0; cpu_variant(variant); variant++)
        for (const OpCase *op_case = op_cases; op_case < op_cases + op_case_count; op_case++) {
            Pass pass;
            run_case(&pass, op_case, cpu_variant(variant), 1, false);
            for (int i = 0; i < pass.store.count; i++)
                if (pass.store.tensors[i].group == GROUP_WEIGHTS && op_case->op != OP_ROUND)
                    check_gradient(&pass, &pass.store.tensors[i], op_case);
            pass_free(&pass);
        }
}

// Each value moves by at most half a step, onto a multiple of it, and its gradient passes through.
static void rounding_keeps_the_gradient(void **state) {
    for (const OpCase *op_case = op_cases; op_case < op_cases + op_case_count; op_case++) {
        if (op_case->op != OP_ROUND)
            continue;
        Pass pass;
        run_case(&pass, op_case, portable_backend(), 1, false);
        const float *x = store_address(&pass.store, pass.store.tensors, PLANE_VALUE);
        size_t channels = op_case->attributes.rounding.channels, stride = channels ?: 1;
        for (size_t i = 0; i < pass.count; i++) {
            double low = 0, high = 0;
            for (size_t other = i % stride; other < pass.count; other += stride) {
                low = fmin(low, x[other]);
                high = fmax(high, x[other]);
            }
            double step = channels ? fmax(high, -low) / 127 : (high - low) / 255;
            assert_true(fabs((double)pass.output[i] - x[i]) <= 0.5001 * step);
            assert_true(fabs(remainder(pass.output[i], step)) <= 1e-4 * step);
        }
        assert_values(op_case->name, store_address(&pass.store, pass.store.tensors, PLANE_GRADIENT),
                      pass.output_gradient, pass.count, 0, 1);
        pass_free(&pass);
    }
}

static void muon_matches_its_reference(void **state) {
    for (int variant = 0; cpu_variant(variant); variant++)
        for (int threads = 1; threads <= 3; threads += 2)
            assert_muon_is_right(cpu_variant(variant), threads);
}

static void variants_and_thread_counts_agree(void **state) {
    const int thread_counts[] = {1, 2, 5};
    for (const OpCase *op_case = op_cases; op_case < op_cases + op_case_count; op_case++) {
        Pass expected, actual;
        run_case(&expected, op_case, portable_backend(), 1, false);
        for (int variant = 0; cpu_variant(variant); variant++)
            for (int i = 0; i < COUNT_OF(thread_counts); i++) {
                run_case(&actual, op_case, cpu_variant(variant), thread_counts[i], false);
                assert_passes_agree(op_case->name, &actual, &expected, 2e-5, 0.1);
                pass_free(&actual);
            }
        pass_free(&expected);
    }
}

static void double_results(Pass *pass) {
    for (size_t i = 0; i < pass->count; i++)
        pass->output[i] *= 2;
    for (size_t i = 0; i < pass->store.groups[GROUP_WEIGHTS].length; i++)
        pass->store.groups[GROUP_WEIGHTS].planes[PLANE_GRADIENT][i] *= 2;
}

static void gradients_accumulate(void **state) {
    for (int variant = 0; cpu_variant(variant); variant++)
        for (const OpCase *op_case = op_cases; op_case < op_cases + op_case_count; op_case++) {
            Pass once, twice;
            run_case(&once, op_case, cpu_variant(variant), 2, false);
            run_case(&twice, op_case, cpu_variant(variant), 2, true);
            double_results(&once);
            assert_passes_agree(op_case->name, &twice, &once, 2e-5, 0.1);
            pass_free(&once);
            pass_free(&twice);
        }
}

// A plan adds RELAYOUT around every case of a convolution, pool or norm. The general ops are
// checked through ONNX's operators.
static void the_table_covers_every_op(void **state) {
    bool covered[OP_COUNT] = {[OP_INPUT] = true, [OP_PARAMETER] = true, [OP_RELAYOUT] = true};
    for (int i = 0; i < op_case_count; i++)
        covered[op_cases[i].op] = true;
    for (Op op = 0; op < OP_COUNT; op++)
        if (!covered[op] && op != OP_CONSTANT && !op_is_general(op))
            fail_msg("no case for %s", op_name(op));
}

static double exact_activation(Activation activation, double x) {
    double softplus = fmax(x, 0) + log1p(exp(-fabs(x)));
    const double values[ACTIVATION_COUNT] = {
        [ACTIVATION_GELU] = x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))),
        [ACTIVATION_HARDSIGMOID] = fmin(1, fmax(0, x / 6 + 0.5)),
        [ACTIVATION_HARDTANH] = fmin(1, fmax(-1, x)),
        [ACTIVATION_LISHT] = x * tanh(x),
        [ACTIVATION_MISH] = x * tanh(softplus),
        [ACTIVATION_RELU] = fmax(x, 0),
        [ACTIVATION_LEAKYRELU] = fmax(x, 0.01 * x),
        [ACTIVATION_SIGMOID] = 1 / (1 + exp(-x)),
        [ACTIVATION_SOFTPLUS] = softplus,
        [ACTIVATION_TANH] = tanh(x),
        [ACTIVATION_ASINH] = asinh(x),
        [ACTIVATION_IDENTITY] = x,
    };
    return values[activation];
}

static void activations_match_libm_far_out(void **state) {
    enum { COUNT = 400 };
    float x[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] = (i % 2 ? -1e-4f : 1e-4f) * powf(1.055f, (float)i); // up to 2e5
    for (int variant = 0; cpu_variant(variant); variant++)
        for (Activation activation = 0; activation < ACTIVATION_COUNT; activation++) {
            Graph graph = {0};
            NodeId input =
                graph_parameter(&graph, "x", SHAPE(COUNT), GROUP_WEIGHTS, (Initial){.values = x});
            PlanOptions options = {.output = graph_activation(&graph, activation, input),
                                   .threads = 1};
            Pass pass;
            pass_run(&pass, &graph, cpu_variant(variant), options);
            for (int i = 0; i < COUNT; i++) {
                float value = (float)exact_activation(activation, x[i]);
                double rise = exact_activation(activation, x[i] + 1e-6) -
                              exact_activation(activation, x[i] - 1e-6);
                float gradient = (float)(rise / 2e-6) * pass.output_gradient[i];
                const char *name = activation_names[activation];
                assert_values(name, &pass.output[i], &value, 1, 1e-6, 1);
                assert_values(name, &pass.store.groups[GROUP_WEIGHTS].planes[PLANE_GRADIENT][i],
                              &gradient, 1, 2e-5, 1);
            }
            pass_free(&pass);
            graph_free(&graph);
        }
}

static void the_comparison_can_fail(void **state) {
    assert_true(values_agree(&(float){1.0005f}, &(float){1}, 1, 1e-3, 0));
    assert_false(values_agree(&(float){-1}, &(float){1}, 1, 1e-3, 0));
    assert_false(values_agree(&(float){NAN}, &(float){1}, 1, 1e-3, 0));
    assert_false(values_agree(&(float){1}, &(float){INFINITY}, 1, 1e-3, 0));
}

static void shape_errors_name_the_node(void **state) {
    Graph graph = {0};
    Error error;
    NodeId a = graph_input(&graph, "a", SHAPE(1, 3)), b = graph_input(&graph, "b", SHAPE(1, 4));
    NodeId sum = GRAPH_ADD(&graph, OP_ADD, NULL, a, b);
    assert_int_equal(graph_activation(&graph, ACTIVATION_RELU, sum), NO_NODE);
    assert_refused(graph_check(&graph, &error), &error,
                   "add (node 2): the shapes [1, 3] and [1, 4]");
    graph_free(&graph);
}

int main(void) {
    for (int variant = 0; cpu_variant(variant); variant++)
        print_message("variant: %s\n", cpu_variant(variant)->variant);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_comparison_can_fail),
        cmocka_unit_test(the_table_covers_every_op),
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(variants_and_thread_counts_agree),
        cmocka_unit_test(rounding_keeps_the_gradient),
        cmocka_unit_test(muon_matches_its_reference),
        cmocka_unit_test(gradients_accumulate),
        cmocka_unit_test(activations_match_libm_far_out),
        cmocka_unit_test(shape_errors_name_the_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
