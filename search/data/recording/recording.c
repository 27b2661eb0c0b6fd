#include "search/data/recording/recording.h"

#include "base/memory.h"
#include "base/system.h"

#include <stdlib.h>
#include <string.h>

enum { LARGE = 1 << 24 }; // beyond this many bytes, free memory is checked first

static bool grow(Recording *recording, Error *error) {
    size_t capacity = recording->capacity * 3 / 2 + 16,
           step_bytes = recording->width * sizeof(float);
    double bytes = (double)capacity * (double)(step_bytes + sizeof(Moment));
    if (bytes > LARGE && !system_check_memory(bytes, error))
        return false;
    float *steps = reallocarray(recording->steps, capacity, step_bytes);
    recording->steps = steps ?: recording->steps;
    Moment *moments = reallocarray(recording->moments, capacity, sizeof(Moment));
    recording->moments = moments ?: recording->moments;
    if (!steps || !moments)
        return FAIL(error, "not enough memory for %zu rows", capacity);
    recording->capacity = capacity;
    return true;
}

bool recording_add(Recording *recording, const float *step, Moment moment, Error *error) {
    if (recording->count == recording->capacity && !grow(recording, error))
        return false;
    float *room = recording_step(recording, recording->count);
    if (step)
        memcpy(room, step, recording->width * sizeof(float));
    else
        memset(room, 0, recording->width * sizeof(float));
    recording->moments[recording->count++] = moment;
    return true;
}

static void swap(Recording *recording, size_t a, size_t b) {
    Moment moment = recording->moments[a];
    recording->moments[a] = recording->moments[b];
    recording->moments[b] = moment;
    float *first = recording_step(recording, a), *second = recording_step(recording, b);
    for (size_t i = 0; i < recording->width; i++) {
        float value = first[i];
        first[i] = second[i];
        second[i] = value;
    }
}

void recording_reverse(Recording *recording) {
    for (size_t i = 0; i < recording->count / 2; i++)
        swap(recording, i, recording->count - 1 - i);
}

// This is a counting sort, done in place: each swap puts one step where it belongs.
bool recording_sort_tracks(Recording *recording, Error *error) {
    int tracks = 0;
    for (size_t i = 0; i < recording->count; i++)
        if (recording->moments[i].track >= tracks)
            tracks = recording->moments[i].track + 1;
    size_t *places = calloc(recording->count + 1, sizeof(size_t));
    if (!places)
        return FAIL(error, "not enough memory to sort %zu rows", recording->count);
    size_t *next = NEW(size_t, tracks + 1);
    for (size_t i = 0; i < recording->count; i++)
        next[recording->moments[i].track + 1]++;
    for (int track = 1; track < tracks; track++)
        next[track] += next[track - 1];
    for (size_t i = 0; i < recording->count; i++)
        places[i] = next[recording->moments[i].track]++;
    for (size_t i = 0; i < recording->count; i++)
        while (places[i] != i) {
            size_t place = places[i];
            swap(recording, i, place);
            places[i] = places[place];
            places[place] = place;
        }
    free(next);
    free(places);
    return true;
}

void recording_free(Recording *recording) {
    free(recording->steps);
    free(recording->moments);
    labels_free(&recording->names);
    *recording = (Recording){0};
}
