// The short-time Fourier transform, as a product of the frames with a matrix of sines and cosines.
#include "base/numbers.h"
#include "nn/compose.h"
#include "nn/onnx/rules.h"

#include <math.h>

// [size, 2 · bins]: the real and the imaginary part of each bin lie side by side.
static NodeId fourier_matrix(Translator *t, int size, int bins) {
    Value matrix = {t->x.type, SHAPE(size, 2 * bins)};
    matrix.data = POOL_NEW(&t->pool, double, shape_count(matrix.shape));
    for (size_t i = 0; i < shape_count(matrix.shape); i++) {
        size_t step = i / 2 / bins, bin = i / 2 % bins;
        double angle = 2 * M_PI * (double)(step * bin % size) / size;
        element_set_real(matrix.data, matrix.type, i, i % 2 ? -sin(angle) : cos(angle));
    }
    return graph_constant(t->graph, matrix);
}

NodeId rule_stft(Translator *t) {
    Graph *graph = t->graph;
    Shape x = t->x.shape;
    NodeId window = translator_input(t, 2);
    Integers hop = translator_list(t, 1), length = translator_list(t, 3);
    int64_t size =
        length.count ? length.values[0] : (int64_t)shape_count(graph_shape(graph, window));
    if (x.rank != 3 || x.dims[2] != 1)
        return REFUSE(t, "needs real signals [cases, steps, 1], not %s", shape_phrase(x).text);
    if (window == NO_NODE && !length.count)
        return REFUSE(t, "needs a window or a frame length");
    if (hop.count != 1 || hop.values[0] < 1 || size < 1 || size > MIN(x.dims[1], LONGEST_FRAME))
        return REFUSE(t, "needs a step of at least 1, and frames of 1 to %d values",
                      MIN(x.dims[1], LONGEST_FRAME));
    if (window != NO_NODE && (!shape_equal(graph_shape(graph, window), SHAPE((int)size)) ||
                              graph_value(graph, window).type != t->x.type))
        return REFUSE(t, "its window must have a frame's length, and the signal's type");

    ptrdiff_t step = MIN(hop.values[0], x.dims[1]);
    int frames = (int)((x.dims[1] - size) / step) + 1;
    int bins = (int)(attribute_integer(t, "onesided", 1) ? size / 2 + 1 : size);
    // The frames overlap, so they are gathered: a view's gradient could not be summed on a GPU.
    View framing = {SHAPE(frames, (int)size), .strides = {step, 1}};
    NodeId places = graph_view(graph, translator_count(t, x.dims[1]), framing);
    NodeId y = graph_reshape(graph, t->inputs[0], SHAPE(x.dims[0], x.dims[1]));
    y = graph_gather(graph, y, 1, places);
    if (window != NO_NODE)
        y = graph_binary(graph, FUNCTION_MUL, y, window);
    y = GRAPH_ADD(graph, OP_MATMUL, NULL, y, fourier_matrix(t, (int)size, bins));
    return graph_reshape(graph, y, SHAPE(x.dims[0], frames, bins, 2));
}
