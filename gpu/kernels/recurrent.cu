// A recurrent layer. One block takes one case through all the steps of one direction,
// so the recurrence is a single launch. All that is not recurrent goes through cuBLAS, for all
// cases and steps at once.
#include "gpu/kernels/strided.cuh"
#include "gpu/tasks/real.cuh"

#include "nn/formulas/recurrent.h"

extern "C" {
#include "gpu/blas.h"
}

namespace {

// A row is one step of one case. A track is one case in one direction, which is the work of one
// block.
struct Layer {
    Recurrence recurrence;
    unsigned cases, steps, width, directions, gate_rows;
    const float *start;
    Target start_gradient;
    const float *h2h, *bias, *dy;
    float *y, *saved;
    // Scratch memory.
    float *sums[2];    // [directions, rows, gate_rows], of i2h and of h2h; forward has only i2h's
    float *old_states; // [directions, rows, width], backward: the h that each step started from
    float *transposed; // [directions, width, gate_rows], forward: the h2h weight
    float *products;   // [tracks, gate_rows]: a step's products with that weight
    float *states;     // [tracks, 2, width]: h and c, or their gradients

    __host__ __device__ size_t rows() const {
        return size_t{cases} * steps;
    }
    // A tick counts the steps in the direction's own order.
    __device__ size_t row_at(unsigned track, unsigned tick) const {
        bool backward = track >= cases || recurrence.direction == RUNS_BACKWARD;
        return size_t{track % cases} * steps + (backward ? steps - 1 - tick : tick);
    }
    // The same among the rows of all directions.
    __device__ size_t own_row_at(unsigned track, unsigned tick) const {
        return track / cases * rows() + row_at(track, tick);
    }
    // `state` is 0 for h and 1 for c.
    __device__ size_t output_at(unsigned track, unsigned tick, unsigned state) const {
        size_t part = row_at(track, tick) * (1 + recurrence.outputs_cell_state) + state;
        return (part * directions + track / cases) * width;
    }
    __device__ size_t start_at(unsigned track, unsigned state) const {
        size_t part = size_t{track % cases} * UNIT_STATES(recurrence.unit) + state;
        return (part * directions + track / cases) * width;
    }
    __device__ float start_value(unsigned track, int state, unsigned k) const {
        bool is_given = start && state < UNIT_STATES(recurrence.unit);
        return is_given ? start[start_at(track, state) + k] : 0;
    }
};

} // namespace

// Lays out the scratch memory, and gives its length.
static size_t describe(const Call *call, Layer &layer) {
    const Operand &x = call->inputs[RECURRENT_X], &h2h = call->inputs[RECURRENT_H2H];
    layer = {.recurrence = call->attributes->recurrence,
             .cases = size_of(x, 0),
             .steps = size_of(x, 2),
             .width = size_of(h2h, 2),
             .directions = size_of(h2h, 0),
             .gate_rows = size_of(h2h, 1),
             .start = optional_input(call, RECURRENT_START).data,
             .start_gradient = gradient_of(optional_input(call, RECURRENT_START)),
             .h2h = h2h.data,
             .bias = call->inputs[RECURRENT_BIAS].data,
             .dy = call->output.gradient,
             .y = call->output.data,
             .saved = call->saved};
    size_t length = 0, rows = layer.directions * layer.rows(), tracks = rows / layer.steps;
    auto take = [&](size_t count) {
        length += round_up(count, 16);
        return call->scratch ? call->scratch + length - round_up(count, 16) : nullptr;
    };
    layer.sums[0] = layer.sums[1] = take(rows * layer.gate_rows);
    if (call->saved && layer.recurrence.unit == UNIT_GRU) // elsewhere the two gradients are equal
        layer.sums[1] = take(rows * layer.gate_rows);
    layer.old_states = take(call->saved ? rows * layer.width : 0);
    layer.transposed = take(count_of(h2h));
    layer.products = take(tracks * layer.gate_rows);
    layer.states = take(tracks * 2 * layer.width);
    return length;
}

static bool prepare(Call *call, Pool *pool, Error *error) {
    Layer layer;
    call->scratch_count = describe(call, layer);
    return blas_prepare(call->memory->backend, error);
}

