// A network's graph has three stages: the scaling of the input, the body, which ends in the scores,
// and the task's way from the scores to the output. With one network, the class Model holds all
// three. With several, each body is a class of its own, and Model holds the other two stages once.
#include "search/codegen/torch_file.h"

#include "search/codegen/template.h"
#include "search/codegen/torch_class.h"
#include "search/codegen/torch_layers.h"

#include <stdlib.h>

typedef struct {
    FILE *file;
    NpzWriter weights;
    const Task *task;
    const Network *networks;
    const Store *stores; // one for each network
    int count;
} Writer;

// A user may well call the module ecg.py when the training data is ecg.npz, which must survive.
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

static Span span_of_scaling(const Network *network) {
    return (Span){.from = network->input, .to = network->scaled};
}

static Span span_of_body(const Network *network) {
    return (Span){.from = network->scaled, .to = network->scores};
}

// The last stage of a network, taken apart. It is scores → averaged → result → output, where any
// of the three arrows may stand for no nodes at all.
typedef struct {
    // A final softmax is left to `predict`, because PyTorch's losses take what comes before it.
    bool has_softmax;
    NodeId result; // what `forward` returns
    // The networks are averaged here. A final offset comes after that, since the mean of their
    // offsets has the same effect.
    NodeId averaged;
} Ending;

static Ending ending_of(const Network *network) {
    const Node *nodes = network->graph.nodes, *last = &nodes[network->output];
    bool follows_scores = network->output > network->scores && last->inputs[0] >= network->scores;
    if (follows_scores && last->op == OP_SOFTMAX && last->shape.rank == 2)
        return (Ending){
            .has_softmax = true, .result = last->inputs[0], .averaged = last->inputs[0]};
    bool has_offset = false;
    if (follows_scores && last->op == OP_ADD && nodes[last->inputs[1]].op == OP_PARAMETER) {
        int *uses = graph_count_uses(&network->graph, network->output);
        has_offset = uses[last->inputs[1]] == 1;
        free(uses);
    }
    return (Ending){.result = network->output,
                    .averaged = has_offset ? last->inputs[0] : network->output};
}

// Writes the class that holds the body of one of several networks.
static bool write_network(Writer *writer, int index, Error *error) {
    const Network *network = &writer->networks[index];
    Span body = span_of_body(network);
    Phrase key_prefix = phrase_format("networks.%d.", index);
    TorchClass class = {.file = writer->file,
                        .weights = &writer->weights,
                        .key_prefix = key_prefix.text,
                        .network = network,
                        .store = &writer->stores[index]};
    torch_class_begin(&class, phrase_format("Network%d", index + 1).text);
    torch_class_set_value(&class, body.from, "x");
    bool ok = torch_class_add_operands(&class, body, class.store, 1, MERGE_MEAN, error) &&
              torch_class_add_nodes(&class, body, error);
    ok = torch_class_end(&class, NULL, ok ? torch_class_value(&class, body.to) : NULL, error);
    fputs("\n\n", writer->file);
    return ok;
}

// Model runs the first and the last stage once for all networks, so it cannot hold layers that have
// weights, or that depend on the number of axes.
static bool check_shared_stage(const Graph *graph, Span span, Error *error) {
    for (NodeId id = span.from + 1; id <= span.to; id++) {
        Op op = graph->nodes[id].op;
        if (op_info(op) && op != OP_ADD && op != OP_SUB && op != OP_MUL && op != OP_ACTIVATION)
            return torch_refuse(&graph->nodes[id],
                                "averaged networks can share only element-wise ops", error);
    }
    return true;
}

