// Finds the shapes of a Program's outputs by trying two sizes for each free axis of its inputs. An
// axis of an output is free if it then differs.
#include "nn/onnx/translate.h"

#include <stdlib.h>

enum { TRIALS = 2 };

// Chooses sizes for the free axes of the inputs. Returns false if even a valid graph might refuse
// both trials, because several free axes may have to agree.
static bool try_sizes(const Wiring *wiring, int trial, bool alike, Value *inputs) {
    static const int batches[TRIALS] = {1, 60}, lengths[TRIALS] = {64, 96};
    int free_batches = 0, free_lengths = 0;
    for (int i = 0; i < wiring->input_count; i++) {
        inputs[i] = wiring->inputs[i].declared;
        Shape *shape = &inputs[i].shape;
        for (int axis = 0; axis < shape->rank; axis++)
            if (shape->dims[axis] == FREE_SIZE) {
                shape->dims[axis] = axis && !alike ? lengths[trial] : batches[trial];
                ++*(axis ? &free_lengths : &free_batches);
            }
    }
    return free_batches <= 1 && !free_lengths;
}

static void declare(Program *program, int index, const Translation trials[TRIALS]) {
    Value a = graph_value(&trials[0].graph, trials[0].outputs[index]);
    Value b = graph_value(&trials[1].graph, trials[1].outputs[index]);
    for (int axis = 0; axis < a.shape.rank; axis++)
        if (a.shape.dims[axis] != b.shape.dims[axis])
            a.shape.dims[axis] = FREE_SIZE;
    if (a.shape.rank != b.shape.rank)
        a.shape.rank = ANY_RANK;
    program->outputs[index] =
        declaration_new(&program->pool, program->outputs[index]->name, a.type, a.shape);
}

static bool declare_all(Program *program, const Wiring *wiring, Error *error) {
    Translation trials[TRIALS] = {0};
    Value *inputs = NEW(Value, wiring->input_count);
    int passed = 0;
    bool is_certain = true;
    for (int trial = 0; trial < TRIALS; trial++) {
        is_certain &= try_sizes(wiring, trial, false, inputs);
        bool ok = translate(&trials[trial], wiring, inputs, MODE_EVALUATE, error);
        if (!ok && !is_certain) { // a later axis may count the cases, as in a recurrent state
            translation_free(&trials[trial]);
            try_sizes(wiring, trial, true, inputs);
            ok = translate(&trials[trial], wiring, inputs, MODE_EVALUATE, error);
        }
        passed += ok;
        is_certain &= !trials[trial].lacks_values;
    }
    for (int i = 0; passed == TRIALS && i < wiring->output_count; i++)
        if (!program->outputs[i]->type)
            declare(program, i, trials);
    for (int trial = 0; trial < TRIALS; trial++)
        translation_free(&trials[trial]);
    free(inputs);
    return passed > 0 || !is_certain;
}

bool program_declare_outputs(Program *program, Error *error) {
    Wiring wiring;
    bool ok = wiring_create(&wiring, program, NULL, error), is_wanted = false;
    for (int i = 0; ok && i < wiring.output_count; i++)
        is_wanted |= !program->outputs[i]->type;
    for (int i = 0; ok && i < wiring.input_count; i++)
        is_wanted &= wiring.inputs[i].declared.shape.rank != ANY_RANK;
    ok = ok && (!is_wanted || declare_all(program, &wiring, error));
    wiring_free(&wiring);
    return ok;
}
