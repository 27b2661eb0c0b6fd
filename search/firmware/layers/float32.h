// The float32 functions of the C export, which copies those that a network needs. They are C99.
// A tensor is [channels][size...]. Each function writes y, which may be x if its op runs in place.
// What they assume of a node's attributes and shapes is checked in limits.c.
#include "search/firmware/layers/prelude.h"

// The exponential and the logarithm are written out, since libm's round differently from machine
// to machine. e^x = 2^n * e^r, where r is small enough for a short series.
MODEL_LAYER float model_exp(float x) {
    x = x > -80 ? x : -80;
    x = x < 80 ? x : 80;
    int32_t n = (int32_t)(x * 1.44269504f + 127.5f) - 127;
    float r = x - (float)n * 0.693359375f + (float)n * 2.12194440e-4f;
    union {
        int32_t bits;
        float value;
    } power = {(n + 127) << 23};
    float tail = 1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720)));
    return power.value * (1 + r * (1 + r * (0.5f + r * tail)));
}

// For x > 0. With x = 2^n * m and m near 1, log m = 2 * atanh((m - 1) / (m + 1)).
MODEL_LAYER float model_log(float x) {
    union {
        float value;
        uint32_t bits;
    } m = {x};
    int32_t n = (int32_t)((m.bits + 0x4AFB0D) >> 23) - 127;
    m.bits -= (uint32_t)n << 23;
    float s = (m.value - 1) / (m.value + 1), t = s * s;
    return (float)n * 0.693147181f + s * (2 + t * (2.f / 3 + t * (2.f / 5 + t * (2.f / 7))));
}

static inline float model_logistic(float x) {
    return 1 / (1 + model_exp(-x));
}

static inline float model_hyperbolic_tangent(float x) {
    return 2 * model_logistic(2 * x) - 1;
}

// The input of a prediction: either values, or a sensor's counts and each channel's unit.
struct model_input {
    const float *values;
    const int16_t *counts;
    const float *units;
    int gap_begin, gap_end; // the latest run of NaN, since a line may be read in many pieces
};

// Keeps a scaled value so small that sums of its squares stay finite.
static inline float model_limit(float x) {
    return x > 1e15f ? 1e15f : x < -1e15f ? -1e15f : isnan(x) ? 0 : x;
}

// Writes the scaled values from the place `first` of a line to the end of its gap, or up to `end`,
// and returns their number. They are interpolated, or hold the nearest value at either end of the
// line. A line without any value becomes 0, which is its channel's mean.
MODEL_LAYER int model_fill_gap(float *y, struct model_input *input, int line, int length, int first,
                               int end, float mean, float factor) {
    const float *x = input->values + line * length;
    int left = input->gap_begin - 1 - line * length, right = input->gap_end - line * length;
    if (first <= left || first >= right) {
        for (left = first; left >= 0 && isnan(x[left]);)
            left--;
        for (right = first; right < length && isnan(x[right]);)
            right++;
        input->gap_begin = line * length + left + 1;
        input->gap_end = line * length + right;
    }
    float from = model_limit((x[left >= 0 ? left : right % length] - mean) * factor);
    float to = right < length ? model_limit((x[right] - mean) * factor) : from;
    float slope = (to - from) / (float)(right - left), steps = (float)(first - left);
    int count = (right < end ? right : end) - first;
    for (int i = 0; i < count; i++)
        y[i] = from + slope * steps++;
    return count;
}

// Writes (x - mean) * factor for the places from `first` up to `end` of a line of the input.
MODEL_LAYER void model_read(float *y, struct model_input *input, int channel, int line, int length,
                            int first, int end, float mean, float factor) {
    if (input->counts) {
        const int16_t *x = input->counts + line * length;
        float unit = input->units ? input->units[channel] : 1;
        for (int i = first; i < end; i++)
            *y++ = ((float)x[i] * unit - mean) * factor;
        return;
    }
    const float *x = input->values + line * length;
    for (int i = first; i < end; i++, y++) {
        *y = (x[i] - mean) * factor;
        if (fabsf(*y) <= 1e15f)
            continue;
        *y = model_limit(*y);
        int more =
            isnan(x[i]) ? model_fill_gap(y, input, line, length, i, end, mean, factor) - 1 : 0;
        i += more;
        y += more;
    }
}