// True if network `index` has the same node `id` as the first, with the same values.
static bool is_like_first(const Writer *writer, int index, NodeId id) {
    const Node *a = &writer->networks[0].graph.nodes[id];
    const Node *b = &writer->networks[index].graph.nodes[id];
    if (a->op != b->op || !shape_equal(a->shape, b->shape) ||
        memcmp(a->inputs, b->inputs, a->input_count * sizeof(NodeId)) != 0)
        return false;
    if (a->op == OP_ACTIVATION)
        return a->attributes.activation == b->attributes.activation;
    if (a->op != OP_PARAMETER)
        return true;
    const Store *first = writer->stores, *other = &writer->stores[index];
    Error ignored;
    const Tensor *ours = store_expect(first, a, &ignored),
                 *theirs = store_expect(other, a, &ignored);
    if (!ours || !theirs)
        return false;
    float *left = store_read(first, ours, PLANE_VALUE);
    float *right = store_read(other, theirs, PLANE_VALUE);
    bool are_equal = true;
    for (size_t i = 0; i < shape_count(a->shape); i++)
        are_equal &= left[i] == right[i];
    free(left);
    free(right);
    return are_equal;
}

// Model scales the input once, so all networks must scale it alike. Their last stages have the same
// nodes anyway, since those come from the task.
static bool check_shared_stages(const Writer *writer, Ending ending, Error *error) {
    const Network *first = writer->networks;
    for (int i = 1; i < writer->count; i++)
        for (NodeId id = first->input; id <= first->scaled; id++)
            if (writer->networks[i].scaled != first->scaled || !is_like_first(writer, i, id))
                return FAIL(error, "networks that scale their input differently have no common "
                                   "PyTorch form");
    return check_shared_stage(&first->graph, span_of_scaling(first), error) &&
           check_shared_stage(&first->graph, (Span){.from = first->scores, .to = ending.result},
                              error);
}

// Registers the parameters of the first and the last stage. Each network may scale its scores in
// its own way, so the parameters before the average are stacked as the scores are.
static bool add_shared_operands(const Writer *writer, TorchClass *class, Ending ending,
                                Error *error) {
    Span before = {.from = class->network->scores, .to = ending.averaged};
    Span after = {.from = ending.averaged, .to = ending.result};
    const Store *stores = writer->stores;
    int count = writer->count;
    return torch_class_add_operands(class, span_of_scaling(class->network), stores, 1, MERGE_MEAN,
                                    error) &&
           torch_class_add_operands(class, after, stores, count, MERGE_MEAN, error) &&
           torch_class_add_operands(class, before, stores, count,
                                    count > 1 ? MERGE_STACK : MERGE_MEAN, error);
}

static bool add_scaling(TorchClass *class, Error *error) {
    Span scaling = span_of_scaling(class->network);
    torch_class_set_value(class, scaling.from, "x");
    if (!torch_class_add_nodes(class, scaling, error))
        return false;
    fprintf(class->forward.file, "        x = %s\n", torch_class_value(class, scaling.to));
    torch_class_set_value(class, scaling.to, "x");
    return true;
}

// Adds all that follows the scaling in a model of one network.
static bool add_only_network(TorchClass *class, Ending ending, Error *error) {
    Span body = span_of_body(class->network);
    return torch_class_add_operands(class, body, class->store, 1, MERGE_MEAN, error) &&
           torch_class_add_nodes(class, (Span){.from = body.from, .to = ending.result}, error);
}

static void write_module_list(FILE *file, int count) {
    bool fits = count <= 4;
    fprintf(file, "        self.networks = nn.ModuleList(%s[", fits ? "" : "\n            ");
    for (int i = 0; i < count; i++)
        fprintf(file, "%sNetwork%d()", !i ? "" : i % 6 ? ", " : ",\n             ", i + 1);
    fprintf(file, "]%s)\n", fits ? "" : "\n        ");
}

