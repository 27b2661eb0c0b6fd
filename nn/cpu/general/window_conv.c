// Convolution with any strides, padding and groups: the inputs under a block of positions are
// copied into a matrix of patches [channels · taps][positions], which the weights multiply.
#include "nn/cpu/general/general.h"

enum { MAX_POSITIONS = 256, PATCH_ELEMENTS = 1 << 20 };

typedef struct {
    int in, out; // channels of one group
    int taps, depth;
    int positions, block, blocks;
    size_t tasks; // one for each case, group and block
} Sizes;

typedef struct {
    size_t x_at, weight_at, y_at;
    int first, count; // positions
} Task;

static Sizes sizes_of(const Call *call) {
    Shape weight = call->inputs[1].shape, y = call->output.shape;
    int groups = call->attributes->general.groups;
    Sizes s = {.in = weight.dims[1],
               .out = weight.dims[0] / groups,
               .taps = shape_positions(weight),
               .depth = (int)shape_count_from(weight, 1),
               .positions = shape_positions(y)};
    s.block = clamp(PATCH_ELEMENTS / MAX(s.depth, 1), 1, MAX_POSITIONS);
    s.blocks = divide_up(s.positions, s.block);
    s.tasks = shape_count(y) ? (size_t)y.dims[0] * groups * s.blocks : 0;
    return s;
}

static bool prepare(Call *call, Pool *pool, Error *error) {
    Sizes s = sizes_of(call);
    size_t floats = type_size(call->output.type) / sizeof(float);
    call->scratch_count = s.tasks ? round_up(floats * s.depth * s.block, 16) : 0;
    return true;
}

static Task task_at(const Call *call, Sizes s, size_t index) {
    size_t plane = index / s.blocks, group = plane % call->attributes->general.groups;
    int first = (int)(index % s.blocks) * s.block;
    return (Task){.x_at = plane * s.in * shape_positions(call->inputs[0].shape),
                  .weight_at = group * s.out * s.depth,
                  .y_at = plane * s.out * s.positions + first,
                  .first = first,
                  .count = MIN(s.block, s.positions - first)};
}

// Where one tap reads within a channel at each of the task's positions; −1 in padding and gaps.
static void locate_tap(const Call *call, Task task, int tap, int *offsets) {
    Shape size = shape_tail(call->inputs[0].shape, 2), out = shape_tail(call->output.shape, 2);
    int place[MAX_RANK], tap_place[MAX_RANK];
    shape_locate(out, task.first, place);
    shape_locate(shape_tail(call->inputs[1].shape, 2), tap, tap_place);
    for (int i = 0; i < task.count; i++) {
        int offset = 0;
        for (int axis = 0; axis < size.rank && offset >= 0; axis++) {
            Slide slide = call->attributes->general.slides[axis];
            int at = slide_source(slide, place[axis], tap_place[axis], size.dims[axis]);
            offset = at < 0 ? -1 : offset * size.dims[axis] + at;
        }
        offsets[i] = offset;
        for (int axis = size.rank - 1; axis >= 0 && ++place[axis] == out.dims[axis]; axis--)
            place[axis] = 0;
    }
}

// Fills the patches from the input or, backward, adds them to its gradient.
static void visit_patches(const Call *call, Sizes s, Task task, void *patches, bool backward) {
    const Operand x = call->inputs[0];
    size_t plane = shape_positions(x.shape);
    for (int tap = 0; s.in && tap < s.taps; tap++) {
        int offsets[MAX_POSITIONS];
        locate_tap(call, task, tap, offsets);
        for (size_t c = 0; c < (size_t)s.in; c++) {
            size_t from = task.x_at + c * plane, to = (c * s.taps + tap) * task.count;
            for (int i = 0; i < task.count; i++, to++)
                if (backward && offsets[i] >= 0)
                    x.gradient[from + offsets[i]] += ((float *)patches)[to];
                else if (!backward && x.type == TYPE_FLOAT32)
                    ((float *)patches)[to] = offsets[i] < 0 ? 0 : x.data[from + offsets[i]];
                else if (!backward)
                    ((double *)patches)[to] =
                        offsets[i] < 0 ? 0 : element_real(x.data, x.type, from + offsets[i]);
        }
    }
}

static void forward(const Call *call, const Team *team) {
    Sizes s = sizes_of(call);
    Range range = team_share(team, s.tasks, 1);
    for (size_t i = range.begin; i < range.end; i++) {
        Task task = task_at(call, s, i);
        Matrix weight = {address_of(&call->inputs[1], task.weight_at), s.depth};
        Matrix patches = {team_scratch(call, team->thread), task.count};
        Matrix y = {address_of(&call->output, task.y_at), s.positions};
        visit_patches(call, s, task, patches.data, false);
        matrix_multiply(call->output.type, weight, patches, y, s.out, task.count, s.depth, false);
    }
}

// ∂weight = ∂y·patchesᵀ and ∂patches = weightᵀ·∂y
static void backward(const Call *call, const Team *team) {
    const Operand *weight = &call->inputs[1];
    Sizes s = sizes_of(call);
    bool wants_x = claim_gradient(&call->inputs[0], team);
    bool wants_weight = claim_gradient(weight, team);
    for (size_t i = 0; (wants_x || wants_weight) && i < s.tasks; i++) {
        Task task = task_at(call, s, i);
        Matrix patches = {team_scratch(call, 0), task.count};
        Matrix dy = {call->output.gradient + task.y_at, s.positions};
        if (wants_weight) {
            visit_patches(call, s, task, patches.data, false);
            matrix_multiply(TYPE_FLOAT32, dy, matrix_transpose(patches),
                            (Matrix){weight->gradient + task.weight_at, s.depth}, s.out, s.depth,
                            task.count, true);
        }
        if (wants_x) {
            matrix_multiply(TYPE_FLOAT32, (Matrix){weight->data + task.weight_at, s.depth, true},
                            dy, patches, s.depth, task.count, s.out, false);
            visit_patches(call, s, task, patches.data, true);
        }
    }
}

const Kernel kernel_window_conv = {.prepare = prepare, .forward = forward, .backward = backward};
