// A recurrent layer. Each thread takes its own cases through all the steps, so threads never wait
// for each other between steps. A thread works on a chunk of up to 16 cases at a time, and on a
// stretch of steps whose rows fit in the second-level cache. The work that does not depend on the
// previous step is one matrix product for the whole stretch: the input's projection, and the
// gradients of the input and of the weights.
#include "nn/cpu/grid.h"
#include "nn/cpu/kernels/kernels.h"
#include "nn/cpu/kernels/product.h"
#include "nn/cpu/kernels/real.h"

#include "nn/formulas/recurrent.h"

#include <limits.h>

enum { CHUNK_CASES = 16, STRETCH_ROWS = 128 };
enum { I2H, H2H, SIDES };

// One side of the layer: the i2h weight with x, or the h2h weight with h. The offsets point into a
// thread's scratch memory.
typedef struct {
    int size, stride;    // of a row
    int *rows;           // i·stride
    int *columns;        // where a row of the sums' gradients has each row of the weight
    size_t weight;       // packed: transposed for the forward pass
    size_t values;       // a stretch's rows
    size_t gradients[2]; // of the weight, by direction: this thread's part
} Side;

typedef struct {
    Recurrence recurrence;
    int steps, width, directions, gate_rows;
    int output_channels;
    Side sides[SIDES];
    int sum_stride;        // of a row of sums, or of their gradients
    int *sum_rows, *count; // i·sum_stride, and i
    size_t sums[SIDES];    // a stretch's from x, and a step's from h
    size_t states;         // a chunk's h and then its c, or their gradients
    size_t bias_gradients; // a row of sums for each direction
} Layer;

// A chunk of cases that runs in one direction. A tick counts the steps in that direction's order,
// so in reverse tick 0 is the last step.
typedef struct {
    const Call *call;
    const Layer *layer;
    float *scratch;
    int direction, first, cases;
    int begin, end; // the ticks of the present stretch
} Chunk;

static size_t reserve(Call *call, size_t rows, size_t stride) {
    size_t offset = call->scratch_count;
    call->scratch_count += round_up(rows * stride, CACHE_LINE);
    return offset;
}

// Where a gate's h2h gradient lies in a row of gradients. It equals the i2h gradient and shares its
// place, except in a GRU's last gate, which therefore gets a fourth place.
static int h2h_place(Unit unit, int gate) {
    return gate + (unit == UNIT_GRU && gate == GRU_NEW);
}

static int places_of(Unit unit) {
    return h2h_place(unit, UNIT_GATES(unit) - 1) + 1;
}

static void prepare_side(Call *call, Pool *pool, Layer *layer, int index) {
    Side *side = &layer->sides[index];
    const Operand *weight = &call->inputs[RECURRENT_I2H + index];
    side->size = weight->shape.dims[2];
    side->stride = (int)round_up(side->size, LANES);
    side->rows = grid_multiples(pool, STRETCH_ROWS, side->stride);
    side->columns = grid_multiples(pool, layer->gate_rows, 1);
    for (int i = 0; index == H2H && i < layer->gate_rows; i++)
        side->columns[i] =
            h2h_place(layer->recurrence.unit, i / layer->width) * layer->width + i % layer->width;
    side->weight = reserve(call, round_up(layer->gate_rows, LANES), side->stride);
    side->values = reserve(call, STRETCH_ROWS, side->stride);
    for (int d = 0; d < layer->directions && weight->gradient; d++)
        side->gradients[d] = reserve(call, layer->gate_rows, side->stride);
}

static bool prepare(Call *call, Pool *pool, Error *error) {
    Layer *layer = call->state = POOL_NEW(pool, Layer, 1);
    Shape x = call->inputs[RECURRENT_X].shape, h2h = call->inputs[RECURRENT_H2H].shape;
    if (x.dims[1] > INT_MAX / STRETCH_ROWS - LANES)
        return FAIL(error, "a recurrent layer cannot read %d channels", x.dims[1]);
    *layer = (Layer){.recurrence = call->attributes->recurrence,
                     .steps = x.dims[2],
                     .width = h2h.dims[2],
                     .directions = h2h.dims[0],
                     .gate_rows = h2h.dims[1],
                     .output_channels = call->output.shape.dims[1]};
    // An odd number of lines, so that a column spreads over all the sets of the cache.
    layer->sum_stride =
        (divide_up(places_of(layer->recurrence.unit) * layer->width, CACHE_LINE) | 1) * CACHE_LINE;
    layer->sum_rows = grid_multiples(pool, STRETCH_ROWS, layer->sum_stride);
    layer->count = grid_multiples(pool, MAX(x.dims[1], layer->width), 1);
    prepare_side(call, pool, layer, I2H);
    prepare_side(call, pool, layer, H2H);
    layer->sums[I2H] = reserve(call, STRETCH_ROWS, layer->sum_stride);
    layer->sums[H2H] = reserve(call, CHUNK_CASES, layer->sum_stride);
    layer->states = reserve(call, (size_t)2 * CHUNK_CASES, layer->sides[H2H].stride);
    layer->bias_gradients = reserve(call, layer->directions, layer->sum_stride);
    return true;
}

