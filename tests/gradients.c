// Differentiates a model that has no inputs, through the library: gradients MODEL DEVICE RESULT.
// Each float32 output gets a random gradient. RESULT is a model whose constants are those
// gradients and the weights', under the names of the outputs and the weights.
#include <nas.h>
#include <stdio.h>
#include <stdlib.h>

static void keep(NasGraph *result, const char *name, const NasArray *array) {
    nas_graph_parameter(result, name, NAS_CONSTANT, array);
    nas_graph_output(result, name);
}

static bool differentiate(NasContext *context, NasGraph *model, NasGraph *result) {
    NasExecutor *executor = nas_executor_create(model, NULL, 0);
    if (!nas_executor_differentiate(executor, NAS_WEIGHT, NULL) ||
        !nas_executor_forward(executor, NAS_EVALUATE))
        return false;
    int total = 0, count = 0;
    while (nas_graph_output_name(model, total))
        total++;
    const char **names = calloc(total + 1, sizeof *names);
    const NasArray **seeds = calloc(total + 1, sizeof *seeds);
    for (int i = 0; i < total; i++) {
        NasArray *y = nas_executor_get(executor, nas_graph_output_name(model, i));
        if (nas_array_type(y) != NAS_FLOAT32)
            continue;
        names[count] = nas_graph_output_name(model, i);
        seeds[count] = nas_uniform(context, nas_array_shape(y), -1, 1, i);
        keep(result, names[count], seeds[count]);
        count++;
    }
    bool ok = nas_executor_backward(executor, names, seeds);
    NasInfo weight;
    for (int i = 0; ok && nas_executor_parameter(executor, NAS_WEIGHT, i, &weight); i++)
        keep(result, weight.name, nas_executor_gradient(executor, weight.name));
    free(names);
    free(seeds);
    return ok;
}

int main(int argc, char **argv) {
    NasContext *context = nas_context_create();
    NasGraph *result = nas_graph_create(context);
    bool ok = argc == 4 && nas_context_set_threads(context, 2) &&
              nas_context_set_device(context, argv[2]) &&
              differentiate(context, nas_graph_load(context, argv[1]), result) &&
              nas_graph_save(result, argv[3]);
    if (!ok)
        fprintf(stderr, "%s\n", nas_error(context));
    nas_context_free(context);
    return !ok;
}
