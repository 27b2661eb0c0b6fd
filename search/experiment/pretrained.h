// What a tuned run keeps of the run that it goes on from, so that it never needs that run again.
#pragma once

#include "search/data/partition.h"
#include "search/model/best.h"
#include "search/model/model.h"

// Some of the original's training cases, which are trained on beside data that lacks a class.
typedef struct {
    int count;
    float *values; // [count][shape]
    int *classes;
} Rehearsal;

// A zeroed one is empty. It holds pointers into itself, so it must not be moved.
typedef struct {
    Phrase run;                      // the original's folder, for people to read
    Bytes onnx;                      // its model, which gives the score from before
    Model model;                     // the same, decoded
    Best best;                       // the networks that are tuned
    Store weights[MAX_ENSEMBLE];     // theirs, on the host, from before the norms were folded
    char *checkpoints[MAX_ENSEMBLE]; // the files of those, once they are saved
    Rehearsal rehearsal;

    // New data is read as the model reads it. The original's own is read as that run read it, with
    // the rules of its release, so that the same cases are held out again.
    bool reads_like_model, follows_first_release, has_first_rules;
    bool is_own_data;  // the run trains on the original's data
    bool knows_valid;  // the original has trained on some of the validation cases
    Warnings warnings; // about the tuning
} Pretrained;

// Takes over the contents of best.onnx, and leaves the weights to the caller. Release the result
// also after a failure.
bool pretrained_create(Pretrained *pretrained, Bytes best_json, Bytes *onnx, Error *error);

void pretrained_drop_network(Pretrained *pretrained, int index);

// These two write and read a folder of files. Release the result also after a failure.
bool pretrained_save(Pretrained *pretrained, const char *folder, Error *error);
bool pretrained_load(Pretrained *pretrained, const char *folder, Error *error);

// A copy of a network's tensor, or NULL if it has none of that name. Release it with free().
float *pretrained_read(const Pretrained *pretrained, int network, const char *name);

void pretrained_free(Pretrained *pretrained);
