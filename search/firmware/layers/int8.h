// The int8 functions of the C export, which copies those that a network needs. They are C99.
// A tensor is [channels][size...], and a code q in it stands for the value scale * (q - zero).
// compile_int8.c works out their constants, and the scratch memory that they need.
#include "search/firmware/layers/float32.h"

static inline int32_t model_saturate(int32_t value) {
#if MODEL_DSP
    __asm__("ssat %0, #8, %1" : "=r"(value) : "r"(value));
    return value;
#else
    return value < -128 ? -128 : value > 127 ? 127 : value;
#endif
}

// The code nearest to sum * multiplier / 2^32 + zero.
static inline int8_t model_rescale(int32_t sum, int32_t multiplier, int32_t zero) {
#if MODEL_DSP
    __asm__("smmlar %0, %1, %2, %3" : "=r"(sum) : "r"(sum), "r"(multiplier), "r"(zero));
#else
    sum = (int32_t)(((int64_t)sum * multiplier + 0x80000000) >> 32) + zero;
#endif
    return (int8_t)model_saturate(sum);
}

// `coding` holds 1 / scale, and zero + 128.5. NaN gets the lowest code.
MODEL_LAYER void model_quantize(int8_t *y, const float *x, const float *coding, int count) {
    float factor = coding[0], offset = coding[1];
    for (int i = 0; i < count; i++) {
        float level = x[i] * factor + offset;
        if (!(fabsf(level) < 1e9f))
            level = level > 0 ? 255 : 0;
        y[i] = (int8_t)model_saturate((int32_t)level - 128);
    }
}

// Scales the input a piece at a time, so that it needs no copy in float32.
MODEL_LAYER void model_quantize_input(int8_t *y, struct model_input *input, const float *mean,
                                      const float *factor, const float *coding, int channels,
                                      int lines, int length) {
    float piece[32];
    for (int line = 0; line < channels * lines; line++, y += length)
        for (int first = 0, c = line / lines; first < length; first += 32) {
            int end = first + 32 < length ? first + 32 : length;
            model_read(piece, input, c, line, length, first, end, mean[c], factor[c]);
            model_quantize(y + first, piece, coding, end - first);
        }
}

// `coding` holds the scale and the zero.
MODEL_LAYER void model_dequantize(float *y, const int8_t *x, const float *coding, int count) {
    float scale = coding[0], zero = coding[1];
    for (int i = 0; i < count; i++)
        y[i] = ((float)x[i] - zero) * scale;
}

// An activation, as the table of its 256 results.
MODEL_LAYER void model_look_up(int8_t *y, const int8_t *x, const int8_t *table, int count) {
    const int8_t *middle = table + 128, *end = x + count;
    if (count % 2)
        *y++ = middle[*x++];
    while (x < end) {
        *y++ = middle[*x++];
        *y++ = middle[*x++];
    }
}

// `scaling` holds the factors of a and b and an offset, all times 2^16, and the zero of y.
MODEL_LAYER void model_add_int8(int8_t *y, const int8_t *a, const int8_t *b, const int32_t *scaling,
                                int count) {
    int32_t for_a = scaling[0], for_b = scaling[1], offset = scaling[2], zero = scaling[3];
    for (int i = 0; i < count; i++)
        y[i] = model_rescale(offset + a[i] * for_a + b[i] * for_b, 65536, zero);
}

// A batch norm. `scaling` holds the zero of y, and then each channel's factor and offset, times
// 2^12.
MODEL_LAYER void model_norm_int8(int8_t *y, const int8_t *x, const int32_t *scaling, int channels,
                                 int count) {
    int32_t zero = *scaling++;
    for (int c = 0; c < channels; c++, scaling += 2) {
        int32_t factor = scaling[0], offset = scaling[1];
        for (const int8_t *end = x + count; x < end;)
            *y++ = model_rescale(offset + *x++ * factor, 1 << 20, zero);
    }
}

// A filter's `scaling` begins with these. Then comes each output channel's multiplier, which is
// stored in 16 bits and shifted left.
enum { model_y_zero, model_x_zero, model_left_shift, model_multipliers };

// Writes four sums as codes, or only the first `count`.
static inline void model_store(int8_t *y, const int32_t sums[4], int count, int32_t multiplier,
                               int32_t zero) {
    y[0] = model_rescale(sums[0], multiplier, zero);
    if (count >= 4) {
        y[1] = model_rescale(sums[1], multiplier, zero);
        y[2] = model_rescale(sums[2], multiplier, zero);
        y[3] = model_rescale(sums[3], multiplier, zero);
    } else if (count > 1) {
        y[1] = model_rescale(sums[1], multiplier, zero);
        if (count > 2)
            y[2] = model_rescale(sums[2], multiplier, zero);
    }
}

