// What lies behind the library's handles, and what its files share.
#pragma once

#include "lib/nas.h"
#include "nn/onnx/executor.h"
#include "nn/onnx/operators.h"

// The first member of every object that a context owns. The handles form a circular list through
// the context's own, so that freeing the context frees them all.
typedef struct Handle {
    struct Handle *newer, *older;
    NasContext *context;
    void (*release)(struct Handle *handle);
} Handle;

struct NasContext {
    Handle ring;
    const Backend *host, *device;
    int threads;
    Error error;
};

struct NasArray {
    Handle handle;
    Value value;
};

struct NasGraph {
    Handle handle;
    Program program;
    int holders; // the user and the executors
    bool failed;
    Error cause;
};

struct NasExecutor {
    Handle handle;
    NasGraph *graph;
    const Backend *queue;
    Executor executor;
};

enum { LIBRARY_OPSET = 21 };

// Both take any handle. ERROR_OF is where its failures are written.
#define CONTEXT_OF(object) ((object)->handle.context)
#define ERROR_OF(object) (&CONTEXT_OF(object)->error)

void handle_attach(Handle *handle, NasContext *context, void (*release)(Handle *));

// Calls its `release`.
void handle_free(Handle *handle);

// Checks what the caller gave.
bool import_type(NasType given, DataType *type, Error *error);
bool import_shape(NasShape given, Shape *shape, Error *error);
bool import_role(NasRole given, int *role, Error *error);
bool import_text(const char *text, const char *what, Error *error);

// `role` is a ParameterGroup or ROLE_CONSTANT.
NasRole export_role(int role);
NasInfo export_info(const char *name, NasRole role, Value value);

// Stores it unless `place` is NULL, and gives true.
bool deliver_info(NasInfo *place, NasInfo info);

// Takes over the value's data.
NasArray *array_adopt(NasContext *context, Value value);

// False, with the message, once an addition has failed.
bool graph_is_sound(const NasGraph *graph);

// Ends a call that adds to a graph. Unless it went `ok`, its message is already in the context.
bool graph_conclude(NasGraph *graph, bool ok);

// Adds an operation whose attributes are given as text, and checks it. `domain` may be NULL.
bool program_add_described(Program *program, const char *domain, const char *type,
                           const char *const *inputs, const char *const *outputs,
                           const char *attributes, Error *error);

// The library's own operators. RNN, GRU and LSTM are among them for when they have a zoneout.
extern const Operator layer_operators[];
#define RECURRENT_PARAMETERS "RecurrentParameters"
Rule rule_recurrent_parameters, rule_dropout;
