#include "nn/recurrence.h"

#include <stddef.h>

const char *const direction_names[] = {"forward", "reverse", "bidirectional", NULL};

void recurrence_first_bias(Unit unit, int width, float forget_bias, float *bias) {
    for (int i = 0; i < UNIT_GATES(unit) * width; i++)
        bias[i] = unit == UNIT_LSTM && i / width == LSTM_FORGET ? forget_bias : 0;
}
