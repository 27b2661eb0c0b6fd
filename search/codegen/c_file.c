// All code is written with the prefix `model`, and write_code replaces that by the user's prefix.
// Users' text, such as the names of classes, bypasses the replacement and only enters string
// literals.
#include "search/codegen/c_file.h"

#include "search/codegen/c_calls.h"
#include "search/codegen/template.h"
#include "search/space/cost.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#define C_FILE_PREFIX "model" // unless the user gives another

enum { MAX_PREFIX = 32, NUMBERS_ON_A_LINE = 5 };

typedef struct {
    FILE *file;
    const char *prefix;
    const Graph *graph;
    const Preprocessing *preprocessing;
    Placement placement;
    char **members; // by node: a parameter's member in the struct of constants, else NULL
    int outputs;
    float *answer; // the output that the self-test expects
    Pool pool;
} Writer;

bool c_file_check_prefix(const char *prefix, Error *error) {
    bool ok = isalpha((unsigned char)prefix[0]) && strlen(prefix) <= MAX_PREFIX;
    for (const char *c = prefix; *c; c++)
        ok &= listing_is_in_word(*c);
    return ok ||
           FAIL(error, "--prefix needs a letter, then up to %d letters, digits or _, not '%s'",
                MAX_PREFIX - 1, prefix);
}

// Copies code into the file, with the user's prefix wherever a word begins with model_ or MODEL_.
static void write_code(const Writer *writer, const char *code) {
    for (const char *c = code; *c;) {
        bool is_macro = strncmp(c, "MODEL_", 6) == 0;
        if ((!is_macro && strncmp(c, "model_", 6) != 0) ||
            (c > code && listing_is_in_word(c[-1]))) {
            fputc(*c++, writer->file);
            continue;
        }
        for (const char *letter = writer->prefix; *letter; letter++)
            fputc(is_macro ? toupper((unsigned char)*letter) : *letter, writer->file);
        c += strlen(C_FILE_PREFIX);
    }
}

static PRINTF_LIKE(2) void print(const Writer *writer, const char *format, ...) {
    char code[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(code, sizeof code, format, arguments);
    va_end(arguments);
    write_code(writer, code);
}

// Makes a unique C identifier of each parameter's name. That name begins with a cell's id, which
// may begin with a digit or with the prefix, or may differ from another id only in - and _.
static void name_members(Writer *writer) {
    Labels taken = {0};
    for (NodeId id = 0; id < writer->graph->count; id++) {
        const char *name = writer->graph->nodes[id].name;
        if (writer->graph->nodes[id].op != OP_PARAMETER)
            continue;
        bool is_plain = islower((unsigned char)name[0]) && strstr(name, C_FILE_PREFIX) != name;
        Phrase member = phrase_format("%s%s", is_plain ? "" : "cell_", name);
        for (char *c = member.text; *c; c++)
            *c = listing_is_in_word(*c) ? *c : '_';
        if (labels_find(&taken, member.text) >= 0)
            phrase_append(&member, "_%d", id);
        labels_intern(&taken, member.text);
        writer->members[id] = pool_adopt(&writer->pool, text_format("%s", member.text));
    }
    labels_free(&taken);
}

// Finds a parameter by name, in the first network if several are averaged. Returns NO_NODE if there
// is none.
static NodeId find_parameter(const Graph *graph, const char *name) {
    Phrase averaged = phrase_format("net1.%s", name);
    for (NodeId id = 0; id < graph->count; id++)
        if (graph->nodes[id].op == OP_PARAMETER &&
            (text_equal(graph->nodes[id].name, name) ||
             text_equal(graph->nodes[id].name, averaged.text)))
            return id;
    return NO_NODE;
}

// Computes the self-test's answer: the engine's output for the input that the template's
// model_make_noise generates. The two generators must stay alike.
static void find_answer(Writer *writer, Evaluator *evaluator) {
    const Node *nodes = writer->graph->nodes;
    const float *mean = nodes[find_parameter(writer->graph, LOWER_INPUT_MEAN)].initial.values;
    const float *factor = nodes[find_parameter(writer->graph, LOWER_INPUT_FACTOR)].initial.values;
    size_t count = shape_count(nodes[0].shape), positions = shape_positions(nodes[0].shape);
    float *input = POOL_NEW(&writer->pool, float, count);
    uint32_t state = 1;
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525 + 1013904223;
        input[i] =
            mean[i / positions] + ((float)(state >> 8) / 4194304 - 2) / factor[i / positions];
    }
    evaluator_predict(evaluator, &(const float *){input}, 1, writer->answer);
}