// Loops over the gates have a constant length, so that the arrays stay in registers.
FORMULA void gates_forward(const Layer &layer, unsigned track, unsigned tick, unsigned k) {
    const Unit unit = layer.recurrence.unit;
    const size_t row = layer.own_row_at(track, tick), width = layer.width;
    const float *bias = layer.bias + size_t{track / layer.cases} * 2 * layer.gate_rows;
    float *state = layer.states + 2 * width * track + k, saved[MAX_SAVED] = {};
    GateSums sums = {};
    for (int gate = 0; gate < MAX_GATES; gate++) {
        size_t j = gate * width + k;
        if (gate >= UNIT_GATES(unit))
            continue;
        sums.i2h[gate] = layer.sums[0][row * layer.gate_rows + j] + bias[j];
        sums.h2h[gate] =
            layer.products[size_t{track} * layer.gate_rows + j] + bias[layer.gate_rows + j];
    }
    UnitState next = unit_forward(unit, &sums, {state[0], state[width]}, saved);
    layer.y[layer.output_at(track, tick, 0) + k] = state[0] = next.h;
    state[width] = next.c;
    if (layer.recurrence.outputs_cell_state)
        layer.y[layer.output_at(track, tick, 1) + k] = next.c;
    for (int slot = 0; slot < MAX_SAVED; slot++)
        if (layer.saved && slot < UNIT_SAVED(unit))
            layer.saved[(row * UNIT_SAVED(unit) + slot) * width + k] = saved[slot];
}

static __global__ void forward_kernel(const __grid_constant__ Layer layer) {
    const unsigned track = blockIdx.x, width = layer.width, gate_rows = layer.gate_rows;
    const float *weight = layer.transposed + size_t{track / layer.cases} * width * gate_rows;
    float *state = layer.states + size_t{track} * 2 * width;
    for (unsigned k = threadIdx.x; k < 2 * width; k += THREADS)
        state[k] = layer.start_value(track, k >= width, k % width);
    for (unsigned tick = 0; tick < layer.steps; tick++) {
        __syncthreads(); // the states are complete
        for (unsigned j = threadIdx.x; j < gate_rows; j += THREADS) {
            float sum = 0;
            for (unsigned k = 0; k < width; k++)
                sum += state[k] * weight[k * gate_rows + j];
            layer.products[size_t{track} * gate_rows + j] = sum;
        }
        __syncthreads(); // and so are the products
        for (unsigned k = threadIdx.x; k < width; k += THREADS)
            gates_forward(layer, track, tick, k);
    }
}

static Matrix rows_of(const Layer &layer, const float *data, size_t direction, unsigned columns,
                      bool transposed) {
    return {.data = data + direction * layer.rows() * columns,
            .rows = static_cast<int>(layer.rows()),
            .columns = static_cast<int>(columns),
            .transposed = transposed};
}

static Matrix weight_of(const Operand &weight, size_t direction, bool transposed) {
    return {.data = weight.data + direction * shape_count_from(weight.shape, 1),
            .rows = weight.shape.dims[1],
            .columns = weight.shape.dims[2],
            .transposed = transposed};
}

static void recurrent_forward(const Call *call, const Queue *queue) {
    Layer layer;
    describe(call, layer);
    const Operand &x = call->inputs[RECURRENT_X];
    for (size_t d = 0; d < layer.directions; d++)
        blas_multiply(queue, rows_of(layer, x.data, 0, size_of(x, 1), false),
                      weight_of(call->inputs[RECURRENT_I2H], d, true),
                      layer.sums[0] + d * layer.rows() * layer.gate_rows, false);
    for_each(queue, count_of(call->inputs[RECURRENT_H2H]), [=] __device__(unsigned i) {
        unsigned j = i % layer.gate_rows, k = i / layer.gate_rows % layer.width;
        layer.transposed[i] = layer.h2h[i - k * layer.gate_rows - j + j * layer.width + k];
    });
    add_kernel(queue, "recurrence", forward_kernel, size_t{layer.directions} * layer.cases, layer);
}

// The gradient of the h that the latest step started from.
FORMULA float carried_gradient(const Layer &layer, unsigned track, unsigned k) {
    float sum = layer.states[size_t{track} * 2 * layer.width + k];
    for (unsigned j = k; j < layer.gate_rows; j += layer.width)
        sum += layer.products[size_t{track} * layer.gate_rows + j];
    return sum;
}

