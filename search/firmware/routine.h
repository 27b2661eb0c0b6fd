// A model as firmware runs it: a list of calls to the functions in layers/, with their constants
// and their places in the workspace. The C export prints a Routine, a budget counts it, and
// `nas predict` runs it for an int8 model. So these three always agree.
#pragma once

#include "nn/coding.h"

// The functions that a statement can call, as X(ID, name). Each takes addresses, and then numbers.
#define PROCEDURES(X)                       \
    X(SCALE_INPUT, scale_input)             \
    X(ACTIVATE, activate)                   \
    X(ADD, add)                             \
    X(MULTIPLY, multiply)                   \
    X(CENTRE, centre)                       \
    X(SHIFT, shift)                         \
    X(SCALE, scale)                         \
    X(CONV, conv)                           \
    X(DEPTHWISE, depthwise)                 \
    X(DEPTHWISE1D, depthwise1d)             \
    X(POOL1D, pool1d)                       \
    X(POOL, pool)                           \
    X(BATCH_NORM, batch_norm)               \
    X(INSTANCE_NORM, instance_norm)         \
    X(RNN, rnn)                             \
    X(GRU, gru)                             \
    X(LSTM, lstm)                           \
    X(INPUT_SPECTROGRAM, input_spectrogram) \
    X(SPECTROGRAM, spectrogram)             \
    X(CROP, crop)                           \
    X(LINEAR, linear)                       \
    X(SOFTMAX, softmax)                     \
    X(QUANTIZE, quantize)                   \
    X(QUANTIZE_INPUT, quantize_input)       \
    X(DEQUANTIZE, dequantize)               \
    X(LOOK_UP, look_up)                     \
    X(ADD_INT8, add_int8)                   \
    X(NORM_INT8, norm_int8)                 \
    X(CONV_INT8, conv_int8)                 \
    X(POINTWISE_INT8, pointwise_int8)       \
    X(DEPTHWISE_INT8, depthwise_int8)       \
    X(DEPTHWISE1D_INT8, depthwise1d_int8)   \
    X(THREE_TAPS_INT8, three_taps_int8)     \
    X(MAX1D_INT8, max1d_int8)               \
    X(MEAN1D_INT8, mean1d_int8)             \
    X(POOL_INT8, pool_int8)                 \
    X(LINEAR_INT8, linear_int8)

typedef enum {
#define X(ID, name) PROCEDURE_##ID,
    PROCEDURES(X)
#undef X
        PROCEDURE_COUNT
} Procedure;

extern const char *const procedure_names[PROCEDURE_COUNT + 1]; // ends in NULL

typedef enum { ELEMENT_FLOAT, ELEMENT_INT32, ELEMENT_INT16, ELEMENT_INT8 } Element;

static inline size_t element_size(Element element) {
    return element == ELEMENT_INT8 ? 1 : element == ELEMENT_INT16 ? 2 : 4;
}

typedef struct {
    enum { AT_NULL, AT_INPUT, AT_VARIABLE, AT_CONSTANT } kind;
    int index;
    size_t offset; // in elements
} Address;

enum { MAX_ADDRESSES = 7, MAX_NUMBERS = 8 };

typedef struct {
    Procedure procedure;
    Address addresses[MAX_ADDRESSES]; // the first is the output's
    int numbers[MAX_NUMBERS];         // ACTIVATE's last is an Activation
    int address_count, number_count;
    bool runs_in_place; // the output may overwrite an input of the same size
} Statement;

// A tensor, or a statement's scratch memory.
typedef struct {
    Element element;
    Shape shape;
    bool is_scratch;
    int home;      // the variable that it overwrites in place, or itself
    size_t offset; // in the workspace, in words of four bytes
} Variable;

typedef struct {
    const char *name;
    Element element;
    Shape shape;
    const void *data; // NULL if the graph has no values
} Constant;

typedef struct {
    Statement *statements;
    Variable *variables;
    Constant *constants;
    int statement_count, variable_count, constant_count;
    int output;       // the home that is the caller's output, and no part of the workspace
    size_t workspace; // in words
    size_t input_size, output_size;
    Pool pool;
} Routine;

// Compiles a graph from export_graph, which must outlive the routine. `codings` is NULL for
// float32. Release the routine also after a failure.
bool routine_compile(Routine *routine, const Graph *graph, const Coding *codings, Error *error);

// The bytes of the constants, with the answer of the export's self-test.
size_t routine_flash(const Routine *routine);

// The bytes of the input, the output and the workspace.
size_t routine_ram(const Routine *routine);

void routine_free(Routine *routine);
