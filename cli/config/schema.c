#include "cli/config/schema.h"

#include "base/numbers.h"
#include "cli/config/values.h"
#include "nn/cpu/cpu.h"

#include <limits.h>
#include <math.h>

#define AT(field) offsetof(Settings, field)
#define RANGE(low, high) .lowest = (low), .highest = (high)
#define WORDS(...)                   \
    .words = (const char *const[]) { \
        __VA_ARGS__, NULL            \
    }

#define COUNT_UNITS "", "k", "K", "M", "G"
#define BYTE_UNITS "B", "kB", "MB", "KiB", "MiB", "GiB"

// clang-format off
// The keys of an Optimizer. Each default is a pair of a fallback and a key to inherit from.
#define OWN(value) .fallback = (value)
#define FROM(key) .inherits = (key)
#define OPTIMIZER_KEYS(path, at, kind_, rate_, momentum_, decay_, schedule_, clip_)                \
    {path ".optimizer", &type_choice, (at) + offsetof(Optimizer, kind), kind_,                     \
     .help = "Adam with decoupled weight decay, or SGD with momentum.", .words = optimizer_names}, \
    {path ".lr", &type_number, (at) + offsetof(Optimizer, rate), rate_,                            \
     .help = "The learning rate, at its peak.", RANGE(0, INFINITY)},                               \
    {path ".momentum", &type_number, (at) + offsetof(Optimizer, momentum), momentum_,              \
     .help = "SGD's momentum, or Adam's first beta.", RANGE(0, 0.999)},                            \
    {path ".weight_decay", &type_number, (at) + offsetof(Optimizer, weight_decay), decay_,         \
     .help = "Each step shrinks the values by lr times this.", RANGE(0, INFINITY)},                \
    {path ".schedule", &type_choice, (at) + offsetof(Optimizer, schedule), schedule_,              \
     .help = "How the learning rate changes over the steps.", .words = rate_schedule_names},            \
    {path ".clip", &type_number, (at) + offsetof(Optimizer, clip), clip_,                          \
     .help = "The largest norm of the whole gradient; 0 for no limit.", RANGE(0, INFINITY)}

