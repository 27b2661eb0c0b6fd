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

Pick *feeder_pick(Feeder *feeder, int place, const Split *split, int n) {
    size_t length = feeder->feed.length;
    Pick *pick = &feeder->picks[place];
    if (feeder->memory.backend->is_host) {
        pick->values = split->values[n];
    } else if (split->resident) {
        pick->values = split->resident + n * length;
    } else {
        memcpy(feeder->outgoing + place * length, split->values[n], length * sizeof(float));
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