// A convolution computes four neighbouring positions at a time, from four columns of 16-bit codes.
// This is the place of term k in column p. The DSP path unpacks four weights into the pairs (0, 2)
// and (1, 3), so its terms lie in that order, in groups of four from each column in turn.
static inline int model_place(int k, int p, int terms) {
    return MODEL_DSP ? (k >> 2 << 4) + ((k & 1) << 1) + (k >> 1 & 1) + 4 * p : k + p * terms;
}

// Multiplies the columns by each output channel's weights. The channels of y lie `area` apart.
MODEL_LAYER void model_weigh(int8_t *y, const int16_t *columns, const int8_t *weight,
                             const int32_t *bias, const int16_t *scaling, int terms, int outputs,
                             int area, int count) {
    const int16_t *multiplier = scaling + model_multipliers, *last = multiplier + outputs;
    int32_t zero = scaling[model_y_zero], shift = scaling[model_left_shift];
    for (; multiplier < last; multiplier++, bias++, weight += terms, y += area) {
        int32_t sums[4] = {*bias, *bias, *bias, *bias};
#if MODEL_DSP
        const int16_t *x = columns;
        const int8_t *w = weight;
        int32_t even, odd, a, b;
        __asm__("1: ldr %[odd], [%[w]], #4\n"
                "sxtb16 %[even], %[odd]\n"
                "sxtb16 %[odd], %[odd], ror #8\n"
                ".irp sum, %[s0], %[s1], %[s2], %[s3]\n"
                "ldrd %[a], %[b], [%[x]], #8\n"
                "smlad \\sum, %[a], %[even], \\sum\n"
                "smlad \\sum, %[b], %[odd], \\sum\n"
                ".endr\n"
                "cmp %[w], %[end]\n"
                "blo 1b"
                : [s0] "+&r"(sums[0]), [s1] "+&r"(sums[1]), [s2] "+&r"(sums[2]),
                  [s3] "+&r"(sums[3]), [x] "+&r"(x), [w] "+&r"(w), [even] "=&r"(even),
                  [odd] "=&r"(odd), [a] "=&r"(a), [b] "=&r"(b)
                : [end] "r"(weight + terms)
                : "cc", "memory");
#else
        for (int k = 0; k < terms; k++)
            for (int p = 0; p < 4; p++)
                sums[p] += weight[k] * columns[model_place(k, p, terms)];
#endif
        model_store(y, sums, count, (int32_t)*multiplier << shift, zero);
    }
}

// Fills term k of the columns, and each `filter` terms further, from four codes of each input
// channel. The channels lie `area` apart.
MODEL_LAYER void model_gather(int16_t *columns, const int8_t *x, int k, int filter, int terms,
                              int area) {
    int apart = model_place(0, 1, terms);
    for (int i = 0; k < terms; k += filter, i += area) {
        int16_t *to = columns + model_place(k, 0, terms);
        const int8_t *from = x + i;
        to[0] = from[0], to[apart] = from[1], to[2 * apart] = from[2], to[3 * apart] = from[3];
    }
}

// The same for each tap along a line, the first of which reads from the place `first`. Beyond the
// line's ends, the terms are the padding.
static inline void model_gather_line(int16_t *columns, const int8_t *x, const int8_t *padding,
                                     int k, int filter, int terms, int area, int first, int width,
                                     int taps, int dilation) {
    for (int end = k + taps; k < end; k++, first += dilation) {
        if (first >= 0 && first + 4 <= width) {
            model_gather(columns, x + first, k, filter, terms, area);
            continue;
        }
        model_gather(columns, padding, k, filter, terms, 0);
        for (int p = first < 0 ? -first : 0; p < 4 && first + p < width; p++)
            for (int term = k, i = first + p; term < terms; term += filter, i += area)
                columns[model_place(term, p, terms)] = x[i];
    }
}

