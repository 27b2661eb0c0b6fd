// Any ONNX model: loading, translating, running both ways if it is small, and saving.
#include "nn/cpu/cpu.h"
#include "nn/onnx/executor.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_VALUES = 20000 };

// A large tensor that decides a shape is then an error, and not a run that seems to hang.
const char *__asan_default_options(void);  // NOLINT(bugprone-reserved-identifier)
const char *__asan_default_options(void) { // NOLINT(bugprone-reserved-identifier)
    return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

static bool bind_small_inputs(Executor *executor, Error *error) {
    bool ok = true;
    for (int i = 0; ok && i < executor->wiring.input_count; i++) {
        Value value = executor->wiring.inputs[i].declared;
        if (value.shape.rank == ANY_RANK)
            value.shape = SHAPE(2, 3);
        for (int axis = 0; axis < value.shape.rank; axis++)
            if (value.shape.dims[axis] == FREE_SIZE)
                value.shape.dims[axis] = 2;
        if (shape_count(value.shape) > MOST_VALUES || !value_allocate(&value, error))
            return false;
        for (size_t k = 0; k < shape_count(value.shape); k++)
            element_set_real(value.data, value.type, k, (double)((k + i + 2) % 4) - 1);
        executor->gradient_inputs[i] = value.type == TYPE_FLOAT32;
        ok = executor_bind(executor, i, value, error);
        free(value.data);
    }
    return ok;
}

// An empty tensor counts as if its zeros were ones, since a kernel may still visit its other axes.
static bool is_small(const Executor *executor, Error *error) {
    Translation translation;
    bool ok = executor_translate(executor, &translation, error);
    double total = 0;
    for (NodeId id = 0; ok && id < translation.graph.count; id++) {
        Shape shape = graph_shape(&translation.graph, id);
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] += !shape.dims[axis];
        total += (double)shape_count(shape);
    }
    translation_free(&translation);
    return ok && total <= MOST_VALUES;
}

static void run(Executor *executor, Error *error) {
    executor->differentiate = GROUP_BIT(GROUP_WEIGHTS);
    if (!bind_small_inputs(executor, error) || !is_small(executor, error) ||
        !executor_forward(executor, MODE_EVALUATE, error))
        return;
    const Value one = {TYPE_FLOAT32, {0}, &(float){1}};
    const Value **seeds = NEW(const Value *, executor->wiring.output_count);
    for (int i = 0; i < executor->wiring.output_count; i++) {
        Value output = {0};
        if (executor_output(executor, i, &output, error) && output.type == TYPE_FLOAT32)
            seeds[i] = &one;
        free(output.data);
    }
    executor_backward(executor, seeds, error);
    free(seeds);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Error error;
    Program program, again = {0};
    Executor executor = {0};
    Bytes saved = {0};
    if (program_unpack(&program, (Bytes){(char *)data, size}, NULL, &error)) {
        if (executor_create(&executor, &program, NULL, cpu_backend(KERNELS_PORTABLE, &error), 1, 0,
                            &error))
            run(&executor, &error);
        if (program_declare_outputs(&program, &error) && program_pack(&program, &saved, &error) &&
            !program_unpack(&again, saved, NULL, &error))
            abort(); // whatever is saved must load
    }
    free(saved.data);
    program_free(&again);
    executor_free(&executor);
    program_free(&program);
    return 0;
}
