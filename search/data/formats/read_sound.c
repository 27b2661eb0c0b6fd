// A sound file. All of a source's files are brought to one rate and one number of channels. Each is
// then cut by data.window, or else is a clip, which is padded or cut to one length.
#include "base/numbers.h"
#include "search/data/formats/formats.h"
#include "search/data/formats/sound.h"
#include "search/data/recording/log.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define COVERED 0.95 // the share of the clips that are no longer than a case

typedef struct {
    int offset;
    const char *magic, *name;
    bool is_read;
} Container;

// Formats that lose detail are only named. Their decoders pass over damage in silence.
static const Container containers[] = {{8, "WAVE", "WAV", true},
                                       {0, "fLaC", "FLAC", true},
                                       {0, "OggS", "Ogg"},
                                       {0, "ID3", "MP3, or has such a tag"},
                                       {0, "\xff\xfb", "MP3"},
                                       {0, "\xff\xf3", "MP3"},
                                       {0, "\xff\xe3", "MP3"},
                                       {0, "\xff\xf1", "AAC"},
                                       {4, "ftypM4A", "M4A"},
                                       {4, "ftypmp4", "MP4"},
                                       {4, "ftypiso", "MP4"},
                                       {4, "ftyp3gp", "3GP"},
                                       {8, "AIF", "AIFF"},
                                       {0, "NIST_1A", "NIST SPHERE"},
                                       {0, "\x1a\x45\xdf\xa3", "WebM"}};

static const Container *container_of(Head head) {
    bool is_binary = strlen(head.bytes) < head.size;
    for (const Container *c = containers; is_binary && c < containers + COUNT_OF(containers); c++)
        if (head.size >= c->offset + strlen(c->magic) &&
            memcmp(head.bytes + c->offset, c->magic, strlen(c->magic)) == 0)
            return c;
    return NULL;
}

static bool is_sound(Head head) {
    return container_of(head) != NULL;
}

static Glimpse peek_sound(const Reader *reader, Stream *stream) {
    return (Glimpse){CONTENT_RECORDING};
}

// The size that a WAV file states, or 0. RIFX is its big-endian form, and RF64 has 64-bit sizes.
static uint32_t stated_size(Head head) {
    enum { RIFF_SIZE_AT = 4, RF64_SIZE_AT = 20 };
    size_t at = head_starts_with(head, "RF64") ? RF64_SIZE_AT : RIFF_SIZE_AT;
    uint32_t size;
    if (head_starts_with(head, "fLaC") || head.size < at + sizeof size)
        return 0;
    memcpy(&size, head.bytes + at, sizeof size);
    return head_starts_with(head, "RIFX") ? be32toh(size) : le32toh(size);
}

// libsndfile reads a WAV file that is cut short as if it were whole. A recorder that writes to a
// pipe states a size of about 2 or 4 GiB, and some count the 8 bytes before the size too.
static bool check_container(Reader *reader, Stream *stream, Error *error) {
    enum { UNKNOWN_SIZE = 0x7fff0000 };
    char bytes[HEAD_BYTES + 1];
    Head head;
    if (!head_read(&head, bytes, stream, error))
        return false;
    const Container *container = container_of(head);
    if (!container || !container->is_read)
        return FAIL(error, "it is %s, and nas reads only WAV and FLAC; " CONVERT_TO_WAV,
                    container ? container->name : "changing");
    if (stream->size == SIZE_MAX)
        return FAIL(error, "it is gzipped sound; gunzip it");
    reader_note(reader, "%s", container->name);
    uint32_t size = stated_size(head);
    return size <= stream->size || size >= UNKNOWN_SIZE ||
           FAIL(error, "it is truncated: it has %zu of its %u bytes", stream->size, size + 8);
}

// Sorts the values, and returns the commonest that is not 0, or on a tie the largest.
static double commonest(double *values, int count) {
    qsort(values, count, sizeof(double), compare_doubles);
    double best = 0;
    for (int i = 0, run = 0, longest = 0; i < count; i++) {
        run = i && values[i] == values[i - 1] ? run + 1 : 1;
        if (values[i] > 0 && run >= longest) {
            longest = run;
            best = values[i];
        }
    }
    return best;
}

Shape sound_usual_shape(const Reader *reader, const bool *is_used) {
    double *seconds = NEW(double, reader->files.count);
    int count = 0;
    for (int i = 0; i < reader->files.count; i++)
        if (reader->clip_seconds[i] > 0 && (!is_used || is_used[i]))
            seconds[count++] = reader->clip_seconds[i];
    qsort(seconds, count, sizeof(double), compare_doubles);
    double length = round(seconds[MAX((int)ceil(COVERED * count) - 1, 0)] * reader->sound_rate);
    free(seconds);
    return SHAPE(reader->case_shape.dims[0], (int)fmin(fmax(length, 1), INT_MAX));
}

// Finds the commonest rate and channels, and each file's duration. Damaged files are skipped here,
// and reported when they are read.
static double *survey(Reader *reader) {
    int count = reader->files.count;
    double *seconds = POOL_NEW(&reader->pool, double, count);
    double *rates = NEW(double, count), *channels = NEW(double, count);
    for (int i = 0; i < count; i++) {
        Error ignored;
        Sound sound;
        if (sound_load(&sound, reader->files.items[i].path, false, &ignored)) {
            seconds[i] = (double)sound.length / sound.rate;
            rates[i] = sound.rate;
            channels[i] = sound.channels;
        }
    }
    reader->sound_rate = reader->request.options.rate ?: commonest(rates, count);
    reader->case_shape = SHAPE((int)commonest(channels, count), 1);
    free(rates);
    free(channels);
    return seconds;
}

