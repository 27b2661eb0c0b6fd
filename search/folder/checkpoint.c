#include "search/folder/checkpoint.h"

#include "base/memory.h"
#include "search/data/io/npz.h"

#include <stdlib.h>

#define STATE_ENTRY "state.json"

static const char *const plane_suffixes[] = {
    [PLANE_VALUE] = "", [PLANE_FIRST_MOMENT] = ".moment1", [PLANE_SECOND_MOMENT] = ".moment2"};

// Returns how many of a tensor's planes a checkpoint keeps, counted from PLANE_VALUE.
static Plane planes_kept(const Tensor *tensor, Contents contents) {
    if (contents == CONTENTS_NONE)
        return PLANE_VALUE;
    return contents == CONTENTS_TRAINING && tensor->group != GROUP_STATISTICS ? PLANE_GRADIENT
                                                                              : PLANE_FIRST_MOMENT;
}

static Phrase array_name(const Tensor *tensor, Plane plane) {
    return phrase_format("%s%s", tensor->name, plane_suffixes[plane]);
}

static void add_tensors(NpzWriter *writer, const Store *store, Contents contents) {
    float *planes[MAX_PARAMETER_GROUPS][PLANE_COUNT] = {0};
    Pool pool = {0};
    for (const Tensor *tensor = store->tensors; tensor < store->tensors + store->count; tensor++)
        for (Plane plane = 0; plane < planes_kept(tensor, contents); plane++) {
            float **values = &planes[tensor->group][plane];
            if (!*values)
                *values = pool_adopt(&pool, store_read_plane(store, tensor->group, plane));
            npz_add_floats(writer, array_name(tensor, plane).text, tensor->shape,
                           *values + tensor->offset);
        }
    pool_free(&pool);
}

bool checkpoint_save(const char *path, const cJSON *state, const Store *store, Contents contents,
                     Error *error) {
    NpzWriter writer = npz_begin();
    char *text = cJSON_PrintUnformatted(state);
    npz_add_text(&writer, STATE_ENTRY, text);
    free(text);
    add_tensors(&writer, store, contents);
    // Values read from a failed device must not replace a good checkpoint.
    writer.failed |= !store->backend->check(store->backend, error);
    bool saved = npz_finish(&writer, path, error);
    return store->backend->check(store->backend, error) && saved;
}

// Reading an entry to its end checks its CRC, and ZIP_CHECKCONS checks the names and sizes.
static bool read_checked_state(zip_t *archive, Bytes *state, Error *error) {
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); i++) {
        Bytes entry;
        const char *name = zip_get_name(archive, i, 0);
        if (!npz_read_text(archive, name ? name : "", &entry, error))
            return false;
        free(entry.data);
    }
    return npz_read_text(archive, STATE_ENTRY, state, error);
}

cJSON *checkpoint_load_state(const char *path, Error *error) {
    zip_t *archive = zip_open(path, ZIP_RDONLY | ZIP_CHECKCONS, NULL);
    Bytes text = {0};
    bool ok = archive ? read_checked_state(archive, &text, error)
                      : FAIL(error, "it is not a whole archive");
    if (archive)
        zip_discard(archive);
    cJSON *state = ok ? cJSON_Parse(text.data) : NULL;
    free(text.data);
    if (ok && !state)
        error_set(error, STATE_ENTRY " is not valid JSON");
    return state;
}

static bool load_plane(zip_t *archive, Store *store, const Tensor *tensor, Plane plane,
                       Error *error) {
    Array array;
    if (!npz_read_array(archive, array_name(tensor, plane).text, &array, error))
        return false;
    bool fits = shape_equal(array.shape, tensor->shape) && array.type.kind == 'f';
    if (fits) {
        size_t count = shape_count(tensor->shape);
        float *values = NEW(float, count);
        for (size_t i = 0; i < count; i++)
            values[i] = (float)array_number(&array, i);
        store_write(store, tensor, plane, values);
        free(values);
    }
    free(array.data);
    return fits || FAIL(error, "array %s has the wrong shape or type", tensor->name);
}

bool checkpoint_load_store(const char *path, Store *store, Contents contents, Error *error) {
    zip_t *archive = npz_open(path, error);
    bool ok = archive != NULL;
    for (const Tensor *tensor = store->tensors; tensor < store->tensors + store->count; tensor++)
        for (Plane plane = 0; ok && plane < planes_kept(tensor, contents); plane++)
            ok = load_plane(archive, store, tensor, plane, error);
    if (archive)
        zip_discard(archive);
    return ok || FAIL_IN(error, "%s", path);
}