// Each channel has that many lines. Without factors, the input is only centred.
MODEL_LAYER void model_scale_input(float *y, struct model_input *input, const float *mean,
                                   const float *factor, int channels, int lines, int length) {
    for (int c = 0; c < channels; c++)
        for (int line = c * lines; line < (c + 1) * lines; line++, y += length)
            model_read(y, input, c, line, length, 0, length, mean[c], factor ? factor[c] : 1);
}

MODEL_LAYER void model_activate(float *y, const float *x, int count, float (*function)(float)) {
    for (int i = 0; i < count; i++)
        y[i] = function(x[i]);
}

MODEL_LAYER void model_add(float *y, const float *a, const float *b, int count) {
    for (int i = 0; i < count; i++)
        y[i] = a[i] + b[i];
}

MODEL_LAYER void model_multiply(float *y, const float *a, const float *b, int count) {
    for (int i = 0; i < count; i++)
        y[i] = a[i] * b[i];
}

MODEL_LAYER void model_centre(float *y, const float *x, const float *mean, int channels,
                              int count) {
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < count; i++)
            *y++ = *x++ - mean[c];
}

MODEL_LAYER void model_shift(float *y, const float *x, const float *offset, int channels,
                             int count) {
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < count; i++)
            *y++ = *x++ + offset[c];
}

MODEL_LAYER void model_scale(float *y, const float *x, const float *factor, int channels,
                             int count) {
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < count; i++)
            *y++ = *x++ * factor[c];
}

static inline void model_fill(float *y, float value, int count) {
    for (int i = 0; i < count; i++)
        y[i] = value;
}

// Adds one tap of a line from each input channel to y. Four channels go at once, so that y is read
// and written less often. The channels lie `area` values apart, and their weights `filter`.
static inline void model_add_tap(float *y, const float *x, const float *weight, int inputs,
                                 int area, int filter, int count) {
    for (; inputs >= 4; inputs -= 4, x += 4 * area, weight += 4 * filter) {
        float a = weight[0], b = weight[filter], c = weight[2 * filter], d = weight[3 * filter];
        for (int i = 0; i < count; i++)
            y[i] += a * x[i] + b * x[area + i] + c * x[2 * area + i] + d * x[3 * area + i];
    }
    for (; inputs > 0; inputs--, x += area, weight += filter) {
        float a = weight[0];
        for (int i = 0; i < count; i++)
            y[i] += a * x[i];
    }
}

// Adds a filtered line from each input channel to y. The filter is centred, and x is 0 beyond its
// ends.
MODEL_LAYER void model_add_line(float *y, const float *x, const float *weight, int inputs, int area,
                                int filter, int width, int taps, int dilation) {
    for (int tap = 0, shift = -(taps / 2) * dilation; tap < taps; tap++, shift += dilation) {
        int first = shift < 0 ? -shift : 0, count = width - (shift < 0 ? -shift : shift);
        if (count > 0)
            model_add_tap(y + first, x + first + shift, weight + tap, inputs, area, filter, count);
    }
}

// The weight is [outputs][inputs][taps...], with taps on the last `rank` of the three axes. There
// may be no bias.
MODEL_LAYER void model_conv(float *y, const float *x, const float *weight, const float *bias,
                            int inputs, int outputs, int depth, int height, int width, int rank,
                            int taps, int dilation) {
    int planes = rank > 2 ? taps : 1, rows = rank > 1 ? taps : 1;
    int area = depth * height * width, filter = planes * rows * taps;
    for (int o = 0; o < outputs; o++, weight += inputs * filter)
        for (int line = 0; line < depth * height; line++, y += width) {
            model_fill(y, bias ? bias[o] : 0, width);
            for (int row = 0; row < planes * rows; row++) {
                int z = line / height + (row / rows - planes / 2) * dilation;
                int v = line % height + (row % rows - rows / 2) * dilation;
                if (z >= 0 && z < depth && v >= 0 && v < height)
                    model_add_line(y, x + (z * height + v) * width, weight + row * taps, inputs,
                                   area, filter, width, taps, dilation);
            }
        }
}

// Each channel has a filter of its own.
MODEL_LAYER void model_depthwise(float *y, const float *x, const float *weight, int channels,
                                 int depth, int height, int width, int rank, int taps,
                                 int dilation) {
    int area = depth * height * width,
        filter = (rank > 2 ? taps : 1) * (rank > 1 ? taps : 1) * taps;
    for (int c = 0; c < channels; c++, x += area, y += area, weight += filter)
        model_conv(y, x, weight, NULL, 1, 1, depth, height, width, rank, taps, dilation);
}