// The weight is [outputs][inputs][taps...], with taps on the last `rank` of the three axes. The
// bias makes up for the zero of x.
MODEL_LAYER void model_conv_int8(int8_t *y, const int8_t *x, const int8_t *weight,
                                 const int32_t *bias, const int16_t *scaling, void *scratch,
                                 int inputs, int outputs, int depth, int height, int width,
                                 int rank, int taps, int dilation) {
    int planes = rank > 2 ? taps : 1, rows = rank > 1 ? taps : 1, count = width < 4 ? width : 4;
    int area = depth * height * width, filter = planes * rows * taps, terms = inputs * filter;
    int8_t zero = (int8_t)scaling[model_x_zero], padding[4] = {zero, zero, zero, zero};
    int16_t *columns = scratch;
    for (int i = 0; i < 16; i++) // the last group of terms may be incomplete
        columns[(terms - 1) / 4 * 16 + i] = 0;
    for (int line = 0; line < depth * height; line++)
        for (int next = 0; next < width; next += 4) {
            int first = next + count <= width ? next : width - count; // so the last may overlap
            for (int row = 0; row < planes * rows; row++) {
                int z = line / height + (row / rows - planes / 2) * dilation;
                int v = line % height + (row % rows - rows / 2) * dilation;
                int is_inside = z >= 0 && z < depth && v >= 0 && v < height;
                model_gather_line(columns, is_inside ? x + (z * height + v) * width : x, padding,
                                  row * taps, filter, terms, area, first - taps / 2 * dilation,
                                  is_inside ? width : 0, taps, dilation);
            }
            model_weigh(y + line * width + first, columns, weight, bias, scaling, terms, outputs,
                        area, count);
        }
}

// The convolution of one tap, on at least four positions.
MODEL_LAYER void model_pointwise_int8(int8_t *y, const int8_t *x, const int8_t *weight,
                                      const int32_t *bias, const int16_t *scaling, void *scratch,
                                      int inputs, int outputs, int area) {
    int16_t *columns = scratch;
    for (int i = 0; i < 16; i++)
        columns[(inputs - 1) / 4 * 16 + i] = 0;
    for (int next = 0; next < area; next += 4) {
        int first = next + 4 <= area ? next : area - 4;
        model_gather(columns, x + first, 0, 1, inputs, area);
        model_weigh(y + first, columns, weight, bias, scaling, inputs, outputs, area, 4);
    }
}

// Two values that one instruction multiplies by two others.
struct model_pair {
    int16_t first, second;
};

// Copies a line into pairs, each of a code and of the one `dilation` places after it.
static inline void model_pair_up(struct model_pair *pairs, const int8_t *x, int width,
                                 int dilation) {
    struct model_pair *earlier = pairs - dilation;
    const int8_t *end = x + width;
    for (int left = width & 3; left > 0; left--)
        earlier++->second = pairs++->first = *x++;
    for (; x < end; x += 4, pairs += 4, earlier += 4) {
        earlier[0].second = pairs[0].first = x[0];
        earlier[1].second = pairs[1].first = x[1];
        earlier[2].second = pairs[2].first = x[2];
        earlier[3].second = pairs[3].first = x[3];
    }
}

// Two neighbouring taps, and the bytes from the codes that they read to those of the next two.
struct model_taps {
    struct model_pair weights;
    int32_t step;
};

// Copies a row of taps into pairs, and returns their sum. The last tap has no partner.
static inline int32_t model_pair_taps(struct model_taps *to, const int8_t *weight, int taps) {
    int32_t total = 0;
    for (const int8_t *last = weight + taps - 1; weight < last; to++, weight += 2)
        total += (to->weights.first = weight[0]) + (to->weights.second = weight[1]);
    to->weights.second = 0;
    return total + (to->weights.first = *weight);
}

// Adds all taps of a filter to the sums of four positions.
static inline void model_add_taps(int32_t sums[4], const struct model_pair *x,
                                  const struct model_taps *taps, const struct model_taps *end) {
#if MODEL_DSP
    int32_t w, step, a, b;
    __asm__("1: ldrd %[w], %[step], [%[taps]], #8\n"
            "ldrd %[a], %[b], [%[x]]\n"
            "smlad %[s0], %[a], %[w], %[s0]\n"
            "smlad %[s1], %[b], %[w], %[s1]\n"
            "ldrd %[a], %[b], [%[x], #8]\n"
            "smlad %[s2], %[a], %[w], %[s2]\n"
            "smlad %[s3], %[b], %[w], %[s3]\n"
            "add %[x], %[step]\n"
            "cmp %[taps], %[end]\n"
            "blo 1b"
            : [s0] "+&r"(sums[0]), [s1] "+&r"(sums[1]), [s2] "+&r"(sums[2]), [s3] "+&r"(sums[3]),
              [x] "+&r"(x), [taps] "+&r"(taps), [w] "=&r"(w), [step] "=&r"(step), [a] "=&r"(a),
              [b] "=&r"(b)
            : [end] "r"(end)
            : "cc", "memory");
#else
    for (int i = 0; taps < end; i += taps++->step / 4)
        for (int p = 0; p < 4; p++)
            sums[p] +=
                x[i + p].first * taps->weights.first + x[i + p].second * taps->weights.second;
#endif
}

