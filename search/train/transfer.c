#include "search/train/transfer.h"

#include "base/numbers.h"

#include <stdlib.h>

// The graphs take the networks in turn from 1 on, and trials of augmentation take the first.
static int network_of(const Recipe *recipe, const Pretrained *pretrained) {
    return MAX(recipe->graph - 1, 0) % pretrained->best.count;
}

// The outputs lie along the last axis of the head's tensors, so a tensor may have grown only there.
static bool copy_tensor(Store *store, const Tensor *tensor, const Store *source, Error *error) {
    const Tensor *old = store_find(source, tensor->name);
    int last = tensor->shape.rank - 1;
    size_t width = tensor->shape.dims[last], rows = shape_count(tensor->shape) / width;
    size_t old_width = old && old->shape.rank == tensor->shape.rank ? old->shape.dims[last] : 0;
    if (!old_width || old_width > width || shape_count(old->shape) != rows * old_width)
        return FAIL(error, "the original network has no tensor %s that fits", tensor->name);
    float *values = store_read(store, tensor, PLANE_VALUE);
    float *old_values = store_read(source, old, PLANE_VALUE);
    for (size_t row = 0; row < rows; row++)
        memcpy(values + row * width, old_values + row * old_width, old_width * sizeof(float));
    store_write(store, tensor, PLANE_VALUE, values);
    free(values);
    free(old_values);
    return true;
}

// An output is score · deviation + mean. This changes the last layer so that the run's deviations
// and means give the outputs that the original's did.
static void rescale_outputs(Trainer *trainer, const Pretrained *pretrained, int network) {
    const Node *nodes = trainer->network.graph.nodes, *layer = &nodes[trainer->network.scores];
    const TargetScaling *scaling = &trainer->scaling->targets;
    float *mean = pretrained_read(pretrained, network, TASK_OUTPUT_MEAN);
    float *deviation = pretrained_read(pretrained, network, TASK_OUTPUT_DEVIATION);
    size_t outputs = trainer->recipe.arch->outputs;
    for (int input = 1; layer->op == OP_GEMM && input < layer->input_count; input++) {
        const Tensor *tensor = store_find(&trainer->store, nodes[layer->inputs[input]].name);
        float *values = store_read(&trainer->store, tensor, PLANE_VALUE);
        for (size_t i = 0; i < shape_count(tensor->shape); i++) {
            size_t k = i % outputs;
            float shift = tensor->shape.rank == 1 ? mean[k] - scaling->mean[k] : 0;
            if (scaling->deviation[k] > 0)
                values[i] = (values[i] * deviation[k] + shift) / scaling->deviation[k];
        }
        store_write(&trainer->store, tensor, PLANE_VALUE, values);
        free(values);
    }
    free(mean);
    free(deviation);
}

bool transfer_weights(Trainer *trainer, const Pretrained *pretrained, Error *error) {
    Store *store = &trainer->store;
    int network = network_of(&trainer->recipe, pretrained);
    for (const Tensor *tensor = store->tensors; tensor < store->tensors + store->count; tensor++)
        if (!text_equal(tensor->name, TASK_OUTPUT_MEAN) &&
            !text_equal(tensor->name, TASK_OUTPUT_DEVIATION) &&
            !copy_tensor(store, tensor, &pretrained->weights[network], error))
            return false;
    if (trainer->recipe.arch->task->has_targets)
        rescale_outputs(trainer, pretrained, network);
    return true;
}

// The statistics of a few cases, which may lack whole classes, would spoil the norms for the rest.
// On its own data a network has nothing new to learn, and the labels alone would undo what its
// teachers gave it. So it learns from its earlier self.
void transfer_adapt(Recipe *recipe, const Pretrained *pretrained) {
    recipe->freezes_norms = true;
    int network = network_of(recipe, pretrained);
    if (pretrained->is_own_data && !arch_is_ridge(recipe->arch) &&
        recipe->arch->outputs == pretrained->best.archs[network].outputs) {
        recipe->teachers[0] = pretrained->checkpoints[network];
        recipe->teacher_count = 1;
        recipe->mixes = true;
    }
}