// ---- Where things are ----

INLINE const float *weight_of(const Chunk *chunk, int side) {
    size_t count = (size_t)chunk->layer->gate_rows * chunk->layer->sides[side].size;
    return chunk->call->inputs[RECURRENT_I2H + side].data + chunk->direction * count;
}

// The row of x, or of the output, that a case has at a tick.
INLINE size_t row_at(const Chunk *chunk, int tick, int i) {
    bool backward = recurrence_runs_backward(chunk->layer->recurrence, chunk->direction);
    return (size_t)(chunk->first + i) * chunk->layer->steps +
           (backward ? chunk->layer->steps - 1 - tick : tick);
}

// `state` is 0 for h and 1 for c.
INLINE size_t output_at(const Chunk *chunk, int tick, int i, int state) {
    const Layer *layer = chunk->layer;
    return row_at(chunk, tick, i) * layer->output_channels +
           (size_t)(state * layer->directions + chunk->direction) * layer->width;
}

INLINE size_t start_at(const Chunk *chunk, int i, int state) {
    const Layer *layer = chunk->layer;
    size_t part = (size_t)(chunk->first + i) * UNIT_STATES(layer->recurrence.unit) + state;
    return (part * layer->directions + chunk->direction) * layer->width;
}

INLINE float *state_at(const Chunk *chunk, int i, int state) {
    return chunk->scratch + chunk->layer->states +
           chunk->layer->sides[H2H].rows[state * CHUNK_CASES + i];
}

INLINE float *sums_at(const Chunk *chunk, int tick, int i) {
    return chunk->scratch + chunk->layer->sums[I2H] +
           chunk->layer->sum_rows[(tick - chunk->begin) * chunk->cases + i];
}

// Where a case's saved values lie at a tick. A chunk stores them in the order in which it computes
// them.
INLINE float *saved_at(const Chunk *chunk, int tick, int i) {
    const Layer *layer = chunk->layer;
    size_t before =
        (size_t)chunk->first * layer->directions + (size_t)chunk->direction * chunk->cases;
    size_t row = before * layer->steps + (size_t)tick * chunk->cases + i;
    return chunk->call->saved + row * UNIT_SAVED(layer->recurrence.unit) * layer->width;
}

// Copies the stretch's rows of x, or the h that each of its steps started from.
static void gather(const Chunk *chunk, int index) {
    const Side *side = &chunk->layer->sides[index];
    const float *start = optional_input(chunk->call, RECURRENT_START)->data;
    float *to = chunk->scratch + side->values;
    for (int tick = chunk->begin; tick < chunk->end; tick++)
        for (int i = 0; i < chunk->cases; i++, to += side->stride) {
            const float *from =
                index == I2H
                    ? chunk->call->inputs[RECURRENT_X].data + row_at(chunk, tick, i) * side->size
                : tick > 0 ? chunk->call->output.data + output_at(chunk, tick - 1, i, 0)
                : start    ? start + start_at(chunk, i, 0)
                           : NULL;
            for (int k = 0; k < side->size; k += LANES)
                vec_store(to + k, from ? vec_get(from + k, vec_width(side->size - k)) : (Vec){0});
        }
}

// Calls a function whose first argument is the unit, with that as a constant.
#define FOR_UNIT(unit, function, ...)                         \
    ((unit) == UNIT_LSTM   ? function(UNIT_LSTM, __VA_ARGS__) \
     : (unit) == UNIT_GRU  ? function(UNIT_GRU, __VA_ARGS__)  \
     : (unit) == UNIT_RELU ? function(UNIT_RELU, __VA_ARGS__) \
                           : function(UNIT_TANH, __VA_ARGS__))

// ---- Forward ----

