#include "gpu/conv_plan.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

typedef cudnnBackendDescriptor_t Descriptor;

enum { ID_X = 1, ID_FILTER, ID_Y };
enum { MAX_ENGINES = 64, MAX_WORKSPACE_BYTES = 256 << 20 };

// Smaller convolutions stay with our own tasks. cuDNN's kernels need a launch of their own, which
// would cost more than they save.
enum { MIN_CHANNELS = 64, MIN_MACS = 1 << 29 };

// Descriptors that are destroyed together. The status is sticky, so a builder checks it once.
typedef struct {
    Descriptor *items;
    int count;
    cudnnStatus_t status;
} Builder;

static Descriptor create(Builder *builder, cudnnBackendDescriptorType_t type) {
    Descriptor descriptor = NULL;
    if (!builder->status)
        builder->status = cudnnBackendCreateDescriptor(type, &descriptor);
    if (descriptor)
        APPEND(builder->items, builder->count, descriptor);
    return descriptor;
}

static void set(Builder *builder, Descriptor descriptor, cudnnBackendAttributeName_t name,
                cudnnBackendAttributeType_t type, int count, const void *values) {
    if (!builder->status)
        builder->status = cudnnBackendSetAttribute(descriptor, name, type, count, values);
}
#define SET(builder, descriptor, name, type, count, values) \
    set(builder, descriptor, CUDNN_ATTR_##name, CUDNN_TYPE_##type, count, values)

// Returns the number of values.
static int get(Builder *builder, Descriptor descriptor, cudnnBackendAttributeName_t name,
               cudnnBackendAttributeType_t type, int most, void *values) {
    int64_t count = 0;
    if (!builder->status)
        builder->status = cudnnBackendGetAttribute(descriptor, name, type, most, &count, values);
    return builder->status ? 0 : (int)MIN(count, most);
}
#define GET(builder, descriptor, name, type, most, values) \
    get(builder, descriptor, CUDNN_ATTR_##name, CUDNN_TYPE_##type, most, values)

static Descriptor finish(Builder *builder, Descriptor descriptor) {
    if (!builder->status)
        builder->status = cudnnBackendFinalize(descriptor);
    return descriptor;
}

// The descriptor outlives the builder.
static Descriptor keep(Builder *builder, Descriptor descriptor) {
    for (int i = 0; i < builder->count; i++)
        builder->items[i] = builder->items[i] == descriptor ? NULL : builder->items[i];
    return descriptor;
}

static void builder_free(Builder *builder) {
    for (int i = builder->count - 1; i >= 0; i--)
        if (builder->items[i])
            cudnnBackendDestroyDescriptor(builder->items[i]);
    free(builder->items);
}

// cuDNN wants two spatial axes at least, so a signal becomes an image of one row.
static Descriptor describe_tensor(Builder *builder, int64_t id, Shape shape) {
    if (shape.rank == 3)
        shape = SHAPE(shape.dims[0], shape.dims[1], 1, shape.dims[2]);
    size_t steps[MAX_RANK];
    shape_strides(shape, LAYOUT_CHANNELS_LAST, steps);
    int64_t dims[MAX_RANK], strides[MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++) {
        dims[axis] = shape.dims[axis];
        strides[axis] = (int64_t)steps[axis];
    }
    Descriptor tensor = create(builder, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    SET(builder, tensor, TENSOR_DATA_TYPE, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    SET(builder, tensor, TENSOR_DIMENSIONS, INT64, shape.rank, dims);
    SET(builder, tensor, TENSOR_STRIDES, INT64, shape.rank, strides);
    SET(builder, tensor, TENSOR_UNIQUE_ID, INT64, 1, &id);
    SET(builder, tensor, TENSOR_BYTE_ALIGNMENT, INT64, 1, &(int64_t){16});
    return finish(builder, tensor);
}

static Descriptor describe_window(Builder *builder, const ConvProblem *problem) {
    int rank = MAX(problem->x.rank - 2, 2);
    int64_t pads[MAX_SPATIAL], dilations[MAX_SPATIAL], strides[MAX_SPATIAL] = {1, 1, 1};
    for (int axis = 0; axis < rank; axis++) {
        bool is_added = problem->x.rank == 3 && axis == 0;
        pads[axis] = is_added ? 0 : filter_reach((Filter){problem->size, problem->dilation});
        dilations[axis] = is_added ? 1 : problem->dilation;
    }
    Descriptor window = create(builder, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    SET(builder, window, CONVOLUTION_COMP_TYPE, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    SET(builder, window, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, 1,
        &(cudnnConvolutionMode_t){CUDNN_CROSS_CORRELATION});
    SET(builder, window, CONVOLUTION_SPATIAL_DIMS, INT64, 1, &(int64_t){rank});
    SET(builder, window, CONVOLUTION_PRE_PADDINGS, INT64, rank, pads);
    SET(builder, window, CONVOLUTION_POST_PADDINGS, INT64, rank, pads);
    SET(builder, window, CONVOLUTION_DILATIONS, INT64, rank, dilations);
    SET(builder, window, CONVOLUTION_FILTER_STRIDES, INT64, rank, strides);
    return finish(builder, window);
}

#define PASS(kind, prefix, x, filter, y, name)                       \
    {                                                                \
        CUDNN_BACKEND_OPERATION_CONVOLUTION_##kind##_DESCRIPTOR,     \
            {CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_##x,        \
             CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_##filter,   \
             CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_##y,        \
             CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_CONV_DESC}, \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_ALPHA,       \
            CUDNN_ATTR_OPERATION_CONVOLUTION_##prefix##_BETA, name   \
    }

static const struct {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t parts[4]; // x, the filter, y and the window
    cudnnBackendAttributeName_t alpha, beta;
    const char *name;
} passes[CONV_PASSES] = {
    PASS(FORWARD, FORWARD, X, W, Y, "forward pass"),
    PASS(BACKWARD_DATA, BWD_DATA, DX, W, DY, "input gradient"),
    PASS(BACKWARD_FILTER, BWD_FILTER, X, DW, DY, "filter gradient"),
};

static Shape shape_of_filter(const ConvProblem *problem) {
    return shape_join(SHAPE(problem->out, problem->x.dims[1]),
                      filter_shape((Filter){problem->size}, problem->x.rank - 2));
}

static Descriptor describe_graph(Builder *builder, const ConvProblem *problem, ConvTarget target) {
    Shape y = problem->x;
    y.dims[1] = problem->out;
    Descriptor parts[] = {describe_tensor(builder, ID_X, problem->x),
                          describe_tensor(builder, ID_FILTER, shape_of_filter(problem)),
                          describe_tensor(builder, ID_Y, y), describe_window(builder, problem)};
    Descriptor operation = create(builder, passes[problem->pass].type);
    for (int i = 0; i < COUNT_OF(parts); i++)
        set(builder, operation, passes[problem->pass].parts[i], CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
            &parts[i]);
    set(builder, operation, passes[problem->pass].alpha, CUDNN_TYPE_FLOAT, 1, &(float){1});
    set(builder, operation, passes[problem->pass].beta, CUDNN_TYPE_FLOAT, 1, &(float){0});
    finish(builder, operation);

    Descriptor graph = create(builder, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    SET(builder, graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, 1, &operation);
    if (target.handle)
        SET(builder, graph, OPERATIONGRAPH_HANDLE, HANDLE, 1, &target.handle);
    return finish(builder, graph);
}

// Whether an engine's numerical behaviour is acceptable. Converting inputs down may mean float16,
// in whose narrow range small gradients would vanish.
static bool is_allowed(cudnnBackendNumericalNote_t note, bool tf32) {
    if (note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
        note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS)
        return false;
    return tf32 || !(note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE ||
                     note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION);
}

// Engines that compile at run time are left out: they take far longer to plan than they save here.
static bool suits(Descriptor configuration, bool tf32) {
    Builder builder = {0};
    Descriptor engine = create(&builder, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    GET(&builder, configuration, ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, 1, &engine);
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    cudnnBackendBehaviorNote_t habits[CUDNN_BEHAVIOR_NOTE_TYPE_COUNT];
    int note_count =
        GET(&builder, engine, ENGINE_NUMERICAL_NOTE, NUMERICAL_NOTE, COUNT_OF(notes), notes);
    int habit_count =
        GET(&builder, engine, ENGINE_BEHAVIOR_NOTE, BEHAVIOR_NOTE, COUNT_OF(habits), habits);
    bool ok = !builder.status;
    for (int i = 0; i < note_count; i++)
        ok = ok && is_allowed(notes[i], tf32);
    for (int i = 0; i < habit_count; i++)
        ok = ok && habits[i] != CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION;
    builder_free(&builder);
    return ok;
}

static bool try_engine(ConvPlan *plan, Descriptor configuration, ConvTarget target) {
    Builder builder = {0};
    Descriptor descriptor = create(&builder, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    SET(&builder, descriptor, EXECUTION_PLAN_ENGINE_CONFIG, BACKEND_DESCRIPTOR, 1, &configuration);
    if (target.handle)
        SET(&builder, descriptor, EXECUTION_PLAN_HANDLE, HANDLE, 1, &target.handle);
    else
        SET(&builder, descriptor, EXECUTION_PLAN_DEVICEPROP, BACKEND_DESCRIPTOR, 1,
            &target.description);
    int64_t bytes = 0;
    GET(&builder, finish(&builder, descriptor), EXECUTION_PLAN_WORKSPACE_SIZE, INT64, 1, &bytes);
    bool ok = !builder.status && bytes <= MAX_WORKSPACE_BYTES;
    if (ok)
        *plan = (ConvPlan){keep(&builder, descriptor), configuration, (size_t)bytes};
    builder_free(&builder);
    return ok;
}

static bool try_ranking(ConvPlan *plan, Descriptor graph, cudnnBackendHeurMode_t mode, bool tf32,
                        ConvTarget target) {
    Builder builder = {0};
    Descriptor ranking = create(&builder, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    SET(&builder, ranking, ENGINEHEUR_OPERATION_GRAPH, BACKEND_DESCRIPTOR, 1, &graph);
    SET(&builder, ranking, ENGINEHEUR_MODE, HEUR_MODE, 1, &mode);
    if (!target.handle)
        SET(&builder, ranking, ENGINEHEUR_DEVICEPROP, BACKEND_DESCRIPTOR, 1, &target.description);
    finish(&builder, ranking);
    Descriptor configurations[MAX_ENGINES];
    for (int i = 0; i < MAX_ENGINES; i++)
        configurations[i] = create(&builder, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    int count =
        GET(&builder, ranking, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, MAX_ENGINES, configurations);
    bool found = false;
    for (int i = 0; i < count && !found; i++)
        found = suits(configurations[i], tf32) && try_engine(plan, configurations[i], target);
    if (found)
        keep(&builder, plan->configuration);
    builder_free(&builder);
    return found;
}

// Returns the single filter that has exactly these taps in this order, as cuDNN requires. Its size
// is 0 if there is none.
static Filter box_of(const ConvAttributes *attributes, int rank) {
    Taps taps = taps_of_filters(attributes->filters, attributes->filter_count, rank);
    Filter box = {(int)lround(pow(taps.count, 1.0 / rank))};
    box.dilation = box.size > 1 ? -taps.taps[0].offsets[0] / (box.size / 2) : 1;
    Taps full = taps_of_filters(&box, 1, rank);
    bool is_full = box.dilation > 0 && full.count == taps.count &&
                   memcmp(full.taps, taps.taps, taps.count * sizeof(Tap)) == 0;
    free(full.taps);
    free(taps.taps);
    return is_full ? box : (Filter){0};
}

bool conv_problem_of(ConvProblem *problem, const ConvAttributes *attributes, Shape x, int out,
                     bool at_any_size) {
    Filter box = box_of(attributes, x.rank - 2);
    *problem = (ConvProblem){
        .pass = CONV_FORWARD, .x = x, .out = out, .size = box.size, .dilation = box.dilation};
    double macs = (double)shape_count(x) * out * pow(box.size, x.rank - 2);
    bool is_wide = MIN(x.dims[1], out) >= MIN_CHANNELS && macs >= MIN_MACS;
    return box.size && !attributes->depthwise && (is_wide || at_any_size);
}

bool conv_plan_create(ConvPlan *plan, const ConvProblem *problem, ConvTarget target, Error *error) {
    Builder builder = {0};
    Descriptor graph = describe_graph(&builder, problem, target);
    cudnnStatus_t status = builder.status;
    bool found =
        !status && (try_ranking(plan, graph, CUDNN_HEUR_MODE_A, problem->tf32, target) ||
                    try_ranking(plan, graph, CUDNN_HEUR_MODE_FALLBACK, problem->tf32, target));
    builder_free(&builder);
    return found ||
           FAIL(error, "cuDNN cannot plan the %s of a convolution of %s by %s at dilation %d: %s",
                passes[problem->pass].name, shape_phrase(problem->x).text,
                shape_phrase(shape_of_filter(problem)).text, problem->dilation,
                status ? dnn_cause(status).text : "it has no deterministic engine for it");
}

void conv_plan_free(ConvPlan *plan) {
    cudnnBackendDestroyDescriptor(plan->descriptor);
    cudnnBackendDestroyDescriptor(plan->configuration);
}

struct KnownPlan {
    ConvProblem problem;
    ConvPlan plan;
};

bool conv_problem_equal(const ConvProblem *a, const ConvProblem *b) {
    return a->pass == b->pass && shape_equal(a->x, b->x) && a->out == b->out &&
           a->size == b->size && a->dilation == b->dilation && a->tf32 == b->tf32;
}

static bool find_or_create(ConvPlan *plan, Queue *queue, const ConvProblem *problem, Error *error) {
    SharedCard *card = queue->card;
    for (int i = 0; i < card->plan_count; i++)
        if (conv_problem_equal(&card->plans[i].problem, problem)) {
            *plan = card->plans[i].plan;
            return true;
        }
    if (!card->dnn && !DNN(queue, cudnnCreate, &card->dnn))
        return queue->backend.check(&queue->backend, error);
    if (!conv_plan_create(plan, problem, (ConvTarget){card->dnn}, error))
        return false;
    APPEND(card->plans, card->plan_count, ((KnownPlan){*problem, *plan}));
    return true;
}

bool conv_plan_find(ConvPlan *plan, Queue *queue, const ConvProblem *problem, Error *error) {
    pthread_mutex_lock(&card_lock);
    bool ok = find_or_create(plan, queue, problem, error);
    pthread_mutex_unlock(&card_lock);
    return ok;
}

void conv_plans_free(SharedCard *card) {
    for (int i = 0; i < card->plan_count; i++)
        conv_plan_free(&card->plans[i].plan);
    free(card->plans);
    if (card->dnn)
        cudnnDestroy(card->dnn);
}

void conv_plan_run(const Queue *queue, const ConvPlan *plan, float *x, float *filter, float *y,
                   void *workspace) {
    Builder builder = {0};
    Descriptor pack = create(&builder, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    SET(&builder, pack, VARIANT_PACK_UNIQUE_IDS, INT64, 3, ((int64_t[]){ID_X, ID_FILTER, ID_Y}));
    SET(&builder, pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR, 3, ((void *[]){x, filter, y}));
    SET(&builder, pack, VARIANT_PACK_WORKSPACE, VOID_PTR, 1, &workspace);
    finish(&builder, pack);
    if (queue_expect_dnn(queue, builder.status, "binding a convolution's tensors") &&
        DNN(queue, cudnnSetStream, queue->card->dnn, queue->stream))
        DNN(queue, cudnnBackendExecute, queue->card->dnn, plan->descriptor, pack);
    builder_free(&builder);
}
