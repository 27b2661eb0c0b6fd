#include "search/codegen/torch_file.h"

#include "search/codegen/listing.h"
#include "search/codegen/template.h"
#include "search/codegen/torch_layers.h"
#include "search/data/io/npz.h"
#include "search/space/lower.h"

#include <stdlib.h>

typedef struct {
    FILE *file;
    NpzWriter weights;
    const Arch *arch; // of the network that is being written
    const Store *store;
    Phrase scope; // what its keys begin with
} Writer;

// The training data may well be called ecg.npz, and the module ecg.py.
char *torch_file_weights_path(const char *path, Error *error) {
    const char *dot = path ? strrchr(basename(path), '.') : NULL;
    if (!dot || dot == basename(path) || !text_equal(dot, ".py")) {
        error_set(error, "torch writes a module and its weights beside it; name the module with -o "
                         "FILE.py");
        return NULL;
    }
    char *weights = text_format("%.*s.npz", (int)(dot - path), path);
    if (!file_exists(weights))
        return weights;
    zip_t *archive = npz_open(weights, error);
    bool is_export = archive && npz_has_array(archive, "input_factor");
    if (archive)
        zip_discard(archive);
    if (is_export)
        return weights;
    error_set(error,
              "the weights would replace %s, which is not from an export; choose another "
              "name with -o",
              weights);
    free(weights);
    return NULL;
}

// An id that a user chose could be a keyword, or no identifier at all.
static Phrase variable_of(const Arch *arch, int from) {
    if (from == FROM_INPUT)
        return (Phrase){"x"};
    const char *id = arch->cells[from].id;
    if (id[0] == 'c' && !id[1 + strspn(id + 1, "0123456789")])
        return phrase_format("%s", id);
    Phrase name = phrase_format("cell%d_%s", from + 1, id);
    for (char *dash; (dash = strchr(name.text, '-'));)
        *dash = '_';
    return name;
}

static Phrase attribute_of(const Arch *arch, int cell, int side) {
    return phrase_format("%s_%s", variable_of(arch, cell).text, side_names[side]);
}

static void save_chain(Writer *writer, const char *attribute, const TorchChain *chain) {
    for (int i = 0; i < chain->count; i++) {
        const TorchLayer *layer = &chain->layers[i];
        Phrase place = chain->count > 1 ? phrase_format("%d.", i) : (Phrase){""};
        for (const TorchTensor *t = layer->tensors; t < layer->tensors + layer->count; t++)
            npz_add_floats(
                &writer->weights,
                phrase_format("%s%s.%s%s", writer->scope.text, attribute, place.text, t->key).text,
                t->shape, t->values);
    }
}

static void write_chain(Writer *writer, const char *attribute, const TorchChain *chain) {
    size_t columns = fprintf(writer->file, "        self.%s = ", attribute);
    for (int i = 0; i < chain->count; i++)
        columns += strlen(chain->layers[i].code) + (i ? strlen(", ") : strlen("nn.Sequential()"));
    if (chain->count < 2) {
        fprintf(writer->file, "%s\n", chain->count ? chain->layers[0].code : "nn.Identity()");
    } else if (columns <= LISTING_COLUMNS) {
        for (int i = 0; i < chain->count; i++)
            fprintf(writer->file, "%s%s", i ? ", " : "nn.Sequential(", chain->layers[i].code);
        fputs(")\n", writer->file);
    } else {
        fputs("nn.Sequential(\n", writer->file);
        for (int i = 0; i < chain->count; i++)
            fprintf(writer->file, "            %s,\n", chain->layers[i].code);
        fputs("        )\n", writer->file);
    }
    save_chain(writer, attribute, chain);
}

static bool write_side(Writer *writer, int index, int side, Error *error) {
    const Cell *cell = &writer->arch->cells[index];
    const Chain *steps = &cell->chains[side];
    Shape shape = arch_shape_of(writer->arch, steps->from);
    TorchChain chain = {0};
    bool ok = true;
    for (int i = 0; ok && i < steps->count; i++)
        ok = torch_chain_add(&chain, writer->store, arch_step_name(cell, side, i).text,
                             &steps->steps[i], &shape, cell->shape, error);
    if (ok && steps->count)
        write_chain(writer, attribute_of(writer->arch, index, side).text, &chain);
    pool_free(&chain.pool);
    return ok;
}

