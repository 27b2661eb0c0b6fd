#include "search/firmware/run.h"

#include "nn/cpu/team.h"

// Last, since it sets how the rest of this file is compiled.
#include "search/firmware/layers/int8.h"

#define X(ID, name, exponential, onnx, c, torch) \
    static float model_##name(float x) {         \
        return c;                                \
    }
ACTIVATIONS(X)
#undef X

static float (*const activations[ACTIVATION_COUNT])(float) = {
#define X(ID, name, ...) model_##name,
    ACTIVATIONS(X)
#undef X
};

float routine_activate(Activation activation, float x) {
    return activations[activation](x);
}

void routine_make_noise(float *x, const float *mean, const float *factor, int channels, int count) {
    model_make_noise(x, mean, factor, channels, count);
}

// The first so many of a statement's addresses and numbers, as arguments.
#define A2 a[0], a[1]
#define A3 A2, a[2]
#define A4 A3, a[3]
#define A5 A4, a[4]
#define A6 A5, a[5]
#define A7 A6, a[6]
#define N1 n[0]
#define N2 N1, n[1]
#define N3 N2, n[2]
#define N4 N3, n[3]
#define N7 N4, n[4], n[5], n[6]
#define N8 N7, n[7]

static void call(Procedure procedure, void *const *a, const int *n) {
#define CASE(ID, call)   \
    case PROCEDURE_##ID: \
        model_##call;    \
        return;
    switch (procedure) {
        CASE(SCALE_INPUT, scale_input(A4, N3))
        CASE(ACTIVATE, activate(A2, N1, activations[n[1]]))
        CASE(ADD, add(A3, N1))
        CASE(MULTIPLY, multiply(A3, N1))
        CASE(CENTRE, centre(A3, N2))
        CASE(SHIFT, shift(A3, N2))
        CASE(SCALE, scale(A3, N2))
        CASE(CONV, conv(A4, N8))
        CASE(DEPTHWISE, depthwise(A3, N7))
        CASE(DEPTHWISE1D, depthwise1d(A3, N4))
        CASE(POOL1D, pool1d(A2, N4))
        CASE(POOL, pool(A2, N8))
        CASE(BATCH_NORM, batch_norm(A6, N2))
        CASE(INSTANCE_NORM, instance_norm(A2, N2))
        CASE(RNN, rnn(A5, N4))
        CASE(GRU, gru(A5, N4))
        CASE(LSTM, lstm(A6, N4))
        CASE(INPUT_SPECTROGRAM, input_spectrogram(A7, N7))
        CASE(SPECTROGRAM, spectrogram(A5, N7))
        CASE(CROP, crop(A2, N3))
        CASE(LINEAR, linear(A4, N2))
        CASE(SOFTMAX, softmax(A2, N1))
        CASE(QUANTIZE, quantize(A3, N1))
        CASE(QUANTIZE_INPUT, quantize_input(A5, N3))
        CASE(DEQUANTIZE, dequantize(A3, N1))
        CASE(LOOK_UP, look_up(A3, N1))
        CASE(ADD_INT8, add_int8(A4, N1))
        CASE(NORM_INT8, norm_int8(A3, N2))
        CASE(CONV_INT8, conv_int8(A6, N8))
        CASE(POINTWISE_INT8, pointwise_int8(A6, N3))
        CASE(DEPTHWISE_INT8, depthwise_int8(A5, N7))
        CASE(DEPTHWISE1D_INT8, depthwise1d_int8(A5, N4))
        CASE(THREE_TAPS_INT8, three_taps_int8(A4, N3))
        CASE(MAX1D_INT8, max1d_int8(A2, N3))
        CASE(MEAN1D_INT8, mean1d_int8(A3, N3))
        CASE(POOL_INT8, pool_int8(A3, N7))
        CASE(LINEAR_INT8, linear_int8(A5, N2))
    case PROCEDURE_COUNT:
        return;
    }
}

// The buffers of one prediction.
typedef struct {
    struct model_input input;
    float *output, *workspace;
} Memory;

static void *locate(const Routine *routine, Address address, Memory *memory) {
    if (address.kind == AT_CONSTANT) {
        const Constant *constant = &routine->constants[address.index];
        return (char *)constant->data + address.offset * element_size(constant->element);
    }
    if (address.kind != AT_VARIABLE)
        return address.kind == AT_INPUT ? &memory->input : NULL;
    const Variable *variable = &routine->variables[address.index];
    float *start =
        variable->home == routine->output ? memory->output : memory->workspace + variable->offset;
    return (char *)start + address.offset * element_size(variable->element);
}

typedef struct {
    const Routine *routine;
    const float *const *cases;
    int count;
    float *outputs, *workspaces;
} Batch;

static void run_share(void *argument, const Team *team) {
    const Batch *batch = argument;
    const Routine *routine = batch->routine;
    Range share = team_share(team, batch->count, 1);
    for (size_t i = share.begin; i < share.end; i++) {
        Memory memory = {.input.values = batch->cases[i],
                         .output = batch->outputs + i * routine->output_size,
                         .workspace = batch->workspaces + team->thread * routine->workspace};
        for (int index = 0; index < routine->statement_count; index++) {
            const Statement *statement = &routine->statements[index];
            void *addresses[MAX_ADDRESSES];
            for (int k = 0; k < MAX_ADDRESSES; k++)
                addresses[k] = locate(routine, statement->addresses[k], &memory);
            call(statement->procedure, addresses, statement->numbers);
        }
    }
}

void routine_run(const Routine *routine, const float *const *cases, int count, float *outputs,
                 float *workspaces, int threads) {
    team_run(threads, run_share, &(Batch){routine, cases, count, outputs, workspaces});
}
