// A recurrent layer. Each thread takes its own cases through all the steps, so none waits for
// another on the way. It takes them in flocks, and the steps in stretches whose rows stay in the
// second-level cache. All that is not recurrent is one matrix product for a whole stretch: the
// input's projection, and the gradients of the input and of the weights.
#include "nn/cpu/grid.h"
#include "nn/cpu/kernels/kernels.h"
#include "nn/cpu/kernels/product.h"
#include "nn/cpu/kernels/real.h"

#include "nn/formulas/recurrent.h"

#include <limits.h>

enum { FLOCK = 16, STRETCH_ROWS = 128 };
enum { I2H, H2H, SIDES };

// What a weight multiplies: x, or h. Offsets lead into a thread's scratch memory.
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
    size_t states;         // a flock's h and then its c, or their gradients
    size_t bias_gradients; // a row of sums for each direction
} Layer;

// A flock of cases on its way in one direction. A tick counts the steps in that direction's order.
typedef struct {
    const Call *call;
    const Layer *layer;
    float *scratch;
    int direction, first, cases;
    int begin, end; // the ticks of the present stretch
} Flock;

static size_t reserve(Call *call, size_t rows, size_t stride) {
    size_t offset = call->scratch_count;
    call->scratch_count += round_up(rows * stride, LINE);
    return offset;
}

// Only a GRU's last gate has different gradients in its two sums. That of h2h gets a fourth place.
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
    *layer = (Layer){call->attributes->recurrence, x.dims[2], h2h.dims[2], h2h.dims[0], h2h.dims[1],
                     call->output.shape.dims[1]};
    // An odd number of lines, so that a column spreads over all the sets of the cache.
    layer->sum_stride =
        (divide_up(places_of(layer->recurrence.unit) * layer->width, LINE) | 1) * LINE;
    layer->sum_rows = grid_multiples(pool, STRETCH_ROWS, layer->sum_stride);
    layer->count = grid_multiples(pool, MAX(x.dims[1], layer->width), 1);
    prepare_side(call, pool, layer, I2H);
    prepare_side(call, pool, layer, H2H);
    layer->sums[I2H] = reserve(call, STRETCH_ROWS, layer->sum_stride);
    layer->sums[H2H] = reserve(call, FLOCK, layer->sum_stride);
    layer->states = reserve(call, (size_t)2 * FLOCK, layer->sides[H2H].stride);
    layer->bias_gradients = reserve(call, layer->directions, layer->sum_stride);
    return true;
}

// ---- Where things are ----

INLINE const float *weight_of(const Flock *f, int side) {
    size_t count = (size_t)f->layer->gate_rows * f->layer->sides[side].size;
    return f->call->inputs[RECURRENT_I2H + side].data + f->direction * count;
}

// The row of x, or of the output, that a case has at a tick.
INLINE size_t row_at(const Flock *f, int tick, int i) {
    bool backward = recurrence_runs_backward(f->layer->recurrence, f->direction);
    return (size_t)(f->first + i) * f->layer->steps +
           (backward ? f->layer->steps - 1 - tick : tick);
}

// `state` is 0 for h and 1 for c.
INLINE size_t output_at(const Flock *f, int tick, int i, int state) {
    const Layer *layer = f->layer;
    return row_at(f, tick, i) * layer->output_channels +
           (size_t)(state * layer->directions + f->direction) * layer->width;
}

INLINE size_t start_at(const Flock *f, int i, int state) {
    const Layer *layer = f->layer;
    size_t part = (size_t)(f->first + i) * UNIT_STATES(layer->recurrence.unit) + state;
    return (part * layer->directions + f->direction) * layer->width;
}

INLINE float *state_at(const Flock *f, int i, int state) {
    return f->scratch + f->layer->states + f->layer->sides[H2H].rows[state * FLOCK + i];
}

INLINE float *sums_at(const Flock *f, int tick, int i) {
    return f->scratch + f->layer->sums[I2H] + f->layer->sum_rows[(tick - f->begin) * f->cases + i];
}

