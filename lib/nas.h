// The nas engine as a library: arrays, graphs of ONNX operators, gradients, and the search's
// layers. docs/library.md is its manual.
//
// A function that fails returns NULL or false, and nas_error says why. Given a NULL handle, a
// function fails and leaves the message as it is, so calls can be nested and checked once.
#ifndef NAS_H
#define NAS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct NasContext NasContext;
typedef struct NasArray NasArray;
typedef struct NasGraph NasGraph;
typedef struct NasExecutor NasExecutor;

// Their elements are float, double, int32_t, int64_t, bool, int8_t and uint8_t.
typedef enum {
    NAS_FLOAT32,
    NAS_FLOAT64,
    NAS_INT32,
    NAS_INT64,
    NAS_BOOL,
    NAS_INT8,
    NAS_UINT8
} NasType;

// Up to 6 axes are supported. A scalar has the rank 0.
typedef struct {
    int rank;
    int64_t dims[8];
} NasShape;

// A list of axes; a negative one counts from the end.
typedef NasShape NasAxes;

enum { NAS_ANY = -1 }; // a variable's size or rank that is left open

#ifndef __cplusplus // C++ writes NasShape{2, {3, 4}}, and declares its lists
#define NAS_SHAPE(...) \
    ((NasShape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#define NAS_SCALAR ((NasShape){0, {0}})
#define NAS_AXES(...) NAS_SHAPE(__VA_ARGS__)
#define NAS_ALL_AXES NAS_SCALAR
#define NAS_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL}) // lists of names end in NULL
#endif

// ---- Contexts -----------------------------------------------------------------------------------

// As in "0.1.0".
const char *nas_version(void);

// A context and all that is made from it serve one thread at a time. It starts with the CPU and all
// the cores that the process may use.
NasContext *nas_context_create(void);

// Also releases whatever was made from it and is still there.
void nas_context_free(NasContext *context);

// "cpu", "cuda", "cuda:N" or "auto", for the executors that are created from now on.
bool nas_context_set_device(NasContext *context, const char *device);

// For arrays, and for the executors that are created from now on.
bool nas_context_set_threads(NasContext *context, int threads);

// The cause of the latest failure, or "".
const char *nas_error(const NasContext *context);

// ---- Arrays: row-major, in the host's memory ----------------------------------------------------

// Copies the data.
NasArray *nas_array_create(NasContext *context, NasType type, NasShape shape, const void *data);
NasArray *nas_array_copy(const NasArray *array);
void nas_array_free(NasArray *array);

NasType nas_array_type(const NasArray *array);
NasShape nas_array_shape(const NasArray *array);
size_t nas_array_size(const NasArray *array);
void *nas_array_data(const NasArray *array);

NasArray *nas_zeros(NasContext *context, NasType type, NasShape shape);
NasArray *nas_ones(NasContext *context, NasType type, NasShape shape);
NasArray *nas_full(NasContext *context, NasType type, NasShape shape, double value);
bool nas_fill(NasArray *array, double value);

// start, start + step, ... up to but without `stop`.
NasArray *nas_arange(NasContext *context, NasType type, double start, double stop, double step);

// float32. The values depend on the seed and their place alone.
NasArray *nas_uniform(NasContext *context, NasShape shape, double low, double high, uint64_t seed);
NasArray *nas_normal(NasContext *context, NasShape shape, double mean, double deviation,
                     uint64_t seed);

// True if they have one type and shape, and |a − b| ≤ absolute + relative·|b| throughout.
bool nas_all_close(const NasArray *a, const NasArray *b, double relative, double absolute);

// One size may be −1.
NasArray *nas_reshape(const NasArray *array, NasShape shape);

// `order` gives the old axis of each new one. NAS_ALL_AXES reverses them.
NasArray *nas_transpose(const NasArray *array, NasAxes order);
NasArray *nas_moveaxis(const NasArray *array, int from, int to);

// start:stop:step, as in Python. A step of 0 means 1.
typedef struct {
    int64_t start, stop, step;
} NasRange;
#define NAS_END INT64_MAX

// The ranges apply to the first `count` axes.
NasArray *nas_slice(const NasArray *array, int count, const NasRange *ranges);

// Writes `values`, broadcast, into that slice.
bool nas_assign(NasArray *array, int count, const NasRange *ranges, const NasArray *values);

// The last axis of `indices` holds coordinates.
NasArray *nas_gather_nd(const NasArray *array, const NasArray *indices);

// These broadcast as NumPy does. Both arrays have one type.
NasArray *nas_add(const NasArray *a, const NasArray *b);
NasArray *nas_subtract(const NasArray *a, const NasArray *b);
NasArray *nas_multiply(const NasArray *a, const NasArray *b);
NasArray *nas_divide(const NasArray *a, const NasArray *b);
NasArray *nas_maximum(const NasArray *a, const NasArray *b);
NasArray *nas_equal(const NasArray *a, const NasArray *b); // of bools

NasArray *nas_add_scalar(const NasArray *a, double b);
NasArray *nas_subtract_scalar(const NasArray *a, double b);
NasArray *nas_multiply_scalar(const NasArray *a, double b);
NasArray *nas_divide_scalar(const NasArray *a, double b);
NasArray *nas_maximum_scalar(const NasArray *a, double b);

// The product of vectors, matrices or stacks of matrices, as NumPy's matmul.
NasArray *nas_dot(const NasArray *a, const NasArray *b);

NasArray *nas_sum(const NasArray *array, NasAxes axes, bool keep_axes);
NasArray *nas_mean(const NasArray *array, NasAxes axes, bool keep_axes);

NasArray *nas_relu(const NasArray *array);
NasArray *nas_leaky_relu(const NasArray *array, float slope);
NasArray *nas_sigmoid(const NasArray *array);
NasArray *nas_tanh(const NasArray *array);
NasArray *nas_softplus(const NasArray *array);
NasArray *nas_softmax(const NasArray *array, int axis);

// ---- Graphs -------------------------------------------------------------------------------------

typedef enum {
    NAS_WEIGHT = 1,    // learns
    NAS_LOGIT = 2,     // learns apart from the weights
    NAS_STATISTIC = 4, // can be set, and never learns
    NAS_CONSTANT = 8,  // fixed; the only role for types other than float32
    NAS_VARIABLE = 16  // an input, to which an array is bound
} NasRole;

// The name lasts as long as the graph or executor that gave it. A function that fills one in also
// takes NULL for it.
typedef struct {
    const char *name;
    NasRole role; // 0 for a computed value
    NasType type;
    NasShape shape;
} NasInfo;

// Values are joined by name. After one addition has failed, every use of the graph fails with that
// message, so it is enough to check the first use.
NasGraph *nas_graph_create(NasContext *context);
NasGraph *nas_graph_load(NasContext *context, const char *path);
bool nas_graph_save(NasGraph *graph, const char *path);

// Its executors stay usable.
void nas_graph_free(NasGraph *graph);

bool nas_graph_variable(NasGraph *graph, const char *name, NasType type, NasShape shape);

// Copies the values.
bool nas_graph_parameter(NasGraph *graph, const char *name, NasRole role, const NasArray *values);

// An ONNX operator. An optional input or output that is left out is "". `attributes` is NULL, or as
// in "strides=2,2 auto_pad=SAME_UPPER".
bool nas_graph_add(NasGraph *graph, const char *type, const char *const *inputs,
                   const char *const *outputs, const char *attributes);

// Makes a value one of the graph's outputs.
bool nas_graph_output(NasGraph *graph, const char *name);

// The variables and then the parameters, from 0; false past the last.
bool nas_graph_argument(const NasGraph *graph, int index, NasInfo *info);

// NULL past the last.
const char *nas_graph_output_name(const NasGraph *graph, int index);

// A loaded model's metadata; NULL if it lacks the key.
const char *nas_graph_metadata(const NasGraph *graph, const char *key);

// The type and shape of any value, given the shapes of the `variables` that have open ones.
bool nas_graph_infer(NasGraph *graph, const char *name, const char *const *variables,
                     const NasShape *shapes, NasInfo *info);

// ---- The search's layers. Each yields the value `name`, and brings its own parameters ----------

// `candidates` is a kind, alone for its usual candidates or as in "conv: conv3 conv5 sep3". Of
// `shape`, [channels, size...], conv, recurrent and head take the channels and pool the size.
bool nas_graph_ensemble(NasGraph *graph, const char *name, const char *input,
                        const char *candidates, NasShape shape);

// Two chains that end in `shape`, joined by "sum" or "product". A chain lists its input and then
// its ensembles.
bool nas_graph_cell(NasGraph *graph, const char *name, NasShape shape, const char *join,
                    const char *const *left, const char *const *right);

// A random graph of the preset "blocks", "classic" or "sequence", from cases of `shape` to
// `classes` scores. `depth` may be NAS_ANY.
bool nas_graph_random(NasGraph *graph, const char *name, const char *input, NasShape shape,
                      int classes, const char *preset, int depth, int seed);

// The mean over cases of −Σ targets·log softmax(scores).
bool nas_graph_cross_entropy(NasGraph *graph, const char *name, const char *scores,
                             const char *targets);

// ---- Recurrent layers and dropout ---------------------------------------------------------------

// Only `cell` and `width` need a value.
typedef struct {
    const char *cell;   // "rnn" (with tanh), "rnn_relu", "gru" or "lstm"
    int width;          // of a state
    int layers;         // stacked; 0 means 1
    bool bidirectional; // the output is twice as wide: forward, then reverse
    bool residual;      // each layer adds its input to its output
    bool time_first;    // sequences are [steps, cases, values], not [cases, steps, values]
    double forget_bias; // the first i2h bias of an LSTM's forget gate
    double dropout;     // between the layers, in training
    double zoneout;     // the chance that an element of a state keeps its value, in training
} NasRecurrent;

// Runs over a whole sequence. `states` names the first h and an LSTM's c; one that is "" or left
// out, also by NULL, is zeros. `outputs` names the sequence and, if wanted, the last h and c. A
// state is [layers·directions, cases, width]. Layers with the same prefix share their parameters.
bool nas_graph_recurrent(NasGraph *graph, const char *prefix, NasRecurrent layer, const char *input,
                         const char *const *states, const char *const *outputs);

// The same for a single step, whose input and output are [cases, values].
bool nas_graph_recurrent_step(NasGraph *graph, const char *prefix, NasRecurrent layer,
                              const char *input, const char *const *states,
                              const char *const *outputs);

// In training, zeroes each value with the chance `rate`, and scales the rest by 1 / (1 − rate).
bool nas_graph_dropout(NasGraph *graph, const char *name, const char *input, double rate);

// ---- Executors: a graph bound to arrays, with parameters of its own -----------------------------

// In training, the layers' batch norms use the batch's statistics, and NAS_TRAIN also updates their
// running ones. Dropout and zoneout draw new masks in each pass. ONNX's operators mean the same in
// every mode.
typedef enum { NAS_EVALUATE, NAS_TRAIN, NAS_TRAIN_UNTRACKED } NasMode;

typedef enum { NAS_ADAMW, NAS_SGD } NasMethod;

typedef struct {
    NasMethod method;
    double rate;
    double momentum; // AdamW's first beta
    double weight_decay;
    double clip; // the largest norm of the whole gradient; 0 for no limit
} NasOptimizer;

// It computes the values that `outputs` names, or with NULL the graph's outputs. The seed gives the
// layers their first weights, and decides the masks.
NasExecutor *nas_executor_create(NasGraph *graph, const char *const *outputs, uint64_t seed);
void nas_executor_free(NasExecutor *executor);

// Copies the array to a variable or a parameter, which keeps it until the next.
bool nas_executor_bind(NasExecutor *executor, const char *name, const NasArray *array);

bool nas_executor_forward(NasExecutor *executor, NasMode mode);

// A new array: an output of the last forward pass, or a parameter.
NasArray *nas_executor_get(NasExecutor *executor, const char *name);

// Chooses the gradients for the passes to come: those of the parameters in `roles` (NAS_WEIGHT,
// NAS_LOGIT, both or 0), and of the `variables` (which may be NULL).
bool nas_executor_differentiate(NasExecutor *executor, unsigned roles,
                                const char *const *variables);

// Takes the gradients of the named outputs, or ones if `gradients` is NULL. It can run any number
// of times after one forward pass, and each time replaces the gradients.
bool nas_executor_backward(NasExecutor *executor, const char *const *outputs,
                           const NasArray *const *gradients);

// A new array.
NasArray *nas_executor_gradient(NasExecutor *executor, const char *name);

// The parameters in `roles`, sorted by name, from 0; false past the last. A layer's are known once
// its variables are bound, or have no open axis but the first; until then it fails.
bool nas_executor_parameter(NasExecutor *executor, unsigned roles, int index, NasInfo *info);

// Moves the parameters of one role along their last gradient.
bool nas_executor_step(NasExecutor *executor, NasRole role, NasOptimizer optimizer);

// How often it has had to plan.
int nas_executor_plan_count(const NasExecutor *executor);

// Saves what `outputs` need, or with NULL all its outputs, with the parameters as they are now.
bool nas_executor_save(NasExecutor *executor, const char *path, const char *const *outputs);

#ifdef __cplusplus
}
#endif

#endif
