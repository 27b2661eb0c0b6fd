#include "search/codegen/c_entries.h"

#include "base/numbers.h"

#include <float.h>
#include <math.h>

bool c_entries_has_stream(const Preprocessing *preprocessing) {
    return preprocessing->shape.rank == 2;
}

// A model of logs answers as often as it had windows in training, and another four times a window.
static void declare_stream(FILE *file, const Preprocessing *preprocessing) {
    int stride =
        options_stride(&preprocessing->options) ?: MAX(preprocessing->shape.dims[1] / 4, 1);
    fprintf(file,
            "#ifndef MODEL_STRIDE\n"
            "#define MODEL_STRIDE %d // samples from one answer of model_push to the next\n"
            "#endif\n\n"
            "// Zero it to begin, and again after a break in the samples.\n"
            "struct model_stream {\n"
            "    float window[MODEL_INPUT_SIZE];\n"
            "    int32_t count;\n"
            "};\n\n"
            "// Takes one sample, with a value for each channel. Returns 1 if that completes a\n"
            "// window, and then writes its prediction to `output`.\n"
            "int model_push(struct model_stream *stream, const float *sample, float *output,\n"
            "               void *workspace);\n\n",
            stride);
}

void c_entries_declare(FILE *file, const Preprocessing *preprocessing) {
    fputs("// Runs one case, in which NaN marks a missing value. The workspace is aligned\n"
          "// for floats, and keeps nothing between calls. The three must not overlap.\n"
          "void model_predict(const float *input, float *output, void *workspace);\n\n"
          "// The same for a sensor's integers, each of which stands for itself times its\n"
          "// channel's unit. If `units` is NULL, they are all 1.\n"
          "void model_predict_int16(const int16_t *input, const float *units, float *output,\n"
          "                         void *workspace);\n\n"
          "// Returns 0 for a healthy input, or else either or both of these bits.\n"
          "int model_check_input(const float *input);\n"
          "#define MODEL_INPUT_FLAT 1 // a channel is constant, unlike in training\n"
          "#define MODEL_INPUT_FAR 2  // a value lies far outside the range of training\n\n",
          file);
    if (c_entries_has_stream(preprocessing))
        declare_stream(file, preprocessing);
    fputs("// Runs a made-up case in these buffers, and counts the outputs that differ\n"
          "// from those of nas. So 0 means that all is well.\n"
          "int model_self_test(float *input, float *output, void *workspace);\n\n",
          file);
}

static double as_float(double value) {
    return fmin(fmax(value, -FLT_MAX), FLT_MAX);
}

// The limits are in the code, so they take no flash unless the function is used. The first release
// noted no ranges, and for its models only an infinite value is far.
static void define_check(FILE *file, const Preprocessing *preprocessing) {
    size_t count = shape_count_from(preprocessing->shape, 1);
    fputs("int model_check_input(const float *input) {\n    int found = 0;\n", file);
    for (int c = 0; c < preprocessing->shape.dims[0]; c++) {
        Range range = preprocessing->channel_ranges ? preprocessing->channel_ranges[c]
                                                    : (Range){-FLT_MAX, FLT_MAX};
        fprintf(file, "    found |= model_check_channel(input + %zu, %zu, %.8ef, %.8ef)%s;\n",
                c * count, count, as_float((double)range.low - range.margin),
                as_float((double)range.high + range.margin),
                !range.rests && count > 1 ? "" : " & MODEL_INPUT_FAR");
    }
    fputs("    return found;\n}\n\n", file);
}

static void define_push(FILE *file) {
    fputs("int model_push(struct model_stream *stream, const float *sample, float *output,\n"
          "               void *workspace) {\n"
          "    const int32_t steps = MODEL_INPUT_SIZE / MODEL_INPUT_CHANNELS;\n"
          "    if (stream->count == steps) { // the last window has stayed whole until now\n"
          "        for (int32_t i = MODEL_STRIDE; i < MODEL_INPUT_SIZE; i++)\n"
          "            stream->window[i - (MODEL_STRIDE)] = stream->window[i];\n"
          "        stream->count -= MODEL_STRIDE;\n"
          "    }\n"
          "    for (int c = 0; stream->count >= 0 && c < MODEL_INPUT_CHANNELS; c++)\n"
          "        stream->window[c * steps + stream->count] = sample[c];\n"
          "    if (++stream->count < steps)\n"
          "        return 0;\n"
          "    model_predict(stream->window, output, workspace);\n"
          "    return 1;\n"
          "}\n\n",
          file);
}

// The tolerance for a probability is relative, so that an error shows in the small ones even if one
// class is certain. For a target, it also grows with the target's standard deviation.
static void define_self_test(FILE *file, Shape shape, SelfTest test) {
    Phrase tolerance = test.deviation
                           ? phrase_format("1e-4f * (fabsf(expected) + k->%s[i])", test.deviation)
                           : (Phrase){"1e-3f * expected + 1e-9f"};
    fprintf(file,
            "int model_self_test(float *input, float *output, void *workspace) {\n"
            "    const struct model_constants *k = &model_constants;\n"
            "    int wrong = 0;\n"
            "    model_make_noise(input, k->%s, k->%s, %d, %zu);\n"
            "    model_predict(input, output, workspace);\n"
            "    for (int i = 0; i < MODEL_OUTPUT_SIZE; i++) {\n"
            "        float expected = k->known_answer[i];\n"
            "        wrong += !(fabsf(output[i] - expected) <= %s);\n"
            "    }\n"
            "    return wrong;\n"
            "}\n\n",
            test.mean, test.factor, shape.dims[0], shape_count_from(shape, 1), tolerance.text);
}

void c_entries_define(FILE *file, const Preprocessing *preprocessing, SelfTest test) {
    fputs("void model_predict(const float *input, float *output, void *workspace) {\n"
          "    struct model_input values = {input, NULL, NULL, 0, 0};\n"
          "    model_run(&values, output, workspace);\n"
          "}\n\n"
          "void model_predict_int16(const int16_t *input, const float *units, float *output,\n"
          "                         void *workspace) {\n"
          "    struct model_input counts = {NULL, input, units, 0, 0};\n"
          "    model_run(&counts, output, workspace);\n"
          "}\n\n",
          file);
    define_check(file, preprocessing);
    if (c_entries_has_stream(preprocessing))
        define_push(file);
    define_self_test(file, preprocessing->shape, test);
}