// A flock's notes lie in the order in which it writes them.
INLINE float *notes_at(const Flock *f, int tick, int i) {
    const Layer *layer = f->layer;
    size_t before = (size_t)f->first * layer->directions + (size_t)f->direction * f->cases;
    size_t row = before * layer->steps + (size_t)tick * f->cases + i;
    return f->call->notes + row * UNIT_NOTES(layer->recurrence.unit) * layer->width;
}

// Copies the stretch's rows of x, or the h that each of its steps started from.
static void gather(const Flock *f, int index) {
    const Side *side = &f->layer->sides[index];
    const float *start = optional_input(f->call, RECURRENT_START)->data;
    float *to = f->scratch + side->values;
    for (int tick = f->begin; tick < f->end; tick++)
        for (int i = 0; i < f->cases; i++, to += side->stride) {
            const float *from =
                index == I2H ? f->call->inputs[RECURRENT_X].data + row_at(f, tick, i) * side->size
                : tick > 0   ? f->call->output.data + output_at(f, tick - 1, i, 0)
                : start      ? start + start_at(f, i, 0)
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

static void pack_transposed(const Flock *f, int index) {
    const Side *side = &f->layer->sides[index];
    size_t rows = f->layer->gate_rows, size = side->size, stride = round_up(rows, LANES);
    const float *weight = weight_of(f, index);
    for (size_t row = 0; row < rows; row += LANES)
        for (size_t k = 0; k < size; k += LANES) {
            Vec square[LANES];
            for (size_t i = 0; i < LANES; i++)
                square[i] = row + i < rows
                                ? vec_get(weight + (row + i) * size + k, vec_width(size - k))
                                : (Vec){0};
            vec_transpose(square);
            for (size_t i = 0; i < LANES; i++)
                vec_store(f->scratch + side->weight + (k + i) * stride + row, square[i]);
        }
}

// sums = bias + values·weightᵀ
static void project(const Flock *f, int index, const float *values, int rows) {
    const Layer *layer = f->layer;
    const Side *side = &layer->sides[index];
    const float *bias = f->call->inputs[RECURRENT_BIAS].data +
                        (size_t)(f->direction * SIDES + index) * layer->gate_rows;
    VARIANT(product_compute)
    ((Product){values, side->rows, layer->count, rows, side->size, layer->gate_rows,
               f->scratch + side->weight, f->scratch + layer->sums[index], layer->sum_stride,
               bias});
}

// The states' rows are padded to whole vectors.
INLINE void gates_forward(Unit unit, const Flock *f, int tick, int i) {
    const Layer *layer = f->layer;
    const size_t size = layer->width;
    const int gates = UNIT_GATES(unit), note_count = UNIT_NOTES(unit);
    const float *i2h = sums_at(f, tick, i);
    const float *h2h = f->scratch + layer->sums[H2H] + layer->sum_rows[i];
    float *h = state_at(f, i, 0), *c = state_at(f, i, 1);
    float *y = f->call->output.data + output_at(f, tick, i, 0);
    float *kept = f->call->notes ? notes_at(f, tick, i) : NULL;
    size_t to_memory = layer->recurrence.yields_memory ? layer->directions * size : 0;
    for (size_t k = 0; k < size; k += LANES) {
        int width = vec_width(size - k);
        GateSums sums;
        Vec notes[MOST_NOTES];
        UNROLLED_FOR (int gate = 0; gate < gates; gate++) {
            sums.i2h[gate] = vec_get(i2h + gate * size + k, width);
            sums.h2h[gate] = vec_get(h2h + gate * size + k, width);
        }
        UnitState next =
            unit_forward(unit, &sums, (UnitState){vec_load(h + k), vec_load(c + k)}, notes);
        vec_store(h + k, next.h);
        vec_put(y + k, next.h, width);
        if (unit == UNIT_LSTM)
            vec_store(c + k, next.c);
        if (to_memory)
            vec_put(y + to_memory + k, next.c, width);
        UNROLLED_FOR (int note = 0; note < note_count; note++)
            if (kept)
                vec_put(kept + note * size + k, notes[note], width);
    }
}

static void clear_states(const Flock *f) {
    memset(state_at(f, 0, 0), 0, sizeof(float) * 2 * FLOCK * f->layer->sides[H2H].stride);
}

static void flock_forward(Flock *f) {
    const Layer *layer = f->layer;
    Unit unit = layer->recurrence.unit;
    const float *start = optional_input(f->call, RECURRENT_START)->data;
    clear_states(f);
    for (int i = 0; start && i < f->cases; i++)
        for (int state = 0; state < UNIT_STATES(unit); state++)
            scale_into(state_at(f, i, state), start + start_at(f, i, state), 1, layer->width,
                       false);
    for (f->begin = 0; f->begin < layer->steps; f->begin = f->end) {
        f->end = f->begin + MIN(layer->steps - f->begin, STRETCH_ROWS / f->cases);
        gather(f, I2H);
        project(f, I2H, f->scratch + layer->sides[I2H].values, (f->end - f->begin) * f->cases);
        for (int tick = f->begin; tick < f->end; tick++) {
            project(f, H2H, state_at(f, 0, 0), f->cases);
            for (int i = 0; i < f->cases; i++)
                FOR_UNIT(unit, gates_forward, f, tick, i);
        }
    }
}

// Both passes cut the cases into the same flocks, of about equal size.
static void visit_flocks(const Call *call, const Team *team, void (*pack)(const Flock *, int),
                         void (*visit)(Flock *)) {
    Range range = team_share(team, call->output.shape.dims[0], 1);
    Flock f = {call, call->state, team_scratch(call, team->thread)};
    for (; f.direction < f.layer->directions; f.direction++) {
        pack(&f, I2H);
        pack(&f, H2H);
        for (f.first = (int)range.begin; f.first < (int)range.end; f.first += f.cases) {
            int left = (int)range.end - f.first;
            f.cases = divide_up(left, divide_up(left, FLOCK));
            visit(&f);
        }
    }
}

static void forward(const Call *call, const Team *team) {
    visit_flocks(call, team, pack_transposed, flock_forward);
}

// ---- Backward ----

static float *bias_gradient_of(const Flock *f) {
    return f->scratch + f->layer->bias_gradients + f->layer->sum_rows[f->direction];
}

// Pads the weight's rows, and clears this thread's part of its gradient.
static void pack_plain(const Flock *f, int index) {
    const Side *side = &f->layer->sides[index];
    size_t rows = f->layer->gate_rows, size = side->size;
    const float *weight = weight_of(f, index);
    for (size_t row = 0; row < rows; row++)
        for (size_t k = 0; k < size; k += LANES)
            vec_store(f->scratch + side->weight + row * side->stride + k,
                      vec_get(weight + row * size + k, vec_width(size - k)));
    if (f->call->inputs[RECURRENT_I2H + index].gradient)
        memset(f->scratch + side->gradients[f->direction], 0, rows * side->stride * sizeof(float));
    memset(bias_gradient_of(f), 0, f->layer->sum_stride * sizeof(float));
}

INLINE void gates_backward(Unit unit, const Flock *f, int tick, int i) {
    const Layer *layer = f->layer;
    const size_t size = layer->width;
    const int gates = UNIT_GATES(unit), note_count = UNIT_NOTES(unit);
    const float *kept = notes_at(f, tick, i);
    const float *dy = f->call->output.gradient + output_at(f, tick, i, 0);
    float *dh = state_at(f, i, 0), *dc = state_at(f, i, 1), *row = sums_at(f, tick, i);
    size_t to_memory = layer->recurrence.yields_memory ? layer->directions * size : 0;
    for (size_t k = 0; k < size; k += LANES) {
        int width = vec_width(size - k);
        GateSums sums;
        Vec notes[MOST_NOTES];
        UNROLLED_FOR (int note = 0; note < note_count; note++)
            notes[note] = vec_get(kept + note * size + k, width);
        UnitState d = {vec_load(dh + k) + vec_get(dy + k, width), vec_load(dc + k)};
        if (to_memory)
            d.c += vec_get(dy + to_memory + k, width);
        d = unit_backward(unit, notes, d, &sums);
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
static void project_back(const Flock *f, int index, const float *sums, int rows, float *values,
                         bool accumulate) {
    const Side *side = &f->layer->sides[index];
    VARIANT(product_compute)
    ((Product){sums, f->layer->sum_rows, side->columns, rows, f->layer->gate_rows, side->size,
               f->scratch + side->weight, values, side->stride, accumulate ? values : NULL,
               side->stride});
}

// ∂weight += ∂sumsᵀ·values, and the same for the bias
static void add_weight_gradients(const Flock *f) {
    const Layer *layer = f->layer;
    const float *sums = sums_at(f, f->begin, 0);
    int rows = (f->end - f->begin) * f->cases;
    for (int index = 0; index < SIDES; index++) {
        const Side *side = &layer->sides[index];
        if (!f->call->inputs[RECURRENT_I2H + index].gradient)
            continue;
        float *gradient = f->scratch + side->gradients[f->direction];
        gather(f, index);
        VARIANT(product_compute)
        ((Product){sums, side->columns, layer->sum_rows, layer->gate_rows, rows, side->size,
                   f->scratch + side->values, gradient, side->stride, gradient, side->stride});
    }
    for (int row = 0; f->call->inputs[RECURRENT_BIAS].gradient && row < rows; row++)
        scale_into(bias_gradient_of(f), sums + layer->sum_rows[row], 1,
                   (size_t)places_of(layer->recurrence.unit) * layer->width, true);
}

static void emit_input_gradient(const Flock *f) {
    const Operand *x = &f->call->inputs[RECURRENT_X];
    const Side *side = &f->layer->sides[I2H];
    float *from = f->scratch + side->values;
    project_back(f, I2H, sums_at(f, f->begin, 0), (f->end - f->begin) * f->cases, from, false);
    for (int tick = f->begin; tick < f->end; tick++)
        for (int i = 0; i < f->cases; i++, from += side->stride)
            scale_into(x->gradient + row_at(f, tick, i) * side->size, from, 1, side->size,
                       x->accumulate || f->direction > 0);
}

static void flock_backward(Flock *f) {
    const Layer *layer = f->layer;
    Unit unit = layer->recurrence.unit;
    clear_states(f);
    for (f->end = layer->steps; f->end > 0; f->end = f->begin) {
        f->begin = MAX(0, f->end - STRETCH_ROWS / f->cases);
        for (int tick = f->end - 1; tick >= f->begin; tick--) {
            for (int i = 0; i < f->cases; i++)
                FOR_UNIT(unit, gates_backward, f, tick, i);
            project_back(f, H2H, sums_at(f, tick, 0), f->cases, state_at(f, 0, 0), true);
        }
        add_weight_gradients(f);
        if (f->call->inputs[RECURRENT_X].gradient)
            emit_input_gradient(f);
    }
    const Operand *start = optional_input(f->call, RECURRENT_START);
    for (int i = 0; start->gradient && i < f->cases; i++)
        for (int state = 0; state < UNIT_STATES(unit); state++)
            scale_into(start->gradient + start_at(f, i, state), state_at(f, i, state), 1,
                       layer->width, start->accumulate);
}

// Adds up the threads' parts, for this thread's share of a weight's rows and of its bias.
static void emit_side(const Call *call, const Team *team, int direction, int index) {
    const Layer *layer = call->state;
    const Side *side = &layer->sides[index];
    const Operand *weight = &call->inputs[RECURRENT_I2H + index];
    const Operand *bias = &call->inputs[RECURRENT_BIAS];
    Range range = team_share(team, layer->gate_rows, LINE);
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
    visit_flocks(call, team, pack_plain, flock_backward);
    team_wait(team);
    for (int index = 0; index < SIDES; index++)
        for (int direction = 0; direction < layer->directions; direction++)
            emit_side(call, team, direction, index);
}

KERNEL(recurrent) = {.prepare = prepare, .forward = forward, .backward = backward};
