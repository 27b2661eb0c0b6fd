// The functions of the C export, which copies those that a network needs. They are C99.
// A tensor is [channels][size...]. Each function writes y, which may be x if its op runs in place.
// What they assume of a node's attributes and shapes is checked in c_limits.c.
#include <math.h>
#include <stddef.h>

static float model_logistic(float x) {
    return 1 / (1 + expf(-x));
}

static void model_activate(float *y, const float *x, float (*function)(float), int count) {
    for (int i = 0; i < count; i++)
        y[i] = function(x[i]);
}

static void model_add(float *y, const float *a, const float *b, int count) {
    for (int i = 0; i < count; i++)
        y[i] = a[i] + b[i];
}

static void model_multiply(float *y, const float *a, const float *b, int count) {
    for (int i = 0; i < count; i++)
        y[i] = a[i] * b[i];
}

static void model_centre(float *y, const float *x, const float *mean, int channels, int count) {
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < count; i++)
            *y++ = *x++ - mean[c];
}

static void model_shift(float *y, const float *x, const float *offset, int channels, int count) {
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < count; i++)
            *y++ = *x++ + offset[c];
}

static void model_scale(float *y, const float *x, const float *factor, int channels, int count) {
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < count; i++)
            *y++ = *x++ * factor[c];
}

// Interpolates over NaN along each line, and holds the nearest value at either end. A line without
// any value becomes 0, which is its channel's mean now that the input is centred.
static void model_fill_gaps(float *x, int lines, int length) {
    for (; lines > 0; lines--, x += length) {
        int known = -1; // the last place with a value
        for (int i = 0; i < length; i++) {
            if (isnan(x[i]))
                continue;
            float left = x[known < 0 ? i : known];
            for (int gap = known + 1; gap < i; gap++)
                x[gap] = left + (x[i] - left) * (float)(gap - known) / (float)(i - known);
            known = i;
        }
        for (int gap = known + 1; gap < length; gap++)
            x[gap] = known < 0 ? 0 : x[known];
    }
}

// Adds one filtered line to y. The filter is centred, and x is 0 beyond its ends.
static void model_filter1d(float *y, const float *x, const float *filter, int length, int taps,
                           int dilation) {
    for (int tap = 0; tap < taps; tap++) {
        int shift = (tap - taps / 2) * dilation, end = shift > 0 ? length - shift : length;
        float weight = filter[tap];
        for (int i = shift < 0 ? -shift : 0; i < end; i++)
            y[i] += weight * x[i + shift];
    }
}

static void model_filter2d(float *y, const float *x, const float *filter, int height, int width,
                           int taps, int dilation) {
    for (int tap = 0; tap < taps; tap++, filter += taps) {
        int shift = (tap - taps / 2) * dilation, end = shift > 0 ? height - shift : height;
        for (int i = shift < 0 ? -shift : 0; i < end; i++)
            model_filter1d(y + i * width, x + (i + shift) * width, filter, width, taps, dilation);
    }
}

static void model_filter3d(float *y, const float *x, const float *filter, int depth, int height,
                           int width, int taps, int dilation) {
    for (int tap = 0; tap < taps; tap++, filter += taps * taps) {
        int shift = (tap - taps / 2) * dilation, end = shift > 0 ? depth - shift : depth;
        for (int i = shift < 0 ? -shift : 0; i < end; i++)
            model_filter2d(y + i * height * width, x + (i + shift) * height * width, filter, height,
                           width, taps, dilation);
    }
}

static void model_fill(float *y, float value, int count) {
    for (int i = 0; i < count; i++)
        y[i] = value;
}

// The weight is [outputs][inputs][taps].
static void model_conv1d(float *y, const float *x, const float *weight, const float *bias,
                         int inputs, int outputs, int length, int taps, int dilation) {
    for (int o = 0; o < outputs; o++, y += length) {
        model_fill(y, bias[o], length);
        for (int i = 0; i < inputs; i++, weight += taps)
            model_filter1d(y, x + i * length, weight, length, taps, dilation);
    }
}

// The weight is [outputs][inputs][taps][taps].
static void model_conv2d(float *y, const float *x, const float *weight, const float *bias,
                         int inputs, int outputs, int height, int width, int taps, int dilation) {
    int count = height * width;
    for (int o = 0; o < outputs; o++, y += count) {
        model_fill(y, bias[o], count);
        for (int i = 0; i < inputs; i++, weight += taps * taps)
            model_filter2d(y, x + i * count, weight, height, width, taps, dilation);
    }
}

// The weight is [outputs][inputs][taps][taps][taps].
static void model_conv3d(float *y, const float *x, const float *weight, const float *bias,
                         int inputs, int outputs, int depth, int height, int width, int taps,
                         int dilation) {
    int count = depth * height * width;
    for (int o = 0; o < outputs; o++, y += count) {
        model_fill(y, bias[o], count);
        for (int i = 0; i < inputs; i++, weight += taps * taps * taps)
            model_filter3d(y, x + i * count, weight, depth, height, width, taps, dilation);
    }
}

