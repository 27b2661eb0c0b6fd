// Shows the Python tests what the engine computes, for comparison with PyTorch, ONNX Runtime and
// NumPy. It trains a config's first graph for some steps, and writes to a folder:
//
//     arch.json   the graph
//     probe.npz   for each update, the batch, the parameters before it, the loss and the
//                 gradients; and the probabilities for the validation cases
//     model.onnx  if the graph has no choices
//
// Usage: probe CONFIG FOLDER STEPS VARIANT. Exits with 3 if the host lacks that CPU variant.
#include "cli/config/config.h"
#include "nn/cpu/cpu.h"
#include "search/data/io/npz.h"
#include "search/model/model.h"
#include "search/schedule/effort.h"
#include "search/train/train.h"

#include <stdio.h>
#include <stdlib.h>

static Error error;

static void require(bool ok) {
    if (!ok) {
        fprintf(stderr, "probe: %s\n", error.message);
        _Exit(1);
    }
}

static void add_plane(NpzWriter *writer, const char *prefix, const Store *store, Plane plane) {
    for (const Tensor *tensor = store->tensors; tensor < store->tensors + store->count; tensor++)
        npz_add_floats(writer, phrase_format("%s/%s", prefix, tensor->name).text, tensor->shape,
                       store_address(store, tensor, plane));
}

static void add_update(NpzWriter *writer, Trainer *trainer, const Dataset *dataset,
                       Learner *learner, int step) {
    const Plan *plan = learner->plan;
    int batch = learner->feeder.feed.count;
    Phrase at = phrase_format("%d/%s", step, learner == &trainer->weights ? "weights" : "logits");
    add_plane(writer, phrase_format("%s/value", at.text).text, &trainer->store, PLANE_VALUE);
    float loss = train_half_step(trainer, learner, step);
    add_plane(writer, phrase_format("%s/gradient", at.text).text, &trainer->store, PLANE_GRADIENT);
    npz_add_floats(writer, phrase_format("%s/loss", at.text).text, (Shape){0}, &loss);
    npz_add_floats(writer, phrase_format("%s/x", at.text).text,
                   shape_join(SHAPE(batch), dataset->shape),
                   plan_input(plan, trainer->network.input));
    npz_add_floats(writer, phrase_format("%s/targets", at.text).text,
                   SHAPE(batch, dataset->outputs.count),
                   plan_input(plan, trainer->network.targets));
}

static void add_evaluation(NpzWriter *writer, const char *name, Evaluator *evaluator,
                           const Experiment *experiment) {
    const Dataset *dataset = &experiment->dataset;
    evaluator_run_batch(evaluator, &experiment->partition.splits[PART_VALID], 0);
    npz_add_floats(writer, phrase_format("%s/x", name).text,
                   shape_join(SHAPE(evaluator->batch), dataset->shape),
                   plan_input(evaluator->plan, 0));
    npz_add_floats(writer, phrase_format("%s/probabilities", name).text,
                   SHAPE(evaluator->batch, dataset->outputs.count), plan_output(evaluator->plan));
}

static void add_export(NpzWriter *writer, const Experiment *experiment, const Trainer *trainer,
                       const char *path) {
    Bytes onnx;
    Model model;
    require(model_encode(&(const Arch *){&experiment->graphs[1]}, &trainer->store, 1,
                         &experiment->partition.splits[PART_TRAIN],
                         &experiment->dataset.preprocessing, &onnx, &error));
    require(file_replace(path, onnx.data, onnx.size, &error));
    require(model_decode(&model, onnx, &error));
    require(model_bind(&model, experiment->devices[0].backend, 3, experiment->threads, &error));
    add_evaluation(writer, "loaded", &model.evaluator, experiment);
    model_free(&model);
    free(onnx.data);
}

int main(int argc, char **argv) {
    if (argc != 5)
        return 2;
    const char *folder = argv[2];
    const Backend *backend = cpu_backend(text_find(kernels_names, argv[4]), &error);
    if (!backend)
        return 3;
    Config config;
    Experiment experiment;
    Trainer trainer;
    require(config_load(&config, argv[1], NULL, 0, false, &error));
    require(experiment_load(&experiment, &config.settings, &error) &&
            effort_plan(&experiment, &error));
    require(experiment_draw_graphs(&experiment, &(Fault){&error}));
    experiment.devices[0].backend = backend;
    experiment.settings.warmup = 0;
    const Arch *arch = &experiment.graphs[1];
    Recipe recipe = effort_search_recipe(&experiment, 1);
    require(trainer_create(&trainer, &experiment, &recipe, experiment.devices, experiment.threads,
                           &error));

    NpzWriter writer = npz_begin();
    trainer.steps = (int)strtol(argv[3], NULL, 10);
    for (int step = 0; step < trainer.steps; step++) {
        if (arch_has_choices(arch))
            add_update(&writer, &trainer, &experiment.dataset, &trainer.logits, step);
        add_update(&writer, &trainer, &experiment.dataset, &trainer.weights, step);
    }
    add_plane(&writer, "final/value", &trainer.store, PLANE_VALUE);
    add_evaluation(&writer, "final", &trainer.evaluator, &experiment);
    if (!arch_has_choices(arch))
        add_export(&writer, &experiment, &trainer, phrase_format("%s/model.onnx", folder).text);
    require(npz_finish(&writer, phrase_format("%s/probe.npz", folder).text, &error));

    cJSON *json = cJSON_CreateObject();
    arch_to_json(arch, json);
    require(json_save(phrase_format("%s/arch.json", folder).text, json, &error));
    cJSON_Delete(json);
    trainer_free(&trainer);
    experiment_free(&experiment);
    config_free(&config);
    return 0;
}