// Each channel of a signal has a filter of its own. Four outputs at a time share each weight,
// wherever the whole filter lies within the signal.
MODEL_LAYER void model_depthwise1d(float *y, const float *x, const float *weight, int channels,
                                   int length, int taps, int dilation) {
    int reach = taps / 2 * dilation;
    for (int c = 0; c < channels; c++, x += length, weight += taps)
        for (int t = 0; t < length;) {
            float sums[4] = {0, 0, 0, 0};
            if (t < reach || t + 4 + reach > length) {
                for (int tap = 0, i = t++ - reach; tap < taps; tap++, i += dilation)
                    if (i >= 0 && i < length)
                        sums[0] += weight[tap] * x[i];
                *y++ = sums[0];
                continue;
            }
            for (int tap = 0, i = t - reach; tap < taps; tap++, i += dilation) {
                sums[0] += weight[tap] * x[i];
                sums[1] += weight[tap] * x[i + 1];
                sums[2] += weight[tap] * x[i + 2];
                sums[3] += weight[tap] * x[i + 3];
            }
            *y++ = sums[0], *y++ = sums[1], *y++ = sums[2], *y++ = sums[3];
            t += 4;
        }
}

// Takes the maxima or the means of windows that cover a signal at equal strides.
MODEL_LAYER void model_pool1d(float *y, const float *x, int takes_max, int channels, int length,
                              int new_length) {
    int stride = length / new_length, window = length - (new_length - 1) * stride;
    float share = 1 / (float)window;
    for (int c = 0; c < channels; c++, x += length)
        for (int i = 0; i < new_length; i++) {
            const float *next = x + i * stride, *end = next + window;
            float value = *next++;
            if (takes_max)
                for (; next < end; next++)
                    value = *next > value ? *next : value;
            else
                while (next < end)
                    value += *next++;
            *y++ = takes_max ? value : value * share;
        }
}

// Takes the maxima or the means of windows that cover each axis at equal strides.
MODEL_LAYER void model_pool(float *y, const float *x, int takes_max, int channels, int depth,
                            int height, int width, int new_depth, int new_height, int new_width) {
    int back = depth / new_depth, planes = depth - (new_depth - 1) * back;
    int down = height / new_height, rows = height - (new_height - 1) * down;
    int across = width / new_width, columns = width - (new_width - 1) * across;
    for (int line = 0; line < channels * new_depth * new_height; line++) {
        int plane = line / new_height / new_depth * depth + line / new_height % new_depth * back;
        const float *corner = x + (plane * height + line % new_height * down) * width;
        for (int i = 0; i < new_width; i++, corner += across) {
            float max = *corner, sum = 0;
            for (int n = 0; n < planes * rows; n++)
                for (int t = (n / rows * height + n % rows) * width, end = t + columns; t < end;
                     t++) {
                    max = corner[t] > max ? corner[t] : max;
                    sum += corner[t];
                }
            *y++ = takes_max ? max : sum / (float)(planes * rows * columns);
        }
    }
}

// For a norm that has no convolution before it to be folded into.
MODEL_LAYER void model_batch_norm(float *y, const float *x, const float *scale, const float *shift,
                                  const float *mean, const float *variance, int channels,
                                  int count) {
    for (int c = 0; c < channels; c++) {
        float factor = scale[c] / sqrtf(variance[c] + 1e-5f);
        for (int i = 0; i < count; i++)
            *y++ = (*x++ - mean[c]) * factor + shift[c];
    }
}

// Sums are taken about a channel's first value, so that a large offset costs no precision.
MODEL_LAYER void model_instance_norm(float *y, const float *x, int channels, int count) {
    for (int c = 0; c < channels; c++, x += count, y += count) {
        float first = x[0], mean = 0, squares = 0;
        for (int i = 0; i < count; i++)
            mean += x[i] - first;
        mean /= (float)count;
        for (int i = 0; i < count; i++) {
            y[i] = x[i] - first - mean;
            squares += y[i] * y[i];
        }
        float factor = 1 / sqrtf(squares / (float)count + 1e-5f);
        for (int i = 0; i < count; i++)
            y[i] *= factor;
    }
}

// A row of a weight, times one step of a sequence. Before the first step, the state is NULL.
MODEL_LAYER float model_dot(const float *weight, int row, const float *step, int channels,
                            int steps) {
    float sum = 0;
    for (int c = 0; step && c < channels; c++)
        sum += weight[row * channels + c] * step[c * steps];
    return sum;
}

