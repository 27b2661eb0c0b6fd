// All code is written with the prefix `model`, and write_code replaces that by the user's prefix.
// Users' text, such as the names of classes, bypasses the replacement and only enters string
// literals.
#include "search/codegen/c_file.h"

#include "search/codegen/c_calls.h"
#include "search/codegen/c_entries.h"
#include "search/codegen/template.h"
#include "search/firmware/run.h"
#include "search/space/cost.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

enum { MAX_PREFIX = 32, FLOATS_ON_A_LINE = 5, INTEGERS_ON_A_LINE = 8, CODES_ON_A_LINE = 16 };

typedef struct {
    FILE *file;
    const char *prefix;
    const Graph *graph;
    const Preprocessing *preprocessing;
    bool is_int8;
    Routine routine;
    char **members; // by constant: its name in the struct of constants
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

void c_file_write_code(FILE *file, const char *prefix, const char *code) {
    for (const char *c = code; *c;) {
        bool is_macro = strncmp(c, "MODEL_", 6) == 0;
        if ((!is_macro && strncmp(c, "model_", 6) != 0) ||
            (c > code && listing_is_in_word(c[-1]))) {
            fputc(*c++, file);
            continue;
        }
        for (const char *letter = prefix; *letter; letter++)
            fputc(is_macro ? toupper((unsigned char)*letter) : *letter, file);
        c += strlen(C_FILE_PREFIX);
    }
}

static void write_code(const Writer *writer, const char *code) {
    c_file_write_code(writer->file, writer->prefix, code);
}

static PRINTF_LIKE(2) void print(const Writer *writer, const char *format, ...) {
    char code[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(code, sizeof code, format, arguments);
    va_end(arguments);
    write_code(writer, code);
}

// Makes a unique C identifier of each constant's name. That name begins with a cell's id, which
// may begin with a digit or with the prefix, or may differ from another id only in - and _.
static void name_members(Writer *writer) {
    Labels taken = {0};
    for (int i = 0; i < writer->routine.constant_count; i++) {
        const char *name = writer->routine.constants[i].name;
        bool is_plain = islower((unsigned char)name[0]) && strstr(name, C_FILE_PREFIX) != name;
        Phrase member = phrase_format("%s%s", is_plain ? "" : "cell_", name);
        for (char *c = member.text; *c; c++)
            *c = listing_is_in_word(*c) ? *c : '_';
        if (labels_find(&taken, member.text) >= 0)
            phrase_append(&member, "_%d", i);
        labels_intern(&taken, member.text);
        writer->members[i] = pool_adopt(&writer->pool, text_format("%s", member.text));
    }
    labels_free(&taken);
}

// Finds a constant by name, in the first network if several are averaged. Returns -1 if there is
// none.
static int find_constant(const Routine *routine, const char *name) {
    Phrase averaged = phrase_format("net1.%s", name);
    for (int i = 0; i < routine->constant_count; i++)
        if (text_equal(routine->constants[i].name, name) ||
            text_equal(routine->constants[i].name, averaged.text))
            return i;
    return -1;
}

// Computes the self-test's answer, as `nas predict` would.
static void find_answer(Writer *writer, Evaluator *evaluator) {
    const Routine *routine = &writer->routine;
    Shape shape = graph_shape(writer->graph, 0);
    float *input = POOL_NEW(&writer->pool, float, routine->input_size);
    routine_make_noise(input, routine->constants[find_constant(routine, LOWER_INPUT_MEAN)].data,
                       routine->constants[find_constant(routine, LOWER_INPUT_FACTOR)].data,
                       shape.dims[1], shape_positions(shape));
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
    Cost cost = cost_of_routine(&writer->routine, writer->graph);
    print(writer,
          "// A neural network, found and trained by nas. It is C99 in %s, needs only libm,\n"
          "// and allocates nothing.\n"
          "//\n"
          "//   Input    float%s, as [channels]%s, %s\n"
          "//   Output   float[%d], %s\n"
          "//   Flash    %.0f bytes of constants, and about %.0f of code\n"
          "//   RAM      %.0f bytes of input, output and workspace, and a little stack\n"
          "//   Work     %.0f multiply-adds, in about %.0f instructions of a Cortex-M4\n"
          "//\n"
          "// To use this file as its own header, define MODEL_DECLARATIONS_ONLY first.\n",
          writer->is_int8 ? "int8" : "float32", sizes.text, axes,
          writer->preprocessing->options.is_sound ? "from -1 to 1: divide 16-bit samples by 32768"
                                                  : "in the units of the training data",
          writer->outputs, writer->preprocessing->task->output_meaning, cost.flash, cost.code,
          cost.ram, cost.macs, cost.instructions);
}

static void write_names(const Writer *writer, const char *macro, Names names) {
    print(writer, "#define %s { \\\n", macro);
    listing_write_strings(writer->file, LANGUAGE_C, names);
    print(writer, "}\n");
}

static void write_macros(const Writer *writer) {
    const Preprocessing *preprocessing = writer->preprocessing;
    Names channels = preprocessing_channel_names(preprocessing);
    Phrase rate = {0};
    if (preprocessing->options.rate > 0)
        rate = phrase_format("#define MODEL_SAMPLE_RATE %.9g\n", preprocessing->options.rate);
    print(writer,
          "#ifndef MODEL_INPUT_SIZE\n"
          "#include <stdint.h>\n\n"
          "#define MODEL_INPUT_SIZE %zu\n"
          "#define MODEL_INPUT_CHANNELS %d\n"
          "#define MODEL_OUTPUT_SIZE %d\n"
          "#define MODEL_WORKSPACE_BYTES %zu\n%s\n"
          "// These initialize arrays of strings, and take no room unless they are used.\n",
          shape_count(preprocessing->shape), preprocessing->shape.dims[0], writer->outputs,
          sizeof(float) * writer->routine.workspace, rate.text);
    if (channels.count)
        write_names(writer, "MODEL_CHANNEL_NAMES", channels);
    Phrase macro = phrase_format("MODEL_%s_NAMES", preprocessing->task->output_noun);
    write_names(writer, listing_capitals(macro.text).text,
                preprocessing_output_names(preprocessing));
}

static bool write_entry_declarations(const Writer *writer, Error *error) {
    Listing listing;
    listing_open(&listing);
    fputs("\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n", listing.file);
    c_entries_declare(listing.file, writer->preprocessing);
    fputs("#ifdef __cplusplus\n}\n#endif\n#endif\n\n", listing.file);
    bool ok = listing_close(&listing, error);
    if (ok)
        write_code(writer, listing.bytes.data);
    free(listing.bytes.data);
    return ok;
}

// Writes nine significant digits, which is enough for a compiler to recover each float exactly.
static bool write_values(const Writer *writer, const char *member, Constant constant,
                         Error *error) {
    size_t on_a_line = constant.element == ELEMENT_FLOAT  ? FLOATS_ON_A_LINE
                       : constant.element == ELEMENT_INT8 ? CODES_ON_A_LINE
                                                          : INTEGERS_ON_A_LINE;
    print(writer, "    .%s = {", member);
    for (size_t i = 0; i < shape_count(constant.shape); i++) {
        fputs(i % on_a_line ? "" : "\n      ", writer->file);
        if (constant.element == ELEMENT_INT8)
            fprintf(writer->file, "%4d,", ((const int8_t *)constant.data)[i]);
        else if (constant.element == ELEMENT_INT16)
            fprintf(writer->file, " %d,", ((const int16_t *)constant.data)[i]);
        else if (constant.element == ELEMENT_INT32)
            fprintf(writer->file, " %d,", ((const int32_t *)constant.data)[i]);
        else if (isfinite(((const float *)constant.data)[i]))
            fprintf(writer->file, " % .8ef,", ((const float *)constant.data)[i]);
        else
            return FAIL(error, "the model's %s is not finite", member);
    }
    print(writer, "\n    },\n");
    return true;
}

// All constants are members of one struct, the widest first. Separate arrays could be padded or
// merged, and the flash that they take would then depend on the compiler.
static void write_struct(const Writer *writer) {
    print(writer, "struct model_constants {\n    float known_answer[MODEL_OUTPUT_SIZE];\n");
    for (Element element = ELEMENT_FLOAT; element <= ELEMENT_INT8; element++)
        for (int i = 0; i < writer->routine.constant_count; i++) {
            Shape shape = writer->routine.constants[i].shape;
            if (writer->routine.constants[i].element != element)
                continue;
            print(writer, "    %s %s[%d", c_calls_type(element), writer->members[i], shape.dims[0]);
            for (int axis = 1; axis < shape.rank && shape_count_from(shape, axis) > 1; axis++)
                print(writer, " * %d", shape.dims[axis]);
            print(writer, "];\n");
        }
    print(
        writer,
        "};\n\nextern const struct model_constants model_constants; // at the end of the file\n\n");
}

static bool write_constants(const Writer *writer, Error *error) {
    print(writer, "const struct model_constants model_constants = {\n");
    Constant answer = {.shape = SHAPE(writer->outputs), .data = writer->answer};
    bool ok = write_values(writer, "known_answer", answer, error);
    for (int i = 0; ok && i < writer->routine.constant_count; i++)
        ok = write_values(writer, writer->members[i], writer->routine.constants[i], error);
    print(writer, "};\n");
    return ok;
}

static const char *member_named(const Writer *writer, const char *name) {
    int index = find_constant(&writer->routine, name);
    return index < 0 ? NULL : writer->members[index];
}

// The model's own functions are generated first, because they decide which of the template's
// functions go above them.
static bool write_functions(const Writer *writer, Error *error) {
    Listing entries, layers;
    listing_open(&entries);
    fputs("MODEL_LAYER void model_run(struct model_input *input, float *output, float *work) "
          "{\n"
          "    const struct model_constants *k = &model_constants;\n",
          entries.file);
    c_calls_write(entries.file, &writer->routine, writer->members);
    fputs("}\n\n", entries.file);
    c_entries_define(entries.file, writer->preprocessing,
                     (SelfTest){.mean = member_named(writer, LOWER_INPUT_MEAN),
                                .factor = member_named(writer, LOWER_INPUT_FACTOR),
                                .deviation = member_named(writer, TASK_OUTPUT_DEVIATION)});
    bool ok = listing_close(&entries, error);
    listing_open(&layers);
    if (ok)
        template_write_needed(layers.file, LANGUAGE_C, entries.bytes.data);
    ok = listing_close(&layers, error) && ok;
    if (ok) {
        print(
            writer, "// In the layers, y is the output, and a tensor is [channels][size...].\n%s\n",
            writer->is_int8 ? "// An int8 code q stands for the value scale * (q - zero).\n" : "");
        write_code(writer, layers.bytes.data);
        write_code(writer, entries.bytes.data);
    }
    free(entries.bytes.data);
    free(layers.bytes.data);
    return ok;
}

static bool write_file(Writer *writer, Evaluator *evaluator, Error *error) {
    writer->members = POOL_NEW(&writer->pool, char *, writer->routine.constant_count);
    writer->answer = POOL_NEW(&writer->pool, float, writer->outputs);
    name_members(writer);
    find_answer(writer, evaluator);

    write_introduction(writer);
    write_macros(writer);
    if (!write_entry_declarations(writer, error))
        return false;
    print(writer, "#ifndef MODEL_DECLARATIONS_ONLY\n%s\n", template_c_prelude());
    write_struct(writer);
    bool ok = write_functions(writer, error) && write_constants(writer, error);
    print(writer,
          "\n#if defined(__GNUC__) && !defined(__clang__)\n#pragma GCC pop_options\n#endif\n"
          "#endif\n");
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
                     .is_int8 = trained->model.codings != NULL,
                     .outputs = graph_shape(graph, graph->count - 1).dims[1]};
    bool ok = routine_compile(&writer.routine, graph, trained->model.codings, error) &&
              write_file(&writer, &trained->model.evaluator, error);
    ok = listing_close(&listing, error) && ok;
    files->main = listing.bytes;
    routine_free(&writer.routine);
    pool_free(&writer.pool);
    return ok;
}