// One channel's filter, as model_slide reads it.
struct model_filter {
    int32_t bias, multiplier, zero;
    const struct model_taps *taps, *end;
};

// Filters a line of one channel, four positions at a time.
MODEL_LAYER void model_slide(int8_t *y, const struct model_pair *x, const struct model_filter *f,
                             int left) {
    for (;; x += 4, y += 4) {
        int32_t sums[4] = {f->bias, f->bias, f->bias, f->bias};
        model_add_taps(sums, x, f->taps, f->end);
        model_store(y, sums, left, f->multiplier, f->zero);
        if ((left -= 4) <= 0)
            return;
    }
}

// Each channel of a signal has a filter of its own. The scratch memory holds one channel's taps,
// and then its padded codes, so y may be x. A filter of one tap is given the dilation 0.
MODEL_LAYER void model_depthwise1d_int8(int8_t *y, const int8_t *x, const int8_t *weight,
                                        const int16_t *scaling, void *scratch, int channels,
                                        int length, int taps, int dilation) {
    struct model_taps *filter = scratch;
    struct model_filter f = {0, 0, scaling[model_y_zero], filter, filter + taps / 2 + 1};
    struct model_pair *pairs = (void *)(filter + taps / 2 + 1);
    for (int i = 0; i <= taps / 2; i++)
        filter[i].step = 8 * dilation;
    for (int i = length + (taps - 1) * dilation + 2; i >= 0; i--)
        pairs[i].first = pairs[i].second = scaling[model_x_zero];
    for (int c = 0; c < channels; c++, x += length, y += length, weight += taps) {
        f.multiplier = (int32_t)scaling[model_multipliers + c] << scaling[model_left_shift];
        f.bias = -scaling[model_x_zero] * model_pair_taps(filter, weight, taps);
        model_pair_up(pairs + taps / 2 * dilation, x, length, dilation);
        model_slide(y, pairs, &f, length);
    }
}

// Each channel of an image or a volume has a filter of its own, of several taps. The scratch memory
// holds one channel's taps, and then its padded codes, so y may be x.
MODEL_LAYER void model_depthwise_int8(int8_t *y, const int8_t *x, const int8_t *weight,
                                      const int16_t *scaling, void *scratch, int channels,
                                      int depth, int height, int width, int rank, int taps,
                                      int dilation) {
    int planes = rank > 2 ? taps : 1, reach = taps / 2 * dilation, per_row = taps / 2 + 1;
    int wide = width + 2 * reach, plane = (height + 2 * reach) * wide;
    struct model_taps *filter = scratch, *end = filter + planes * taps * per_row;
    struct model_filter f = {0, 0, scaling[model_y_zero], filter, end};
    struct model_pair *pairs = (void *)end;
    struct model_pair *inside = pairs + planes / 2 * dilation * plane + reach * wide + reach;
    for (int i = 1; filter + i <= end; i++) // along a row, on to the next row, or to the next plane
        filter[i - 1].step = 4 * dilation *
                             (i % per_row          ? 2
                              : i / per_row % taps ? wide - (taps - 1)
                                                   : plane - (taps - 1) * (wide + 1));
    for (int i = (depth + (planes - 1) * dilation) * plane + 2; i >= 0; i--)
        pairs[i].first = pairs[i].second = scaling[model_x_zero];
    for (int c = 0; c < channels; c++) {
        f.multiplier = (int32_t)scaling[model_multipliers + c] << scaling[model_left_shift];
        f.bias = 0;
        for (struct model_taps *row = filter; row < end; row += per_row, weight += taps)
            f.bias -= scaling[model_x_zero] * model_pair_taps(row, weight, taps);
        for (int z = 0; z < depth; z++)
            for (int v = 0; v < height; v++, x += width)
                model_pair_up(inside + z * plane + v * wide, x, width, dilation);
        for (int z = 0; z < depth; z++)
            for (int v = 0; v < height; v++, y += width)
                model_slide(y, pairs + z * plane + v * wide, &f, width);
    }
}