static void pack_transposed(const Chunk *chunk, int index) {
    const Side *side = &chunk->layer->sides[index];
    size_t rows = chunk->layer->gate_rows, size = side->size, stride = round_up(rows, LANES);
    const float *weight = weight_of(chunk, index);
    for (size_t row = 0; row < rows; row += LANES)
        for (size_t k = 0; k < size; k += LANES) {
            Vec square[LANES];
            for (size_t i = 0; i < LANES; i++)
                square[i] = row + i < rows
                                ? vec_get(weight + (row + i) * size + k, vec_width(size - k))
                                : (Vec){0};
            vec_transpose(square);
            for (size_t i = 0; i < LANES; i++)
                vec_store(chunk->scratch + side->weight + (k + i) * stride + row, square[i]);
        }
}

// sums = bias + values·weightᵀ
static void project(const Chunk *chunk, int index, const float *values, int rows) {
    const Layer *layer = chunk->layer;
    const Side *side = &layer->sides[index];
    const float *bias = chunk->call->inputs[RECURRENT_BIAS].data +
                        (size_t)(chunk->direction * SIDES + index) * layer->gate_rows;
    VARIANT(product_compute)
    ((Product){.a = values,
               .rows = side->rows,
               .depths = layer->count,
               .row_count = rows,
               .depth_count = side->size,
               .columns = layer->gate_rows,
               .b = chunk->scratch + side->weight,
               .c = chunk->scratch + layer->sums[index],
               .c_stride = layer->sum_stride,
               .initial = bias});
}

// The states' rows are padded to whole vectors.
INLINE void gates_forward(Unit unit, const Chunk *chunk, int tick, int i) {
    const Layer *layer = chunk->layer;
    const size_t size = layer->width;
    const int gates = UNIT_GATES(unit), note_count = UNIT_SAVED(unit);
    const float *i2h = sums_at(chunk, tick, i);
    const float *h2h = chunk->scratch + layer->sums[H2H] + layer->sum_rows[i];
    float *h = state_at(chunk, i, 0), *c = state_at(chunk, i, 1);
    float *y = chunk->call->output.data + output_at(chunk, tick, i, 0);
    float *kept = chunk->call->saved ? saved_at(chunk, tick, i) : NULL;
    size_t to_memory = layer->recurrence.outputs_cell_state ? layer->directions * size : 0;
    for (size_t k = 0; k < size; k += LANES) {
        int width = vec_width(size - k);
        GateSums sums;
        Vec saved[MAX_SAVED];
        UNROLLED_FOR (int gate = 0; gate < gates; gate++) {
            sums.i2h[gate] = vec_get(i2h + gate * size + k, width);
            sums.h2h[gate] = vec_get(h2h + gate * size + k, width);
        }
        UnitState next =
            unit_forward(unit, &sums, (UnitState){vec_load(h + k), vec_load(c + k)}, saved);
        vec_store(h + k, next.h);
        vec_put(y + k, next.h, width);
        if (unit == UNIT_LSTM)
            vec_store(c + k, next.c);
        if (to_memory)
            vec_put(y + to_memory + k, next.c, width);
        UNROLLED_FOR (int slot = 0; slot < note_count; slot++)
            if (kept)
                vec_put(kept + slot * size + k, saved[slot], width);
    }
}

static void clear_states(const Chunk *chunk) {
    memset(state_at(chunk, 0, 0), 0,
           sizeof(float) * 2 * CHUNK_CASES * chunk->layer->sides[H2H].stride);
}

static void chunk_forward(Chunk *chunk) {
    const Layer *layer = chunk->layer;
    Unit unit = layer->recurrence.unit;
    const float *start = optional_input(chunk->call, RECURRENT_START)->data;
    clear_states(chunk);
    for (int i = 0; start && i < chunk->cases; i++)
        for (int state = 0; state < UNIT_STATES(unit); state++)
            scale_into(state_at(chunk, i, state), start + start_at(chunk, i, state), 1,
                       layer->width, false);
    for (chunk->begin = 0; chunk->begin < layer->steps; chunk->begin = chunk->end) {
        chunk->end = chunk->begin + MIN(layer->steps - chunk->begin, STRETCH_ROWS / chunk->cases);
        gather(chunk, I2H);
        project(chunk, I2H, chunk->scratch + layer->sides[I2H].values,
                (chunk->end - chunk->begin) * chunk->cases);
        for (int tick = chunk->begin; tick < chunk->end; tick++) {
            project(chunk, H2H, state_at(chunk, 0, 0), chunk->cases);
            for (int i = 0; i < chunk->cases; i++)
                FOR_UNIT(unit, gates_forward, chunk, tick, i);
        }
    }
}