FORMULA void gates_backward(const Layer &layer, unsigned track, unsigned tick, unsigned k) {
    const Unit unit = layer.recurrence.unit;
    const size_t row = layer.own_row_at(track, tick), width = layer.width;
    float *state = layer.states + 2 * width * track + k, saved[MAX_SAVED] = {};
    for (int slot = 0; slot < MAX_SAVED; slot++)
        if (slot < UNIT_SAVED(unit))
            saved[slot] = layer.saved[(row * UNIT_SAVED(unit) + slot) * width + k];
    UnitState d = {layer.dy[layer.output_at(track, tick, 0) + k], 0};
    if (layer.recurrence.outputs_cell_state)
        d.c = layer.dy[layer.output_at(track, tick, 1) + k];
    if (tick + 1 < layer.steps)
        d = {d.h + carried_gradient(layer, track, k), d.c + state[width]};
    GateSums sums = {};
    d = unit_backward(unit, saved, d, &sums);
    state[0] = d.h, state[width] = d.c;
    for (int gate = 0; gate < MAX_GATES; gate++) {
        if (gate >= UNIT_GATES(unit))
            continue;
        layer.sums[0][row * layer.gate_rows + gate * width + k] = sums.i2h[gate];
        layer.sums[1][row * layer.gate_rows + gate * width + k] = sums.h2h[gate];
    }
    layer.old_states[row * width + k] = tick > 0 ? layer.y[layer.output_at(track, tick - 1, 0) + k]
                                                 : layer.start_value(track, 0, k);
}

// A thread multiplies one gate's gradients by one column of that gate's weight.
static __global__ void backward_kernel(const __grid_constant__ Layer layer) {
    const unsigned track = blockIdx.x, width = layer.width, gate_rows = layer.gate_rows;
    const float *weight = layer.h2h + size_t{track / layer.cases} * gate_rows * width;
    for (unsigned tick = layer.steps; tick-- > 0;) {
        for (unsigned k = threadIdx.x; k < width; k += THREADS)
            gates_backward(layer, track, tick, k);
        __syncthreads(); // the sums' gradients are complete
        const float *gradients = layer.sums[1] + layer.own_row_at(track, tick) * gate_rows;
        for (unsigned j = threadIdx.x; j < gate_rows; j += THREADS) {
            float sum = 0;
            for (unsigned k = j % width, i = j - k; i < j - k + width; i++)
                sum += gradients[i] * weight[i * width + k];
            layer.products[size_t{track} * gate_rows + j] = sum;
        }
        __syncthreads(); // and so are the products
    }
    for (unsigned k = threadIdx.x; layer.start_gradient.data && k < width; k += THREADS) {
        layer.start_gradient.emit(layer.start_at(track, 0) + k, carried_gradient(layer, track, k));
        if (layer.recurrence.unit == UNIT_LSTM)
            layer.start_gradient.emit(layer.start_at(track, 1) + k,
                                      layer.states[(size_t{track} * 2 + 1) * width + k]);
    }
}

static void recurrent_backward(const Call *call, const Queue *queue) {
    Layer layer;
    describe(call, layer);
    const Operand x = call->inputs[RECURRENT_X], bias = call->inputs[RECURRENT_BIAS];
    add_kernel(queue, "recurrence gradient", backward_kernel,
               size_t{layer.directions} * layer.cases, layer);
    for (size_t d = 0; d < layer.directions; d++) {
        if (x.gradient) // ∂x = ∂sums·W
            blas_multiply(queue, rows_of(layer, layer.sums[0], d, layer.gate_rows, false),
                          weight_of(call->inputs[RECURRENT_I2H], d, false), x.gradient,
                          x.accumulate || d > 0);
        const Matrix values[] = {rows_of(layer, x.data, 0, size_of(x, 1), false),
                                 rows_of(layer, layer.old_states, d, layer.width, false)};
        for (int side = 0; side < 2; side++) { // ∂W = ∂sumsᵀ·values
            const Operand &weight = call->inputs[RECURRENT_I2H + side];
            if (weight.gradient)
                blas_multiply(queue, rows_of(layer, layer.sums[side], d, layer.gate_rows, true),
                              values[side], weight.gradient + d * shape_count_from(weight.shape, 1),
                              weight.accumulate);
        }
    }
    const unsigned gates = layer.gate_rows, of_direction = layer.rows() * gates;
    for (int side = 0; bias.gradient && side < 2; side++) // it is [directions][sides][gate_rows]
        add_reduce(queue, {bias.gradient + side * gates, bias.accumulate},
                   copy_of(layer.sums[side]),
                   {{layer.directions, {2 * gates, of_direction}}, {gates, {1, 1}}},
                   {{layer.rows(), {0, gates}}});
}

KERNEL(recurrent) = {
    .prepare = prepare, .forward = recurrent_forward, .backward = recurrent_backward};
