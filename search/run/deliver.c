#include "search/run/deliver.h"

#include "search/model/model.h"
#include "search/space/lower.h"

bool deliver_load_weights(Store *store, const Experiment *experiment, const Job *job,
                          const Arch *arch, Error *error) {
    Network network;
    bool ok = lower(&network, arch, &experiment->partition.scaling, LOWER_FUSED, error) &&
              store_create(store, &network.graph, experiment->host, rng_seed(0), error) &&
              job_load_store(job, store, error);
    graph_free(&network.graph);
    return ok;
}

bool deliver_encode(const Run *run, const Job *const *jobs, int count, Bytes *onnx, Error *error) {
    const Arch *archs[MAX_ENSEMBLE];
    Store stores[MAX_ENSEMBLE] = {0};
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        archs[i] = &jobs[i]->derived;
        ok = deliver_load_weights(&stores[i], run->experiment, jobs[i], archs[i], error);
    }
    ok = ok && model_encode(archs, stores, count, &run->experiment->partition.splits[PART_TRAIN],
                            &run->experiment->dataset.preprocessing, onnx, error);
    for (int i = 0; i < count; i++)
        store_free(&stores[i]);
    return ok;
}

bool deliver_encode_model(const Run *run, Bytes *onnx, Error *error) {
    const Schedule *schedule = &run->schedule;
    const Job *jobs[MAX_ENSEMBLE];
    for (int i = 0; i < schedule->member_count; i++)
        jobs[i] = schedule_fitted(schedule, schedule->members[i]);
    return deliver_encode(run, jobs, schedule->member_count, onnx, error);
}
