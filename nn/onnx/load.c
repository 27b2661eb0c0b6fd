// From the bytes of a model to a checked Program.
#include "base/numbers.h"
#include "nn/onnx/check.h"
#include "nn/onnx/operators.h"
#include "nn/onnx/tensor.h"
#include "nn/onnx/wiring.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

enum { MAX_STACK = 64 << 10 };

// protobuf-c recurses into nested messages without a limit. It allocates at every level, so the
// allocator can stop it before the stack overflows.
typedef struct {
    const char *stack;
    bool too_deep;
} Guard;

static void *allocate_guarded(void *state, size_t bytes) {
    Guard *guard = state;
    guard->too_deep |= labs(guard->stack - (char *)__builtin_frame_address(0)) > MAX_STACK;
    return guard->too_deep ? NULL : malloc(bytes);
}

static void release(void *state, void *memory) {
    free(memory);
}

static bool read_opset(Program *program, Error *error) {
    for (size_t i = 0; i < program->loaded->n_opset_import; i++) {
        const Onnx__OperatorSetIdProto *opset = program->loaded->opset_import[i];
        if (!domain_is_onnx(opset->domain))
            continue;
        program->opset = (int)opset->version;
        return (opset->version >= 1 && opset->version <= NEWEST_OPSET) ||
               FAIL(error, "opset %" PRId64 " is not supported; the newest is %d", opset->version,
                    NEWEST_OPSET);
    }
    program->opset = NEWEST_OPSET; // an operator of another domain is refused by name
    const Onnx__GraphProto *graph = program->loaded->graph;
    return (graph->n_node && !domain_is_onnx(graph->node[0]->domain)) ||
           FAIL(error, "it does not say which opset it uses, or is cut short");
}

static bool take_tensor(Onnx__TensorProto *tensor, const char *folder, Error *error) {
    Value value;
    return tensor_fetch(tensor, folder, error) && tensor_check(tensor, &value, error);
}

static bool take_attribute(const Attribute *attribute, const char *folder, Error *error) {
    const Onnx__SparseTensorProto *sparse = attribute->sparse_tensor;
    if (sparse && (!sparse->values || !sparse->indices))
        return FAIL(error, "its sparse tensor lacks values or indices");
    return (!attribute->t || take_tensor(attribute->t, folder, error)) &&
           (!sparse || (take_tensor(sparse->values, folder, error) &&
                        take_tensor(sparse->indices, folder, error)));
}

// Checks the operations and tensors of the model's graph, or of one within it.
static bool take_contents(const Program *program, const Subgraph *graph, const char *folder,
                          Error *error) {
    if (graph->n_sparse_initializer)
        return FAIL(error, "sparse initializers are not supported");
    for (size_t i = 0; i < graph->n_node; i++) {
        const Operation *operation = graph->node[i];
        if (!operator_check(program, operation, error))
            return false;
        for (size_t k = 0; k < operation->n_attribute; k++) {
            const Attribute *attribute = operation->attribute[k];
            if (!take_attribute(attribute, folder, error) ||
                (attribute->g && !take_contents(program, attribute->g, folder, error)))
                return FAIL_IN(error, "%s", operation_phrase(operation).text);
        }
    }
    for (size_t i = 0; i < graph->n_initializer; i++)
        if (!take_tensor(graph->initializer[i], folder, error))
            return FAIL_IN(error, "the tensor '%.200s'", or_empty(graph->initializer[i]->name));
    return true;
}

static int compare_tensors(const void *a, const void *b) {
    return strcmp(or_empty((*(Onnx__TensorProto *const *)a)->name),
                  or_empty((*(Onnx__TensorProto *const *)b)->name));
}

// Among the file's own list, once that is sorted. NULL if there is none.
static Onnx__TensorProto *find_tensor(const Onnx__GraphProto *graph, char *name) {
    Onnx__TensorProto *key = &(Onnx__TensorProto){.name = name}, **found = NULL;
    if (graph->n_initializer)
        found =
            bsearch(&key, graph->initializer, graph->n_initializer, sizeof key, compare_tensors);
    return found ? *found : NULL;
}

// Some operators have float32 inputs that must not learn, unless the tensor says otherwise.
static void settle_roles(const Onnx__GraphProto *graph, const Operation *operation) {
    static const struct {
        const char *type;
        size_t first_input;
        int role;
    } fixed[] = {{"BatchNormalization", 3, GROUP_STATISTICS},
                 {"DequantizeLinear", 1, ROLE_CONSTANT},
                 {"OneHot", 1, ROLE_CONSTANT},
                 {"QuantizeLinear", 1, ROLE_CONSTANT},
                 {"Resize", 1, ROLE_CONSTANT},
                 {"Upsample", 1, ROLE_CONSTANT}};
    for (int i = 0; i < COUNT_OF(fixed); i++) {
        size_t count = text_equal(operation->op_type, fixed[i].type) ? operation->n_input : 0;
        for (size_t k = fixed[i].first_input; k < count; k++) {
            Onnx__TensorProto *tensor = find_tensor(graph, operation->input[k]);
            if (tensor && text_find(role_names, or_empty(tensor->doc_string)) < 0) {
                free(tensor->doc_string);
                tensor->doc_string = text_format("%s", role_names[fixed[i].role]);
            }
        }
    }
}

static bool take_graph(Program *program, const char *folder, Error *error) {
    const Onnx__GraphProto *graph = program->loaded->graph;
    if (!operator_check_all_known(program, graph, error) ||
        !take_contents(program, graph, folder, error))
        return false;
    for (size_t i = 0; i < graph->n_initializer; i++)
        APPEND(program->tensors, program->tensor_count, graph->initializer[i]);
    if (graph->n_initializer)
        qsort(graph->initializer, graph->n_initializer, sizeof *graph->initializer,
              compare_tensors);
    for (size_t i = 0; i < graph->n_node; i++) {
        APPEND(program->operations, program->operation_count, graph->node[i]);
        settle_roles(graph, graph->node[i]);
    }
    for (size_t i = 0; i < graph->n_input; i++)
        if (!find_tensor(graph, graph->input[i]->name)) // older models list tensors as inputs too
            APPEND(program->inputs, program->input_count, graph->input[i]);
    for (size_t i = 0; i < graph->n_output; i++)
        APPEND(program->outputs, program->output_count, graph->output[i]);
    for (size_t i = 0; i < program->loaded->n_metadata_props; i++)
        APPEND(program->metadata, program->metadata_count, program->loaded->metadata_props[i]);
    return true;
}

bool program_unpack(Program *program, Bytes bytes, const char *folder, Error *error) {
    Guard guard = {__builtin_frame_address(0)};
    ProtobufCAllocator allocator = {allocate_guarded, release, &guard};
    *program = (Program){
        .loaded = onnx__model_proto__unpack(&allocator, bytes.size, (uint8_t *)bytes.data)};
    if (guard.too_deep)
        return FAIL(error, "its messages are nested too deeply");
    if (!program->loaded || !program->loaded->graph)
        return FAIL(error, "it is not an ONNX model, or is cut short");
    Wiring wiring = {0};
    bool ok = read_opset(program, error) && take_graph(program, folder, error) &&
              wiring_create(&wiring, program, NULL, error);
    wiring_free(&wiring);
    return ok;
}

bool program_load(Program *program, const char *path, Error *error) {
    *program = (Program){0};
    Bytes bytes;
    if (!file_read(path, INT_MAX, &bytes, error))
        return false;
    char *folder = path_folder(path);
    bool ok = program_unpack(program, bytes, folder, error);
    free(folder);
    free(bytes.data);
    return ok || FAIL_IN(error, "%s", path);
}
