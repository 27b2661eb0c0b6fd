// Contexts, and the passage of types and shapes through the library's interface.
#include "lib/handles.h"
#include "nn/cpu/cpu.h"
#include "nn/cuda/device.h"
#include "nn/onnx/tensor.h"

#include <stdlib.h>

const char *nas_version(void) {
    return NAS_VERSION;
}

NasContext *nas_context_create(void) {
    NasContext *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    context->ring.newer = context->ring.older = &context->ring;
    context->device = context->host = cpu_variant(0);
    context->threads = cpu_count_cores();
    return context;
}

// The newest go first, so that each executor goes before its graph.
void nas_context_free(NasContext *context) {
    if (!context)
        return;
    while (context->ring.older != &context->ring)
        handle_free(context->ring.older);
    context->device->close(context->device);
    free(context);
}

bool nas_context_set_device(NasContext *context, const char *device) {
    if (!context || !import_text(device, "device", &context->error))
        return false;
    const Backend *opened = device_open(device, NULL, &context->error);
    if (opened) { // an executor has a queue of its own
        context->device->close(context->device);
        context->device = opened;
    }
    return opened != NULL;
}

bool nas_context_set_threads(NasContext *context, int threads) {
    if (!context)
        return false;
    if (threads < 1 || threads > MAX_THREADS)
        return FAIL(&context->error, "threads must be from 1 to %d, not %d", MAX_THREADS, threads);
    context->threads = threads;
    return true;
}

const char *nas_error(const NasContext *context) {
    return context ? context->error.message : "there is no context";
}

void handle_attach(Handle *handle, NasContext *context, void (*release)(Handle *)) {
    *handle = (Handle){.newer = &context->ring,
                       .older = context->ring.older,
                       .context = context,
                       .release = release};
    handle->newer->older = handle->older->newer = handle;
}

void handle_free(Handle *handle) {
    handle->newer->older = handle->older;
    handle->older->newer = handle->newer;
    handle->release(handle);
}

_Static_assert((int)NAS_FLOAT64 == TYPE_FLOAT64 && (int)NAS_INT32 == TYPE_INT32 &&
                   (int)NAS_INT64 == TYPE_INT64 && (int)NAS_BOOL == TYPE_BOOL &&
                   (int)NAS_INT8 == TYPE_INT8 && (int)NAS_UINT8 == TYPE_UINT8,
               "the types are numbered alike");

bool import_type(NasType given, DataType *type, Error *error) {
    *type = (DataType)given;
    return (unsigned)given < TYPE_COUNT || FAIL(error, "there is no type %d", (int)given);
}

bool import_shape(NasShape given, Shape *shape, Error *error) {
    return given.rank >= 0 ? shape_from_sizes(shape, given.dims, given.rank, error)
                           : FAIL(error, "a shape cannot have the rank %d", given.rank);
}

NasRole export_role(int role) {
    static const NasRole roles[] = {[GROUP_WEIGHTS] = NAS_WEIGHT,
                                    [GROUP_LOGITS] = NAS_LOGIT,
                                    [GROUP_STATISTICS] = NAS_STATISTIC,
                                    [ROLE_CONSTANT] = NAS_CONSTANT};
    return roles[role];
}

bool import_role(NasRole given, int *role, Error *error) {
    for (*role = 0; *role <= ROLE_CONSTANT; ++*role)
        if (export_role(*role) == given)
            return true;
    return FAIL(error, "%d is not the role of a parameter", (int)given);
}

bool import_text(const char *text, const char *what, Error *error) {
    return (text && text[0]) || FAIL(error, "the %s is missing", what);
}

bool deliver_info(NasInfo *place, NasInfo info) {
    if (place)
        *place = info;
    return true;
}

NasInfo export_info(const char *name, NasRole role, Value value) {
    NasInfo info = {
        .name = name, .role = role, .type = (NasType)value.type, .shape = {value.shape.rank}};
    for (int axis = 0; axis < value.shape.rank; axis++)
        info.shape.dims[axis] = value.shape.dims[axis];
    return info;
}
