// The layers that compete within an ensemble: their names, and how each becomes nodes.
#pragma once

#include "search/space/candidates/features.h"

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
    FAMILY_PRUNED_RIDGE_HEAD,
    FAMILY_COUNT
} Family;

typedef struct {
    uint8_t family;   // a Family
    uint8_t size;     // taps on each axis, bins, filters, an Activation or a Feature
    uint8_t dilation; // 1 where it does not apply
} Candidate;

bool candidate_parse(const char *name, Kind kind, Candidate *candidate);

Phrase candidate_name(Candidate candidate);

Kind candidate_kind(Candidate candidate);

static inline bool candidate_is_ridge(Candidate candidate) {
    return candidate.family == FAMILY_RIDGE_HEAD || candidate.family == FAMILY_PRUNED_RIDGE_HEAD;
}

// The names that a kind allows, for messages.
Phrase candidate_list(Kind kind);

// Returns a convolution's filter. `skip` and the recurrent layers count as one tap.
Filter candidate_filter(Candidate candidate);

// True if `part` is a smaller candidate that has only some of the taps, or bins, of `whole`.
bool candidate_contains(Candidate whole, Candidate part);

NodeId candidate_build(const Site *site, Candidate candidate);

// The pieces of a candidate, for the fused ensembles.
typedef struct {
    NodeId depthwise; // [taps..., in, 1]; NO_NODE unless separable
    NodeId weight;    // [taps..., in, out], with a single tap if separable
    NodeId bias;
} ConvParameters;

ConvParameters candidate_conv_parameters(const Site *site, Candidate candidate);

// Creates a batch norm's scale, shift, running mean and running variance.
void candidate_norm_parameters(const Site *site, Candidate candidate, NodeId parameters[4]);
