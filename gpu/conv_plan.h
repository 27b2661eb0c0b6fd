// cuDNN's execution plans for wide convolutions at stride 1 that keep their input's size.
#pragma once

#include "gpu/queue.h"

typedef enum { CONV_FORWARD, CONV_INPUT_GRADIENT, CONV_FILTER_GRADIENT, CONV_PASSES } ConvPass;

// x is [cases, spatial axes..., in], y likewise with out, and the filter [out, taps..., in].
typedef struct {
    ConvPass pass;
    Shape x; // in ONNX's order
    int out;
    int size, dilation; // of the filter, on every axis
    bool tf32;
} ConvProblem;

// Describes a convolution's forward pass in float32. False if it is not one for cuDNN, which gets
// those that are wide and whose taps fill a box. The rule looks at shapes alone.
bool conv_problem_of(ConvProblem *problem, const ConvAttributes *attributes, Shape x, int out,
                     bool at_any_size);

bool conv_problem_equal(const ConvProblem *a, const ConvProblem *b);

typedef struct {
    cudnnBackendDescriptor_t descriptor, configuration;
    size_t workspace_bytes;
} ConvPlan;

// What to plan for: a handle, or else a card's description, which needs no card.
typedef struct {
    cudnnHandle_t handle;
    cudnnBackendDescriptor_t description;
} ConvTarget;

// Takes the first engine in cuDNN's ranking that is deterministic and precise enough. Nothing is
// timed, so the choice is the same in every run.
bool conv_plan_create(ConvPlan *plan, const ConvProblem *problem, ConvTarget target, Error *error);

void conv_plan_free(ConvPlan *plan);

// A card keeps its plans until conv_plans_free, since many nodes and jobs share a problem.
bool conv_plan_find(ConvPlan *plan, Queue *queue, const ConvProblem *problem, Error *error);
void conv_plans_free(SharedCard *card);

// Overwrites the tensor that the plan's pass computes. For a gradient, y is ∂y. The caller holds
// card_lock.
void conv_plan_run(const Queue *queue, const ConvPlan *plan, float *x, float *filter, float *y,
                   void *workspace);
