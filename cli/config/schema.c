#include "cli/config/schema.h"

#include "base/numbers.h"
#include "cli/config/values.h"
#include "nn/cpu/cpu.h"

#include <limits.h>
#include <math.h>

#define AT(field) .offset = offsetof(Settings, field)
#define RANGE(low, high) .lowest = (low), .highest = (high)
#define WORDS(...)                   \
    .words = (const char *const[]) { \
        __VA_ARGS__, NULL            \
    }

#define COUNT_UNITS "", "k", "K", "M", "G"
#define BYTE_UNITS "B", "kB", "MB", "KiB", "MiB", "GiB"

// clang-format off
// The keys of an Optimizer. Each default is either its OWN value, or taken FROM another key.
#define OWN(value) .fallback = (value)
#define FROM(key) .inherits = (key)
#define OPTIMIZER_KEYS(section, at, kind_, rate_, momentum_, decay_, schedule_, clip_)             \
    {.path = section ".optimizer", .type = &type_choice, AT(at.kind), kind_,                       \
     .words = optimizer_names,                                                                     \
     .help = "Adam with decoupled weight decay, SGD with momentum, or Muon for filters and Adam "  \
             "for the rest. auto is muon, or adamw while logits are being learned."},              \
    {.path = section ".lr", .type = &type_number, AT(at.rate), rate_, RANGE(0, INFINITY),          \
     .help = "The learning rate at the peak of its schedule."},                                    \
    {.path = section ".momentum", .type = &type_number, AT(at.momentum), momentum_,                \
     RANGE(0, 0.999), .help = "The momentum of SGD and Muon, or beta1 of Adam."},                  \
    {.path = section ".weight_decay", .type = &type_number, AT(at.weight_decay), decay_,           \
     RANGE(0, INFINITY), .help = "Each step shrinks the values by a fraction: lr times this."},    \
    {.path = section ".schedule", .type = &type_choice, AT(at.schedule), schedule_,                \
     .words = rate_schedule_names, .help = "How the learning rate changes during training."},      \
    {.path = section ".clip", .type = &type_number, AT(at.clip), clip_, RANGE(0, INFINITY),        \
     .help = "Clips the whole gradient to this norm; 0 means no limit."}

