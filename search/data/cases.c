#include "search/data/cases.h"

#include "base/numbers.h"
#include "base/system.h"
#include "search/data/reader/gaps.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LARGE = 1 << 22 }; // beyond this many values, free memory is checked first

static bool resize(void *address, size_t count, size_t size, Error *error) {
    void **block = address, *moved = reallocarray(*block, count, size);
    if (moved)
        *block = moved;
    return moved || FAIL(error, "not enough memory: %s more are needed",
                         system_phrase_bytes((double)count * (double)size).text);
}

// Estimates the bytes that all cases will take. A text file does not state its number of cases, so
// this extrapolates from the part that has been read.
static double project(const Reader *reader, size_t values) {
    const Stream *stream = reader->stream;
    bool can_tell = stream && reader->file == reader->files.items && stream->size != SIZE_MAX &&
                    stream->position > LARGE / 4;
    double growth = can_tell ? 0.9 * (double)stream->size / (double)stream->position : 1;
    return MAX(growth, 1) * (double)values * sizeof(float);
}

// Grows the arrays for one more case. realloc remaps the pages of large blocks, so the values are
// never in memory twice.
static bool make_room(Cases *cases, size_t values, Error *error) {
    const Reader *reader = &cases->reader;
    const ReadOptions *options = &reader->request.options;
    size_t needed = cases->size + values;
    if (needed > cases->capacity) {
        cases->capacity = needed + needed / 8 + 1024;
        if ((needed > LARGE && !system_check_memory(project(reader, needed), error)) ||
            !resize(&cases->values, cases->capacity, sizeof(float), error))
            return false;
    }
    if (cases->count < cases->case_capacity)
        return true;
    size_t count = cases->case_capacity = (int)MIN(INT_MAX, cases->count * 3L / 2 + 64);
    bool overlaps = options->stride && options->stride < options->window;
    return resize(&cases->label_ids, count, sizeof(int), error) &&
           (!reader->targets.count ||
            resize(&cases->targets, count, reader->targets.count * sizeof(float), error)) &&
           (!cases->lengths || resize(&cases->lengths, count, sizeof(int), error)) &&
           (!options->group || resize(&cases->group_ids, count, sizeof(int), error)) &&
           (!options->window || resize(&cases->recordings, count, sizeof(int), error)) &&
           (!overlaps || resize(&cases->starts, count, sizeof(long), error));
}

static bool may_vary(const Reader *reader, Shape shape) {
    const Request *request = &reader->request;
    return shape.rank == 2 && !request->model && !request->options.window &&
           !request->options.shape.rank;
}

static bool check_shape(const Cases *cases, Shape shape, Error *error) {
    return shape_equal(shape, cases->shape) ||
           (may_vary(&cases->reader, shape) && cases->shape.rank == 2 &&
            shape.dims[0] == cases->shape.dims[0] && cases->reader.has_any_lengths) ||
           FAIL(error, "the case has the shape %s, but the first has %s", shape_phrase(shape).text,
                shape_phrase(cases->shape).text);
}

static bool note_length(Cases *cases, int length, Error *error) {
    if (!cases->lengths && length != cases->shape.dims[1]) {
        if (!resize(&cases->lengths, cases->case_capacity, sizeof(int), error))
            return false;
        for (int n = 0; n < cases->count; n++)
            cases->lengths[n] = cases->shape.dims[1];
    }
    if (cases->lengths)
        cases->lengths[cases->count] = length;
    return true;
}

static bool keep(void *state, const Reader *reader, const Case *item, Error *error) {
    Cases *cases = state;
    if (cases->count == 0)
        cases->shape = item->shape;
    Shape kept = item->shape;
    if (may_vary(reader, kept))
        kept.dims[1] = gaps_trimmed_length(item->values, item->shape);
    if (!check_shape(cases, item->shape, error) || !make_room(cases, shape_count(kept), error) ||
        !note_length(cases, kept.dims[1], error))
        return false;
    if (kept.dims[1] < item->shape.dims[1])
        gaps_set_length(cases->values + cases->size, item->values, item->shape, kept.dims[1]);
    else
        memcpy(cases->values + cases->size, item->values, shape_count(kept) * sizeof(float));
    cases->size += shape_count(kept);
    int n = cases->count++;
    cases->label_ids[n] = item->label;
    if (cases->targets)
        memcpy(cases->targets + (size_t)n * reader->targets.count, item->targets,
               reader->targets.count * sizeof(float));
    if (cases->group_ids)
        cases->group_ids[n] = item->group;
    if (cases->recordings)
        cases->recordings[n] = item->recording;
    if (cases->starts)
        cases->starts[n] = item->start;
    return true;
}

Request cases_request(Cases *cases, Request request) {
    request.keeps_cases = true;
    request.sink = keep;
    request.state = cases;
    return request;
}

bool cases_finish(Cases *cases, Error *error) {
    if (!(cases->any_length = cases->lengths != NULL))
        return true;
    int channels = cases->shape.dims[0], longest = 0;
    for (int n = 0; n < cases->count; n++)
        longest = MAX(longest, cases->lengths[n]);
    cases->shape.dims[1] = longest;
    size_t length = shape_count(cases->shape), end = cases->size;
    if (!system_check_memory((double)cases->count * (double)length * sizeof(float), error) ||
        !resize(&cases->values, cases->count * length, sizeof(float), error))
        return FAIL_IN(error, "%d cases, padded to the longest, %s", cases->count,
                       shape_phrase(cases->shape).text);
    for (int n = cases->count - 1; n >= 0; n--) {
        Shape own = SHAPE(channels, cases->lengths[n]);
        end -= shape_count(own);
        gaps_set_length(cases->values + n * length, cases->values + end, own, longest);
        cases->reader.repairs.short_cases += own.dims[1] < longest;
    }
    return true;
}

void cases_free(Cases *cases) {
    free(cases->values);
    free(cases->label_ids);
    free(cases->classes);
    free(cases->targets);
    free(cases->group_ids);
    free(cases->recordings);
    free(cases->starts);
    free(cases->lengths);
    reader_free(&cases->reader);
    *cases = (Cases){0};
}