// The weights are [width][inputs] and [width][width], and the bias is [2][width].
MODEL_LAYER void model_rnn(float *y, const float *x, const float *i2h, const float *h2h,
                           const float *bias, int inputs, int width, int steps, int direction) {
    const float *h = NULL;
    for (int t = direction > 0 ? 0 : steps - 1; t >= 0 && t < steps; h = y + t, t += direction)
        for (int j = 0; j < width; j++)
            y[j * steps + t] =
                model_hyperbolic_tangent(bias[j] + model_dot(i2h, j, x + t, inputs, steps) +
                                         bias[width + j] + model_dot(h2h, j, h, width, steps));
}

// The weights are [gates][width][inputs or width], and the bias is [2][gates][width].
MODEL_LAYER void model_gru(float *y, const float *x, const float *i2h, const float *h2h,
                           const float *bias, int inputs, int width, int steps, int direction) {
    enum { update, reset, fresh, gates };
    const float *h = NULL;
    for (int t = direction > 0 ? 0 : steps - 1; t >= 0 && t < steps; h = y + t, t += direction)
        for (int j = 0; j < width; j++) {
            float of_x[gates], of_h[gates];
            for (int gate = 0, row = j; gate < gates; gate++, row += width) {
                of_x[gate] = bias[row] + model_dot(i2h, row, x + t, inputs, steps);
                of_h[gate] = bias[gates * width + row] + model_dot(h2h, row, h, width, steps);
            }
            float z = model_logistic(of_x[update] + of_h[update]);
            float n = model_hyperbolic_tangent(
                of_x[fresh] + model_logistic(of_x[reset] + of_h[reset]) * of_h[fresh]);
            y[j * steps + t] = n + z * ((h ? h[j * steps] : 0) - n);
        }
}

// The weights are [gates][width][inputs or width], and the bias is [2][gates][width].
MODEL_LAYER void model_lstm(float *y, const float *x, const float *i2h, const float *h2h,
                            const float *bias, float *memory, int inputs, int width, int steps,
                            int direction) {
    enum { in, out, forget, fresh, gates };
    const float *h = NULL;
    model_fill(memory, 0, width);
    for (int t = direction > 0 ? 0 : steps - 1; t >= 0 && t < steps; h = y + t, t += direction)
        for (int j = 0; j < width; j++) {
            float sums[gates];
            for (int gate = 0, row = j; gate < gates; gate++, row += width)
                sums[gate] = bias[row] + model_dot(i2h, row, x + t, inputs, steps) +
                             bias[gates * width + row] + model_dot(h2h, row, h, width, steps);
            memory[j] = model_logistic(sums[forget]) * memory[j] +
                        model_logistic(sums[in]) * model_hyperbolic_tangent(sums[fresh]);
            y[j * steps + t] = model_logistic(sums[out]) * model_hyperbolic_tangent(memory[j]);
        }
}

// Multiplies a complex number by exp(-2 pi i k / size), for k up to size / 2. The Hann window is
// (1 - cos) / 2, so it serves as the table of sines and cosines too.
static inline void model_turn(float *re, float *im, const float *window, int k, int size) {
    float cosine = 1 - 2 * window[k], sine = 1 - 2 * window[k + size / 4], old_re = *re;
    *re = old_re * cosine - *im * sine;
    *im = old_re * sine + *im * cosine;
}

// The fast Fourier transform of size / 2 complex numbers, in place.
MODEL_LAYER void model_fft(float *z, const float *window, int size) {
    for (int i = 0, reversed = 0; i < size; i += 2) {
        for (int part = 0; part < 2 && i < reversed; part++) {
            float value = z[i + part];
            z[i + part] = z[reversed + part];
            z[reversed + part] = value;
        }
        int bit = size / 2;
        for (; reversed & bit; bit /= 2)
            reversed ^= bit;
        reversed |= bit;
    }
    for (int span = 2; span < size; span *= 2)
        for (int i = 0; i < span; i += 2) {
            float cosine = 1, sine = 0;
            model_turn(&cosine, &sine, window, i * (size / 2 / span), size);
            for (int first = i; first < size; first += 2 * span) {
                float *a = z + first, *b = a + span, a_re = a[0], a_im = a[1];
                float re = b[0] * cosine - b[1] * sine, im = b[0] * sine + b[1] * cosine;
                a[0] = a_re + re, a[1] = a_im + im;
                b[0] = a_re - re, b[1] = a_im - im;
            }
        }
}

