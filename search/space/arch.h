// An architecture: cells of ensembles, then a head. A derived one has a single candidate in each
// ensemble, so that search and retraining share all their code.
#pragma once

#include "search/space/candidates/ensemble.h"
#include "search/task/tasks.h"

enum { MAX_CELLS = 256, MAX_CHAIN = 8, MAX_ID = 31, MAX_CHANNELS = 65536, FROM_INPUT = -1 };

enum { MAX_ENSEMBLE = 16 }; // networks that a model may average

typedef enum { JOIN_SUM, JOIN_PRODUCT, JOIN_COUNT } Join;
extern const char *const join_names[JOIN_COUNT + 1]; // ends in NULL
extern const char *const side_names[2];

// What the exported model computes in.
typedef enum { PRECISION_FLOAT32, PRECISION_INT8 } Precision;
extern const char *const precision_names[]; // ends in NULL

// The bytes of a weight.
static inline int precision_bytes(Precision precision) {
    return precision == PRECISION_INT8 ? 1 : (int)sizeof(float);
}

typedef struct {
    int from; // an earlier cell, or FROM_INPUT
    int count;
    Ensemble steps[MAX_CHAIN];
} Chain;

typedef struct {
    char id[MAX_ID + 1];
    Shape shape; // [channels, size...], in which its chains end
    Join join;
    Chain chains[2];
    bool is_single; // it is its left chain alone; the right one is empty, and reads the same
} Cell;

static inline int cell_sides(const Cell *cell) {
    return cell->is_single ? 1 : 2;
}

void cell_make_single(Cell *cell);

// The features that start a chain, or NULL.
static inline const Ensemble *chain_features(const Chain *chain) {
    return chain->count && chain->steps[0].kind == KIND_FEATURES ? &chain->steps[0] : NULL;
}

// Those of a cell are those of its left chain.
static inline const Ensemble *cell_features(const Cell *cell) {
    return chain_features(&cell->chains[0]);
}

typedef struct {
    Shape input; // [channels, size...]
    double rate; // of the input, in Hz; 0 if it is unknown. Only first values depend on it
    Precision precision;
    const Task *task;
    int outputs; // classes, or targets
    Cell *cells;
    int cell_count;
    Ensemble head; // reads the last cell
} Arch;

// Returns the shape of a cell's output, or of the input for FROM_INPUT.
Shape arch_shape_of(const Arch *arch, int from);

// A generated graph may begin with a cell that holds only its view of the input, and whose shape
// stays as it is. Returns the index of the first other cell.
static inline int arch_first_sized_cell(const Arch *arch) {
    return arch->cell_count > 1 && cell_features(&arch->cells[0]);
}

// True for a ridge graph, which is only a view and the head `ridge`. It is solved, and not trained.
static inline bool arch_is_ridge(const Arch *arch) {
    const Cell *cell = arch->cells;
    return arch->cell_count == 1 && cell->is_single && cell->chains[0].count == 1 &&
           cell_features(cell) && cell_features(cell)->count == 1 && arch->head.count == 1 &&
           candidate_is_ridge(arch->head.candidates[0]);
}

// Appends a cell if its chains end in its shape. Leaves out `skip` where the channels change, and
// `instance` where there is one position.
bool arch_add_cell(Arch *arch, Cell cell, Error *error);

// Removes the cells that do not reach the head.
void arch_prune(Arch *arch);

// The name of a chain's ensemble, as in "c2.left.0". The head's is "head".
Phrase arch_step_name(const Cell *cell, int side, int step);

// Calls `visit` for every ensemble, in order.
void arch_visit(Arch *arch, void (*visit)(const char *name, Ensemble *ensemble, void *state),
                void *state);

// Has a bit for each Feature that a derived Arch reads, with `raw` for the input itself.
unsigned arch_features(const Arch *arch);

// True if some ensemble has several candidates.
bool arch_has_choices(const Arch *arch);

// Returns an Arch with the same input and outputs, and no cells.
Arch arch_emptied(const Arch *arch);

Arch arch_copy(const Arch *arch);

void arch_free(Arch *arch);
