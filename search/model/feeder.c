#include "search/model/feeder.h"

#include <stdlib.h>

static size_t batch_bytes(const Feed *feed) {
    return feed->count * feed->length * sizeof(float);
}

bool feeder_create(Feeder *feeder, const Backend *backend, int count, Shape shape, int targets,
                   const float *means, Error *error) {
    size_t bytes = count * (sizeof(Pick) + targets * sizeof(float));
    *feeder = (Feeder){.picks = calloc(bytes, 1), .bytes = bytes, .memory = {backend}};
    Feed *feed = &feeder->feed;
    *feed = (Feed){.count = count,
                   .length = shape_count(shape),
                   .size = {1, 1, 1},
                   .means = means,
                   .target_length = targets};
    for (int back = 1; back < shape.rank && back <= MAX_SPATIAL; back++)
        feed->size[MAX_SPATIAL - back] = shape.dims[shape.rank - back];
    feeder->outgoing = backend->is_host ? NULL : calloc(batch_bytes(feed), 1);
    if (!feeder->picks || !(backend->is_host || feeder->outgoing))
        return FAIL(error, "not enough memory for a batch of %d", count);
    feed->picks = device_pool_allocate(&feeder->memory, bytes, error);
    if (!feed->picks)
        return false;
    feed->given_targets = (const float *)(feed->picks + count);
    if (!backend->is_host)
        feeder->staged = device_pool_allocate(&feeder->memory, batch_bytes(feed), error);
    return backend->is_host || feeder->staged;
}

// NULL if the device has no copy of the values.
static const float *find_on_device(const Feeder *feeder, const float *values) {
    for (const Mirror *mirror = feeder->mirrors; mirror && mirror->count; mirror++) {
        size_t offset = ((uintptr_t)values - (uintptr_t)mirror->host) / sizeof(float);
        if (offset < mirror->count)
            return mirror->device + offset;
    }
    return NULL;
}

Pick *feeder_pick(Feeder *feeder, int place, const float *values) {
    size_t length = feeder->feed.length;
    Pick *pick = &feeder->picks[place];
    bool is_host = feeder->memory.backend->is_host;
    pick->values = is_host ? values : find_on_device(feeder, values);
    if (!is_host && !pick->values) {
        memcpy(feeder->outgoing + place * length, values, length * sizeof(float));
        pick->values = feeder->staged + place * length;
        feeder->is_staged = true;
    }
    return pick;
}

float *feeder_target(Feeder *feeder, int place) {
    return (float *)(feeder->picks + feeder->feed.count) + place * feeder->feed.target_length;
}

void feeder_send(Feeder *feeder) {
    const Backend *backend = feeder->memory.backend;
    if (feeder->is_staged)
        backend->upload(backend, feeder->staged, feeder->outgoing, batch_bytes(&feeder->feed));
    feeder->is_staged = false;
    backend->upload(backend, (Pick *)feeder->feed.picks, feeder->picks, feeder->bytes);
}

void feeder_gather(const Feeder *feeder, float *inputs, float *targets) {
    Feed feed = feeder->feed;
    feed.inputs = inputs;
    feed.targets = targets;
    feeder->memory.backend->feed(feeder->memory.backend, &feed);
}

void feeder_free(Feeder *feeder) {
    device_pool_free(&feeder->memory);
    free(feeder->picks);
    free(feeder->outgoing);
}
