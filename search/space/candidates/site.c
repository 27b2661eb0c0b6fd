#include "search/space/candidates/site.h"

#include <math.h>
#include <stdlib.h>

static Shape size_of(const Site *site, NodeId x) {
    return shape_tail(graph_shape(site->graph, x), 2);
}

int site_input_channels(const Site *site) {
    return graph_shape(site->graph, site->x).dims[1];
}

Shape site_input_size(const Site *site) {
    return size_of(site, site->x);
}

NodeId site_parameter(const Site *site, const char *field, Shape shape, ParameterGroup group,
                      Initial initial) {
    char *name = text_format("%s.%s", site->name, field);
    NodeId id = graph_parameter(site->graph, name, shape, group, initial);
    free(name);
    return id;
}

NodeId site_fixed(const Site *site, const char *field, Shape shape, Initial initial) {
    return site_parameter(site, field, shape, GROUP_STATISTICS, initial);
}

NodeId site_weight(const Site *site, const char *field, Shape shape, size_t fan_in) {
    Initial initial = {.spread = 1 / sqrtf((float)fan_in)};
    return site_parameter(site, field, shape, GROUP_WEIGHTS, initial);
}

// ONNX wants the channel axes first: out before in for a dense Conv, and as they stand for the
// others.
NodeId site_convolve(const Site *site, NodeId x, Filter filter, NodeId weight, NodeId bias) {
    Attributes attributes = {
        .conv = {.filter_count = 1, .filters = {filter}, .depthwise = bias == NO_NODE}};
    Op op = OP_TAP_CONV;
    if (!site->fused) {
        int rank = site_input_size(site).rank,
            out_first = !filter.transposed && !attributes.conv.depthwise;
        Attributes order = {
            .transpose.permutation = {rank + out_first, rank + !out_first, 0, 1, 2}};
        weight = GRAPH_ADD(site->graph, OP_TRANSPOSE, &order, weight);
        op = filter.transposed ? OP_CONV_TRANSPOSE : OP_CONV;
    }
    return graph_add(site->graph, op, &attributes, (NodeId[]){x, weight, bias},
                     attributes.conv.depthwise ? 2 : 3);
}

NodeId site_route(const Site *site, const char *field, NodeId x, const float *weights) {
    Shape shape = SHAPE(1, graph_shape(site->graph, x).dims[1], site->channels);
    NodeId weight = site_fixed(site, field, shape, (Initial){.values = weights});
    NodeId zeros = site_fixed(site, phrase_format("%s_zeros", field).text, SHAPE(site->channels),
                              (Initial){0});
    return site_convolve(site, x, POINTWISE, weight, zeros);
}

NodeId site_slope(const Site *site) {
    int channels = site_input_channels(site);
    float *taps = NEW(float, 3 * (size_t)channels);
    for (int c = 0; c < channels; c++) {
        taps[c] = -0.5f;
        taps[2 * channels + c] = 0.5f;
    }
    NodeId difference =
        site_fixed(site, "difference", SHAPE(3, channels, 1), (Initial){.values = taps});
    free(taps);
    return site_convolve(site, site->x, (Filter){.size = 3, .dilation = 1}, difference, NO_NODE);
}

Attributes site_pool_attributes(const Site *site, NodeId x, Shape size) {
    Attributes attributes = {0};
    Shape in = size_of(site, x);
    for (int axis = 0; axis < size.rank; axis++) {
        attributes.pool.stride[axis] = in.dims[axis] / size.dims[axis];
        attributes.pool.window[axis] =
            in.dims[axis] - (size.dims[axis] - 1) * attributes.pool.stride[axis];
    }
    return attributes;
}

NodeId site_pool(const Site *site, Op op, NodeId x, Shape size) {
    Attributes attributes = site_pool_attributes(site, x, size);
    return shape_equal(size, size_of(site, x)) ? x : GRAPH_ADD(site->graph, op, &attributes, x);
}

NodeId site_crop(const Site *site, NodeId x, int channels, int steps) {
    Attributes attributes = {.crop = {channels, steps}};
    return GRAPH_ADD(site->graph, OP_CROP, &attributes, x);
}