// The power in bin k of a real frame, given the transform of its pairs of values.
static inline float model_power(const float *z, const float *window, int k, int size) {
    const float *a = z + (2 * k & (size - 1)), *b = z + ((size - 2 * k) & (size - 1));
    float re = a[1] + b[1], im = b[0] - a[0];
    model_turn(&re, &im, window, k, size);
    re += a[0] + b[0];
    im += a[1] - b[1];
    return (re * re + im * im) / 4;
}

// The logarithm of the power, as [channels][bands][columns]. There is a column for each frame, or
// one for their mean. A bin's place says which two bands share it. z holds one frame at a time.
MODEL_LAYER void model_input_spectrogram(float *y, struct model_input *input, const float *window,
                                         const float *places, const float *mean,
                                         const float *factor, float *z, int channels, int length,
                                         int size, int hop, int frames, int bands, int columns) {
    for (int c = 0; c < channels; c++, y += bands * columns) {
        model_fill(y, 0, bands * columns);
        for (int frame = 0; frame < frames; frame++) {
            model_read(z, input, c, c, length, frame * hop, frame * hop + size, mean ? mean[c] : 0,
                       mean ? factor[c] : 1);
            for (int t = 0; t < size; t++)
                z[t] *= window[t];
            model_fft(z, window, size);
            float *column = y + frame % columns;
            for (int k = 0; k <= size / 2; k++) {
                if (!(places[k] > -1 && places[k] < (float)bands))
                    continue;
                int upper = (int)(places[k] + 1);
                float power = model_power(z, window, k, size), share = places[k] + 1 - (float)upper;
                if (upper > 0 && upper <= bands)
                    column[(upper - 1) * columns] += (1 - share) * power;
                if (upper < bands)
                    column[upper * columns] += share * power;
            }
        }
        float gain = (float)columns / (float)frames / (float)size;
        for (int i = 0; i < bands * columns; i++)
            y[i] = model_log(1e-4f + y[i] * gain);
    }
}

MODEL_LAYER void model_spectrogram(float *y, const float *x, const float *window,
                                   const float *places, float *z, int channels, int length,
                                   int size, int hop, int frames, int bands, int columns) {
    struct model_input input = {x, NULL, NULL, 0, 0};
    model_input_spectrogram(y, &input, window, places, NULL, NULL, z, channels, length, size, hop,
                            frames, bands, columns);
}

// Keeps a sequence's first channels, at its last steps.
MODEL_LAYER void model_crop(float *y, const float *x, int channels, int steps, int new_steps) {
    for (int c = 0; c < channels; c++, x += steps)
        for (int t = steps - new_steps; t < steps; t++)
            *y++ = x[t];
}

// The weight is [inputs][outputs].
MODEL_LAYER void model_linear(float *y, const float *x, const float *weight, const float *bias,
                              int inputs, int outputs) {
    for (int o = 0; o < outputs; o++) {
        float sum = bias[o];
        for (int i = 0; i < inputs; i++)
            sum += x[i] * weight[i * outputs + o];
        y[o] = sum;
    }
}

MODEL_LAYER void model_softmax(float *y, const float *x, int count) {
    float largest = x[0], sum = 0;
    for (int i = 1; i < count; i++)
        largest = x[i] > largest ? x[i] : largest;
    for (int i = 0; i < count; i++) {
        y[i] = model_exp(x[i] - largest);
        sum += y[i];
    }
    for (int i = 0; i < count; i++)
        y[i] /= sum;
}

// The same on every machine: noise within two standard deviations of each channel's mean.
static void model_make_noise(float *x, const float *mean, const float *factor, int channels,
                             int count) {
    unsigned long state = 1;
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < count; i++) {
            state = (state * 1664525 + 1013904223) & 0xFFFFFFFF;
            *x++ = mean[c] + ((float)(state >> 8) / 4194304 - 2) / factor[c];
        }
}

// 1 if a channel's values are all equal or missing, and 2 if any lies outside the limits.
static inline int model_check_channel(const float *x, int count, float low, float high) {
    float least = INFINITY, most = -INFINITY;
    for (int i = 0; i < count; i++) {
        least = x[i] < least ? x[i] : least;
        most = x[i] > most ? x[i] : most;
    }
    return (least < most ? 0 : 1) + (least < low || most > high ? 2 : 0);
}
