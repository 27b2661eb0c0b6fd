// Brings chosen cases into a plan's inputs. They are gathered where they lie: on the host, or on a
// device that holds a copy of them. Other cases are first sent to the device, a batch at a time.
#pragma once

#include "nn/plan.h"

// A copy of the host's values on a device.
typedef struct {
    const float *host, *device;
    size_t count; // 0 ends a list of mirrors
} Mirror;

typedef struct {
    Feed feed;   // the back end's arguments, except for the destination
    Pick *picks; // followed by the targets, so that one upload takes both
    size_t bytes;
    bool is_staged;           // some of the picks wait in `outgoing`
    float *outgoing, *staged; // a batch on the host, and its place on the device
    DevicePool memory;
    const Mirror *mirrors; // for the caller to set, if the device holds any cases
} Feeder;

// For `count` cases of a shape, with `targets` values each. `means` is the device's memory, and may
// be NULL if nothing is distorted. Release the feeder also after a failure.
bool feeder_create(Feeder *feeder, const Backend *backend, int count, Shape shape, int targets,
                   const float *means, Error *error);

// Chooses a case, by its values on the host, for a place in the next batch. Every place needs one.
Pick *feeder_pick(Feeder *feeder, int place, const float *values);

// Returns where the caller should write the targets of that place in the batch.
float *feeder_target(Feeder *feeder, int place);

// Uploads the picks and targets, and any cases that the device does not hold.
void feeder_send(Feeder *feeder);

// Fills a plan's inputs with what was sent; `targets` may be NULL. A back end may record this.
void feeder_gather(const Feeder *feeder, float *inputs, float *targets);

void feeder_free(Feeder *feeder);
