#include "search/experiment/hardware.h"

#include "base/numbers.h"
#include "nn/cuda/cards.h"
#include "nn/cuda/cuda.h"
#include "search/experiment/cluster.h"
#include "search/experiment/footprint.h"

#include <stdlib.h>

// Lists the GPUs that the user named, or else all of the same model as the first usable one, since
// different models round differently. Returns their number.
static int list_cards(DeviceChoice device, int indices[MAX_CARDS], Error *error) {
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

// Returns NULL if the GPU does not open, as when it is full, or if it fails its first check.
static const Backend *open_card(Experiment *experiment, int index, Error *error) {
    const Settings *settings = &experiment->settings;
    int streams = settings->threads == AUTO ? MAX_STREAMS : settings->threads;
    CudaOptions options = {settings->tf32, streams * MAX(experiment->card_sharers, 1)};
    return cuda_open_checked(index, options, experiment->host, &experiment->card_fault, error);
}

void experiment_add_card(Experiment *experiment, const Backend *backend, int index) {
    if (!experiment->cards)
        experiment->device_count = 0;
    experiment->devices[experiment->device_count++] = device_of_card(backend);
    experiment->cards |= (uint64_t)1 << index;
}

// Opens up to `most` GPUs. With `device: auto`, one that is not usable is left out.
static bool take_cards(Experiment *experiment, int most, Error *error) {
    const Settings *settings = &experiment->settings;
    if (settings->device.kind == DEVICE_CPU)
        return true;
    // The driver reads this when it starts. With its default of 8, further streams would wait for
    // each other.
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", text_of_number(MAX_STREAMS).text, false);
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
            experiment_add_card(experiment, backend, indices[i]);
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
    for (int i = 0; i < experiment->device_count; i++)
        for (Part part = PART_TRAIN; part < PART_COUNT; part++)
            if (footprint_stays_on_card(experiment, part) &&
                !device_hold_cases(&experiment->devices[i], &experiment->dataset.sources[part],
                                   error))
                return false;
    return true;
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
                             : phrase_format("%s", experiment->devices[0].backend->device);
}
