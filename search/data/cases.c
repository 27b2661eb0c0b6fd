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
    bool has_stretches = options_stride(options) < options->window || reader->has_stretches ||
                         (options->window && reader->request.model);
    return resize(&cases->label_ids, count, sizeof(int), error) &&
           resize(&cases->records, count, sizeof(CaseRecord), error) &&
           (!reader->targets.count ||
            resize(&cases->targets, count, reader->targets.count * sizeof(float), error)) &&
           (!cases->lengths || resize(&cases->lengths, count, sizeof(int), error)) &&
           (!options->group || resize(&cases->group_ids, count, sizeof(int), error)) &&
           (!options->window || resize(&cases->recordings, count, sizeof(int), error)) &&
           (!has_stretches || resize(&cases->starts, count, sizeof(long), error));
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
    cases->records[n] =
        (CaseRecord){place_origin(reader, item), item->shape.dims[1], item->time_step};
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

void cases_shorten(Cases *cases, int length) {
    Shape padded = cases->shape;
    Repairs *repairs = &cases->reader.repairs;
    cases->shape.dims[1] = length;
    repairs->short_cases = 0;
    for (int n = 0; n < cases->count; n++) {
        float *values = cases->values + n * shape_count(padded);
        Shape own = SHAPE(padded.dims[0], MAX(cases->lengths[n], length));
        gaps_set_length(values, values, padded, own.dims[1]);
        if (own.dims[1] > length) {
            gaps_interpolate(values, own);
            gaps_squeeze(values, own, length);
        }
        memmove(cases->values + n * shape_count(cases->shape), values,
                shape_count(cases->shape) * sizeof(float));
        repairs->short_cases += cases->lengths[n] < length;
        repairs->long_cases += cases->lengths[n] > length;
    }
}

bool cases_close_gaps(Cases *cases, const float *means) {
    const Repairs *repairs = &cases->reader.repairs;
    if (!repairs->missing_values && !repairs->short_cases && !repairs->wild_values)
        return false;
    size_t length = shape_count(cases->shape);
    for (float *values = cases->values; values < cases->values + cases->count * length;
         values += length)
        if (means)
            gaps_fill(values, cases->shape, means);
        else
            gaps_interpolate(values, cases->shape);
    return true;
}

// Gives an array of `count` items, which may be NULL, room for `more`, and fills those with a byte.
static bool extend(void *address, size_t size, size_t count, size_t more, int byte, Error *error) {
    char **items = address;
    if (*items && !resize(address, count + more, size, error))
        return false;
    if (*items)
        memset(*items + count * size, byte, more * size);
    return true;
}

bool cases_append(Cases *cases, const float *values, const int *classes, int count, Error *error) {
    _Static_assert(NO_LABEL == -1 && NO_GROUP == -1 && NO_RECORDING == 0, "they are set by bytes");
    size_t first = cases->count, length = shape_count(cases->shape);
    if (!extend(&cases->values, length * sizeof(float), first, count, 0, error) ||
        !extend(&cases->classes, sizeof(int), first, count, 0, error) ||
        !extend(&cases->label_ids, sizeof(int), first, count, -1, error) ||
        !extend(&cases->group_ids, sizeof(int), first, count, -1, error) ||
        !extend(&cases->recordings, sizeof(int), first, count, 0, error) ||
        !extend(&cases->starts, sizeof(long), first, count, 0, error) ||
        !extend(&cases->records, sizeof(CaseRecord), first, count, 0, error))
        return false;
    memcpy(cases->values + first * length, values, count * length * sizeof(float));
    memcpy(cases->classes + first, classes, count * sizeof(int));
    cases->count += count;
    return true;
}

// `items` may be NULL.
static void move_item(void *items, size_t size, int to, int from) {
    if (items)
        memmove((char *)items + to * size, (char *)items + from * size, size);
}

int cases_remove(Cases *cases, const bool *chosen) {
    int count = cases->count;
    cases->count = 0;
    for (int n = 0; n < count; n++) {
        if (chosen[n])
            continue;
        int to = cases->count++;
        move_item(cases->values, shape_count(cases->shape) * sizeof(float), to, n);
        move_item(cases->targets, cases->reader.targets.count * sizeof(float), to, n);
        move_item(cases->label_ids, sizeof(int), to, n);
        move_item(cases->group_ids, sizeof(int), to, n);
        move_item(cases->recordings, sizeof(int), to, n);
        move_item(cases->lengths, sizeof(int), to, n);
        move_item(cases->starts, sizeof(long), to, n);
        move_item(cases->records, sizeof(CaseRecord), to, n);
    }
    return count - cases->count;
}

static void drop_unused(Labels *names, int *ids, int count) {
    Labels used = {0};
    for (int n = 0; ids && n < count; n++)
        if (ids[n] >= 0)
            ids[n] = labels_intern(&used, names->names[ids[n]]);
    labels_free(names);
    *names = used;
}

void cases_drop_unused_names(Cases *cases) {
    drop_unused(&cases->reader.labels, cases->label_ids, cases->count);
    drop_unused(&cases->reader.groups, cases->group_ids, cases->count);
}

void cases_free(Cases *cases) {
    free(cases->records);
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