static bool check_keys(const Reader *reader, Error *error) {
    const ReadOptions *options = &reader->request.options;
    if (options->channels.count)
        return FAIL(
            error, "data.channels does not apply to sound; data.shape: [1, SAMPLES] makes it mono");
    if (options->id || (options->time && !option_is(options->time, "none")))
        return FAIL(error, "data.%s does not apply to sound", options->id ? "id" : "time");
    return !options->group || option_is(options->group, "file") || reader->file->listed_group ||
           FAIL(error, "for sound, data.group must be file, or a column of a list of the files in "
                       "data.train_labels");
}

static bool choose_form(Reader *reader, Error *error) {
    const Request *request = &reader->request;
    const ReadOptions *options = &request->options;
    Shape given = request_case_shape(request);
    if (given.rank && given.rank != 2)
        return FAIL(error, "sound is [channels, samples], and cannot take the shape %s",
                    shape_phrase(given).text);
    if (!request->model && !check_keys(reader, error))
        return false;
    reader->sound_rate = options->rate;
    double *seconds = given.rank && options->rate > 0 ? NULL : survey(reader);
    if (!given.rank && !options->window) {
        reader->clip_seconds = seconds;
        reader->case_shape = sound_usual_shape(reader, NULL);
    }
    reader->case_shape = given.rank ? given : reader->case_shape;
    reader->learnt.rate = reader->sound_rate;
    reader->learnt.is_sound = reader->names_cases = true;
    reader_note(reader, "%g Hz", reader->sound_rate);
    if (options->window)
        return true;
    reader_decide(reader, "clips of %.3g s", reader->case_shape.dims[1] / reader->sound_rate);
    return reader_expect(reader, reader->files.count, reader->case_shape, error) ||
           FAIL(error, "%s; data.window cuts long recordings",
                phrase_format("%s", error->message).text);
}

// Some programs write floats at the scale of 16-bit integers. One such file would set the scaling.
static void check_level(Reader *reader, const Sound *sound) {
    const float far_too_loud = 16;
    float peak = 0;
    for (long i = 0; i < sound->length * sound->channels; i++)
        peak = fmaxf(peak, fabsf(sound->samples[i]));
    if (peak > far_too_loud && !reader->has_warned_of_level)
        warnings_add(
            &reader->warnings,
            "%s reaches %g, but sound should run from -1 to 1; all files need the same scale",
            reader->file->path, peak);
    reader->has_warned_of_level |= peak > far_too_loud;
}

static bool convert(Reader *reader, Sound *sound, Error *error) {
    check_level(reader, sound);
    bool remixes = sound->channels != reader->case_shape.dims[0];
    bool resamples = sound->rate != reader->sound_rate;
    reader->repairs.remixed_files += remixes;
    reader->repairs.resampled_files += resamples;
    return (!remixes || sound_remix(sound, reader->case_shape.dims[0], error)) &&
           (!resamples || sound_resample(sound, reader->sound_rate, error));
}

static bool emit_clip(Reader *reader, const Sound *sound, Error *error) {
    Shape shape = reader->case_shape;
    Floats floats = {0};
    if (!floats_reserve(&floats, shape_count(shape), error))
        return false;
    sound_fit(sound, shape.dims[1], floats.values);
    reader->repairs.short_cases += sound->length < shape.dims[1];
    reader->repairs.cropped_clips += sound->length > shape.dims[1];
    bool ok = reader_emit(reader, case_of(floats.values, shape, AXES_CHANNELS_FIRST, 1), error);
    free(floats.values);
    return ok;
}

static bool emit_windows(Reader *reader, const Sound *sound, Error *error) {
    int window = reader->request.options.window;
    if (sound->length < window && reader->files.count == 1)
        return FAIL(error, "it has %ld samples, and a window needs %d", sound->length, window);
    Log log;
    bool ok = log_begin(&log, reader, (LogForm){sound->channels, .is_at_rate = true}, error);
    for (long t = 0; ok && t < sound->length; t++) {
        memcpy(log.step, sound->samples + t * sound->channels, sound->channels * sizeof(float));
        ok = log_add(&log, (Moment){.row = t + 1}, error);
    }
    return log_finish(&log, ok, error);
}

static bool check_has_labels(const Reader *reader, Error *error) {
    return !reader_needs_labels(reader) ||
           FAIL(error,
                "it holds no label; put each class in a folder of its own and leave data.label "
                "out, or name a list of "
                "the files and their labels in data.%s_labels",
                part_names[reader->request.part]);
}

static bool read_sound(Reader *reader, Stream *stream, Error *error) {
    Sound sound = {0};
    bool ok = check_container(reader, stream, error) && check_has_labels(reader, error) &&
              sound_load(&sound, reader->file->path, true, error) &&
              (reader->sound_rate > 0 || choose_form(reader, error)) &&
              convert(reader, &sound, error) &&
              (reader->request.options.window ? emit_windows : emit_clip)(reader, &sound, error);
    free(sound.samples);
    return ok;
}

const FileFormat format_sound = {is_sound, read_sound, peek_sound};
