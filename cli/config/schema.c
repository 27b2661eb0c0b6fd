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
     .help = "The learning rate at the peak of its schedule.", RANGE(0, INFINITY)},                \
    {path ".momentum", &type_number, (at) + offsetof(Optimizer, momentum), momentum_,              \
     .help = "The momentum of SGD, or beta1 of Adam.", RANGE(0, 0.999)},                           \
    {path ".weight_decay", &type_number, (at) + offsetof(Optimizer, weight_decay), decay_,         \
     .help = "Each step shrinks the values by a fraction: lr times this.", RANGE(0, INFINITY)},    \
    {path ".schedule", &type_choice, (at) + offsetof(Optimizer, schedule), schedule_,              \
     .help = "How the learning rate changes during training.", .words = rate_schedule_names},           \
    {path ".clip", &type_number, (at) + offsetof(Optimizer, clip), clip_,                          \
     .help = "Clips the whole gradient to this norm; 0 means no limit.", RANGE(0, INFINITY)}

const Key schema[] = {
    {"seed", &type_integer, AT(seed), "0",
     "The seed for every random choice.", RANGE(0, INT_MAX)},
    {"device", &type_device, AT(device), "auto",
     "Where to train. auto uses the GPUs if any is usable, and otherwise the CPU; see "
     "`nas devices`.", WORDS("auto", "cpu", "cuda"), .resumable = true},
    {"threads", &type_effort, AT(threads), "auto",
     "The number of threads. auto uses all the cores that the process may use. On GPUs, this is "
     "the number of graphs (network designs) that each GPU trains at once.",
     RANGE(1, MAX_THREADS), .resumable = true},
    {"kernels", &type_choice, AT(kernels), "auto",
     "The CPU instruction set to use. auto takes the fastest that the processor supports.",
     .words = kernels_names, .resumable = true},
    {"tf32", &type_flag, AT(tf32), "true",
     "On a GPU, lets convolutions in training round their inputs to 10 bits of mantissa, for "
     "speed.", .resumable = true},

    {"data.train", &type_paths, AT(data.sources[PART_TRAIN].paths), NULL,
     "The labelled examples (cases) to learn from: tables, sensor logs, .ts, ARFF, NumPy, IDX or "
     "CIFAR files, or a folder of images.", .resumable = true},
    {"data.builtin", &type_choice, AT(data.builtin), "none",
     "Uses built-in data instead of data.train: 1,797 handwritten digits of 8 by 8 pixels.",
     WORDS("none", "digits")},
    {"data.synthetic.shape", &type_shape, AT(data.synthetic.shape), NULL,
     "Generates noisy waves of this shape instead of reading data.train. The task is to predict "
     "their frequency."},
    {"data.synthetic.classes", &type_integer, AT(data.synthetic.classes), "2",
     "The number of different frequencies among the generated waves.", RANGE(2, MAX_CLASSES)},
    {"data.synthetic.cases", &type_integer, AT(data.synthetic.cases), "512",
     "The number of waves to generate.", RANGE(3, 100000000)},
    {"data.valid", &type_source, AT(data.sources[PART_VALID]), "auto",
     "The validation cases, which are used to choose the layers and the best network. auto takes "
     "x_valid from a NumPy archive that has it, and otherwise 0.2 of the training data.",
     .lowest = 1e-9, .resumable = true},
    {"data.test", &type_source, AT(data.sources[PART_TEST]), "auto",
     "The test cases, which are scored once, at the end. auto takes x_test from a NumPy archive "
     "that has it, or 0.2 of built-in or synthetic data; otherwise there is no test set.",
     .resumable = true},
    {"data.train_labels", &type_paths, AT(data.sources[PART_TRAIN].label_paths), NULL,
     "The labels of data.train, if they are in a separate file. They must be in the same order as "
     "the cases.", .resumable = true},
    {"data.valid_labels", &type_paths, AT(data.sources[PART_VALID].label_paths), NULL,
     "The labels of data.valid, if they are in a separate file.", .resumable = true},
    {"data.test_labels", &type_paths, AT(data.sources[PART_TEST].label_paths), NULL,
     "The labels of data.test, if they are in a separate file.", .resumable = true},
    {"data.label", &type_label, AT(data.options.label), "auto",
     "The column that holds the label, or the columns of several regression targets. auto looks "
     "for a name such as label or class, and then at the values in the first and last columns.",
     WORDS("auto", "first", "last", "none")},
    {"data.channels", &type_columns, AT(data.options.channels), NULL,
     "The columns that hold the input values, in this order. By default, these are all the "
     "columns that have no other use."},
    {"data.window", &type_integer, AT(data.options.window), NULL,
     "Cuts a log, which has a row for each time step, into cases of this many rows.",
     RANGE(1, MAX_CASE_VALUES)},
    {"data.stride", &type_integer, AT(data.options.stride), NULL,
     "The number of rows from the start of one window to the start of the next. By default it is "
     "data.window, so that windows do not overlap.", RANGE(1, MAX_CASE_VALUES)},
    {"data.id", &type_column, AT(data.options.id), "auto",
     "The column of a log that says which case each row belongs to. auto means that there is "
     "none.", WORDS("auto")},
    {"data.group", &type_column, AT(data.options.group), "auto",
     "The column that names the subject or recording, or file to make each file a group. A group "
     "is never divided between training, validation and test. auto means that there are no "
     "groups.", WORDS("auto", "file")},
    {"data.time", &type_column, AT(data.options.time), "auto",
     "The column that holds a log's times, which are used to find breaks in the recording. auto "
     "finds it by its name or content.", WORDS("auto", "none")},
    {"data.max_step", &type_number, AT(data.options.max_step), "0",
     "The longest time between two rows of a log that is not a break in the recording, in the "
     "unit of the time column. 0 estimates it from the first rows.", RANGE(0, INFINITY)},
    {"data.shape", &type_shape, AT(data.options.shape), NULL,
     "The shape of one case. Set it if each row is a flattened array, or to resize images."},
    {"data.layout", &type_choice, AT(data.options.axes), "auto",
     "Which axis of an array holds the channels. auto guesses from the shape.",
     .words = axes_names},
    {"data.delimiter", &type_choice, AT(data.options.delimiter), "auto",
     "The character that separates a table's fields.", .words = delimiter_names},
    {"data.decimal", &type_choice, AT(data.options.decimal), "auto",
     "The decimal mark in a table's numbers.", .words = decimal_names},
    {"data.header", &type_choice, AT(data.options.header), "auto",
     "Whether a table has a row of column names above its data.", .words = header_names},
    {"data.task", &type_choice, AT(data.task), "auto",
     "Whether to predict a class or numbers. auto chooses regression if a label has a fraction, "
     "if a case has several labels, or if the file says so.",
     .words = task_names},
    {"data.augment", &type_augment, AT(augment), "auto",
     "The random distortions to apply to training cases. auto tries shift, scale and warp on "
     "signals, or crop, flip and erase on images, and leaves out those that clearly raise the "
     "validation loss."},
    {"data.class_weights", &type_choice, AT(class_weights), "auto",
     "balanced makes each class count equally in the loss, however rare it is. auto does so if "
     "search.metric is balanced_accuracy or macro_f1.", WORDS("auto", "none", "balanced")},
    {"data.seed", &type_integer, AT(data.seed), NULL,
     "The seed for dividing the data into sets, and for generating synthetic data.",
     "seed", RANGE(0, INT_MAX)},

    {"space.preset", &type_choice, AT(space.preset), "blocks",
     "Selects how the graphs (network designs) are generated, and the default candidates "
     "(alternatives) for their layers.", WORDS("blocks", "classic", "sequence", "plain")},
    {"space.depth", &type_effort, AT(space.depth), "auto",
     "The number of cells in a graph. A cell is a stage that joins two chains of layers. The "
     "classic preset adds two more cells.", RANGE(1, MAX_CELLS - 2)},
    {"space.joins", &type_joins, AT(space.joins), "auto",
     "The ways in which a cell may combine the outputs of its two chains. auto is sum, or for the "
     "classic preset both sum and product."},
    {"space.ensembles.conv", &type_candidates, AT(space.ensembles[KIND_CONV]), "auto",
     "The convolutions that the search chooses from.", .kind = KIND_CONV},
    {"space.ensembles.activation", &type_candidates, AT(space.ensembles[KIND_ACTIVATION]), "auto",
     "The activation functions that the search chooses from.", .kind = KIND_ACTIVATION},
    {"space.ensembles.pool", &type_candidates, AT(space.ensembles[KIND_POOL]), "auto",
     "The pooling layers that the search chooses from.", .kind = KIND_POOL},
    {"space.ensembles.norm", &type_candidates, AT(space.ensembles[KIND_NORM]), "auto",
     "The normalisation layers that the search chooses from.", .kind = KIND_NORM},
    {"space.ensembles.recurrent", &type_candidates, AT(space.ensembles[KIND_RECURRENT]), "auto",
     "The recurrent layers that the search chooses from, for 1-D data only.",
     .kind = KIND_RECURRENT},
    {"space.ensembles.head", &type_candidates, AT(space.ensembles[KIND_HEAD]), "auto",
     "The output layers that the search chooses from. Each reduces the last cell's output over "
     "time or space, and applies a linear layer of its own.", .kind = KIND_HEAD},
    {"space.cells", &type_cells, AT(space.cells), NULL,
     "A network designed by hand, to use instead of random graphs. The search then chooses only "
     "among the candidates for its layers."},
    {"space.networks", &type_networks, AT(space.networks), NULL,
     "Skips the search, and trains the networks of an earlier run from scratch, adapted to the "
     "shape of this data."},
    {"space.seed", &type_integer, AT(space.seed), NULL,
     "The seed for generating the random graphs.", "seed", RANGE(0, INT_MAX)},

    {"budget.params", &type_amount, AT(budget.params), "none",
     "The largest number of trained values that the exported model may have.", WORDS(COUNT_UNITS)},
    {"budget.macs", &type_amount, AT(budget.macs), "none",
     "The largest number of multiply-adds that one prediction may take.", WORDS(COUNT_UNITS)},
    {"budget.flash", &type_amount, AT(budget.flash), "none",
     "The most bytes that the C export's float32 constants may take, not counting its code.",
     WORDS(COUNT_UNITS, BYTE_UNITS)},
    {"budget.ram", &type_amount, AT(budget.ram), "none",
     "The most bytes that the C export's input, output and workspace may take together.",
     WORDS(COUNT_UNITS, BYTE_UNITS)},

    {"search.method", &type_choice, AT(method), "auto",
     "How the search chooses one candidate for each layer. auto is darts.",
     WORDS("auto", "darts", "darts2", "gumbel", "dirichlet", "random", "largest")},
    {"search.metric", &type_choice, AT(metric), "auto",
     "The validation score by which graphs are ranked. auto is accuracy, or balanced_accuracy if "
     "the class weights are balanced, or loss for regression.", .words = metric_names},
    {"search.time_limit", &type_limit, AT(time_limit), "none",
     "The time allowed for the whole run, summed over resumes. The numbers of graphs and epochs "
     "that are left on auto grow or shrink to fill it."},
    {"search.graphs", &type_effort, AT(graphs), "auto",
     "The number of graphs to generate and search. auto is usually 8, or 32 on a GPU, or 1 with "
     "space.cells.", RANGE(1, 10000)},
    {"search.halving", &type_flag, AT(halving), "true",
     "Searches every graph for a third of the epochs, and only the better ones for the other two "
     "thirds."},
    {"search.drop", &type_number, AT(drop), "0.25",
     "Before the second round of search.halving, drops each candidate whose probability is less "
     "than this fraction of the highest in its layer.", RANGE(0, 1)},
    {"search.plain", &type_flag, AT(plain), "true",
     "With the blocks preset, also trains graph 0, a fixed baseline network that the search has "
     "to beat."},
    {"search.epochs", &type_epochs, AT(search.epochs), "auto",
     "The epochs for searching each graph. auto is usually 5, adjusted to give 600 to 1,500 "
     "training steps, but at most 300 epochs.", RANGE(0.001, 1000000)},
    {"search.batch_size", &type_integer, AT(search.batch_size), "32",
     "The number of cases in a training step of the search.", RANGE(1, 65536)},
    {"search.label_smoothing", &type_number, AT(search.label_smoothing), "0.05",
     "The fraction of each label's probability that is spread evenly over all classes during the "
     "search.", RANGE(0, 0.9)},
    {"search.warmup", &type_number, AT(warmup), "0.15",
     "The fraction of the steps in which only the weights learn. After that, the logits learn "
     "too: these are the numbers that say how much each candidate is favoured.", RANGE(0, 0.99)},
    OPTIMIZER_KEYS("search.weights", AT(search.weights),
                   OWN("adamw"), OWN("0.01"), OWN("0.9"), OWN("0.05"), OWN("onecycle"), OWN("5")),
    OPTIMIZER_KEYS("search.logits", AT(logits),
                   OWN("adamw"), OWN("0.03"), OWN("0.9"), OWN("0"), OWN("constant"), OWN("0")),

    {"retrain.graphs", &type_effort, AT(finalists), "auto",
     "How many of the best searched graphs are trained again from scratch. auto is usually 4, or "
     "8 on a GPU.", RANGE(1, 10000)},
    {"retrain.ensemble", &type_effort, AT(ensemble), "auto",
     "How many of the best networks the exported model averages. auto takes up to 4 that have at "
     "most 100,000 parameters together, or 1 if there is a budget.", RANGE(1, MAX_ENSEMBLE)},
    {"retrain.final_fit", &type_flag, AT(final_fit), "true",
     "Trains the chosen networks once more from scratch, on the training and validation cases "
     "together."},
    {"retrain.epochs", &type_epochs, AT(retrain.epochs), "auto",
     "The epochs for retraining each graph. auto is usually 30, adjusted to give 1,200 to 6,000 "
     "training steps, but at most 600 epochs. Without a final fit, auto is as long as the final "
     "fit would be.", RANGE(0.001, 1000000)},
    {"retrain.final_epochs", &type_epochs, AT(final_epochs), "auto",
     "The epochs of the final fit. If retrain.epochs is a number, auto is that number. Otherwise "
     "it is usually 80, adjusted to give 2,500 to 45,000 training steps, but at most 1,000 "
     "epochs.", RANGE(0.001, 1000000)},
    {"retrain.batch_size", &type_integer, AT(retrain.batch_size), NULL,
     "The number of cases in a training step of retraining and the final fit.",
     "search.batch_size", RANGE(1, 65536)},
    {"retrain.label_smoothing", &type_number, AT(retrain.label_smoothing), NULL,
     "The fraction of each label's probability that is spread evenly over all classes during "
     "retraining and the final fit.", "search.label_smoothing", RANGE(0, 0.9)},
    OPTIMIZER_KEYS("retrain.weights", AT(retrain.weights),
                   FROM("search.weights.optimizer"), FROM("search.weights.lr"),
                   FROM("search.weights.momentum"), FROM("search.weights.weight_decay"),
                   FROM("search.weights.schedule"), FROM("search.weights.clip")),

    {"checkpoint.every", &type_duration, AT(checkpoint_seconds), "30s",
     "The longest time between checkpoints, and so the most work that a crash can lose. 0s saves "
     "after every epoch.", .resumable = true},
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