static void write_introduction(const Writer *writer) {
    Shape shape = writer->preprocessing->shape;
    const char *axes = shape.rank == 2   ? "[steps]"
                       : shape.rank == 3 ? "[height][width]"
                                         : "[depth][height][width]";
    Phrase sizes = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        phrase_append(&sizes, "[%d]", shape.dims[axis]);
    Cost cost = cost_of_graph(writer->graph);
    print(writer,
          "// A neural network, found and trained by nas. It is C99 in float32, needs only libm,\n"
          "// and allocates nothing.\n"
          "//\n"
          "//   Input    float%s, as [channels]%s, %s\n"
          "//   Output   float[%d], %s\n"
          "//   Flash    %.0f bytes of constants, and the code\n"
          "//   RAM      %.0f bytes of input, output and workspace, and a little stack\n"
          "//   Work     %.0f multiply-adds\n"
          "//\n"
          "// To use this file as its own header, define MODEL_DECLARATIONS_ONLY first.\n",
          sizes.text, axes,
          writer->preprocessing->options.is_sound ? "from -1 to 1: divide 16-bit samples by 32768"
                                                  : "in the units of the training data",
          writer->outputs, writer->preprocessing->task->output_meaning, cost.flash, cost.ram,
          cost.macs);
}

static void write_names(const Writer *writer, const char *macro, Names names) {
    print(writer, "#define %s { \\\n", macro);
    listing_write_strings(writer->file, LANGUAGE_C, names);
    print(writer, "}\n");
}

static void write_declarations(const Writer *writer) {
    const Preprocessing *preprocessing = writer->preprocessing;
    Names channels = preprocessing_channel_names(preprocessing);
    Phrase rate = {0};
    if (preprocessing->options.rate > 0)
        rate = phrase_format("#define MODEL_SAMPLE_RATE %.9g\n", preprocessing->options.rate);
    print(writer,
          "#ifndef MODEL_INPUT_SIZE\n"
          "#define MODEL_INPUT_SIZE %zu\n"
          "#define MODEL_INPUT_CHANNELS %d\n"
          "#define MODEL_OUTPUT_SIZE %d\n"
          "#define MODEL_WORKSPACE_BYTES %zu\n%s\n"
          "// These initialize arrays of strings, and take no room unless they are used.\n",
          shape_count(preprocessing->shape), preprocessing->shape.dims[0], writer->outputs,
          sizeof(float) * writer->placement.workspace, rate.text);
    if (channels.count)
        write_names(writer, "MODEL_CHANNEL_NAMES", channels);
    Phrase macro = phrase_format("MODEL_%s_NAMES", preprocessing->task->output_noun);
    write_names(writer, listing_capitals(macro.text).text,
                preprocessing_output_names(preprocessing));
    print(writer, "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                  "// Runs one case, in which NaN marks a missing value. The workspace is aligned\n"
                  "// for floats, and keeps nothing between calls. The three must not overlap.\n"
                  "void model_predict(const float *input, float *output, void *workspace);\n\n"
                  "// Runs a made-up case in these buffers, and counts the outputs that differ\n"
                  "// from those of nas. So 0 means that all is well.\n"
                  "int model_self_test(float *input, float *output, void *workspace);\n\n"
                  "#ifdef __cplusplus\n}\n#endif\n#endif\n\n");
}

// Writes nine significant digits, which is enough for a compiler to recover each float exactly.
static bool write_values(const Writer *writer, const char *member, const float *values,
                         size_t count, Error *error) {
    print(writer, "    .%s = {", member);
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            return FAIL(error, "the model's %s is not finite", member);
        fprintf(writer->file, "%s % .8ef,", i % NUMBERS_ON_A_LINE ? "" : "\n      ", values[i]);
    }
    print(writer, "\n    },\n");
    return true;
}

// All constants are members of one struct. Separate arrays could be padded or merged, and the flash
// that they take would then depend on the compiler.
static void write_struct(const Writer *writer) {
    print(writer, "struct model_constants {\n");
    for (NodeId id = 0; id < writer->graph->count; id++) {
        Shape shape = writer->graph->nodes[id].shape;
        if (!writer->members[id])
            continue;
        print(writer, "    float %s[%d", writer->members[id], shape.dims[0]);
        for (int axis = 1; axis < shape.rank && shape_count_from(shape, axis) > 1; axis++)
            print(writer, " * %d", shape.dims[axis]);
        print(writer, "];\n");
    }
    print(writer,
          "    float known_answer[MODEL_OUTPUT_SIZE];\n};\n\n"
          "extern const struct model_constants model_constants; // at the end of the file\n\n");
}