const Key schema[] = {
    {"seed", &type_integer, AT(seed), "0",
     "Decides every random choice.", RANGE(0, INT_MAX)},
    {"device", &type_device, AT(device), "auto",
     "Where to train. auto takes the GPUs, if any is usable; see `nas devices`.",
     WORDS("auto", "cpu", "cuda"), .resumable = true},
    {"threads", &type_effort, AT(threads), "auto",
     "auto takes the cores that the process may use. On GPUs: the graphs that each trains at once.",
     RANGE(1, MAX_THREADS), .resumable = true},
    {"kernels", &type_choice, AT(kernels), "auto",
     "The CPU's instruction set. auto is the fastest that it has.", .words = kernels_names,
     .resumable = true},
    {"tf32", &type_flag, AT(tf32), "true",
     "On a GPU, convolutions in training may round their inputs to 10 bits, for speed.",
     .resumable = true},

    {"data.train", &type_paths, AT(data.sources[PART_TRAIN].paths), NULL,
     "The labelled cases: tables, logs, .ts, ARFF, NumPy, IDX, CIFAR, or a folder of images.",
     .resumable = true},
    {"data.builtin", &type_choice, AT(data.builtin), "none",
     "In place of data.train: 1,797 handwritten digits of 8 by 8 pixels.", WORDS("none", "digits")},
    {"data.synthetic.shape", &type_shape, AT(data.synthetic.shape), NULL,
     "In place of data.train: noisy waves of this shape, whose frequency is to be told."},
    {"data.synthetic.classes", &type_integer, AT(data.synthetic.classes), "2",
     "How many frequencies.", RANGE(2, MAX_CLASSES)},
    {"data.synthetic.cases", &type_integer, AT(data.synthetic.cases), "512",
     "How many waves.", RANGE(3, 100000000)},
    {"data.valid", &type_source, AT(data.sources[PART_VALID]), "auto",
     "Trains the logits and chooses the network. auto is an archive's x_valid, else 0.2.",
     .lowest = 1e-9, .resumable = true},
    {"data.test", &type_source, AT(data.sources[PART_TEST]), "auto",
     "Scored once, at the end. auto is an archive's x_test, 0.2 of built-in or synthetic data, "
     "else none.", .resumable = true},
    {"data.train_labels", &type_paths, AT(data.sources[PART_TRAIN].label_paths), NULL,
     "The labels, if they are in a file of their own, in the order of the cases.",
     .resumable = true},
    {"data.valid_labels", &type_paths, AT(data.sources[PART_VALID].label_paths), NULL,
     "Likewise.", .resumable = true},
    {"data.test_labels", &type_paths, AT(data.sources[PART_TEST].label_paths), NULL,
     "Likewise.", .resumable = true},
    {"data.label", &type_label, AT(data.options.label), "auto",
     "The column that holds the label, or those of several targets. auto goes by its name, then "
     "by the content of the first and last.", WORDS("auto", "first", "last", "none")},
    {"data.channels", &type_columns, AT(data.options.channels), NULL,
     "The columns that hold the values, in this order. Otherwise, all that have no other use."},
    {"data.window", &type_integer, AT(data.options.window), NULL,
     "Cuts a log, which has a row for each time step, into cases of this many rows.",
     RANGE(1, MAX_CASE_VALUES)},
    {"data.stride", &type_integer, AT(data.options.stride), NULL,
     "The rows from the start of one window to the next. Otherwise, data.window.",
     RANGE(1, MAX_CASE_VALUES)},
    {"data.id", &type_column, AT(data.options.id), "auto",
     "The column that tells a log's cases apart. auto is none.", WORDS("auto")},
    {"data.group", &type_column, AT(data.options.group), "auto",
     "The column of a subject or recording, which stays on one side of each split. auto is none.",
     WORDS("auto", "file")},
    {"data.time", &type_column, AT(data.options.time), "auto",
     "The column of a log's times, which show its gaps.", WORDS("auto", "none")},
    {"data.max_step", &type_number, AT(data.options.max_step), "0",
     "The longest step in time that is no gap, in the column's unit; 0 goes by the first rows.",
     RANGE(0, INFINITY)},
    {"data.shape", &type_shape, AT(data.options.shape), NULL,
     "The shape of one case, for rows that are flattened, or to resize images to."},
    {"data.layout", &type_choice, AT(data.options.axes), "auto",
     "Where an array keeps its channels.", .words = axes_names},
    {"data.delimiter", &type_choice, AT(data.options.delimiter), "auto",
     "What separates a table's fields.", .words = delimiter_names},
    {"data.decimal", &type_choice, AT(data.options.decimal), "auto",
     "A table's decimal mark.", .words = decimal_names},
    {"data.header", &type_choice, AT(data.options.header), "auto",
     "Whether a row of names stands above a table's data.", .words = header_names},
    {"data.task", &type_choice, AT(data.task), "auto",
     "auto is regression if a label has a fraction, if a case has several, or if the file says so.",
     .words = task_names},
    {"data.augment", &type_augment, AT(augment), "auto",
     "How training cases are distorted. auto tries shift, scale and warp on signals, or crop, flip "
     "and erase on images, and keeps those that help on the validation cases."},
    {"data.class_weights", &type_choice, AT(class_weights), "auto",
     "balanced gives each class the same weight in the loss; auto does if search.metric does.",
     WORDS("auto", "none", "balanced")},
    {"data.seed", &type_integer, AT(data.seed), NULL,
     "Decides the splits and the synthetic data.", "seed", RANGE(0, INT_MAX)},

    {"space.preset", &type_choice, AT(space.preset), "blocks",
     "The generator of graphs, and the default candidates.",
     WORDS("blocks", "classic", "sequence", "plain")},
    {"space.depth", &type_effort, AT(space.depth), "auto",
     "The cells of a graph; a classic one has two more.", RANGE(1, MAX_CELLS - 2)},
    {"space.joins", &type_joins, AT(space.joins), "auto",
     "How a cell may join its two chains."},
    {"space.ensembles.conv", &type_candidates, AT(space.ensembles[KIND_CONV]), "auto",
     "The convolutions that compete.", .kind = KIND_CONV},
    {"space.ensembles.activation", &type_candidates, AT(space.ensembles[KIND_ACTIVATION]), "auto",
     "The activations that compete.", .kind = KIND_ACTIVATION},
    {"space.ensembles.pool", &type_candidates, AT(space.ensembles[KIND_POOL]), "auto",
     "The pools that compete.", .kind = KIND_POOL},
    {"space.ensembles.norm", &type_candidates, AT(space.ensembles[KIND_NORM]), "auto",
     "The norms that compete.", .kind = KIND_NORM},
    {"space.ensembles.recurrent", &type_candidates, AT(space.ensembles[KIND_RECURRENT]), "auto",
     "The recurrent layers that compete, for 1-D data.", .kind = KIND_RECURRENT},
    {"space.ensembles.head", &type_candidates, AT(space.ensembles[KIND_HEAD]), "auto",
     "The summaries over positions that compete, each with its own linear layer.",
     .kind = KIND_HEAD},
    {"space.cells", &type_cells, AT(space.cells), NULL,
     "A fixed topology in place of random ones."},
    {"space.networks", &type_networks, AT(space.networks), NULL,
     "Skips the search, and trains the networks of an earlier run, fitted to this data."},
    {"space.seed", &type_integer, AT(space.seed), NULL,
     "Decides the random graphs.", "seed", RANGE(0, INT_MAX)},

    {"budget.params", &type_amount, AT(budget.params), "none",
     "The most trained values in the exported model.", WORDS(COUNT_UNITS)},
    {"budget.macs", &type_amount, AT(budget.macs), "none",
     "The most multiply-adds for one case.", WORDS(COUNT_UNITS)},
    {"budget.flash", &type_amount, AT(budget.flash), "none",
     "The most bytes of float32 constants.", WORDS(COUNT_UNITS, BYTE_UNITS)},
    {"budget.ram", &type_amount, AT(budget.ram), "none",
     "The most bytes of input, output and workspace for one case.", WORDS(COUNT_UNITS, BYTE_UNITS)},

    {"search.method", &type_choice, AT(method), "auto",
     "How candidates are chosen. auto is darts.",
     WORDS("auto", "darts", "darts2", "gumbel", "dirichlet", "random", "largest")},
    {"search.metric", &type_choice, AT(metric), "auto",
     "The validation score that ranks graphs. auto is accuracy, balanced_accuracy with balanced "
     "class weights, or loss for regression.", .words = metric_names},
    {"search.time_limit", &type_limit, AT(time_limit), "none",
     "For the whole run, summed over resumes. Effort that is auto grows or shrinks to fill it."},
    {"search.graphs", &type_effort, AT(graphs), "auto",
     "How many graphs are drawn and searched. auto is usually 8, 32 on a GPU, or 1 with space.cells.",
     RANGE(1, 10000)},
    {"search.halving", &type_flag, AT(halving), "true",
     "Give every graph a third of the epochs, and only the better ones the rest."},
    {"search.drop", &type_number, AT(drop), "0.25",
     "For that rest, drop the candidates with less than this share of the best one's probability.",
     RANGE(0, 1)},
    {"search.plain", &type_flag, AT(plain), "true",
     "With blocks, also train graph 0, a fixed network that the search has to beat."},
    {"search.epochs", &type_epochs, AT(search.epochs), "auto",
     "For each graph. auto is usually 5, or what gives 600 to 1,500 steps, up to 300.",
     RANGE(0.001, 1000000)},
    {"search.batch_size", &type_integer, AT(search.batch_size), "32",
     "The cases in a step.", RANGE(1, 65536)},
    {"search.label_smoothing", &type_number, AT(search.label_smoothing), "0.05",
     "The share of each target that is spread over all classes.", RANGE(0, 0.9)},
    {"search.warmup", &type_number, AT(warmup), "0.15",
     "The share of the steps before the logits start to learn.", RANGE(0, 0.99)},
    OPTIMIZER_KEYS("search.weights", AT(search.weights),
                   OWN("adamw"), OWN("0.01"), OWN("0.9"), OWN("0.05"), OWN("onecycle"), OWN("5")),
    OPTIMIZER_KEYS("search.logits", AT(logits),
                   OWN("adamw"), OWN("0.03"), OWN("0.9"), OWN("0"), OWN("constant"), OWN("0")),

    {"retrain.graphs", &type_effort, AT(finalists), "auto",
     "How many of the searched graphs are trained afresh, best first. auto is usually 4, or 8 on a GPU.",
     RANGE(1, 10000)},
    {"retrain.ensemble", &type_effort, AT(ensemble), "auto",
     "How many of the best networks the model averages. auto is up to 4 within 100k parameters, "
     "or 1 with a budget.", RANGE(1, MAX_ENSEMBLE)},
    {"retrain.final_fit", &type_flag, AT(final_fit), "true",
     "Train the chosen networks once more, on the training and validation cases together."},
    {"retrain.epochs", &type_epochs, AT(retrain.epochs), "auto",
     "For each graph. auto is usually 30, or what gives 1,200 to 6,000 steps, up to 600; without "
     "a final fit, it is as long as that would be.", RANGE(0.001, 1000000)},
    {"retrain.final_epochs", &type_epochs, AT(final_epochs), "auto",
     "For the final fit. auto is retrain.epochs if that is a number, and else usually 80, or what "
     "gives 2,500 to 45,000 steps, up to 1,000.", RANGE(0.001, 1000000)},
    {"retrain.batch_size", &type_integer, AT(retrain.batch_size), NULL,
     "The cases in a step.", "search.batch_size", RANGE(1, 65536)},
    {"retrain.label_smoothing", &type_number, AT(retrain.label_smoothing), NULL,
     "The share of each target that is spread over all classes.", "search.label_smoothing",
     RANGE(0, 0.9)},
    OPTIMIZER_KEYS("retrain.weights", AT(retrain.weights),
                   FROM("search.weights.optimizer"), FROM("search.weights.lr"),
                   FROM("search.weights.momentum"), FROM("search.weights.weight_decay"),
                   FROM("search.weights.schedule"), FROM("search.weights.clip")),

    {"checkpoint.every", &type_duration, AT(checkpoint_seconds), "30s",
     "The most work that a crash can cost; 0s saves after every epoch.", .resumable = true},
};
// clang-format on

