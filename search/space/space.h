// A search space, and the graphs that are drawn from it.
#pragma once

#include "nn/rng.h"
#include "search/data/character.h"
#include "search/space/arch_json.h"
#include "search/space/budget.h"

typedef enum { PRESET_BLOCKS, PRESET_CLASSIC, PRESET_SEQUENCE, PRESET_PLAIN } Preset;

typedef struct {
    int count;
    Join joins[JOIN_COUNT];
} Joins;

// Derived Archs, each with the input that it was made for.
typedef struct {
    const Arch *archs;
    int count;
} Networks;

// A negative depth, and lists that are empty, are left to space_fill_defaults.
typedef struct {
    Preset preset;
    int seed, depth;
    Joins joins;
    Ensemble ensembles[KIND_COUNT];
    const cJSON *cells;  // a fixed topology, or NULL
    Networks networks;   // if there are any, the graphs are these in turn, and nothing is searched
    Character character; // of the data
    double rate;         // of the data, in Hz; 0 if it is unknown
    Precision precision;
    Budget budget;    // of each network; with one, the defaults include the smallest filters
    bool is_lean;     // `blocks` draws generous graphs of cheap cells, for training to shrink
    bool draws_sizes; // chance chooses a lean graph's widths, taps and resolution instead
    // `blocks` draws for size and not for speed: in finer steps of width, and with a first cell
    // that does not pool. The first release always did.
    bool is_fine;

    // How fit.c makes a graph smaller. Zeros change nothing.
    double narrowing; // the share of each cell's channels that is taken away
    double most_cell_values;
    bool is_shallow;   // `depth` has been lowered
    int skipped_views; // those that did not fit
    int attempt;       // the number of the redraw
} Space;

// Fills in the default candidates, joins and depth for cases of the shape [channels, size...].
void space_fill_defaults(Space *space, Shape input);

enum { PLAIN_GRAPH = 0 }; // the fixed network of `blocks`; drawn graphs have ids from 1

// Fills an Arch that has its input, task and outputs. It may hold cells that do not reach the head.
bool space_draw(const Space *space, int id, Arch *arch, Fault *fault);

// The graphs take the space's features in turn. Unless that is `raw`, this starts an empty Arch
// with the cell that computes it.
bool space_add_view(const Space *space, int id, Arch *arch, Error *error);

// Fills an Arch with one of the ridge graphs, which differ in their view.
enum { RIDGE_GRAPHS = 2 };
bool space_draw_ridge(int index, Arch *arch, Error *error);

// The generators behind space_draw.
bool classic_draw(const Space *space, Rng rng, Arch *arch, Error *error);
bool blocks_draw(const Space *space, Rng rng, Arch *arch, Error *error);
bool blocks_plain(const Space *space, Arch *arch, Error *error);
bool lean_draw(const Space *space, Rng rng, Arch *arch, Error *error);
bool perceptron_draw(const Space *space, int id, Rng rng, Arch *arch, Error *error);
int blocks_default_depth(const Space *space, Shape input);
bool sequence_draw(const Space *space, Rng rng, Arch *arch, Error *error);
int sequence_default_depth(Shape input);

// Lets recurrent candidates compete with the last convolution of a graph's left chains.
bool sequence_offer(const Ensemble *recurrent, Arch *arch, Error *error);

// For the generators: an empty cell named for its place, with one of the space's joins.
Cell space_next_cell(const Space *space, const Arch *arch, Rng *rng);

// For the generators: returns `width` as narrowed to fit the budget, for a cell of this shape.
int space_narrowed(const Space *space, int width, Shape shape);
