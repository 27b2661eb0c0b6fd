// One step of one element of a recurrent layer, forward and backward. A back end includes
// nn/formulas/activation.h first.
#pragma once

#include "nn/recurrence.h"

// The states, or their gradients. Only an LSTM has c.
typedef struct {
    Real h, c;
} UnitState;

// Each gate's two sums with their biases, or their gradients.
typedef struct {
    Real i2h[MAX_GATES], h2h[MAX_GATES];
} GateSums;

// A step saves its gates' values for the backward pass, and then these.
enum { GRU_H2H_NEW = GRU_NEW + 1, GRU_OLD_STATE, LSTM_OLD_CELL_STATE = MAX_GATES };

FORMULA Real gate_sigmoid(Real x) {
    return activation_sigmoid(x, activation_exp(x, EXP_X)).value;
}

FORMULA Real gate_tanh(Real x) {
    return activation_tanh(x, activation_exp(x, EXP_X)).value;
}

// c = f·c + i·tanh(sum), and h = o·tanh(c)
FORMULA UnitState lstm_forward(const GateSums *sums, UnitState old, Real *saved) {
    Real i = gate_sigmoid(sums->i2h[LSTM_INPUT] + sums->h2h[LSTM_INPUT]);
    Real o = gate_sigmoid(sums->i2h[LSTM_OUTPUT] + sums->h2h[LSTM_OUTPUT]);
    Real f = gate_sigmoid(sums->i2h[LSTM_FORGET] + sums->h2h[LSTM_FORGET]);
    Real g = gate_tanh(sums->i2h[LSTM_NEW] + sums->h2h[LSTM_NEW]);
    saved[LSTM_INPUT] = i, saved[LSTM_OUTPUT] = o, saved[LSTM_FORGET] = f, saved[LSTM_NEW] = g;
    saved[LSTM_OLD_CELL_STATE] = old.c;
    Real c = f * old.c + i * g;
    return (UnitState){o * gate_tanh(c), c};
}

FORMULA UnitState lstm_backward(const Real *saved, UnitState d, GateSums *sums) {
    Real i = saved[LSTM_INPUT], o = saved[LSTM_OUTPUT], f = saved[LSTM_FORGET], g = saved[LSTM_NEW];
    Real t = gate_tanh(f * saved[LSTM_OLD_CELL_STATE] + i * g), dc = d.c + d.h * o * (1 - t * t);
    sums->h2h[LSTM_INPUT] = sums->i2h[LSTM_INPUT] = dc * g * i * (1 - i);
    sums->h2h[LSTM_OUTPUT] = sums->i2h[LSTM_OUTPUT] = d.h * t * o * (1 - o);
    sums->h2h[LSTM_FORGET] = sums->i2h[LSTM_FORGET] = dc * saved[LSTM_OLD_CELL_STATE] * f * (1 - f);
    sums->h2h[LSTM_NEW] = sums->i2h[LSTM_NEW] = dc * i * (1 - g * g);
    return (UnitState){real_all(0), dc * f};
}

// h = z·h + (1 − z)·tanh(i2h + r·h2h)
FORMULA UnitState gru_forward(const GateSums *sums, UnitState old, Real *saved) {
    Real z = gate_sigmoid(sums->i2h[GRU_UPDATE] + sums->h2h[GRU_UPDATE]);
    Real r = gate_sigmoid(sums->i2h[GRU_RESET] + sums->h2h[GRU_RESET]);
    Real n = gate_tanh(sums->i2h[GRU_NEW] + r * sums->h2h[GRU_NEW]);
    saved[GRU_UPDATE] = z, saved[GRU_RESET] = r, saved[GRU_NEW] = n;
    saved[GRU_H2H_NEW] = sums->h2h[GRU_NEW], saved[GRU_OLD_STATE] = old.h;
    return (UnitState){n + z * (old.h - n), real_all(0)};
}

FORMULA UnitState gru_backward(const Real *saved, UnitState d, GateSums *sums) {
    Real z = saved[GRU_UPDATE], r = saved[GRU_RESET], n = saved[GRU_NEW];
    Real dn = d.h * (1 - z) * (1 - n * n);
    sums->h2h[GRU_UPDATE] = sums->i2h[GRU_UPDATE] = d.h * (saved[GRU_OLD_STATE] - n) * z * (1 - z);
    sums->h2h[GRU_RESET] = sums->i2h[GRU_RESET] = dn * saved[GRU_H2H_NEW] * r * (1 - r);
    sums->i2h[GRU_NEW] = dn;
    sums->h2h[GRU_NEW] = dn * r;
    return (UnitState){d.h * z, real_all(0)};
}

// Returns the new state, and stores UNIT_SAVED(unit) values in `saved`.
FORMULA UnitState unit_forward(Unit unit, const GateSums *sums, UnitState old, Real *saved) {
    if (unit == UNIT_LSTM)
        return lstm_forward(sums, old, saved);
    if (unit == UNIT_GRU)
        return gru_forward(sums, old, saved);
    Real x = sums->i2h[0] + sums->h2h[0];
    Response y =
        unit == UNIT_RELU ? activation_relu(x, x) : activation_tanh(x, activation_exp(x, EXP_X));
    saved[0] = y.slope;
    return (UnitState){y.value, real_all(0)};
}

// From the new state's gradient d, fills in the sums'. Gives the old state's, without the part that
// comes through the h2h weight.
FORMULA UnitState unit_backward(Unit unit, const Real *saved, UnitState d, GateSums *sums) {
    if (unit == UNIT_LSTM)
        return lstm_backward(saved, d, sums);
    if (unit == UNIT_GRU)
        return gru_backward(saved, d, sums);
    sums->h2h[0] = sums->i2h[0] = d.h * saved[0];
    return (UnitState){real_all(0), real_all(0)};
}
