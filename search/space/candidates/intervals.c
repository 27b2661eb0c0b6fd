#include "search/space/candidates/intervals.h"

#include "base/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { SHORTEST_INTERVAL = 2 }; // that has a slope
#define VARIANCE_GAIN 10.0f // asinh turns from linear to logarithmic at 1/10 of the whole variance

// The intervals grow in number as they grow in length, and are twice as long as they are many.
int intervals_usual_count(int length) {
    return MAX((int)sqrt(length / 2.0), 1);
}

bool intervals_check(int statistics, Shape input, Shape shape, Error *error) {
    if (shape.dims[0] != statistics * input.dims[0])
        return FAIL(error, "gives %d channels here, not %d", statistics * input.dims[0],
                    shape.dims[0]);
    return input.dims[1] / shape.dims[1] >= SHORTEST_INTERVAL ||
           FAIL(error, "needs at least %d samples for each interval, but has %d for %d",
                SHORTEST_INTERVAL, input.dims[1], shape.dims[1]);
}

static NodeId mean_of(const Site *site, NodeId x) {
    return site_pool(site, OP_AVERAGE_POOL, x, site->size);
}

// The least-squares line over n samples rises by 12/(n² − 1) · mean((t − t̄)·x) in each step. This
// gives n times that.
static NodeId slope_of(const Site *site, NodeId x) {
    Shape shape = shape_tail(graph_shape(site->graph, x), 1);
    int n = shape.dims[1] / site->size.dims[0];
    float *values = NEW(float, shape_count(shape));
    for (size_t i = 0; i < shape_count(shape); i++)
        values[i] = (float)(12.0 * n / ((double)n * n - 1) * ((double)(i % n) - (n - 1) / 2.0));
    NodeId ramps = site_fixed(site, "ramps", shape, (Initial){.values = values});
    free(values);
    return mean_of(site, GRAPH_ADD(site->graph, OP_MUL, NULL, x, ramps));
}

static NodeId spread_of(const Site *site, NodeId x, NodeId mean) {
    Graph *graph = site->graph;
    NodeId squares = mean_of(site, GRAPH_ADD(graph, OP_MUL, NULL, x, x));
    NodeId square = GRAPH_ADD(graph, OP_MUL, NULL, mean, mean);
    NodeId variance = GRAPH_ADD(graph, OP_SUB, NULL, squares, square);
    NodeId gain = site_fixed(site, "gain", SHAPE(1), (Initial){.centre = VARIANCE_GAIN});
    return graph_activation(graph, ACTIVATION_ASINH,
                            GRAPH_ADD(graph, OP_MUL, NULL, variance, gain));
}

// Moves a statistic to its own channels of the view, and leaves zeros in the others.
static NodeId place(const Site *site, Statistic statistic, NodeId x) {
    int in = site_input_channels(site);
    float *routes = NEW(float, (size_t)in * site->channels);
    for (int c = 0; c < in; c++)
        routes[(size_t)c * site->channels + (size_t)statistic * in + c] = 1;
    NodeId y = site_route(site, phrase_format("routes%d", statistic).text, x, routes);
    free(routes);
    return y;
}

// The first samples, which are too few to lengthen every interval, are in none.
NodeId intervals_build(const Site *site) {
    int in = site_input_channels(site), length = site_input_size(site).dims[0];
    int unused = length % site->size.dims[0];
    NodeId x = unused ? site_crop(site, site->x, in, length - unused) : site->x;
    NodeId mean = mean_of(site, x), view = place(site, STATISTIC_MEAN, mean);
    for (int statistic = STATISTIC_SLOPE; statistic < site->channels / in; statistic++) {
        NodeId own = statistic == STATISTIC_SLOPE ? slope_of(site, x) : spread_of(site, x, mean);
        own = place(site, statistic, own);
        view = GRAPH_ADD(site->graph, OP_ADD, NULL, view, own);
    }
    return view;
}
