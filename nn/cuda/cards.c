#include "nn/cuda/cards.h"

#include "base/numbers.h"

#include <dlfcn.h>

// From cuda.h, which a build without CUDA lacks.
enum { ERROR_NO_DEVICE = 100, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

enum { OLDEST_CAPABILITY = 75 }; // 7.5, the first that CUDA 13 compiles for

typedef struct {
    int (*init)(unsigned flags);
    int (*describe)(int status, const char **text);
    int (*version)(int *version);
    int (*count)(int *count);
    int (*device)(int *device, int index);
    int (*name)(char *name, int size, int device);
    int (*attribute)(int *value, int attribute, int device);
    int (*memory)(size_t *bytes, int device);
} Driver;

// The library stays loaded: it cannot be closed once it has started.
static bool load_driver(Driver *driver, Error *error) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return FAIL(error, "there is no NVIDIA driver; with an NVIDIA card, install its driver, or "
                           "give a container the card with --gpus all");
    *driver = (Driver){.init = dlsym(library, "cuInit"),
                       .describe = dlsym(library, "cuGetErrorString"),
                       .version = dlsym(library, "cuDriverGetVersion"),
                       .count = dlsym(library, "cuDeviceGetCount"),
                       .device = dlsym(library, "cuDeviceGet"),
                       .name = dlsym(library, "cuDeviceGetName"),
                       .attribute = dlsym(library, "cuDeviceGetAttribute"),
                       .memory = dlsym(library, "cuDeviceTotalMem_v2")};
    return (driver->init && driver->describe && driver->version && driver->count &&
            driver->device && driver->name && driver->attribute && driver->memory) ||
           FAIL(error, "libcuda.so.1 is not a whole NVIDIA driver; install the driver again");
}

// Gives the first status that is not 0.
static int read_cards(const Driver *driver, Cards *cards) {
    int status = driver->init(0);
    status = status ?: driver->version(&cards->driver_version);
    status = status ?: driver->count(&cards->count);
    cards->count = MIN(cards->count, MAX_CARDS);
    for (int index = 0, device = 0; index < cards->count; index++) {
        Card *card = &cards->cards[index];
        status = status ?: driver->device(&device, index);
        status = status ?: driver->name(card->name, sizeof card->name, device);
        status = status ?: driver->attribute(&card->major, CAPABILITY_MAJOR, device);
        status = status ?: driver->attribute(&card->minor, CAPABILITY_MINOR, device);
        status = status ?: driver->memory(&card->bytes, device);
    }
    return status ?: cards->count ? 0 : ERROR_NO_DEVICE;
}

bool cards_list(Cards *cards, Error *error) {
    *cards = (Cards){0};
    Driver driver;
    if (!load_driver(&driver, error))
        return false;
    int status = read_cards(&driver, cards);
    if (status == 0)
        return true;
    cards->count = 0;
    if (status == ERROR_NO_DEVICE)
        return FAIL(error,
                    "the NVIDIA driver sees no card; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    const char *cause = NULL;
    driver.describe(status, &cause);
    return FAIL(error, "the NVIDIA driver does not start: %s; if it was just updated, reboot",
                cause ?: text_of_number(status).text);
}

bool cards_check(const Cards *cards, int index, Error *error) {
    if (index >= cards->count)
        return FAIL(error, "there is no cuda:%d; the last card is cuda:%d (see `nas devices`)",
                    index, cards->count - 1);
    const Card *card = &cards->cards[index];
    return 10 * card->major + card->minor >= OLDEST_CAPABILITY ||
           FAIL(error,
                "cuda:%d (%s) is too old: it has compute capability %d.%d, and nas needs %d.%d; "
                "use a newer card, or the CPU",
                index, card->name, card->major, card->minor, OLDEST_CAPABILITY / 10,
                OLDEST_CAPABILITY % 10);
}

Phrase cards_name(uint64_t set) {
    Phrase name = {0};
    for (int index = 0; index < MAX_CARDS; index++)
        if (set >> index & 1)
            phrase_append(&name, "%s%d", name.text[0] ? "," : "cuda:", index);
    return name;
}