static bool write_layers(Writer *writer, Error *error) {
    const Arch *arch = writer->arch;
    for (int cell = 0; cell < arch->cell_count; cell++)
        if (!write_side(writer, cell, 0, error) || !write_side(writer, cell, 1, error))
            return false;
    TorchChain head = {0};
    Shape shape = arch_shape_of(arch, arch->cell_count - 1);
    bool ok = torch_chain_add(&head, writer->store, "head", &arch->head, &shape,
                              SHAPE(arch->outputs), error);
    if (ok)
        write_chain(writer, "head", &head);
    pool_free(&head.pool);
    return ok;
}

// Returns the expression for the network's scores.
static Phrase write_cells(const Writer *writer) {
    const Arch *arch = writer->arch;
    for (int i = 0; i < arch->cell_count; i++) {
        const Cell *cell = &arch->cells[i];
        Phrase ends[2];
        for (int side = 0; side < 2; side++) {
            Phrase source = variable_of(arch, cell->chains[side].from);
            ends[side] =
                cell->chains[side].count
                    ? phrase_format("self.%s(%s)", attribute_of(arch, i, side).text, source.text)
                    : source;
        }
        fprintf(writer->file, "        %s = %s %c %s  # %s\n", variable_of(arch, i).text,
                ends[0].text, cell->join == JOIN_SUM ? '+' : '*', ends[1].text,
                shape_phrase(cell->shape).text);
    }
    return phrase_format("self.head(%s)", variable_of(arch, arch->cell_count - 1).text);
}

static void begin_class(const Writer *writer, const char *name) {
    fprintf(writer->file,
            "class %s(nn.Module):\n"
            "    def __init__(self):\n"
            "        super().__init__()\n",
            name);
}

// A tensor of the scaling keeps its name, but for the dot. Those of several networks are stacked as
// their scores are: [networks, cases, ...].
static void write_buffer(Writer *writer, const char *name, const char *fill, const Store *stores,
                         int count) {
    Shape own = store_find(stores, name)->shape;
    Shape shape = count > 1 ? shape_join(SHAPE(count, 1), own) : own;
    Phrase key = phrase_format("%s", name), sizes = shape_phrase(shape);
    *strchr(key.text, '.') = '_';
    fprintf(writer->file, "        self.register_buffer(\"%s\", torch.%s(%.*s))\n", key.text, fill,
            (int)strlen(sizes.text) - 2, sizes.text + 1);
    float *values = NEW(float, shape_count(shape));
    for (int i = 0; i < count; i++) {
        float *part = store_read(&stores[i], store_find(&stores[i], name), PLANE_VALUE);
        memcpy(values + i * shape_count(own), part, shape_count(own) * sizeof(float));
        free(part);
    }
    npz_add_floats(&writer->weights, key.text, shape, values);
    free(values);
}

static bool write_member(Writer *writer, int index, Error *error) {
    writer->scope = phrase_format("networks.%d.", index);
    begin_class(writer, phrase_format("Network%d", index + 1).text);
    bool ok = write_layers(writer, error);
    fputs("\n    def forward(self, x):\n", writer->file);
    fprintf(writer->file, "        return %s\n\n\n", write_cells(writer).text);
    return ok;
}

static void write_members(const Writer *writer, int count) {
    bool fits = count <= 4;
    fprintf(writer->file, "        self.networks = nn.ModuleList(%s[",
            fits ? "" : "\n            ");
    for (int i = 0; i < count; i++)
        fprintf(writer->file, "%sNetwork%d()", !i ? "" : i % 6 ? ", " : ",\n             ", i + 1);
    fprintf(writer->file, "]%s)\n", fits ? "" : "\n        ");
}

// The logarithm of the sum of probabilities serves as the scores of their mean.
static Phrase write_average(const Writer *writer) {
    fputs("        scores = torch.stack([network(x) for network in self.networks])\n",
          writer->file);
    return writer->arch->task->has_targets
               ? (Phrase){"(scores * self.output_deviation).mean(0)"}
               : (Phrase){"scores.log_softmax(2).logsumexp(0)  # averages the probabilities"};
}