static bool write_constants(const Writer *writer, Error *error) {
    print(writer, "const struct model_constants model_constants = {\n");
    for (NodeId id = 0; id < writer->graph->count; id++) {
        const Node *node = &writer->graph->nodes[id];
        if (writer->members[id] && !write_values(writer, writer->members[id], node->initial.values,
                                                 shape_count(node->shape), error))
            return false;
    }
    bool ok = write_values(writer, "known_answer", writer->answer, writer->outputs, error);
    print(writer, "};\n");
    return ok;
}

// The tolerance for a probability is relative, so that an error shows in the small ones even if one
// class is certain. For a target, it also grows with the target's standard deviation.
static void write_self_test(FILE *file, const Writer *writer) {
    const Graph *graph = writer->graph;
    Phrase tolerance = {"1e-3f * expected + 1e-9f"};
    NodeId deviation = find_parameter(graph, TASK_OUTPUT_DEVIATION);
    if (deviation != NO_NODE)
        tolerance =
            phrase_format("1e-4f * (fabsf(expected) + k->%s[i])", writer->members[deviation]);
    fprintf(file,
            "int model_self_test(float *input, float *output, void *workspace) {\n"
            "    const struct model_constants *k = &model_constants;\n"
            "    int wrong = 0;\n"
            "    model_make_noise(input, k->%s, k->%s, %d, %d);\n"
            "    model_predict(input, output, workspace);\n"
            "    for (int i = 0; i < MODEL_OUTPUT_SIZE; i++) {\n"
            "        float expected = k->known_answer[i];\n"
            "        wrong += !(fabsf(output[i] - expected) <= %s);\n"
            "    }\n"
            "    return wrong;\n"
            "}\n\n",
            writer->members[find_parameter(graph, LOWER_INPUT_MEAN)],
            writer->members[find_parameter(graph, LOWER_INPUT_FACTOR)],
            graph_shape(graph, 0).dims[1], shape_positions(graph_shape(graph, 0)), tolerance.text);
}

// The two public functions are generated first, because they decide which of the template's
// functions go above them.
static bool write_functions(const Writer *writer, Error *error) {
    Listing entries, layers;
    listing_open(&entries);
    fputs("void model_predict(const float *input, float *output, void *workspace) {\n"
          "    const struct model_constants *k = &model_constants;\n"
          "    float *work = workspace;\n",
          entries.file);
    bool ok = c_calls_write(entries.file, writer->graph, writer->placement, writer->members, error);
    fputs("}\n\n", entries.file);
    write_self_test(entries.file, writer);
    ok = listing_close(&entries, error) && ok;
    listing_open(&layers);
    if (ok)
        template_write_needed(layers.file, LANGUAGE_C, entries.bytes.data);
    ok = listing_close(&layers, error) && ok;
    if (ok) {
        print(writer,
              "// In the layers, y is the output, and a tensor is [channels][size...].\n\n");
        write_code(writer, layers.bytes.data);
        write_code(writer, entries.bytes.data);
    }
    free(entries.bytes.data);
    free(layers.bytes.data);
    return ok;
}

bool c_file_write(const ExportSource *source, ExportFiles *files, Error *error) {
    Trained *trained = source->trained;
    const Graph *graph = &trained->graph;
    Listing listing;
    listing_open(&listing);
    Writer writer = {.file = listing.file,
                     .prefix = source->prefix ?: C_FILE_PREFIX,
                     .graph = graph,
                     .preprocessing = &trained->model.preprocessing,
                     .placement = placement_of(graph),
                     .outputs = graph_shape(graph, graph->count - 1).dims[1]};
    pool_adopt(&writer.pool, writer.placement.places);
    writer.members = POOL_NEW(&writer.pool, char *, graph->count);
    writer.answer = POOL_NEW(&writer.pool, float, writer.outputs);
    name_members(&writer);
    find_answer(&writer, &trained->model.evaluator);

    write_introduction(&writer);
    write_declarations(&writer);
    print(&writer, "#ifndef MODEL_DECLARATIONS_ONLY\n#include <math.h>\n#include <stddef.h>\n\n");
    write_struct(&writer);
    bool ok = write_functions(&writer, error) && write_constants(&writer, error);
    print(&writer, "#endif\n");
    ok = listing_close(&listing, error) && ok;
    files->main = listing.bytes;
    pool_free(&writer.pool);
    return ok;
}
