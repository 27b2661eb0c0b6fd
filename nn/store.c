#include "nn/store.h"

#include "base/numbers.h"

#include <stdlib.h>

enum { ALIGNMENT = 16 }; // floats: a cache line

static int compare_names(const void *a, const void *b) {
    return strcmp(((const Tensor *)a)->name, ((const Tensor *)b)->name);
}

// A depthwise filter has only one column, so Muon would gain nothing on it.
static bool is_filter(const Node *node) {
    return node->shape.rank >= 3 && node->shape.dims[node->shape.rank - 1] > 1;
}

// A filter is a matrix with a column for each output channel. A wide one is cut into equal parts.
static void add_matrices(StoredGroup *group, Shape shape) {
    int stride = shape.dims[shape.rank - 1], rows = (int)(shape_count(shape) / stride);
    int width = divide_up(stride, divide_up(stride, MUON_WIDTH));
    for (int first = 0; first < stride; first += width)
        APPEND(group->matrices, group->matrix_count,
               ((MuonMatrix){group->length + first, rows, MIN(width, stride - first), stride}));
}

static void add_tensors(Store *store, const Graph *graph, bool filters) {
    for (const Node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (node->op != OP_PARAMETER || is_filter(node) != filters)
            continue;
        StoredGroup *group = &store->groups[node->group];
        store->tensors[store->count++] = (Tensor){.name = text_format("%s", node->name),
                                                  .shape = node->shape,
                                                  .group = node->group,
                                                  .offset = group->length};
        if (filters)
            add_matrices(group, node->shape);
        group->length += round_up(shape_count(node->shape), ALIGNMENT);
        if (filters)
            group->matrix_values = group->length;
    }
}

static bool list_tensors(Store *store, const Graph *graph, Error *error) {
    store->tensors = NEW(Tensor, graph->count);
    add_tensors(store, graph, true);
    add_tensors(store, graph, false);
    qsort(store->tensors, store->count, sizeof(Tensor), compare_names);
    for (int i = 1; i < store->count; i++)
        if (text_equal(store->tensors[i - 1].name, store->tensors[i].name))
            return FAIL(error, "two parameters are named %s", store->tensors[i].name);
    return true;
}

// Only a group that has all its planes can be updated, so only that needs rates and matrices.
static bool allocate_group(StoredGroup *group, const Backend *backend, Plane count) {
    for (Plane plane = 0; plane < count; plane++) {
        if (!group->planes[plane])
            group->planes[plane] = backend->allocate(backend, group->length * sizeof(float));
        if (!group->planes[plane])
            return false;
    }
    if (count < PLANE_COUNT || group->rates)
        return true;
    size_t bytes = group->matrix_count * sizeof(MuonMatrix);
    if (bytes) {
        group->device_matrices = backend->allocate(backend, bytes);
        if (!group->device_matrices)
            return false;
        backend->upload(backend, group->device_matrices, group->matrices, bytes);
    }
    group->rates = backend->allocate(backend, sizeof(Rates));
    return group->rates != NULL;
}

static bool allocate_planes(Store *store, Plane count, Error *error) {
    for (StoredGroup *group = store->groups; group < store->groups + MAX_PARAMETER_GROUPS; group++)
        if (group->length && !allocate_group(group, store->backend, count))
            return FAIL(error, "not enough memory on %s for %zu MiB of parameters",
                        store->backend->device, group->length * sizeof(float) * count >> 20);
    return true;
}

static void initialize(Store *store, const Node *node, Rng rng) {
    size_t count = shape_count(node->shape);
    Initial initial = node->initial;
    float *drawn = initial.values ? NULL : NEW(float, count);
    for (size_t i = 0; drawn && i < count; i++)
        drawn[i] = initial.centre + initial.spread * (2 * rng_uniform(&rng) - 1);
    store_write(store, store_find(store, node->name), PLANE_VALUE, drawn ? drawn : initial.values);
    free(drawn);
}

static bool create(Store *store, const Graph *graph, const Backend *backend, Rng rng, Plane planes,
                   Error *error) {
    *store = (Store){.backend = backend};
    if (!graph_check(graph, error) || !list_tensors(store, graph, error) ||
        !allocate_planes(store, planes, error)) {
        store_free(store);
        return false;
    }
    for (NodeId id = 0; id < graph->count; id++)
        if (graph->nodes[id].op == OP_PARAMETER)
            initialize(store, &graph->nodes[id], rng_fork(rng, graph->nodes[id].name, 0));
    return true;
}