const Key schema[] = {
    {.path = "seed", .type = &type_integer, AT(seed), .fallback = "0", RANGE(0, INT_MAX),
     .help = "The seed for every random choice."},
    {.path = "device", .type = &type_device, AT(device), .fallback = "auto",
     WORDS("auto", "cpu", "cuda"), .resumable = true,
     .help = "Where to train. auto uses the GPUs if any is usable, and otherwise the CPU; see "
             "`nas devices`."},
    {.path = "threads", .type = &type_effort, AT(threads), .fallback = "auto",
     RANGE(1, MAX_THREADS), .resumable = true,
     .help = "The number of threads. auto uses all the cores that the process may use. On GPUs, "
             "this is the number of graphs (network designs) that each GPU trains at once."},
    {.path = "kernels", .type = &type_choice, AT(kernels), .fallback = "auto",
     .words = kernels_names, .resumable = true,
     .help = "The CPU instruction set to use. auto takes the fastest that the processor supports."},
    {.path = "tf32", .type = &type_flag, AT(tf32), .fallback = "true", .resumable = true,
     .help = "On a GPU, lets convolutions in training round their inputs to 10 bits of mantissa, "
             "for speed."},

    {.path = "data.train", .type = &type_paths, AT(data.sources[PART_TRAIN].paths),
     .resumable = true,
     .help = "The labelled examples (cases) to learn from: tables, sensor logs, .ts, ARFF, NumPy, "
             "MATLAB, IDX or CIFAR files, or a folder of recordings, sound or images."},
    {.path = "data.builtin", .type = &type_choice, AT(data.builtin), .fallback = "none",
     WORDS("none", "digits"),
     .help = "Uses built-in data instead of data.train: 1,797 handwritten digits of 8 by 8 "
             "pixels."},
    {.path = "data.synthetic.shape", .type = &type_shape, AT(data.synthetic.shape),
     .help = "Generates noisy waves of this shape instead of reading data.train. The task is to "
             "predict their frequency."},
    {.path = "data.synthetic.classes", .type = &type_integer, AT(data.synthetic.classes),
     .fallback = "2", RANGE(2, MAX_CLASSES),
     .help = "The number of different frequencies among the generated waves."},
    {.path = "data.synthetic.cases", .type = &type_integer, AT(data.synthetic.cases),
     .fallback = "512", RANGE(3, 100000000),
     .help = "The number of waves to generate."},
    {.path = "data.valid", .type = &type_source, AT(data.sources[PART_VALID]), .fallback = "auto",
     .lowest = 1e-9, .resumable = true,
     .help = "The validation cases, which are used to choose the layers and the best network. "
             "auto takes x_valid from a NumPy archive that has it, and otherwise 0.2 of the "
             "training data."},
    {.path = "data.test", .type = &type_source, AT(data.sources[PART_TEST]), .fallback = "auto",
     .resumable = true,
     .help = "The test cases, which are scored once, at the end. auto takes x_test from a NumPy "
             "archive that has it, or 0.2 of built-in or synthetic data; otherwise there is no "
             "test set."},
    {.path = "data.folds", .type = &type_effort, AT(data.folds), .fallback = "auto",
     RANGE(1, MAX_FOLDS),
     .help = "Cross-validates the best graphs over this many folds, both to choose among them and "
             "to estimate the model's score. 1 keeps the single validation split. auto takes up "
             "to 5 if that split would hold only one or two groups."},
    {.path = "data.train_labels", .type = &type_paths, AT(data.sources[PART_TRAIN].label_paths),
     .resumable = true,
     .help = "The labels of data.train, if they are in a separate file. It has them in the "
             "order of the cases, or is a table that names a file of data.train in each row."},
    {.path = "data.valid_labels", .type = &type_paths, AT(data.sources[PART_VALID].label_paths),
     .resumable = true,
     .help = "The labels of data.valid, if they are in a separate file."},
    {.path = "data.test_labels", .type = &type_paths, AT(data.sources[PART_TEST].label_paths),
     .resumable = true,
     .help = "The labels of data.test, if they are in a separate file."},
    {.path = "data.label", .type = &type_label, AT(data.options.label), .fallback = "auto",
     WORDS("auto", "first", "last", "none", "folder", "file"),
     .help = "The column that holds the label, or the columns of several regression targets. With "
             "folder or file, the class is the name of a file's folder, or its own up to the first "
             "dot. auto looks for a name such as label or class, then at the values in the first and "
             "last columns, and then for a folder for each class."},
    {.path = "data.channels", .type = &type_columns, AT(data.options.channels),
     .help = "The columns that hold the input values, in this order. By default, these are all "
             "the columns that have no other use."},
    {.path = "data.window", .type = &type_integer, AT(data.options.window),
     RANGE(1, MAX_CASE_VALUES),
     .help = "Cuts a log, which has a row for each time step, into cases of this many rows."},
    {.path = "data.stride", .type = &type_integer, AT(data.options.stride),
     RANGE(1, MAX_CASE_VALUES),
     .help = "The number of rows from the start of one window to the start of the next. By "
             "default it is data.window, so that windows do not overlap."},
    {.path = "data.id", .type = &type_column, AT(data.options.id), .fallback = "auto",
     WORDS("auto"),
     .help = "The column of a log that says which case each row belongs to. auto means that there "
             "is none."},
    {.path = "data.group", .type = &type_column, AT(data.options.group), .fallback = "auto",
     WORDS("auto", "file", "none"),
     .help = "The column, or the array of a NumPy archive, that names the subject or recording; "
             "or file to make each file a group. A group is never divided between training, "
             "validation and test. auto makes groups of the recordings that are labelled by "
             "their folders or names, and otherwise means none."},
    {.path = "data.time", .type = &type_column, AT(data.options.time), .fallback = "auto",
     WORDS("auto", "none"),
     .help = "The column that holds a log's times, which are used to find breaks in the "
             "recording. auto finds it by its name or content."},
    {.path = "data.max_step", .type = &type_number, AT(data.options.max_step), .fallback = "0",
     RANGE(0, INFINITY),
     .help = "The longest time between two rows of a log that is not a break in the recording, in "
             "the unit of the time column. 0 estimates it from the first rows."},
    {.path = "data.rate", .type = &type_number, AT(data.options.rate), .fallback = "0",
     RANGE(0, 1e9),
     .help = "Resamples logs to this many rows a second, by their column of times, both for "
             "training and for new data. 0 takes the rows as they are. Sound is resampled to this "
             "rate too, and with 0 to the commonest."},
    {.path = "data.shape", .type = &type_shape, AT(data.options.shape),
     .help = "The shape of one case. Set it if each row is a flattened array, to resize "
             "images, or to choose the length of clips of sound."},
    {.path = "data.layout", .type = &type_choice, AT(data.options.axes), .fallback = "auto",
     .words = axes_names,
     .help = "Which axis of an array holds the channels. auto guesses from the shape."},
    {.path = "data.delimiter", .type = &type_choice, AT(data.options.delimiter), .fallback = "auto",
     .words = delimiter_names,
     .help = "The character that separates a table's fields."},
    {.path = "data.decimal", .type = &type_choice, AT(data.options.decimal), .fallback = "auto",
     .words = decimal_names,
     .help = "The decimal mark in a table's numbers."},
    {.path = "data.header", .type = &type_choice, AT(data.options.header), .fallback = "auto",
     .words = header_names,
     .help = "Whether a table has a row of column names above its data."},
    {.path = "data.skip_rows", .type = &type_integer, AT(data.options.skip_rows), .fallback = "0",
     RANGE(0, MAX_CASE_VALUES),
     .help = "The number of lines to pass over at the top of each table, before its header. With 0, "
             "nas finds where the data begins."},
    {.path = "data.encoding", .type = &type_encoding, AT(data.options.encoding),
     .help = "The encoding of text files, such as windows-1252 or utf-16. By default they are UTF-8."},
    {.path = "data.task", .type = &type_choice, AT(data.task), .fallback = "auto",
     .words = task_names,
     .help = "Whether to predict a class or numbers. auto chooses regression if a label has a "
             "fraction, if a case has several labels, or if the file says so."},
    {.path = "data.augment", .type = &type_augment, AT(augment), .fallback = "auto",
     .help = "The random distortions to apply to training cases. auto tries shift, scale and warp "
             "on signals, or crop, flip and erase on images, and leaves out those that clearly "
             "raise the validation loss. It also tries rotate if the channels come in threes, and "
             "drift and blend with balanced classes. On vibration, mask and notch replace shift "
             "and warp. On sound it tries shift, warp, gain, noise, mask and notch."},
    {.path = "data.class_weights", .type = &type_choice, AT(class_weights), .fallback = "auto",
     WORDS("auto", "none", "balanced"),
     .help = "balanced trains on each class equally often, however rare it is. auto does so if "
             "search.metric is balanced_accuracy or macro_f1, or if that is auto too and a class of "
             "500 or more cases is 20 times as large as another."},
    {.path = "data.seed", .type = &type_integer, AT(data.seed), .inherits = "seed",
     RANGE(0, INT_MAX),
     .help = "The seed for dividing the data into sets, and for generating synthetic data."},

    {.path = "space.preset", .type = &type_choice, AT(space.preset), .fallback = "blocks",
     WORDS("blocks", "classic", "sequence", "plain"),
     .help = "Selects how the graphs (network designs) are generated, and the default candidates "
             "(alternatives) for their layers."},
    {.path = "space.depth", .type = &type_effort, AT(space.depth), .fallback = "auto",
     RANGE(1, MAX_CELLS - 2),
     .help = "The number of cells in a graph. A cell is a stage that joins two chains of layers. "
             "The classic preset adds two more cells."},
    {.path = "space.joins", .type = &type_joins, AT(space.joins), .fallback = "auto",
     .help = "The ways in which a cell may combine the outputs of its two chains. auto is sum, or "
             "for the classic preset both sum and product."},
    {.path = "space.ensembles.features", .type = &type_candidates,
     AT(space.ensembles[KIND_FEATURES]), .fallback = "auto", .kind = KIND_FEATURES,
     .help = "The views of a signal that the search chooses from. The graphs take them in turn, and "
             "the model computes its views itself. auto is logmel for sound. For other signals it is "
             "raw, with spectral views if they vibrate, or with compressed if their level varies widely."},
    {.path = "space.ensembles.conv", .type = &type_candidates, AT(space.ensembles[KIND_CONV]),
     .fallback = "auto", .kind = KIND_CONV,
     .help = "The convolutions that the search chooses from."},
    {.path = "space.ensembles.activation", .type = &type_candidates,
     AT(space.ensembles[KIND_ACTIVATION]), .fallback = "auto", .kind = KIND_ACTIVATION,
     .help = "The activation functions that the search chooses from."},
    {.path = "space.ensembles.pool", .type = &type_candidates, AT(space.ensembles[KIND_POOL]),
     .fallback = "auto", .kind = KIND_POOL,
     .help = "The pooling layers that the search chooses from."},
    {.path = "space.ensembles.norm", .type = &type_candidates, AT(space.ensembles[KIND_NORM]),
     .fallback = "auto", .kind = KIND_NORM,
     .help = "The normalisation layers that the search chooses from."},
    {.path = "space.ensembles.recurrent", .type = &type_candidates,
     AT(space.ensembles[KIND_RECURRENT]), .fallback = "auto", .kind = KIND_RECURRENT,
     .help = "The recurrent layers that the search chooses from, for 1-D data only."},
    {.path = "space.ensembles.head", .type = &type_candidates, AT(space.ensembles[KIND_HEAD]),
     .fallback = "auto", .kind = KIND_HEAD,
     .help = "The output layers that the search chooses from. Each reduces the last cell's output "
             "over time or space, and applies a linear layer of its own."},
    {.path = "space.cells", .type = &type_cells, AT(space.cells),
     .help = "A network designed by hand, to use instead of random graphs. The search then "
             "chooses only among the candidates for its layers."},
    {.path = "space.networks", .type = &type_networks, AT(space.networks),
     .help = "Skips the search, and trains the networks of an earlier run from scratch, adapted "
             "to the shape of this data."},
    {.path = "space.seed", .type = &type_integer, AT(space.seed), .inherits = "seed",
     RANGE(0, INT_MAX),
     .help = "The seed for generating the random graphs."},

    {.path = "budget.params", .type = &type_amount, AT(budget.params), .fallback = "none",
     WORDS(COUNT_UNITS),
     .help = "The largest number of trained values that the exported model may have."},
    {.path = "budget.macs", .type = &type_amount, AT(budget.macs), .fallback = "none",
     WORDS(COUNT_UNITS),
     .help = "The largest number of multiply-adds that one prediction may take."},
    {.path = "budget.flash", .type = &type_amount, AT(budget.flash), .fallback = "none",
     WORDS(COUNT_UNITS, BYTE_UNITS),
     .help = "The most bytes that the C export's constants may take, not counting its "
             "code."},
    {.path = "budget.ram", .type = &type_amount, AT(budget.ram), .fallback = "none",
     WORDS(COUNT_UNITS, BYTE_UNITS),
     .help = "The most bytes that the C export's input, output and workspace may take together."},
    {.path = "budget.instructions", .type = &type_amount, AT(budget.instructions),
     .fallback = "none", WORDS(COUNT_UNITS),
     .help = "The most instructions that one prediction of the C export may take on a Cortex-M4. "
             "They are instructions, not cycles."},

    {.path = "deploy.precision", .type = &type_choice, AT(space.precision), .fallback = "float32",
     .words = precision_names,
     .help = "What the exported model computes in. An int8 model takes as little as a quarter of the flash, "
             "and half the time or less, on a microcontroller. Budgets and scores are then those of the "
             "integer model."},

    {.path = "search.method", .type = &type_choice, AT(method), .fallback = "auto",
     WORDS("auto", "darts", "darts2", "gumbel", "dirichlet", "random", "largest"),
     .help = "How the search chooses one candidate for each layer. auto is darts."},
    {.path = "search.metric", .type = &type_choice, AT(metric), .fallback = "auto",
     .words = metric_names,
     .help = "The validation score by which graphs are ranked. auto is accuracy, or "
             "balanced_accuracy if the class weights are balanced, or loss for regression."},
    {.path = "search.time_limit", .type = &type_limit, AT(time_limit), .fallback = "none",
     .help = "The time allowed for the whole run, summed over resumes. The numbers of graphs and "
             "epochs that are left on auto grow or shrink to fill it."},
    {.path = "search.graphs", .type = &type_effort, AT(graphs), .fallback = "auto", RANGE(1, 10000),
     .help = "The number of graphs to generate and search. auto is usually 8, or 32 on a GPU, or "
             "1 with space.cells."},
    {.path = "search.sizes", .type = &type_integer, AT(sizes), .fallback = "1", RANGE(1, MAX_SIZES),
     .help = "How many trained models the run delivers. The first fills the budget, or has about "
             "20,000 parameters without one, and each further one is about half as large. --graph "
             "chooses among them."},
    {.path = "search.halving", .type = &type_flag, AT(halving), .fallback = "true",
     .help = "Searches every graph for a third of the epochs, and only the better ones for the "
             "other two thirds."},
    {.path = "search.drop", .type = &type_number, AT(drop), .fallback = "0.25", RANGE(0, 1),
     .help = "Before the second round of search.halving, drops each candidate whose probability "
             "is less than this fraction of the highest in its layer."},
    {.path = "search.plain", .type = &type_flag, AT(plain), .fallback = "true",
     .help = "With the blocks preset, also trains graph 0, a fixed baseline network that the "
             "search has to beat."},
    {.path = "search.ridge", .type = &type_choice, AT(ridge), .fallback = "auto",
     WORDS("auto", "true", "false"),
     .help = "Also fits two graphs of fixed random filters by ridge regression, for the model to "
             "average with its networks. Under a budget they are pruned to it, and compete with "
             "the networks. auto does so for small classification tasks on signals, "
             "unless you set a budget, the number of graphs or retrain.ensemble."},
    {.path = "search.epochs", .type = &type_epochs, AT(search.epochs), .fallback = "auto",
     RANGE(0.001, 1000000),
     .help = "The epochs for searching each graph. auto is usually 2, adjusted to give 240 to "
             "600 training steps, but at most 100 epochs."},
    {.path = "search.batch_size", .type = &type_effort, AT(search.batch_size), .fallback = "auto",
     RANGE(1, 65536),
     .help = "The number of cases in a training step of the search. auto is 16 for up to "
             "2,000 training cases, 32 for up to 20,000, and 64 for more."},
    {.path = "search.label_smoothing", .type = &type_number, AT(search.label_smoothing),
     .fallback = "0.05", RANGE(0, 0.9),
     .help = "The fraction of each label's probability that is spread evenly over all classes "
             "during the search."},
    {.path = "search.warmup", .type = &type_number, AT(warmup), .fallback = "0.15", RANGE(0, 0.99),
     .help = "The fraction of the steps in which only the weights learn. After that, the logits "
             "learn too: these are the numbers that say how much each candidate is favoured."},
    OPTIMIZER_KEYS("search.weights", search.weights,
                   OWN("auto"), OWN("0.01"), OWN("0.9"), OWN("0.05"), OWN("onecycle"), OWN("5")),
    OPTIMIZER_KEYS("search.logits", logits,
                   OWN("adamw"), OWN("0.03"), OWN("0.9"), OWN("0"), OWN("constant"), OWN("0")),

    {.path = "retrain.graphs", .type = &type_effort, AT(finalists), .fallback = "auto",
     RANGE(1, 10000),
     .help = "How many of the best searched graphs are trained again from scratch. auto is "
             "usually 4, or 8 on a GPU, less one if the plain network is trained too."},
    {.path = "retrain.ensemble", .type = &type_effort, AT(ensemble), .fallback = "auto",
     RANGE(1, MAX_ENSEMBLE),
     .help = "How many of the best networks the exported model averages. auto takes up to 4 that "
             "have at most 100,000 parameters together, adds any ridge graphs, and on an easy task distils them into one. With a budget, it takes 1."},
    {.path = "retrain.final_fit", .type = &type_flag, AT(final_fit), .fallback = "true",
     .help = "Trains the chosen networks once more, on the training and validation cases "
             "together."},
    {.path = "retrain.warm_start", .type = &type_flag, AT(warm_start), .fallback = "true",
     .help = "Starts the final fit from the retrained weights, and not from scratch."},
    {.path = "retrain.pretrained", .type = &type_pretrained, AT(pretrained),
     .help = "The trained networks that the run goes on from, in place of a search. `nas tune` "
             "sets it."},
    {.path = "retrain.epochs", .type = &type_epochs, AT(retrain.epochs), .fallback = "auto",
     RANGE(0.001, 1000000),
     .help = "The epochs for retraining each graph. auto is usually 10, adjusted to give 500 to "
             "3,000 training steps, but at most 200 epochs. Without a final fit, auto is as long "
             "as the final fit would be. auto is twice as long with another optimiser than muon, and four times as long with teachers."},
    {.path = "retrain.final_epochs", .type = &type_epochs, AT(final_epochs), .fallback = "auto",
     RANGE(0.001, 1000000),
     .help = "The epochs of the final fit. If retrain.epochs is a number, auto is that number. "
             "Otherwise it is usually 40, adjusted to give 2,400 to 20,000 training steps, but at "
             "most 600 epochs. It is twice as long with another optimiser than muon, and up to three times with teachers."},
    {.path = "retrain.shorten_converged", .type = &type_choice, AT(shortens), .fallback = "auto",
     WORDS("auto", "true", "false"),
     .help = "Gives a network only a third of its final fit if its training loss has converged, or "
             "in regression if it is already learning noise. "
             "auto is true if retrain.warm_start is, unless you set a time limit, "
             "retrain.epochs or retrain.final_epochs."},
    {.path = "retrain.pilot", .type = &type_choice, AT(pilot), .fallback = "auto",
     WORDS("auto", "true", "false"),
     .help = "First retrains the best graph alone. If that makes it clearly worse than it was in "
             "the search, all later trainings are as brief as the search, and use its optimiser. "
             "auto is true for regression, unless you set retrain.epochs, retrain.final_epochs or "
             "an optimiser."},
    {.path = "retrain.batch_size", .type = &type_effort, AT(retrain.batch_size),
     .inherits = "search.batch_size", RANGE(1, 65536),
     .help = "The number of cases in a training step of retraining and the final fit."},
    {.path = "retrain.label_smoothing", .type = &type_number, AT(retrain.label_smoothing),
     .inherits = "search.label_smoothing", RANGE(0, 0.9),
     .help = "The fraction of each label's probability that is spread evenly over all classes "
             "during retraining and the final fit."},
    OPTIMIZER_KEYS("retrain.weights", retrain.weights,
                   FROM("search.weights.optimizer"), FROM("search.weights.lr"),
                   FROM("search.weights.momentum"), FROM("search.weights.weight_decay"),
                   FROM("search.weights.schedule"), FROM("search.weights.clip")),

    {.path = "checkpoint.every", .type = &type_duration, AT(checkpoint_seconds), .fallback = "30s",
     .resumable = true,
     .help = "The longest time between checkpoints, and so the most work that a crash can lose. "
             "0s saves after every epoch."},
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

// Finds a key of that name in another section, which suggests that it is indented wrongly.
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