// Each channel has a filter of its own.
static void model_depthwise1d(float *y, const float *x, const float *weight, int channels,
                              int length, int taps, int dilation) {
    model_fill(y, 0, channels * length);
    for (int c = 0; c < channels; c++, weight += taps)
        model_filter1d(y + c * length, x + c * length, weight, length, taps, dilation);
}

// Each channel has a filter of its own.
static void model_depthwise2d(float *y, const float *x, const float *weight, int channels,
                              int height, int width, int taps, int dilation) {
    int count = height * width;
    model_fill(y, 0, channels * count);
    for (int c = 0; c < channels; c++, weight += taps * taps)
        model_filter2d(y + c * count, x + c * count, weight, height, width, taps, dilation);
}

// Each channel has a filter of its own.
static void model_depthwise3d(float *y, const float *x, const float *weight, int channels,
                              int depth, int height, int width, int taps, int dilation) {
    int count = depth * height * width;
    model_fill(y, 0, channels * count);
    for (int c = 0; c < channels; c++, weight += taps * taps * taps)
        model_filter3d(y + c * count, x + c * count, weight, depth, height, width, taps, dilation);
}

// Of a window's value so far, and its nth.
static float model_max(float max, float x, int n) {
    return n == 1 || x > max ? x : max;
}

// Of a window's value so far, and its nth.
static float model_mean(float mean, float x, int n) {
    return mean + (x - mean) / (float)n;
}

// Pools each axis from a size to a smaller one, with windows that cover it at equal strides.
static void model_pool1d(float *y, const float *x, float (*gather)(float, float, int), int channels,
                         int length, int new_length) {
    int stride = length / new_length, window = length - (new_length - 1) * stride;
    for (int c = 0; c < channels; c++, x += length)
        for (int i = 0; i < new_length; i++) {
            float value = 0;
            for (int n = 0; n < window; n++)
                value = gather(value, x[i * stride + n], n + 1);
            *y++ = value;
        }
}

// Pools each axis from a size to a smaller one, with windows that cover it at equal strides.
static void model_pool2d(float *y, const float *x, float (*gather)(float, float, int), int channels,
                         int height, int width, int new_height, int new_width) {
    int down = height / new_height, rows = height - (new_height - 1) * down;
    int across = width / new_width, columns = width - (new_width - 1) * across;
    for (int c = 0; c < channels; c++, x += height * width)
        for (int i = 0; i < new_height * new_width; i++) {
            const float *corner = x + i / new_width * down * width + i % new_width * across;
            float value = 0;
            for (int n = 0; n < rows * columns; n++)
                value = gather(value, corner[n / columns * width + n % columns], n + 1);
            *y++ = value;
        }
}

// Pools each axis from a size to a smaller one, with windows that cover it at equal strides.
static void model_pool3d(float *y, const float *x, float (*gather)(float, float, int), int channels,
                         int depth, int height, int width, int new_depth, int new_height,
                         int new_width) {
    int back = depth / new_depth, planes = depth - (new_depth - 1) * back;
    int down = height / new_height, rows = height - (new_height - 1) * down;
    int across = width / new_width, columns = width - (new_width - 1) * across;
    for (int c = 0; c < channels; c++, x += depth * height * width)
        for (int i = 0; i < new_depth * new_height * new_width; i++) {
            int plane = i / new_width / new_height * back, row = i / new_width % new_height * down;
            const float *corner = x + (plane * height + row) * width + i % new_width * across;
            float value = 0;
            for (int n = 0; n < planes * rows * columns; n++) {
                int line = n / columns / rows * height + n / columns % rows;
                value = gather(value, corner[line * width + n % columns], n + 1);
            }
            *y++ = value;
        }
}

// For a norm that has no convolution before it to be folded into.
static void model_batch_norm(float *y, const float *x, const float *scale, const float *shift,
                             const float *mean, const float *variance, int channels, int count) {
    for (int c = 0; c < channels; c++) {
        float factor = scale[c] / sqrtf(variance[c] + 1e-5f);
        for (int i = 0; i < count; i++)
            *y++ = (*x++ - mean[c]) * factor + shift[c];
    }
}

// Sums are taken about a channel's first value, so that a large offset costs no precision.
static void model_instance_norm(float *y, const float *x, int channels, int count) {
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
static float model_dot(const float *weight, int row, const float *step, int channels, int steps) {
    float sum = 0;
    for (int c = 0; step && c < channels; c++)
        sum += weight[row * channels + c] * step[c * steps];
    return sum;
}

// The weights are [width][inputs] and [width][width], and the bias is [2][width].
static void model_rnn(float *y, const float *x, const float *i2h, const float *h2h,
                      const float *bias, int inputs, int width, int steps, int direction) {
    const float *h = NULL;
    for (int t = direction > 0 ? 0 : steps - 1; t >= 0 && t < steps; h = y + t, t += direction)
        for (int j = 0; j < width; j++)
            y[j * steps + t] = tanhf(bias[j] + model_dot(i2h, j, x + t, inputs, steps) +
                                     bias[width + j] + model_dot(h2h, j, h, width, steps));
}

// The weights are [gates][width][inputs or width], and the bias is [2][gates][width].
static void model_gru(float *y, const float *x, const float *i2h, const float *h2h,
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
            float n = tanhf(of_x[fresh] + model_logistic(of_x[reset] + of_h[reset]) * of_h[fresh]);
            y[j * steps + t] = n + z * ((h ? h[j * steps] : 0) - n);
        }
}

