#include "search/firmware/instructions.h"

#include "base/numbers.h"

#include <stdlib.h>

// This covers the error of the fit, and branches that depend on the data.
#define MARGIN 1.04

// The code of model_predict itself, and what each argument of a call adds.
enum { ENTRY_INSTRUCTIONS = 40, ENTRY_BYTES = 60, ARGUMENT_BYTES = 4 };

// A function of the export, with a bit for each procedure and each activation that needs it.
typedef struct {
    int bytes;
    uint64_t procedures, activations;
} CodePart;

#include "search/firmware/prices.h"

#define TURNS(...) memcpy(turns, (double[MAX_LOOPS]){1, __VA_ARGS__}, sizeof(double[MAX_LOOPS]))

typedef struct {
    int depth, height, width, rank, taps, dilation;
} Sweep;

static Sweep sweep_of(const int *n) {
    return (Sweep){n[0], n[1], n[2], n[3], n[4], n[5]};
}

// The taps of a filter on the axis that is `axis` from the last.
static int taps_on(Sweep s, int axis) {
    return s.rank > axis ? s.taps : 1;
}

// Counts the pairs of a position and a tap that lie within an axis.
static double overlap(int size, int taps, int dilation) {
    double sum = 0;
    for (int tap = 0; tap < taps; tap++)
        sum += MAX(size - abs(tap - taps / 2) * dilation, 0);
    return sum;
}

// Counts the pairs of a line and a row of the filter that lie within the tensor.
static double rows_inside(Sweep s) {
    return overlap(s.depth, taps_on(s, 2), s.dilation) *
           overlap(s.height, taps_on(s, 1), s.dilation);
}

static void count_conv(double *turns, int inputs, double outputs, Sweep s) {
    double lines = outputs * s.depth * s.height, rows = outputs * rows_inside(s);
    int reaching = 2 * MIN(s.taps / 2, (s.width - 1) / s.dilation) + 1, fours = inputs / 4;
    double taps = rows * reaching, sums = rows * overlap(s.width, s.taps, s.dilation);
    TURNS(outputs, lines, lines * s.width, lines * taps_on(s, 2) * taps_on(s, 1), rows,
          rows * s.taps, taps, taps * (fours > 0), taps * (inputs % 4 > 0), taps * fours,
          taps * (inputs % 4), sums * fours, sums * (inputs % 4));
}

static void count_depthwise1d(double *turns, double channels, int length, int taps, int dilation) {
    int blocks = MAX(length - (taps - 1) * dilation, 0) / 4, singles = length - 4 * blocks;
    TURNS(channels, channels * blocks, channels * blocks * taps, channels * singles,
          channels * singles * taps,
          channels * (overlap(length, taps, dilation) - 4.0 * blocks * taps));
}

static void count_conv_int8(double *turns, double inputs, double outputs, Sweep s) {
    double whole = 0, singles = 0; // of one row: gatherings of four codes, and of one at an end
    int count = MIN(s.width, 4), per_line = divide_up(s.width, 4);
    for (int next = 0; next < s.width; next += 4)
        for (int tap = 0; tap < s.taps; tap++) {
            int first = MIN(next, s.width - count) + (tap - s.taps / 2) * s.dilation;
            int inside = MAX(MIN(first + 4, s.width) - MAX(first, 0), 0);
            whole += inside == 4;
            singles += inside % 4;
        }
    double lines = (double)s.depth * s.height, blocks = lines * per_line, inside = rows_inside(s);
    double rows = taps_on(s, 2) * taps_on(s, 1), taps = blocks * rows * s.taps;
    TURNS(lines, blocks, blocks * rows, inside * per_line, inside * whole, taps - inside * whole,
          taps * inputs, inside * singles, inside * singles * inputs, blocks * outputs,
          blocks * outputs * count, blocks * outputs * ceil(inputs * rows * s.taps / 4));
}

static void count_depthwise_int8(double *turns, double channels, Sweep s) {
    int per_row = s.taps / 2 + 1, fours = s.width / 4;
    double rows = taps_on(s, 2) * taps_on(s, 1), pairs = rows * per_row;
    double lines = channels * s.depth * s.height, blocks = lines * divide_up(s.width, 4);
    double padded = (double)(s.depth + (taps_on(s, 2) - 1) * s.dilation) *
                    (s.height + (taps_on(s, 1) - 1) * s.dilation) *
                    (s.width + (s.taps - 1) * s.dilation);
    TURNS(padded, channels, channels * rows, channels * pairs, channels * s.depth, lines,
          lines * fours, lines * (s.width % 4), lines * (s.width % 4 > 0), lines * (fours > 0),
          pairs, blocks, blocks * pairs);
}

static int window_of(int size, int new_size) {
    return size - (new_size - 1) * (size / new_size);
}

// `n` holds the channels, and the three sizes before and after.
static void count_pool(double *turns, const int *n) {
    double lines = (double)n[0] * n[4] * n[5], outputs = lines * n[6];
    double rows = outputs * window_of(n[1], n[4]) * window_of(n[2], n[5]);
    TURNS(lines, outputs, rows, rows * window_of(n[3], n[6]));
}

