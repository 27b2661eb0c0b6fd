// The op SPECTROGRAM: the logarithm of a signal's power, by frame and by band of frequencies.
//
//     X[f][k] = Σₜ window[t] · x[f·hop + t] · exp(−2πi·k·t / N),  for k from 0 to N/2
//     y[b][f] = log(FLOOR + Σₖ share(places[k], b) · |X[f][k]|² / N)
//
// N is the window's length, a power of two. places[k] says where bin k lies among the bands, and a
// bin between two bands is shared by them. So the bands are triangles, on any scale of frequency.
// The op has no gradient.
#pragma once

enum {
    SPECTROGRAM_X,      // [cases, channels, steps]
    SPECTROGRAM_WINDOW, // [N]
    SPECTROGRAM_PLACES, // [N/2 + 1, 1]
    // With these two, x is read as (x − mean) · factor. The C export then needs no scaled copy.
    SPECTROGRAM_MEAN, // [channels, 1]
    SPECTROGRAM_FACTOR
};

enum { SHORTEST_FRAME = 16, LONGEST_FRAME = 4096 };

// It is about 36 dB below the power that white noise of variance 1 has in a bin.
#define SPECTROGRAM_FLOOR 1e-4f

// The output is [cases, channels · bands, frames]. If it averages the frames' powers, which is
// Welch's method, it is [cases, channels, bands].
typedef struct {
    int hop, frames, bands, averages;
} Spectrogram;
