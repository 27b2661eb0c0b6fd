// The CPU or one card, with the cases that it holds.
#pragma once

#include "search/data/cases.h"
#include "search/model/feeder.h"

typedef struct {
    const Backend *backend;
    DevicePool memory;              // a GPU's memory; on the CPU, its back end is NULL
    Mirror mirrors[PART_COUNT + 1]; // the sources that the card holds
} Device;

// Makes a Device that owns a GPU's back end.
Device device_of_card(const Backend *backend);

// Copies all the cases of a source to a card, so that no batch of them has to be sent.
bool device_hold_cases(Device *device, const Cases *cases, Error *error);

void device_free(Device *device);