// Both passes cut the cases into the same chunks, of about equal size.
static void visit_chunks(const Call *call, const Team *team, void (*pack)(const Chunk *, int),
                         void (*visit)(Chunk *)) {
    Range range = team_share(team, call->output.shape.dims[0], 1);
    Chunk chunk = {.call = call, .layer = call->state, .scratch = team_scratch(call, team->thread)};
    for (; chunk.direction < chunk.layer->directions; chunk.direction++) {
        pack(&chunk, I2H);
        pack(&chunk, H2H);
        for (chunk.first = (int)range.begin; chunk.first < (int)range.end;
             chunk.first += chunk.cases) {
            int left = (int)range.end - chunk.first;
            chunk.cases = divide_up(left, divide_up(left, CHUNK_CASES));
            visit(&chunk);
        }
    }
}

static void forward(const Call *call, const Team *team) {
    visit_chunks(call, team, pack_transposed, chunk_forward);
}

// ---- Backward ----

static float *bias_gradient_of(const Chunk *chunk) {
    return chunk->scratch + chunk->layer->bias_gradients + chunk->layer->sum_rows[chunk->direction];
}

// Pads the weight's rows, and clears this thread's part of its gradient.
static void pack_plain(const Chunk *chunk, int index) {
    const Side *side = &chunk->layer->sides[index];
    size_t rows = chunk->layer->gate_rows, size = side->size;
    const float *weight = weight_of(chunk, index);
    for (size_t row = 0; row < rows; row++)
        for (size_t k = 0; k < size; k += LANES)
            vec_store(chunk->scratch + side->weight + row * side->stride + k,
                      vec_get(weight + row * size + k, vec_width(size - k)));
    if (chunk->call->inputs[RECURRENT_I2H + index].gradient)
        memset(chunk->scratch + side->gradients[chunk->direction], 0,
               rows * side->stride * sizeof(float));
    memset(bias_gradient_of(chunk), 0, chunk->layer->sum_stride * sizeof(float));
}

INLINE void gates_backward(Unit unit, const Chunk *chunk, int tick, int i) {
    const Layer *layer = chunk->layer;
    const size_t size = layer->width;
    const int gates = UNIT_GATES(unit), note_count = UNIT_SAVED(unit);
    const float *kept = saved_at(chunk, tick, i);
    const float *dy = chunk->call->output.gradient + output_at(chunk, tick, i, 0);
    float *dh = state_at(chunk, i, 0), *dc = state_at(chunk, i, 1), *row = sums_at(chunk, tick, i);
    size_t to_memory = layer->recurrence.outputs_cell_state ? layer->directions * size : 0;
    for (size_t k = 0; k < size; k += LANES) {
        int width = vec_width(size - k);
        GateSums sums;
        Vec saved[MAX_SAVED];
        UNROLLED_FOR (int slot = 0; slot < note_count; slot++)
            saved[slot] = vec_get(kept + slot * size + k, width);
        UnitState d = {vec_load(dh + k) + vec_get(dy + k, width), vec_load(dc + k)};
        if (to_memory)
            d.c += vec_get(dy + to_memory + k, width);
        d = unit_backward(unit, saved, d, &sums);
        vec_store(dh + k, d.h);
        if (unit == UNIT_LSTM)
            vec_store(dc + k, d.c);
        UNROLLED_FOR (int gate = 0; gate < gates; gate++) {
            vec_put(row + gate * size + k, sums.i2h[gate], width);
            if (h2h_place(unit, gate) != gate)
                vec_put(row + h2h_place(unit, gate) * size + k, sums.h2h[gate], width);
        }
    }
}

// ∂values = ∂sums·weight, added to what is there if `accumulate`
static void project_back(const Chunk *chunk, int index, const float *sums, int rows, float *values,
                         bool accumulate) {
    const Side *side = &chunk->layer->sides[index];
    VARIANT(product_compute)
    ((Product){.a = sums,
               .rows = chunk->layer->sum_rows,
               .depths = side->columns,
               .row_count = rows,
               .depth_count = chunk->layer->gate_rows,
               .columns = side->size,
               .b = chunk->scratch + side->weight,
               .c = values,
               .c_stride = side->stride,
               .initial = accumulate ? values : NULL,
               .initial_stride = side->stride});
}