// The networks share their scaling, but for the deviation, which each has damped in its own way.
static bool write_model(Writer *writer, const Store *stores, int count, Error *error) {
    bool regresses = writer->arch->task->has_targets, ok = true;
    begin_class(writer, "Model");
    write_buffer(writer, LOWER_INPUT_MEAN, "zeros", stores, 1);
    write_buffer(writer, LOWER_INPUT_FACTOR, "ones", stores, 1);
    if (regresses) {
        write_buffer(writer, TASK_OUTPUT_MEAN, "zeros", stores, 1);
        write_buffer(writer, TASK_OUTPUT_DEVIATION, "ones", stores, count);
    }
    if (count == 1)
        ok = write_layers(writer, error);
    else
        write_members(writer, count);
    fprintf(writer->file,
            "\n    def forward(self, x):\n"
            "        \"\"\"From raw values without gaps to %s.\"\"\"\n"
            "        x = (x - self.input_mean) * self.input_factor\n",
            regresses ? "the targets in their own units" : "a score (logit) for each class");
    Phrase scores = count == 1 ? write_cells(writer) : write_average(writer);
    if (regresses)
        phrase_append(&scores, "%s + self.output_mean",
                      count == 1 ? " * self.output_deviation" : "");
    fprintf(writer->file,
            "        return %s\n\n"
            "    @torch.no_grad()\n"
            "    def predict(self, x):\n"
            "        \"\"\"The %s that `nas predict` gives. NaN marks a missing value.\"\"\"\n"
            "        x = torch.from_numpy(fill_gaps(x, self.input_mean.flatten().tolist()))\n"
            "        return self.eval()(x.to(self.input_mean))%s\n\n\n",
            scores.text, regresses ? "values" : "probabilities", regresses ? "" : ".softmax(1)");
    return ok;
}

static bool write_classes(Writer *writer, const Trained *trained, const Store *stores,
                          Error *error) {
    bool ok = true;
    for (int i = 0; ok && i < trained->best.count; i++) {
        writer->arch = &trained->best.archs[i];
        writer->store = &stores[i];
        ok = trained->best.count == 1 || write_member(writer, i, error);
    }
    ok = ok && write_model(writer, stores, trained->best.count, error);
    fputs("def load(path=WEIGHTS):\n"
          "    \"\"\"The trained model, in evaluation mode.\"\"\"\n"
          "    model = Model()\n"
          "    with np.load(path) as arrays:\n"
          "        model.load_state_dict({key: torch.tensor(arrays[key]) for key in arrays})\n"
          "    return model.eval()\n",
          writer->file);
    return ok;
}

static void write_names(FILE *file, const char *constant, Names names) {
    fprintf(file, "%s = [\n", constant);
    listing_write_strings(file, LANGUAGE_PYTHON, names);
    fputs("]\n", file);
}

static void write_heading(FILE *file, const Trained *trained) {
    const Preprocessing *preprocessing = &trained->model.preprocessing;
    const Arch *arch = &trained->best.archs[0];
    Names channels = preprocessing_channel_names(preprocessing);
    fprintf(file,
            "\"\"\"A neural network, found and trained by nas.\n\n"
            "load() gives it with its weights, and Model() gives it untrained. Its input is\n"
            "[cases, %s, channels first, in the units of the training data.\n"
            "\"\"\"\n\n"
            "from pathlib import Path\n\n"
            "import numpy as np\n"
            "import torch\n"
            "from torch import nn\n\n"
            "WEIGHTS = Path(__file__).with_suffix(\".npz\")\n",
            shape_phrase(arch->input).text + 1);
    if (channels.count)
        write_names(file, "CHANNELS", channels);
    write_names(file, arch->task->has_targets ? "TARGETS" : "CLASSES",
                preprocessing_output_names(preprocessing));
    fputs("\n\n", file);
}

bool torch_file_write(const Trained *trained, const Store *stores, Bytes *code, Bytes *weights,
                      Error *error) {
    Listing classes, whole;
    listing_open(&classes);
    Writer writer = {classes.file, npz_begin(), trained->best.archs, stores};
    bool ok = write_classes(&writer, trained, stores, error);
    ok = listing_close(&classes, error) && ok;
    ok = npz_pack(&writer.weights, weights, error) && ok;
    listing_open(&whole);
    if (ok) {
        write_heading(whole.file, trained);
        template_write_needed(whole.file, LANGUAGE_PYTHON, classes.bytes.data);
        fputs(classes.bytes.data, whole.file);
    }
    ok = listing_close(&whole, error) && ok;
    *code = whole.bytes;
    free(classes.bytes.data);
    return ok;
}
