#include "search/experiment/device.h"

Device device_of_card(const Backend *backend) {
    return (Device){.backend = backend, .memory = {backend}};
}

bool device_hold_cases(Device *device, const Cases *cases, Error *error) {
    size_t count = cases->count * shape_count(cases->shape);
    const float *copy =
        device_pool_copy(&device->memory, cases->values, count * sizeof(float), error);
    if (!copy)
        return false;
    // A download waits for the upload, which must end before other queues read the cases.
    device->backend->download(device->backend, &(float){0}, copy, sizeof(float));
    Mirror *mirror = device->mirrors;
    while (mirror->count)
        mirror++;
    *mirror = (Mirror){.host = cases->values, .device = copy, .count = count};
    return device->backend->check(device->backend, error);
}

void device_free(Device *device) {
    const Backend *card = device->memory.backend;
    device_pool_free(&device->memory);
    if (card)
        card->close(card);
}
