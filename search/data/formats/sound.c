#include "search/data/formats/sound.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/system.h"

#include <math.h>
#include <samplerate.h>
#include <sndfile.h>
#include <stdlib.h>

enum { MAX_SAMPLES = 1 << 28, LARGE = 1 << 22 }; // from LARGE on, free memory is checked first

static float *allocate(double length, int channels, Error *error) {
    double count = length * channels;
    if (count > MAX_SAMPLES) {
        error_set(error, "it has more than %d samples; cut it into several files", MAX_SAMPLES);
        return NULL;
    }
    if (count > LARGE && !system_check_memory(count * sizeof(float), error))
        return NULL;
    float *samples = malloc(((size_t)count + 1) * sizeof(float));
    if (!samples)
        error_set(error, "not enough memory for its samples");
    return samples;
}

static bool read_samples(Sound *sound, SNDFILE *file, Error *error) {
    if (!(sound->samples = allocate((double)sound->length, sound->channels, error)))
        return false;
    long count = sf_readf_float(file, sound->samples, sound->length);
    if (count < sound->length)
        return FAIL(error, "it is truncated or damaged: only %ld of its %ld samples can be read",
                    count, sound->length);
    for (long i = 0; i < count * sound->channels; i++)
        if (!isfinite(sound->samples[i]))
            return FAIL(error, "sample %ld is not a finite number", i / sound->channels + 1);
    return true;
}

bool sound_load(Sound *sound, const char *path, bool samples, Error *error) {
    SF_INFO info = {0};
    SNDFILE *file = sf_open(path, SFM_READ, &info);
    *sound = (Sound){.rate = info.samplerate, .channels = info.channels, .length = info.frames};
    if (!file)
        return FAIL(error, "it is truncated or damaged, or in a format that is not read (%s)",
                    sf_strerror(NULL));
    bool ok = (info.frames > 0 || FAIL(error, "it is empty: it has no samples")) &&
              (info.frames < SF_COUNT_MAX ||
               FAIL(error, "it is empty, or does not state its length; " CONVERT_TO_WAV)) &&
              (!samples || read_samples(sound, file, error));
    sf_close(file);
    return ok;
}

static void replace_samples(Sound *sound, float *samples) {
    free(sound->samples);
    sound->samples = samples;
}

bool sound_resample(Sound *sound, double rate, Error *error) {
    double ratio = rate / sound->rate, length = ceil((double)sound->length * ratio);
    if (!src_is_valid_ratio(ratio))
        return FAIL(error, "its rate of %d Hz is too far from %g Hz to resample", sound->rate,
                    rate);
    SRC_DATA work = {.data_in = sound->samples,
                     .data_out = allocate(length, sound->channels, error),
                     .input_frames = sound->length,
                     .output_frames = (long)length,
                     .src_ratio = ratio};
    if (!work.data_out)
        return false;
    int fault = src_simple(&work, SRC_SINC_MEDIUM_QUALITY, sound->channels);
    replace_samples(sound, work.data_out);
    sound->length = work.output_frames_gen;
    return (!fault || FAIL(error, "it cannot be resampled: %s", src_strerror(fault))) &&
           (sound->length || FAIL(error, "it is empty at %g Hz", rate));
}

bool sound_remix(Sound *sound, int channels, Error *error) {
    if (channels > 1 && sound->channels > 1)
        return FAIL(error, "it has %d channels, but the others have %d", sound->channels, channels);
    float *samples = allocate((double)sound->length, channels, error);
    for (long t = 0; samples && t < sound->length; t++) {
        float sum = 0;
        for (int c = 0; c < sound->channels; c++)
            sum += sound->samples[t * sound->channels + c];
        for (int c = 0; c < channels; c++)
            samples[t * channels + c] = sum / (float)sound->channels;
    }
    replace_samples(sound, samples);
    sound->channels = channels;
    return samples != NULL;
}

static double energy_at(const Sound *sound, long t, const double *means) {
    double sum = 0;
    for (int c = 0; c < sound->channels; c++)
        sum += pow(sound->samples[t * sound->channels + c] - means[c], 2);
    return sum;
}

// A short sound amid quiet fits many stretches about equally well. The one in the middle of those
// is taken, so that the sound does not end up at an edge.
static long loudest_start(const Sound *sound, int length, const double *means) {
    const double nearly = 0.999;
    double most = 0;
    long first = 0, last = -1;
    for (int pass = 0; pass < 2; pass++) {
        double energy = 0;
        for (long t = 0; t < sound->length; t++) {
            energy +=
                energy_at(sound, t, means) - (t < length ? 0 : energy_at(sound, t - length, means));
            long start = t + 1 - length;
            most = start >= 0 ? fmax(most, energy) : most;
            if (pass == 0 || start < 0 || energy < nearly * most)
                continue;
            if (last >= 0 && start > last + 1)
                break;
            first = last < 0 ? start : first;
            last = start;
        }
    }
    return (first + MAX(last, 0)) / 2;
}

void sound_fit(const Sound *sound, int length, float *values) {
    double *means = NEW(double, sound->channels);
    for (long i = 0; i < sound->length * sound->channels; i++)
        means[i % sound->channels] += sound->samples[i] / (double)sound->length;
    long start =
        sound->length > length ? loudest_start(sound, length, means) : (sound->length - length) / 2;
    for (int c = 0; c < sound->channels; c++)
        for (long t = start; t < start + length; t++)
            *values++ = t >= 0 && t < sound->length ? sound->samples[t * sound->channels + c]
                                                    : (float)means[c];
    free(means);
}
