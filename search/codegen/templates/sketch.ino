// Runs the model on numbers that arrive over the serial port, and prints its answers there.
#if STREAM
// Send one sample on each line, with a number for each channel, as in a row of a log.
#else
// Send one case on each line: MODEL_INPUT_SIZE numbers, one channel after the other.
#endif
// To read a sensor instead, replace read_values().
#include <Arduino.h>
#include <stdlib.h>

#include <model.h>

#if CLASSES
static const char *const names[] = MODEL_CLASS_NAMES;
#else
static const char *const names[] = MODEL_TARGET_NAMES;
#endif
#if STREAM
static struct model_stream stream;
static float sample[MODEL_INPUT_CHANNELS];
#else
static float input[MODEL_INPUT_SIZE];
#endif
static float output[MODEL_OUTPUT_SIZE];
static float workspace[MODEL_WORKSPACE_BYTES / sizeof(float)];

// Takes what has arrived, without waiting. Returns true once `values` holds a line of exactly
// `wanted` numbers, between commas or spaces. Any other line, such as a header, is left out.
static bool read_values(float *values, long wanted) {
    static char text[40];
    static size_t length;
    static long count;
    static bool is_faulty;
    while (Serial.available() > 0) {
        char c = (char)Serial.read();
        bool ends_line = c == '\n' || c == '\r';
        if (!ends_line && c != ',' && c != ' ' && c != '\t') {
            is_faulty |= length == sizeof text - 1;
            if (!is_faulty)
                text[length++] = c;
            continue;
        }
        if (length > 0 && !is_faulty) {
            char *end;
            text[length] = '\0';
            float value = (float)strtod(text, &end);
            is_faulty = *end != '\0' || count == wanted;
            if (!is_faulty)
                values[count++] = value;
        }
        length = 0;
        if (ends_line) {
            bool is_whole = !is_faulty && count == wanted;
            if (!is_whole && (is_faulty || count > 0))
                Serial.println("# a line was left out");
            count = 0;
            is_faulty = false;
            if (is_whole)
                return true;
        }
    }
    return false;
}

static void print_answer(const float *values) {
#if CLASSES
    int best = 0;
    for (int k = 1; k < MODEL_OUTPUT_SIZE; k++)
        if (output[k] > output[best])
            best = k;
    Serial.print(names[best]);
    Serial.print(" ");
    Serial.print(output[best], 4);
#else
    for (int k = 0; k < MODEL_OUTPUT_SIZE; k++) {
        Serial.print(k ? " " : "");
        Serial.print(names[k]);
        Serial.print(" ");
        Serial.print(output[k], 6);
    }
#endif
    int faults = model_check_input(values);
    if (faults & MODEL_INPUT_FLAT)
        Serial.print(" # a channel is flat");
    if (faults & MODEL_INPUT_FAR)
        Serial.print(" # a value is far outside the range of training");
    Serial.println("");
}

void setup() {
    Serial.begin(115200);
    while (!Serial && millis() < 3000) { // a USB port needs time to open
    }
#if STREAM
    int wrong = model_self_test(stream.window, output, workspace); // the stream is still empty
#else
    int wrong = model_self_test(input, output, workspace);
#endif
    Serial.println(wrong ? "# the self-test fails" : "# the self-test passes");
}

void loop() {
#if STREAM
    if (read_values(sample, MODEL_INPUT_CHANNELS) && model_push(&stream, sample, output, workspace))
        print_answer(stream.window);
#else
    if (read_values(input, MODEL_INPUT_SIZE)) {
        model_predict(input, output, workspace);
        print_answer(input);
    }
#endif
}
