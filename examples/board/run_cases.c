// Runs model.c on the emulated board: its self-test, and then each case in cases.bin, if there is
// such a file of raw float32 values. The outputs go to outputs.bin.
#include "board.h"
#include "model.c" // NOLINT(bugprone-suspicious-include): an export has no header

#include <stdio.h>

static float input[MODEL_INPUT_SIZE], output[MODEL_OUTPUT_SIZE];
static float workspace[MODEL_WORKSPACE_BYTES / sizeof(float)];

static unsigned long predict(void) {
    uint32_t start = BOARD_TICKS;
    model_predict(input, output, workspace);
    return board_instructions_since(start);
}

int main(void) {
    int wrong = model_self_test(input, output, workspace);
    unsigned long most = predict();
    FILE *cases = fopen("cases.bin", "rb"), *outputs = cases ? fopen("outputs.bin", "wb") : NULL;
    while (outputs && fread(input, sizeof input, 1, cases) == 1) {
        unsigned long instructions = predict();
        most = instructions > most ? instructions : most;
        fwrite(output, sizeof output, 1, outputs);
    }
    printf("The self-test %s. A prediction takes up to %lu instructions.\n",
           wrong ? "fails" : "passes", most);
    return wrong;
}