// ∂weight += ∂sumsᵀ·values, and the same for the bias
static void add_weight_gradients(const Chunk *chunk) {
    const Layer *layer = chunk->layer;
    const float *sums = sums_at(chunk, chunk->begin, 0);
    int rows = (chunk->end - chunk->begin) * chunk->cases;
    for (int index = 0; index < SIDES; index++) {
        const Side *side = &layer->sides[index];
        if (!chunk->call->inputs[RECURRENT_I2H + index].gradient)
            continue;
        float *gradient = chunk->scratch + side->gradients[chunk->direction];
        gather(chunk, index);
        VARIANT(product_compute)
        ((Product){.a = sums,
                   .rows = side->columns,
                   .depths = layer->sum_rows,
                   .row_count = layer->gate_rows,
                   .depth_count = rows,
                   .columns = side->size,
                   .b = chunk->scratch + side->values,
                   .c = gradient,
                   .c_stride = side->stride,
                   .initial = gradient,
                   .initial_stride = side->stride});
    }
    for (int row = 0; chunk->call->inputs[RECURRENT_BIAS].gradient && row < rows; row++)
        scale_into(bias_gradient_of(chunk), sums + layer->sum_rows[row], 1,
                   (size_t)places_of(layer->recurrence.unit) * layer->width, true);
}

static void emit_input_gradient(const Chunk *chunk) {
    const Operand *x = &chunk->call->inputs[RECURRENT_X];
    const Side *side = &chunk->layer->sides[I2H];
    float *from = chunk->scratch + side->values;
    project_back(chunk, I2H, sums_at(chunk, chunk->begin, 0),
                 (chunk->end - chunk->begin) * chunk->cases, from, false);
    for (int tick = chunk->begin; tick < chunk->end; tick++)
        for (int i = 0; i < chunk->cases; i++, from += side->stride)
            scale_into(x->gradient + row_at(chunk, tick, i) * side->size, from, 1, side->size,
                       x->accumulate || chunk->direction > 0);
}

static void chunk_backward(Chunk *chunk) {
    const Layer *layer = chunk->layer;
    Unit unit = layer->recurrence.unit;
    clear_states(chunk);
    for (chunk->end = layer->steps; chunk->end > 0; chunk->end = chunk->begin) {
        chunk->begin = MAX(0, chunk->end - STRETCH_ROWS / chunk->cases);
        for (int tick = chunk->end - 1; tick >= chunk->begin; tick--) {
            for (int i = 0; i < chunk->cases; i++)
                FOR_UNIT(unit, gates_backward, chunk, tick, i);
            project_back(chunk, H2H, sums_at(chunk, tick, 0), chunk->cases, state_at(chunk, 0, 0),
                         true);
        }
        add_weight_gradients(chunk);
        if (chunk->call->inputs[RECURRENT_X].gradient)
            emit_input_gradient(chunk);
    }
    const Operand *start = optional_input(chunk->call, RECURRENT_START);
    for (int i = 0; start->gradient && i < chunk->cases; i++)
        for (int state = 0; state < UNIT_STATES(unit); state++)
            scale_into(start->gradient + start_at(chunk, i, state), state_at(chunk, i, state), 1,
                       layer->width, start->accumulate);
}

// Adds up the threads' parts, for this thread's share of a weight's rows and of its bias.
static void emit_side(const Call *call, const Team *team, int direction, int index) {
    const Layer *layer = call->state;
    const Side *side = &layer->sides[index];
    const Operand *weight = &call->inputs[RECURRENT_I2H + index];
    const Operand *bias = &call->inputs[RECURRENT_BIAS];
    Range range = team_share(team, layer->gate_rows, CACHE_LINE);
    for (size_t row = range.begin; row < range.end; row++) {
        float sum = 0;
        for (int thread = 0; thread < team->threads; thread++) {
            const float *scratch = team_scratch(call, thread);
            sum += scratch[layer->bias_gradients + layer->sum_rows[direction] + side->columns[row]];
            if (weight->gradient)
                scale_into(weight->gradient +
                               ((size_t)direction * layer->gate_rows + row) * side->size,
                           scratch + side->gradients[direction] + row * side->stride, 1, side->size,
                           weight->accumulate || thread > 0);
        }
        if (bias->gradient)
            emit(bias, (size_t)(direction * SIDES + index) * layer->gate_rows + row, sum);
    }
}

static void backward(const Call *call, const Team *team) {
    const Layer *layer = call->state;
    visit_chunks(call, team, pack_plain, chunk_backward);
    team_wait(team);
    for (int index = 0; index < SIDES; index++)
        for (int direction = 0; direction < layer->directions; direction++)
            emit_side(call, team, direction, index);
}

KERNEL(recurrent) = {.prepare = prepare, .forward = forward, .backward = backward};
