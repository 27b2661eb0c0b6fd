#include "search/experiment/device.h"

#include "base/numbers.h"
#include "nn/cuda/cards.h"
#include "nn/cuda/cuda.h"
#include "search/experiment/cluster.h"
#include "search/experiment/footprint.h"

#include <stdlib.h>

enum { CHUNK_BYTES = 1 << 20 };

// Small cases are sent many at a time.
static void upload_cases(const Backend *backend, float *to, const Split *split, size_t length) {
    int per_chunk = (int)MAX(CHUNK_BYTES / sizeof(float) / length, 1);
    float *chunk = NEW(float, per_chunk *length);
    for (int first = 0; first < split->count; first += per_chunk) {
        int count = MIN(per_chunk, split->count - first);
        for (int i = 0; i < count; i++)
            memcpy(chunk + i * length, split->values[first + i], length * sizeof(float));
        backend->upload(backend, to + first * length, chunk, count * length * sizeof(float));
    }
    backend->download(backend, chunk, to, sizeof(float)); // waits, since other queues read them
    free(chunk);
}

// A split that does not fit is sent batch by batch, as is the test split, which is read only once.
static bool place_data(Experiment *experiment, Error *error) {
    const Backend *backend = experiment->backend;
    size_t length = shape_count(experiment->dataset.shape);
    for (Part part = PART_TRAIN; part <= PART_VALID; part++) {
        Split *split = &experiment->dataset.splits[part];
        size_t bytes = split->count * length * sizeof(float);
        if (!footprint_stays_on_card(experiment, part))
            continue;
        float *resident = device_pool_allocate(&experiment->resident, bytes, error);
        if (!resident)
            return false;
        upload_cases(backend, resident, split, length);
        split->resident = resident;
    }
    return backend->check(backend, error);
}

// Those that are named or else, since models round differently, all like the first usable one.
static int list_cards(Device device, int indices[MAX_CARDS], Error *error) {
    Cards cards;
    int count = 0;
    if (!cards_list(&cards, error))
        return 0;
    for (int index = 0; index < (device.cards ? MAX_CARDS : cards.count); index++) {
        bool is_named = device.cards >> index & 1;
        if (is_named && !cards_check(&cards, index, error))
            return 0;
        if (is_named ||
            (!device.cards && cards_check(&cards, index, error) &&
             (count == 0 || text_equal(cards.cards[index].name, cards.cards[indices[0]].name))))
            indices[count++] = index;
    }
    return count;
}

// NULL if it does not open, as when it is full, or if it fails its first check.
static const Backend *open_card(Experiment *experiment, int index, Error *error) {
    const Settings *settings = &experiment->settings;
    int streams = settings->threads == AUTO ? MOST_STREAMS : settings->threads;
    CudaOptions options = {settings->tf32, streams * MAX(experiment->card_sharers, 1)};
    return cuda_open_checked(index, options, experiment->host, &experiment->card_fault, error);
}

// The first card is the experiment's own, and each further one gets a twin.
static void add_card(Experiment *experiment, const Backend *backend, int index) {
    if (experiment->cards)
        APPEND(experiment->twins, experiment->twin_count, ((Experiment){.resident = {backend}}));
    else
        experiment->backend = experiment->resident.backend = backend;
    experiment->cards |= (uint64_t)1 << index;
}

// With `auto`, a card that is not usable is left out.
static bool take_cards(Experiment *experiment, int most, Error *error) {
    const Settings *settings = &experiment->settings;
    if (settings->device.kind == DEVICE_CPU)
        return true;
    // The driver reads this when it starts. With its default of 8, further streams would wait for
    // each other.
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", text_of_number(MOST_STREAMS).text, false);
    int indices[MAX_CARDS], count = list_cards(settings->device, indices, error);
    bool is_auto = settings->device.kind == DEVICE_AUTO, opened = count > 0;
    if (count > 0 && cluster_get()->launcher) {
        experiment->card_sharers = divide_up(cluster_get()->local_size, count);
        indices[0] = indices[cluster_get()->local_rank % count];
        count = 1;
    }
    for (int i = 0, taken = 0; i < count && taken < most && (opened || is_auto); i++) {
        const Backend *backend = open_card(experiment, indices[i], error);
        opened = backend != NULL;
        if (opened)
            add_card(experiment, backend, indices[i]);
        taken += opened;
    }
    if (is_auto && !experiment->cards && !experiment->card_fault.message[0])
        experiment->no_gpu = phrase_format("%s", error->message);
    return is_auto || opened || FAIL_IN(error, "cannot use device cuda");
}

bool experiment_choose_devices(Experiment *experiment, Error *error) {
    int graphs = experiment->settings.graphs;
    return take_cards(experiment, graphs == AUTO ? MAX_CARDS : 1 + graphs, error);
}

bool experiment_move_to_devices(Experiment *experiment, Error *error) {
    if (!experiment->cards)
        return true;
    experiment->threads = footprint_threads(experiment);
    for (Experiment *twin = experiment->twins; twin < experiment->twins + experiment->twin_count;
         twin++) {
        DevicePool resident = twin->resident;
        *twin = *experiment;
        twin->resident = resident;
        twin->backend = resident.backend;
        if (!place_data(twin, error))
            return false;
    }
    return place_data(experiment, error);
}

bool experiment_take_device(Experiment *experiment, Error *error) {
    return take_cards(experiment, 1, error) && experiment_move_to_devices(experiment, error);
}

bool experiment_take_devices(Experiment *experiment, Error *error) {
    return experiment_choose_devices(experiment, error) &&
           experiment_move_to_devices(experiment, error);
}

Phrase experiment_name_devices(const Experiment *experiment) {
    return experiment->cards ? cards_name(experiment->cards)
                             : phrase_format("%s", experiment->backend->device);
}

static void leave_card(Experiment *experiment) {
    const Backend *backend = experiment->resident.backend;
    device_pool_free(&experiment->resident);
    if (backend)
        backend->close(backend);
}

void experiment_leave_device(Experiment *experiment) {
    for (int i = 0; i < experiment->twin_count; i++)
        leave_card(&experiment->twins[i]);
    free(experiment->twins);
    leave_card(experiment);
}
