// Max pooling, mean pooling, and their mixture in one pass.
#include "nn/cpu/grid.h"
#include "nn/cpu/kernels/kernels.h"

enum { PART_MAX, PART_MEAN };

typedef struct {
    int channels, windows, window_size;
    size_t case_in, case_out; // floats
    bool tiles;               // every input lies in exactly one window
    int *corners;             // of each window, within a case
    int *members;             // of a window, from its corner
} Pooling;

static bool prepare(Call *call, Pool *pool, Error *error) {
    const PoolAttributes *attributes = call_pool(call);
    Shape x = call->inputs[0].shape, y = call->output.shape;
    Shape in = shape_tail(x, 2), out = shape_tail(y, 2), window = in;
    bool tiles = true;
    for (int axis = 0; axis < in.rank; axis++) {
        window.dims[axis] = attributes->window[axis];
        tiles = tiles && window.dims[axis] * out.dims[axis] == in.dims[axis] &&
                (out.dims[axis] == 1 || window.dims[axis] == attributes->stride[axis]);
    }
    Pooling *pooling = call->state = POOL_NEW(pool, Pooling, 1);
    *pooling = (Pooling){.channels = x.dims[1],
                         .windows = (int)shape_count(out),
                         .window_size = (int)shape_count(window),
                         .case_in = shape_count_from(x, 1),
                         .case_out = shape_count_from(y, 1),
                         .tiles = tiles,
                         .corners = grid_offsets(pool, out, attributes->stride, in, x.dims[1]),
                         .members = grid_offsets(pool, window, NULL, in, x.dims[1])};
    return true;
}

static float weight_of(const Call *call, int part) {
    if (call->op == OP_MIX_POOLS)
        return mixture_weight(call, part);
    return call->op == (part == PART_MAX ? OP_MAX_POOL : OP_AVERAGE_POOL);
}

// One case, in either direction.
typedef struct {
    Pooling pooling;
    float of_max, of_sum;
    const float *x;
    float *y; // forward
    const float *dy;
    float *dx; // may be NULL
    bool accumulate;
    Vec with_max, with_sum; // ⟨∂y, max⟩ and ⟨∂y, sum⟩
} Visit;

// These are constants in each copy of the loops, so that a plain pool does only its own part.
typedef struct {
    bool backward, takes_max, takes_sum;
} Pass;

INLINE void visit_window(Visit *v, int in, int out, int width, int size, Pass pass) {
    const int *members = v->pooling.members;
    Vec max = {0}, sum = {0};
    if (pass.takes_max || !pass.backward) {
        max = sum = vec_get(v->x + in, width);
        for (int member = 1; member < size; member++) {
            Vec x = vec_get(v->x + in + members[member], width);
            max = vec_max(x, max);
            sum += x;
        }
    }
    if (!pass.backward) {
        Vec y = pass.takes_max && v->of_max ? v->of_max * max : (Vec){0}; // 0·∞ would be NaN
        vec_put(v->y + out, pass.takes_sum && v->of_sum ? y + v->of_sum * sum : y, width);
        return;
    }
    Vec dy = vec_get(v->dy + out, width), to_all = pass.takes_sum ? v->of_sum * dy : (Vec){0};
    Mask unclaimed = (Mask)(v->of_max * dy); // goes to the first member that holds the maximum
    if (pass.takes_max && pass.takes_sum) {
        v->with_max += dy * max;
        v->with_sum += dy * sum;
    }
    for (int member = 0; v->dx && member < size; member++) {
        int at = in + members[member];
        Mask wins = pass.takes_max ? vec_get(v->x + at, width) == max : (Mask){0};
        vec_emit(v->dx + at, pass.takes_max ? to_all + (Vec)(unclaimed & wins) : to_all, width,
                 v->accumulate);
        unclaimed &= ~wins;
    }
}

INLINE void visit_windows(Visit *v, int size, Pass pass) {
    int channels = v->pooling.channels;
    for (int window = 0; window < v->pooling.windows; window++) {
        int in = v->pooling.corners[window], out = window * channels, c = 0;
        for (; c + LANES <= channels; c += LANES)
            visit_window(v, in + c, out + c, LANES, size, pass);
        if (c < channels)
            visit_window(v, in + c, out + c, channels - c, size, pass);
    }
}

// The windows that halve an axis get unrolled loops.
INLINE void visit_case(Visit *v, Pass pass) {
    int size = v->pooling.window_size;
    if (size == 2)
        visit_windows(v, 2, pass);
    else if (size == 3)
        visit_windows(v, 3, pass);
    else if (size == 4)
        visit_windows(v, 4, pass);
    else
        visit_windows(v, size, pass);
}

INLINE void visit_for_op(Visit *v, Op op, bool backward) {
    if (op == OP_MAX_POOL)
        visit_case(v, (Pass){backward, .takes_max = true});
    else if (op == OP_AVERAGE_POOL)
        visit_case(v, (Pass){backward, .takes_sum = true});
    else
        visit_case(v, (Pass){backward, .takes_max = true, .takes_sum = true});
}

INLINE Visit visit_of(const Call *call, size_t n) {
    const Pooling *pooling = call->state;
    return (Visit){.pooling = *pooling,
                   .of_max = weight_of(call, PART_MAX),
                   .of_sum = weight_of(call, PART_MEAN) / (float)pooling->window_size,
                   .x = call->inputs[0].data + n * pooling->case_in};
}

static void forward(const Call *call, const Team *team) {
    Range cases = team_share(team, call->output.shape.dims[0], 1);
    for (size_t n = cases.begin; n < cases.end; n++) {
        Visit visit = visit_of(call, n);
        visit.y = call->output.data + n * visit.pooling.case_out;
        visit_for_op(&visit, call->op, false);
    }
}

static void backward(const Call *call, const Team *team) {
    const Pooling *pooling = call->state;
    const Operand *x = &call->inputs[0];
    double products[2] = {0};
    Range cases = team_share(team, x->shape.dims[0], 1);
    for (size_t n = cases.begin; n < cases.end; n++) {
        Visit visit = visit_of(call, n);
        visit.dy = call->output.gradient + n * pooling->case_out;
        visit.dx = x->gradient ? x->gradient + n * pooling->case_in : NULL;
        visit.accumulate = x->accumulate || !pooling->tiles;
        if (visit.dx && !x->accumulate && !pooling->tiles)
            memset(visit.dx, 0, pooling->case_in * sizeof(float));
        visit_for_op(&visit, call->op, true);
        products[PART_MAX] += vec_sum(visit.with_max);
        products[PART_MEAN] += vec_sum(visit.with_sum) / (float)pooling->window_size;
    }
    if (call->op == OP_MIX_POOLS)
        mixture_emit(call, team, products);
}

KERNEL(max_pool) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(average_pool) = {.prepare = prepare, .forward = forward, .backward = backward};
KERNEL(mix_pools) = {.prepare = prepare, .forward = forward, .backward = backward};