static void count_pool1d(double *turns, const int *n, int takes_max) {
    double outputs = (double)n[0] * n[2], window = window_of(n[1], n[2]);
    TURNS(n[0], outputs, outputs * (window > 2), outputs * (window - 2), outputs * takes_max,
          outputs * (window - 2) * takes_max);
}

void instructions_count_turns(Procedure procedure, const int *n, double turns[MAX_LOOPS]) {
    double first = n[0], two = first * n[1], three = two * n[2];
    switch (procedure) {
    case PROCEDURE_SCALE_INPUT:
    case PROCEDURE_QUANTIZE_INPUT:
        TURNS(first, two, two * divide_up(n[2], 32), three);
        return;
    case PROCEDURE_CONV:
        return count_conv(turns, n[0], n[1], sweep_of(n + 2));
    case PROCEDURE_DEPTHWISE:
        return count_conv(turns, 1, n[0], sweep_of(n + 1));
    case PROCEDURE_DEPTHWISE1D:
        return count_depthwise1d(turns, n[0], n[1], n[2], n[3]);
    case PROCEDURE_CONV_INT8:
        return count_conv_int8(turns, n[0], n[1], sweep_of(n + 2));
    case PROCEDURE_DEPTHWISE_INT8:
        return count_depthwise_int8(turns, n[0], sweep_of(n + 1));
    case PROCEDURE_DEPTHWISE1D_INT8:
        return count_depthwise_int8(turns, n[0], (Sweep){1, 1, n[1], 1, n[2], n[3]});
    case PROCEDURE_POINTWISE_INT8: {
        double blocks = divide_up(n[2], 4);
        TURNS(blocks, blocks * n[0], blocks * n[1], blocks * n[1] * divide_up(n[0], 4));
        return;
    }
    case PROCEDURE_THREE_TAPS_INT8:
        TURNS(first, first * MIN(n[1], n[2]), first * clamp(n[1] - n[2], 0, n[2]), two);
        return;
    case PROCEDURE_POOL:
    case PROCEDURE_POOL_INT8:
        return count_pool(turns, n + (procedure == PROCEDURE_POOL));
    case PROCEDURE_POOL1D:
        return count_pool1d(turns, n + 1, n[0]);
    case PROCEDURE_MAX1D_INT8:
    case PROCEDURE_MEAN1D_INT8:
        return count_pool1d(turns, n, false);
    case PROCEDURE_RNN:
    case PROCEDURE_GRU:
    case PROCEDURE_LSTM:
        TURNS(n[1], n[2], (double)n[1] * n[2], three, (n[2] - 1.0) * n[1] * n[1]);
        return;
    case PROCEDURE_INPUT_SPECTROGRAM:
    case PROCEDURE_SPECTROGRAM:
        TURNS(first, first * n[4], first * n[4] * n[2], first * n[4] * n[2] * log2(n[2]),
              first * n[5] * n[6]);
        return;
    case PROCEDURE_CROP:
        TURNS(first, first * n[2]);
        return;
    default: // a loop over the first number, and one within it over any second
        TURNS(first, procedure == PROCEDURE_ACTIVATE ? 0 : two,
              n[1] * (procedure != PROCEDURE_ACTIVATE));
    }
}

// An activation that has no price yet is taken to be as dear as the dearest.
static const double *prices_of(const Statement *statement) {
    if (statement->procedure != PROCEDURE_ACTIVATE)
        return procedure_prices[statement->procedure];
    const double *own = activation_prices[statement->numbers[1]];
    return own[1] ? own : activation_prices[ACTIVATION_MISH];
}

double instructions_of(const Routine *routine) {
    double sum = ENTRY_INSTRUCTIONS;
    for (int i = 0; i < routine->statement_count; i++) {
        const Statement *statement = &routine->statements[i];
        const double *prices = prices_of(statement);
        double turns[MAX_LOOPS];
        instructions_count_turns(statement->procedure, statement->numbers, turns);
        for (int loop = 0; loop < MAX_LOOPS; loop++)
            sum += turns[loop] * prices[loop];
    }
    return ceil(MARGIN * sum);
}

double instructions_code_bytes(const Routine *routine) {
    CodePart used = {ENTRY_BYTES};
    for (int i = 0; i < routine->statement_count; i++) {
        const Statement *statement = &routine->statements[i];
        used.bytes += ARGUMENT_BYTES * (statement->address_count + statement->number_count);
        used.procedures |= 1ULL << statement->procedure;
        if (statement->procedure == PROCEDURE_ACTIVATE)
            used.activations |= 1ULL << statement->numbers[1];
    }
    for (int i = 0; i < COUNT_OF(code_parts); i++)
        if (code_parts[i].procedures & used.procedures ||
            code_parts[i].activations & used.activations)
            used.bytes += code_parts[i].bytes;
    return used.bytes;
}