// Adds all that follows the scaling in a model of several networks, whose scores are stacked as
// [networks, cases, outputs]. Before a softmax, the logarithm of the summed probabilities stands in
// for the average, because its softmax is the mean of the probabilities.
static bool add_average(TorchClass *class, int count, Ending ending, Error *error) {
    NodeId scores = class->network->scores;
    write_module_list(class->file, count);
    fputs("        scores = torch.stack([network(x) for network in self.networks])\n",
          class->forward.file);
    torch_class_set_value(class, scores, "scores");
    if (!torch_class_add_nodes(class, (Span){.from = scores, .to = ending.averaged}, error))
        return false;
    char *average =
        text_format("%s.%s", torch_class_receiver(class, ending.averaged),
                    ending.has_softmax ? "log_softmax(2).logsumexp(0)  # averages the probabilities"
                                       : "mean(0)");
    torch_class_set_value(class, ending.averaged, average);
    free(average);
    return torch_class_add_nodes(class, (Span){.from = ending.averaged, .to = ending.result},
                                 error);
}

static bool write_model(Writer *writer, Ending ending, Error *error) {
    TorchClass class = {.file = writer->file,
                        .weights = &writer->weights,
                        .key_prefix = "",
                        .network = writer->networks,
                        .store = writer->stores};
    torch_class_begin(&class, "Model");
    bool ok = add_shared_operands(writer, &class, ending, error) && add_scaling(&class, error) &&
              (writer->count == 1 ? add_only_network(&class, ending, error)
                                  : add_average(&class, writer->count, ending, error));
    Phrase docstring = phrase_format("From raw values without gaps to ");
    if (ending.has_softmax)
        phrase_append(&docstring, "a score (logit) for each %s.", writer->task->output_noun);
    else
        phrase_append(&docstring, "%s.", writer->task->output_meaning);
    ok = torch_class_end(&class, docstring.text,
                         ok ? torch_class_value(&class, ending.result) : NULL, error);
    fprintf(writer->file,
            "\n    @torch.no_grad()\n"
            "    def predict(self, x):\n"
            "        \"\"\"The %s that `nas predict` gives. NaN marks a missing value.\"\"\"\n"
            "        x = torch.from_numpy(fill_gaps(x, self.input_mean.flatten().tolist()))\n"
            "        return self.eval()(x.to(self.input_mean))%s\n\n\n",
            ending.has_softmax ? "probabilities" : "values",
            ending.has_softmax ? ".softmax(1)" : "");
    return ok;
}

static bool write_classes(Writer *writer, Error *error) {
    Ending ending = ending_of(writer->networks);
    bool ok = writer->count == 1 || check_shared_stages(writer, ending, error);
    for (int i = 0; ok && writer->count > 1 && i < writer->count; i++)
        ok = write_network(writer, i, error);
    ok = ok && write_model(writer, ending, error);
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

static void write_heading(FILE *file, const Preprocessing *preprocessing) {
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
            shape_phrase(preprocessing->shape).text + 1);
    if (channels.count)
        write_names(file, "CHANNELS", channels);
    write_names(file, listing_capitals(preprocessing->task->outputs_noun).text,
                preprocessing_output_names(preprocessing));
    fputs("\n\n", file);
}

// The classes are written first, because they decide which of the template's definitions go above
// them.
bool torch_file_write(const ExportSource *source, ExportFiles *files, Error *error) {
    const Preprocessing *preprocessing = &source->trained->model.preprocessing;
    Listing classes, whole;
    listing_open(&classes);
    Writer writer = {.file = classes.file,
                     .weights = npz_begin(),
                     .task = preprocessing->task,
                     .networks = source->trained->networks,
                     .stores = source->stores,
                     .count = source->trained->best.count};
    bool ok = write_classes(&writer, error);
    ok = listing_close(&classes, error) && ok;
    Error ignored; // packing also releases the archive, and must not hide an earlier failure
    ok = npz_pack(&writer.weights, &files->weights, ok ? error : &ignored) && ok;
    listing_open(&whole);
    if (ok) {
        write_heading(whole.file, preprocessing);
        template_write_needed(whole.file, LANGUAGE_PYTHON, classes.bytes.data);
        fputs(classes.bytes.data, whole.file);
    }
    ok = listing_close(&whole, error) && ok;
    files->main = whole.bytes;
    free(classes.bytes.data);
    return ok;
}
