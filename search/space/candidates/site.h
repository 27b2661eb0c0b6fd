// A place in a graph where a layer is built, and the nodes that several kinds of layer are made of.
#pragma once

#include "nn/graph.h"
#include "search/data/scaling.h"

typedef struct {
    Graph *graph;
    const char *name; // starts the names of the layer's parameters
    NodeId x;
    int channels; // a layer's output channels; for a head, the model's outputs
    Shape size;   // a pool's output size, or a view's
    bool fused;   // use the engine's own ops, not only ONNX's

    // Of the model's input. Only first values depend on these.
    double rate;            // in Hz; 0 if it is unknown
    const Scaling *scaling; // NULL or empty if it is unknown
} Site;

// The channels and the size of the site's input.
int site_input_channels(const Site *site);
Shape site_input_size(const Site *site);

// Adds the parameter "NAME.FIELD". That of the second function never learns.
NodeId site_parameter(const Site *site, const char *field, Shape shape, ParameterGroup group,
                      Initial initial);
NodeId site_fixed(const Site *site, const char *field, Shape shape, Initial initial);

// Adds a weight that starts uniform within ±1/√fan_in, as in PyTorch.
NodeId site_weight(const Site *site, const char *field, Shape shape, size_t fan_in);

#define POINTWISE ((Filter){.size = 1, .dilation = 1})

// The weight is [taps..., in, out]. A depthwise convolution is the one without a bias.
NodeId site_convolve(const Site *site, NodeId x, Filter filter, NodeId weight, NodeId bias);

// Mixes the channels of x into the site's by fixed weights [in][out], which are named `field`.
NodeId site_route(const Site *site, const char *field, NodeId x, const float *weights);

// Returns (x[t + 1] − x[t − 1]) / 2 of the site's input.
NodeId site_slope(const Site *site);

// The window and stride that pool x to `size`, and the node that does so, unless x has that size.
Attributes site_pool_attributes(const Site *site, NodeId x, Shape size);
NodeId site_pool(const Site *site, Op op, NodeId x, Shape size);

// Keeps a sequence's first channels, at its last steps.
NodeId site_crop(const Site *site, NodeId x, int channels, int steps);
