// Sound in memory: decoding it, and changing its rate, its channels and its length.
#pragma once

#include "base/error.h"

#define CONVERT_TO_WAV "convert it to WAV, as by ffmpeg -i IN OUT.wav"

typedef struct {
    int rate, channels;
    long length;
    float *samples; // [length][channels], with full scale at ±1; release them with free()
} Sound;

// Reads a WAV or FLAC file. Without `samples` it reads only the header. Release the samples also
// after a failure.
bool sound_load(Sound *sound, const char *path, bool samples, Error *error);

bool sound_resample(Sound *sound, double rate, Error *error);

// Averages the channels into one, or copies the only one into several.
bool sound_remix(Sound *sound, int channels, Error *error);

// Writes [channels][length]: the loudest stretch of a longer sound, or a shorter one in the middle
// of silence. Silence is at the sound's mean, so that an offset causes no click.
void sound_fit(const Sound *sound, int length, float *values);
