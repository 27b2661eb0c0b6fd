// What the two forms of ONNX's RNN, GRU and LSTM share.
#pragma once

#include "nn/onnx/rules.h"

// The operators' inputs.
enum { IN_X, IN_W, IN_R, IN_B, IN_LENGTHS, IN_START_H, IN_START_C, IN_PEEPHOLES };

// The activation function of a gate, with ONNX's two parameters.
typedef struct {
    Function function;
    float alpha, beta;
} GateActivation;

// A checked operation. Its tensors are as with layout = 0, steps and directions before cases.
typedef struct {
    Recurrence recurrence;
    int steps, cases, width, directions;
    NodeId x, bias, starts[2];        // the last two may be NO_NODE
    GateActivation activations[2][3]; // by direction: ONNX's f, g and h
    float zoneout;                    // 0 unless it applies
} RecurrentOperation;

// The layer as a graph of single steps, which has all the forms that OP_RECURRENT lacks. Yields Y,
// Y_h and an LSTM's Y_c.
void recurrent_unroll(Translator *translator, const RecurrentOperation *operation,
                      NodeId outputs[3]);
