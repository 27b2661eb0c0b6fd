// Resize and Upsample, one axis at a time. Each new value is a weighted sum of a few old ones,
// whose places and weights are worked out during the translation.
#include "base/numbers.h"
#include "nn/onnx/rules.h"

#include <math.h>
#include <stdlib.h>

// Each list is in the order of its attribute's choices in read_method, with the default first.
typedef enum { NEAREST, LINEAR, CUBIC } Filtering;
typedef enum { HALF_DOWN, HALF_UP, DOWN, UP } NearestMode;
typedef enum {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    CROP_AND_RESIZE
} Mapping;

typedef struct {
    Filtering filtering;
    NearestMode rounding;
    Mapping mapping;
    double cubic_a;
    bool antialias, excludes_outside;
} Method;

// How one axis changes. `start` and `end` are the shares of it that CROP_AND_RESIZE keeps.
typedef struct {
    int from, to;
    double scale, start, end;
} Stretch;

// Upsample, whose variant is true, and Resize in opset 10 have scales alone, and no choice of
// mapping.
static bool is_old(const Translator *t) {
    return t->wiring->opset < 11 || t->schema->variant;
}

static Method read_method(Translator *t) {
    static const char *const filterings[] = {"nearest", "linear", "cubic", NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
    static const char *const mappings[] = {
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
        "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
    return (Method){.filtering = attribute_choice(t, "mode", filterings),
                    .rounding = attribute_choice(t, "nearest_mode", roundings),
                    .mapping =
                        is_old(t) ? ASYMMETRIC
                                  : attribute_choice(t, "coordinate_transformation_mode", mappings),
                    .cubic_a = attribute_real(t, "cubic_coeff_a", -0.75f),
                    .antialias = attribute_integer(t, "antialias", 0),
                    .excludes_outside = attribute_integer(t, "exclude_outside", 0)};
}

// Where the new place i lies among the old ones.
static double source_of(Mapping mapping, Stretch s, int i) {
    double last = s.from - 1, centred = (i + 0.5) / s.scale - 0.5;
    switch (mapping) {
    case HALF_PIXEL_SYMMETRIC:
        return centred + (s.from - s.to / s.scale) / 2;
    case PYTORCH_HALF_PIXEL:
        return s.to > 1 ? centred : 0;
    case ALIGN_CORNERS: // docs/library.md says why a length that shrinks is not rounded
        return s.to > 1 ? i * last / ((s.scale < 1 ? s.scale * s.from : s.to) - 1) : 0;
    case ASYMMETRIC:
        return i / s.scale;
    case TF_HALF_PIXEL:
        return centred + 0.5;
    case CROP_AND_RESIZE:
        return (s.start + (s.end - s.start) * (s.to > 1 ? i / (s.to - 1.0) : 0.5)) * last;
    default:
        return centred;
    }
}

// A scale such as 0.6 is inexact, and rounding the place to float32 undoes that.
static double nearest(NearestMode rounding, float place) {
    return rounding == HALF_DOWN ? ceil(place - 0.5)
           : rounding == HALF_UP ? floor(place + 0.5)
           : rounding == DOWN    ? floorf(place)
                                 : ceilf(place);
}

// The weight of a value at the distance d: a triangle, or Keys's cubic with the parameter a.
static double weight_at(Method method, double d) {
    double a = method.cubic_a;
    if (method.filtering == LINEAR)
        return fmax(1 - d, 0);
    return d <= 1  ? ((a + 2) * d - (a + 3)) * d * d + 1
           : d < 2 ? a * (((d - 5) * d + 8) * d - 4)
                   : 0;
}

// Antialiasing widens the filter as much as the axis shrinks.
static double width_of(Method method, Stretch s) {
    return method.antialias && s.scale < 1 ? 1 / s.scale : 1;
}

// Fills in the old places that make one new value, and their weights. Beyond the ends, the values
// at the ends repeat.
static void choose_taps(Method method, Stretch s, double source, int taps, int32_t *places,
                        double *weights) {
    int before = (taps - 1) / 2;
    double first = taps == 1 ? nearest(method.rounding, (float)source) : floor(source) - before;
    double sum = 0;
    for (int k = 0; k < taps; k++) {
        places[k] = (int32_t)fmin(fmax(first + k, 0), s.from - 1);
        if (!method.excludes_outside || places[k] == first + k)
            weights[k] = weight_at(method, fabs(first + k - source) / width_of(method, s));
        sum += weights[k];
    }
    for (int k = 0; sum && k < taps; k++)
        weights[k] /= sum;
}

// x is [rows, from, run], and the result [rows, to, 1, run].
static NodeId resample(Translator *t, Method method, Stretch s, NodeId x) {
    Graph *graph = t->graph;
    double reach = ceil((method.filtering == CUBIC ? 2 : 1) * width_of(method, s));
    int64_t taps = method.filtering == NEAREST ? 1 : integer_of_real(2 * reach);
    Shape table;
    if (!translator_shape(t, (Integers){(int64_t[]){s.to, taps}, 2}, &table))
        return NO_NODE;
    Value places = {TYPE_INT32, table}, weights = {TYPE_FLOAT64, shape_join(table, SHAPE(1))};
    Value outside = {TYPE_BOOL, SHAPE(s.to, 1, 1)};
    Error error;
    if (!value_allocate(&places, &error) || !value_allocate(&weights, &error) ||
        !value_allocate(&outside, &error))
        REFUSE(t, "%s", error.message);
    for (int i = 0; outside.data && i < s.to; i++) {
        double source = source_of(method.mapping, s, i);
        choose_taps(method, s, source, (int)taps, (int32_t *)places.data + i * taps,
                    (double *)weights.data + i * taps);
        ((bool *)outside.data)[i] = source < 0 || (float)source > (float)(s.from - 1);
    }
    NodeId y = graph_gather(graph, x, 1, graph_constant(graph, places));
    if (taps > 1) {
        NodeId factors = graph_cast(graph, graph_constant(graph, weights), t->x.type);
        y = graph_reduce(graph, REDUCE_SUM, graph_binary(graph, FUNCTION_MUL, y, factors),
                         (bool[MAX_RANK]){[2] = true});
    }
    if (method.mapping == CROP_AND_RESIZE) {
        NodeId filler = graph_scalar(graph, t->x.type, attribute_real(t, "extrapolation_value", 0));
        y = graph_where(graph, graph_constant(graph, outside), filler, y);
    }
    free(places.data);
    free(weights.data);
    free(outside.data);
    return y;
}

// An input that is a list of `count` real numbers. It has no data if it is left out or empty.
static Value read_reals(Translator *t, int index, int count) {
    NodeId id = translator_input(t, index);
    Value list = graph_value(t->graph, id);
    if (id == NO_NODE || !shape_count(list.shape))
        return (Value){0};
    if (!type_is_real(list.type) || !shape_equal(list.shape, SHAPE(count)))
        REFUSE(t, "its input %d must be a list of %d real numbers, not %s", index, count,
               value_phrase(list).text);
    return translator_value(t, id);
}

// The policies that keep the aspect ratio use the smallest or the largest scale on all the axes.
static void scale_by_sizes(Translator *t, Integers sizes, Stretch *stretches, double *lengths) {
    int policy = attribute_choice(t, "keep_aspect_ratio_policy",
                                  (const char *[]){"stretch", "not_larger", "not_smaller", NULL});
    double common = NAN;
    for (size_t i = 0; i < sizes.count; i++) {
        lengths[i] = (double)sizes.values[i];
        stretches[i].scale = lengths[i] || stretches[i].from ? lengths[i] / stretches[i].from : 1;
        common = (policy == 1 ? fmin : fmax)(common, stretches[i].scale);
    }
    for (size_t i = 0; policy && i < sizes.count; i++) {
        stretches[i].scale = common;
        lengths[i] = round(common * stretches[i].from);
    }
}

static bool read_stretches(Translator *t, Method method, const int *axes, int count,
                           Stretch *stretches) {
    Value scales = read_reals(t, is_old(t) ? 1 : 2, count), region = {0};
    Integers sizes = translator_list(t, 3);
    if (method.mapping == CROP_AND_RESIZE)
        region = read_reals(t, 1, 2 * count);
    if (sizes.count != (scales.data ? 0 : (size_t)count))
        REFUSE(t, "needs either a scale or a size for each of %d axes", count);
    if (t->graph->failed)
        return false;
    double lengths[MAX_RANK] = {0};
    for (int i = 0; i < count; i++) {
        Stretch *s = &stretches[i];
        *s = (Stretch){.from = t->x.shape.dims[axes[i]],
                       .scale = scales.data ? element_real(scales.data, scales.type, i) : 1,
                       .start = region.data ? element_real(region.data, region.type, i) : 0,
                       .end = region.data ? element_real(region.data, region.type, count + i) : 1};
        lengths[i] = floorf((float)(s->scale * s->from));
    }
    scale_by_sizes(t, sizes, stretches, lengths);
    for (int i = 0; i < count; i++) {
        Stretch *s = &stretches[i];
        if (!(s->scale > 0 && isfinite(s->scale) && lengths[i] <= INT_MAX))
            REFUSE(t, "cannot resize axis %d of %s by a scale of %g", axes[i],
                   shape_phrase(t->x.shape).text, s->scale);
        else
            s->to = (int)lengths[i];
    }
    return !t->graph->failed;
}

NodeId rule_resize(Translator *t) {
    Graph *graph = t->graph;
    Method method = read_method(t);
    if (method.filtering != NEAREST && !type_is_real(t->x.type))
        return REFUSE(t, "only the mode 'nearest' takes the type %s", type_names[t->x.type]);
    int axes[MAX_RANK], count = translator_axis_list(t, attribute_list(t, "axes"), axes);
    Stretch stretches[MAX_RANK] = {0};
    NodeId y = read_stretches(t, method, axes, count, stretches) ? t->inputs[0] : NO_NODE;
    for (int i = 0; i < count && y != NO_NODE; i++) {
        Stretch s = stretches[i];
        if (s.scale == 1 && s.start == 0 && s.end == 1)
            continue;
        if (is_old(t))
            method.rounding = s.scale < 1 ? UP : DOWN;
        Shape shape = graph_shape(graph, y), head = shape;
        head.rank = axes[i];
        Shape flat =
            SHAPE((int)shape_count(head), s.from, (int)shape_count_from(shape, axes[i] + 1));
        shape.dims[axes[i]] = s.to;
        y = graph_reshape(graph, resample(t, method, s, graph_reshape(graph, y, flat)), shape);
    }
    return y;
}