// Each channel of a signal has a filter of three taps, which stay in registers as it slides.
MODEL_LAYER void model_three_taps_int8(int8_t *y, const int8_t *x, const int8_t *weight,
                                       const int16_t *scaling, int channels, int length,
                                       int dilation) {
    int32_t x_zero = scaling[model_x_zero], y_zero = scaling[model_y_zero];
    for (int c = 0; c < channels; c++, x += length, y += length, weight += 3) {
        int32_t multiplier = (int32_t)scaling[model_multipliers + c] << scaling[model_left_shift];
        int32_t before = weight[0], middle = weight[1], after = weight[2];
        int32_t bias = -x_zero * (before + middle + after);
        for (int first = 0; first < dilation && first < length; first++) {
            const int8_t *from = x + first;
            int8_t *to = y + first;
            // What the codes so far add to the next two outputs.
            int32_t now = bias + before * x_zero + middle * *from, later = bias + before * *from;
            for (int left = (length - 1 - first) / dilation; left > 0; left--, to += dilation) {
                int32_t code = *(from += dilation);
                *to = model_rescale(now + after * code, multiplier, y_zero);
                now = later + middle * code;
                later = bias + before * code;
            }
            *to = model_rescale(now + after * x_zero, multiplier, y_zero);
        }
    }
}

// Takes the maxima of windows that cover a signal at equal strides.
MODEL_LAYER void model_max1d_int8(int8_t *y, const int8_t *x, int channels, int length,
                                  int new_length) {
    int stride = length / new_length, window = length - (new_length - 1) * stride;
    for (int c = 0; c < channels; c++, x += window - stride)
        for (const int8_t *end = y + new_length; y < end; x += stride) {
            int max = x[0] > x[1] ? x[0] : x[1];
            for (int n = 2; n < window; n++)
                max = x[n] > max ? x[n] : max;
            *y++ = (int8_t)max;
        }
}

// The same for means. `scaling` holds an offset and a multiplier for 16 times a sum, and y's zero.
MODEL_LAYER void model_mean1d_int8(int8_t *y, const int8_t *x, const int32_t *scaling, int channels,
                                   int length, int new_length) {
    int stride = length / new_length, window = length - (new_length - 1) * stride;
    int32_t offset = scaling[0], multiplier = scaling[1], zero = scaling[2];
    for (int c = 0; c < channels; c++, x += window - stride)
        for (const int8_t *end = y + new_length; y < end; x += stride) {
            int32_t sum = x[0] + x[1];
            for (int n = 2; n < window; n++)
                sum += x[n];
            *y++ = model_rescale(offset + 16 * sum, multiplier, zero);
        }
}

// Takes the means of windows that cover each axis at equal strides, or without `scaling` the
// maxima.
MODEL_LAYER void model_pool_int8(int8_t *y, const int8_t *x, const int32_t *scaling, int channels,
                                 int depth, int height, int width, int new_depth, int new_height,
                                 int new_width) {
    int back = depth / new_depth, planes = depth - (new_depth - 1) * back;
    int down = height / new_height, rows = height - (new_height - 1) * down;
    int across = width / new_width, columns = width - (new_width - 1) * across;
    for (int line = 0; line < channels * new_depth * new_height; line++) {
        int plane = line / new_height / new_depth * depth + line / new_height % new_depth * back;
        const int8_t *corner = x + (plane * height + line % new_height * down) * width;
        for (int i = 0; i < new_width; i++, corner += across) {
            int32_t max = -128, sum = 0;
            for (int n = 0; n < planes * rows; n++)
                for (int t = (n / rows * height + n % rows) * width, end = t + columns; t < end;
                     t++) {
                    max = corner[t] > max ? corner[t] : max;
                    sum += corner[t];
                }
            *y++ = scaling ? model_rescale(scaling[0] + 16 * sum, scaling[1], scaling[2])
                           : (int8_t)max;
        }
    }
}

// The weight is [inputs][outputs]. The sums are not cut to 8 bits, but each scaled to a float.
MODEL_LAYER void model_linear_int8(float *y, const int8_t *x, const int8_t *weight,
                                   const int32_t *bias, const float *scales, int inputs,
                                   int outputs) {
    for (int o = 0; o < outputs; o++) {
        int32_t sum = bias[o];
        for (int i = 0; i < inputs; i++)
            sum += x[i] * weight[i * outputs + o];
        y[o] = (float)sum * scales[o];
    }
}