// The weights are [gates][width][inputs or width], and the bias is [2][gates][width].
static void model_lstm(float *y, const float *x, const float *i2h, const float *h2h,
                       const float *bias, int inputs, int width, int steps, int direction,
                       float *memory) {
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
                        model_logistic(sums[in]) * tanhf(sums[fresh]);
            y[j * steps + t] = model_logistic(sums[out]) * tanhf(memory[j]);
        }
}

// One value of a line, less the mean. A gap is filled by interpolation, by the nearest
// value at either end, or by the mean if the line has no value.
static float model_sample(const float *x, int i, int length, float mean) {
    int left = i, right = i;
    while (left >= 0 && isnan(x[left]))
        left--;
    while (right < length && isnan(x[right]))
        right++;
    if (left == right || left < 0 || right == length)
        return left >= 0 ? x[left] - mean : right < length ? x[right] - mean : 0;
    return x[left] - mean + (x[right] - x[left]) * (float)(i - left) / (float)(right - left);
}

// Multiplies a complex number by exp(-2 pi i k / size), for k up to size / 2. The Hann window is
// (1 - cos) / 2, so it serves as the table of sines and cosines too.
static void model_turn(float *re, float *im, const float *window, int k, int size) {
    float cosine = 1 - 2 * window[k], sine = 1 - 2 * window[k + size / 4], old_re = *re;
    *re = old_re * cosine - *im * sine;
    *im = old_re * sine + *im * cosine;
}

// The fast Fourier transform of size / 2 complex numbers, in place.
static void model_fft(float *z, const float *window, int size) {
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
        for (int first = 0; first < size; first += 2 * span)
            for (int i = 0; i < span; i += 2) {
                float *a = z + first + i, *b = a + span, re = b[0], im = b[1];
                model_turn(&re, &im, window, i * (size / 2 / span), size);
                b[0] = a[0] - re;
                b[1] = a[1] - im;
                a[0] += re;
                a[1] += im;
            }
}

// The power in bin k of a real frame, given the transform of its pairs of values.
static float model_power(const float *z, const float *window, int k, int size) {
    const float *a = z + 2 * k % size, *b = z + (size - 2 * k) % size;
    float re = a[1] + b[1], im = b[0] - a[0];
    model_turn(&re, &im, window, k, size);
    re += a[0] + b[0];
    im += a[1] - b[1];
    return (re * re + im * im) / 4;
}

// The logarithm of the power, as [channels][bands][columns]. There is a column for each frame, or
// one for their mean. A bin's place says which two bands share it. z holds one frame at a time.
static void model_spectrogram(float *y, const float *x, const float *window, const float *places,
                              const float *mean, const float *factor, int channels, int length,
                              int size, int hop, int frames, int bands, int columns, float *z) {
    for (int c = 0; c < channels; c++, x += length, y += bands * columns) {
        model_fill(y, 0, bands * columns);
        for (int frame = 0; frame < frames; frame++) {
            for (int t = 0; t < size; t++)
                z[t] = window[t] *
                       (mean ? model_sample(x, frame * hop + t, length, mean[c]) * factor[c]
                             : x[frame * hop + t]);
            model_fft(z, window, size);
            for (int k = 0; k <= size / 2; k++) {
                int lower = (int)floorf(places[k]);
                float power = model_power(z, window, k, size), share = places[k] - (float)lower;
                if (lower >= 0 && lower < bands)
                    y[lower * columns + frame % columns] += (1 - share) * power;
                if (lower >= -1 && lower < bands - 1)
                    y[(lower + 1) * columns + frame % columns] += share * power;
            }
        }
        for (int i = 0; i < bands * columns; i++)
            y[i] = logf(1e-4f + y[i] * (float)columns / (float)frames / (float)size);
    }
}

// Keeps a sequence's first channels, at its last steps.
static void model_crop(float *y, const float *x, int channels, int steps, int new_steps) {
    for (int c = 0; c < channels; c++, x += steps)
        for (int t = steps - new_steps; t < steps; t++)
            *y++ = x[t];
}

// The weight is [inputs][outputs].
static void model_linear(float *y, const float *x, const float *weight, const float *bias,
                         int inputs, int outputs) {
    for (int o = 0; o < outputs; o++) {
        float sum = bias[o];
        for (int i = 0; i < inputs; i++)
            sum += x[i] * weight[i * outputs + o];
        y[o] = sum;
    }
}

static void model_softmax(float *y, const float *x, int count) {
    float largest = x[0], sum = 0;
    for (int i = 1; i < count; i++)
        largest = x[i] > largest ? x[i] : largest;
    for (int i = 0; i < count; i++) {
        y[i] = expf(x[i] - largest);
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