bool store_create(Store *store, const Graph *graph, const Backend *backend, Rng rng, Error *error) {
    return create(store, graph, backend, rng, PLANE_COUNT, error);
}

bool store_create_values(Store *store, const Graph *graph, const Backend *backend, Rng rng,
                         Error *error) {
    return create(store, graph, backend, rng, PLANE_VALUE + 1, error);
}

bool store_add_planes(Store *store, Error *error) {
    return allocate_planes(store, PLANE_COUNT, error);
}

const Tensor *store_find(const Store *store, const char *name) {
    Tensor key = {.name = (char *)name};
    return bsearch(&key, store->tensors, store->count, sizeof(Tensor), compare_names);
}

const Tensor *store_expect(const Store *store, const Node *parameter, Error *error) {
    const Tensor *tensor = store_find(store, parameter->name);
    if (tensor && shape_equal(tensor->shape, parameter->shape))
        return tensor;
    error_set(error, "there is no parameter %s of the shape %s", parameter->name,
              shape_phrase(parameter->shape).text);
    return NULL;
}

float *store_address(const Store *store, const Tensor *tensor, Plane plane) {
    return store->groups[tensor->group].planes[plane] + tensor->offset;
}

float *store_read(const Store *store, const Tensor *tensor, Plane plane) {
    size_t count = shape_count(tensor->shape);
    float *values = NEW(float, count);
    store->backend->download(store->backend, values, store_address(store, tensor, plane),
                             count * sizeof(float));
    return values;
}

float *store_read_plane(const Store *store, ParameterGroup group, Plane plane) {
    const StoredGroup *stored = &store->groups[group];
    float *values = NEW(float, stored->length);
    if (stored->length)
        store->backend->download(store->backend, values, stored->planes[plane],
                                 stored->length * sizeof(float));
    return values;
}

void store_write(Store *store, const Tensor *tensor, Plane plane, const float *values) {
    store->backend->upload(store->backend, store_address(store, tensor, plane), values,
                           shape_count(tensor->shape) * sizeof(float));
}

void store_write_plane(Store *store, ParameterGroup group, Plane plane, const float *values) {
    const StoredGroup *stored = &store->groups[group];
    if (stored->length)
        store->backend->upload(store->backend, stored->planes[plane], values,
                               stored->length * sizeof(float));
}

void store_send_rates(const Store *store, GroupSet groups, int step, int steps) {
    for (ParameterGroup id = 0; id < MAX_PARAMETER_GROUPS; id++) {
        const StoredGroup *group = &store->groups[id];
        if (!(groups & GROUP_BIT(id)) || !group->length)
            continue;
        Rates rates = optimizer_rates(&group->optimizer, step, steps);
        store->backend->upload(store->backend, group->rates, &rates, sizeof rates);
    }
}

void store_update(const Store *store, GroupSet groups, float *tally, const float *loss,
                  int threads) {
    for (ParameterGroup id = 0; id < MAX_PARAMETER_GROUPS; id++) {
        const StoredGroup *group = &store->groups[id];
        if (!(groups & GROUP_BIT(id)) || !group->length)
            continue;
        Update update = optimizer_update(&group->optimizer);
        update.count = group->length;
        update.values = group->planes[PLANE_VALUE];
        update.first_moment = group->planes[PLANE_FIRST_MOMENT];
        update.second_moment = group->planes[PLANE_SECOND_MOMENT];
        update.gradient = group->planes[PLANE_GRADIENT];
        update.rates = group->rates;
        if (update.kind == OPTIMIZER_MUON) {
            update.matrices = group->device_matrices;
            update.matrix_count = group->matrix_count;
            update.matrix_values = group->matrix_values;
        }
        update.tally = tally;
        update.loss = loss;
        store->backend->update(store->backend, &update, threads);
        loss = NULL;
    }
}

static void free_group(StoredGroup *group, const Backend *backend) {
    for (Plane plane = 0; plane < PLANE_COUNT; plane++)
        if (group->planes[plane])
            backend->release(backend, group->planes[plane]);
    if (group->rates)
        backend->release(backend, group->rates);
    if (group->device_matrices)
        backend->release(backend, group->device_matrices);
    free(group->matrices);
}

void store_free(Store *store) {
    for (int i = 0; i < store->count; i++)
        free(store->tensors[i].name);
    free(store->tensors);
    for (ParameterGroup group = 0; group < MAX_PARAMETER_GROUPS; group++)
        free_group(&store->groups[group], store->backend);
    *store = (Store){0};
}
