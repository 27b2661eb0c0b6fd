// A graph's parameters on a device, by name. The tensors of a group share flat buffers and an
// optimiser, so that a group's step is one loop.
#pragma once

#include "nn/optim.h"
#include "nn/rng.h"

// A plane is one flat buffer with a float for every parameter value in a group. A tensor has the
// same offset in each of its group's planes.
typedef enum {
    PLANE_VALUE,
    PLANE_FIRST_MOMENT,
    PLANE_SECOND_MOMENT,
    PLANE_GRADIENT,
    PLANE_COUNT
} Plane;

typedef struct {
    char *name;
    Shape shape;
    ParameterGroup group;
    size_t offset; // in its group's planes
} Tensor;

typedef struct {
    size_t length;              // of each plane, with padding
    float *planes[PLANE_COUNT]; // NULL in a group without tensors
    Optimizer optimizer;        // the group's rate, decay and so on, for the store's owner to set
    MuonMatrix *matrices,
        *device_matrices; // the parts of its filters, which lie first in the planes
    int matrix_count;
    size_t matrix_values;
    Rates *rates; // of the next update, on the device
} StoredGroup;

typedef struct {
    const Backend *backend;
    Tensor *tensors; // sorted by name
    int count;
    StoredGroup groups[MAX_PARAMETER_GROUPS];
} Store;

// Gives every parameter of the graph its initial values. Random ones depend on `rng` and the
// parameter's name alone, so they are the same in any graph that has it.
bool store_create(Store *store, const Graph *graph, const Backend *backend, Rng rng, Error *error);

// Like store_create, but allocates only the values, which are enough to evaluate. store_add_planes
// adds what training needs.
bool store_create_values(Store *store, const Graph *graph, const Backend *backend, Rng rng,
                         Error *error);
bool store_add_planes(Store *store, Error *error);

// NULL if there is none.
const Tensor *store_find(const Store *store, const char *name);

// The tensor of a parameter node, or NULL if the store has none of that name and shape.
const Tensor *store_expect(const Store *store, const Node *parameter, Error *error);

// The address of a tensor in the device's memory.
float *store_address(const Store *store, const Tensor *tensor, Plane plane);

// A copy on the host; release with free().
float *store_read(const Store *store, const Tensor *tensor, Plane plane);

// Copies a whole plane of a group, in which each tensor lies at its offset. This waits for the
// device once, rather than once for each tensor.
float *store_read_plane(const Store *store, ParameterGroup group, Plane plane);

void store_write(Store *store, const Tensor *tensor, Plane plane, const float *values);
void store_write_plane(Store *store, ParameterGroup group, Plane plane, const float *values);

// Tells the device the groups' rates at `step`, from 0, of a training of `steps`.
void store_send_rates(const Store *store, GroupSet groups, int step, int steps);

// Moves each of the groups along its gradient. A back end may record this. `tally` and `loss` are
// as in Update, and the loss is added once.
void store_update(const Store *store, GroupSet groups, float *tally, const float *loss,
                  int threads);

void store_free(Store *store);
