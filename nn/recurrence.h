// What describes a recurrent layer. Its tensors, with D directions, G gates and the width H:
//
//     x            [cases, channels, steps]
//     i2h weight   [D, G·H, channels]
//     h2h weight   [D, G·H, H]
//     bias         [D, 2·G·H], i2h's and then h2h's
//     start        [cases, states·D·H], optional: h for each direction, then an LSTM's c for each
//     output       [cases, D·H, steps]: h; with `outputs_cell_state`, c follows in as many channels
//
// Gates come in ONNX's order: i, o, f, c for an LSTM, and z, r, h for a GRU.
#pragma once

#include <stdbool.h>

// The GRU is PyTorch's, which resets after the linear map: ONNX's linear_before_reset = 1.
typedef enum { UNIT_TANH, UNIT_RELU, UNIT_GRU, UNIT_LSTM } Unit;

typedef enum { RUNS_FORWARD, RUNS_BACKWARD, RUNS_BOTH_WAYS } Direction;
extern const char *const direction_names[]; // ONNX's; ends in NULL

typedef struct {
    Unit unit;
    Direction direction;
    bool outputs_cell_state; // LSTM only
} Recurrence;

enum { RECURRENT_X, RECURRENT_I2H, RECURRENT_H2H, RECURRENT_BIAS, RECURRENT_START };
enum { LSTM_INPUT, LSTM_OUTPUT, LSTM_FORGET, LSTM_NEW, MAX_GATES };
enum { GRU_UPDATE, GRU_RESET, GRU_NEW };
enum { MAX_SAVED = MAX_GATES + 1 };

// Macros, so that a GPU's code can use them too.
#define UNIT_GATES(unit) ((unit) == UNIT_LSTM ? 4 : (unit) == UNIT_GRU ? 3 : 1)
#define UNIT_STATES(unit) ((unit) == UNIT_LSTM ? 2 : 1)
// How many values each hidden unit saves at each step, for the backward pass.
#define UNIT_SAVED(unit) (UNIT_GATES(unit) == 1 ? 1 : MAX_SAVED)

// Fills the i2h bias of one direction: zeros, but for an LSTM's forget gate.
void recurrence_first_bias(Unit unit, int width, float forget_bias, float *bias);

static inline int recurrence_directions(Recurrence recurrence) {
    return recurrence.direction == RUNS_BOTH_WAYS ? 2 : 1;
}

static inline bool recurrence_runs_backward(Recurrence recurrence, int direction) {
    return direction == 1 || recurrence.direction == RUNS_BACKWARD;
}