const int schema_count = COUNT_OF(schema);

const Key *schema_find(const char *path) {
    for (int i = 0; i < schema_count; i++)
        if (text_equal(schema[i].path, path))
            return &schema[i];
    return NULL;
}

// What follows the section in a key's path, or NULL if the key lies elsewhere.
static const char *below(const Key *key, const char *section) {
    size_t length = strlen(section);
    if (length == 0)
        return key->path;
    bool inside = strncmp(key->path, section, length) == 0 && key->path[length] == '.';
    return inside ? key->path + length + 1 : NULL;
}

bool schema_is_section(const char *path) {
    for (int i = 0; i < schema_count; i++)
        if (below(&schema[i], path))
            return true;
    return false;
}

// A key of that very name in another section, which suggests a slip of indentation.
static const Key *find_misplaced(const char *name) {
    for (int i = 0; i < schema_count; i++) {
        const char *dot = strrchr(schema[i].path, '.');
        if (text_equal(dot ? dot + 1 : schema[i].path, name))
            return &schema[i];
    }
    return NULL;
}

void schema_explain_unknown(const char *section, const char *name, Error *error) {
    Phrase allowed = {0}, nearest = {0}, previous = {0}, shown = phrase_format("%.60s", name);
    int least = INT_MAX;
    for (int i = 0; i < schema_count; i++) {
        const char *rest = below(&schema[i], section);
        if (!rest)
            continue;
        Phrase child = phrase_format("%.*s", (int)strcspn(rest, "."), rest);
        if (!text_equal(child.text, previous.text))
            phrase_list(&allowed, child.text);
        previous = child;
        int distance = text_distance(shown.text, child.text);
        if (distance < least) {
            least = distance;
            nearest = phrase_format("%s%s%s", section, section[0] ? "." : "", child.text);
        }
    }
    const Key *misplaced = least > 1 ? find_misplaced(name) : NULL;
    error_set(error, "unknown key '%s%s%s'; the nearest is '%s'. Allowed %s%s: %s", section,
              section[0] ? "." : "", shown.text, misplaced ? misplaced->path : nearest.text,
              section[0] ? "in " : "at the top", section, allowed.text);
}
