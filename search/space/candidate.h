// The layers that compete within an ensemble: their names, and how each becomes nodes.
#pragma once

#include "nn/graph.h"
#include "search/space/features.h"

typedef enum {
    KIND_CONV,
    KIND_ACTIVATION,
    KIND_POOL,
    KIND_NORM,
    KIND_RECURRENT,
    KIND_FEATURES,
    KIND_HEAD,
    KIND_COUNT
} Kind;
extern const char *const kind_names[KIND_COUNT + 1]; // ends in NULL

// True for the kinds that yield the cell's channels. An ensemble of either kind takes candidates of
// both.
static inline bool kind_is_layer(Kind kind) {
    return kind == KIND_CONV || kind == KIND_RECURRENT;
}

typedef enum {
    FAMILY_CONV,
    FAMILY_TCONV,
    FAMILY_SEP,
    FAMILY_DIFF,
    FAMILY_SKIP,
    FAMILY_ACTIVATION,
    FAMILY_MAX_POOL,
    FAMILY_MEAN_POOL,
    FAMILY_BATCH_NORM,
    FAMILY_INSTANCE_NORM,
    FAMILY_RNN,
    FAMILY_GRU,
    FAMILY_LSTM,
    FAMILY_BIGRU,
    FAMILY_BILSTM,
    FAMILY_FEATURE,
    FAMILY_MEAN_HEAD,
    FAMILY_MAX_HEAD,
    FAMILY_BINS_HEAD,
    FAMILY_LAST_HEAD,
    FAMILY_RIDGE_HEAD,
    FAMILY_COUNT
} Family;

typedef struct {
    uint8_t family;   // a Family
    uint8_t size;     // taps on each axis, bins, an Activation or a Feature
    uint8_t dilation; // 1 where it does not apply
} Candidate;

typedef struct {
    Kind kind;
    int count;
    Candidate candidates[MAX_PARTS];
} Ensemble;

bool candidate_parse(const char *name, Kind kind, Candidate *candidate);

Phrase candidate_name(Candidate candidate);

Kind candidate_kind(Candidate candidate);

// The names that a kind allows, for messages.
Phrase candidate_list(Kind kind);

// Returns a convolution's filter. `skip` and the recurrent layers count as one tap.
Filter candidate_filter(Candidate candidate);

// True if `part` is a smaller candidate that has only some of the taps, or bins, of `whole`.
bool candidate_contains(Candidate whole, Candidate part);

// Adds a candidate of the ensemble's kind by name.
bool ensemble_add(Ensemble *ensemble, const char *name, Error *error);

// Builds an ensemble from names separated by spaces, which must be valid.
Ensemble ensemble_of(Kind kind, const char *names);

// Returns the candidates that no other of the ensemble contains.
Ensemble ensemble_largest(const Ensemble *ensemble);

// The candidate's place in the ensemble, or -1.
int ensemble_find(const Ensemble *ensemble, Candidate candidate);

// Where in a graph an ensemble is built.
typedef struct {
    Graph *graph;
    const char *name; // the ensemble's name, which starts its parameters' names
    NodeId x;
    int channels; // a layer's output channels; for a head, the model's outputs
    Shape size;   // a pool's output size, or a spectral feature's
    double rate;  // of the model's input, in Hz; 0 if it is unknown
    bool fused;   // use the engine's own ops, not only ONNX's
} Site;

NodeId candidate_build(const Site *site, Candidate candidate);

// The head `ridge` has banks of fixed filters, each with its own dilation. A filter gives one
// feature: the share of the steps at which its response is over its threshold.
enum { MAX_BANKS = 8, BANK_TAPS = 9 };

typedef struct {
    int count, width; // the banks, and the filters of each
    int dilations[MAX_BANKS];
} Banks;

Banks candidate_banks(int steps);

// The pieces of a candidate, for the fused ensembles.
typedef struct {
    NodeId depthwise; // [taps..., in, 1]; NO_NODE unless separable
    NodeId weight;    // [taps..., in, out], with a single tap if separable
    NodeId bias;
} ConvParameters;

ConvParameters candidate_conv_parameters(const Site *site, Candidate candidate);

// Creates a batch norm's scale, shift, running mean and running variance.
void candidate_norm_parameters(const Site *site, Candidate candidate, NodeId parameters[4]);

// The window and stride that pool the site's input to `size`.
Attributes candidate_pool_attributes(const Site *site, Shape size);
