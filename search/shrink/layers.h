// A derived network as a list of layers, and the widths that they share.
#pragma once

#include "nn/store.h"
#include "search/space/arch.h"

// A width is named by the first cell that has it, or by one of these, which cannot change.
enum { WIDTH_OF_INPUT = FROM_INPUT, FIXED_WIDTH = -2 };

// The head, or a step of a chain that is not a pool.
typedef struct {
    Phrase name;
    int cell, side; // the head's cell is the number of cells
    int place;      // among the layers of its chain, which stays the same as pools come and go
    Kind kind;
    Candidate candidate;
    Shape size;        // of its input
    int reads, writes; // the widths of its input and its output
} Layer;

typedef struct {
    Layer *items; // the head is the last
    int count;
    // Each cell's width. Tensors that are added share one, so a shortcut ties a cell to its source.
    int widths[MAX_CELLS];
} Layers;

// Release its items with free().
Layers layers_of(const Arch *arch);

// Sets a width, in all the cells of an Arch that have it.
void layers_set_width(const Layers *layers, Arch *arch, int width, int channels);

// Finds the layer that is in the same place as one of another Arch with the same cells.
const Layer *layers_find(const Layers *layers, const Layer *other);

// The layer's place in an Arch with the same cells.
Ensemble *layer_ensemble(const Layer *layer, Arch *arch);

// One of a layer's parameters, seen as an array [taps][in][bins][out]. Absent axes have the size 1.
typedef struct {
    const Tensor *tensor; // NULL if the layer has no such parameter
    int taps, in, bins, out;
    int reads, writes; // the widths of `in` and `out`
    bool is_filter;    // its taps are those of the layer's candidate
} LayerTensor;

extern const char *const layer_fields[]; // the ends of the parameters' names; ends in NULL

LayerTensor layer_tensor(const Layer *layer, const char *field, const Store *store);

// The place of one of its values in its group's planes.
static inline size_t layer_offset(LayerTensor t, int tap, int in, int bin, int out) {
    return t.tensor->offset + (((size_t)tap * t.in + in) * t.bins + bin) * t.out + out;
}

// How the taps of a filter, or the bins of a head, pass into those of a coarser layer.
typedef struct {
    int from, to;
    float share; // of the weight at `from` that goes to `to`
    float back;  // of the weight at `to` that `from` would need, to compute the same
} Link;

// Release the result with free().
Link *layer_links(const Layer *from, const Layer *to, int *count);
