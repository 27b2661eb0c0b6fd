// Edge Impulse's format for a recording: {"payload": {"interval_ms": 16, "sensors": [{"name": "x"},
// ...], "values": [[0.5, ...], ...]}}. The file's name begins with its class.
#include "base/json.h"
#include "search/data/formats/formats.h"

#include <math.h>
#include <stdlib.h>

static bool is_json(Head head) {
    const char *text = head_skip_comments(head);
    if (*text != '{' && *text != '[')
        return false;
    const char *next = text + 1 + strspn(text + 1, " \t\r\n");
    return *text == '{' ? *next == '"' : *next == '{' || *next == '[';
}

static Glimpse peek_json(const Reader *reader, Stream *stream) {
    return (Glimpse){CONTENT_RECORDING, .is_named_for_class = true};
}

static NamedArray name_series(const char *name, double *values, int steps) {
    return (NamedArray){phrase_format("%s", name),
                        {ELEMENT_DOUBLE, SHAPE(steps), .data = (char *)values}};
}

// Fills series[sensors][steps]. A step of a single sensor may be a bare number.
static bool read_values(const cJSON *values, double *series, int sensors, Error *error) {
    int step = 0;
    size_t steps = cJSON_GetArraySize(values);
    for (const cJSON *row = values->child; row; row = row->next, step++) {
        bool is_list = cJSON_IsArray(row);
        if ((is_list ? cJSON_GetArraySize(row) : 1) != sensors)
            return FAIL(error, "row %d of payload.values needs a value for each of the %d sensors",
                        step + 1, sensors);
        const cJSON *value = is_list ? row->child : row;
        for (int c = 0; c < sensors; c++, value = value->next) {
            if (!cJSON_IsNumber(value) && !cJSON_IsNull(value))
                return FAIL(error, "row %d of payload.values holds something other than numbers",
                            step + 1);
            series[c * steps + step] = cJSON_GetNumberValue(value);
        }
    }
    return true;
}

static bool read_payload(Reader *reader, const cJSON *payload, Error *error) {
    const cJSON *sensors = json_get(payload, "sensors"), *values = json_get(payload, "values");
    if (!cJSON_IsArray(sensors) || !cJSON_IsArray(values))
        return FAIL(error,
                    "it is JSON, but not Edge Impulse's, with payload.sensors and payload.values; "
                    "convert it to CSV, as by " CONVERT_BY_PANDAS("read_json"));
    int steps = cJSON_GetArraySize(values), count = cJSON_GetArraySize(sensors), used = 0;
    if (!steps || !count)
        return FAIL(error, "it is empty: it has no sensors, or no values");
    if ((double)steps * count > MAX_JSON_BYTES)
        return FAIL(error, "it has fewer values than its %d sensors need", count);
    double *series = calloc((size_t)(count + 1) * steps, sizeof(double));
    if (!series)
        return FAIL(error, "not enough memory for its values");
    NamedArray *arrays = NEW(NamedArray, count + 1);
    for (const cJSON *sensor = sensors->child; sensor; sensor = sensor->next, used++)
        arrays[used] =
            name_series(json_text(json_get(sensor, "name")), series + (size_t)used * steps, steps);
    double interval = json_number(payload, "interval_ms"), *times = series + (size_t)count * steps;
    for (int step = 0; step < steps; step++)
        times[step] = step * interval;
    if (interval > 0)
        arrays[used++] = name_series("time (ms)", times, steps);
    reader_note(reader, "Edge Impulse JSON");
    bool ok = read_values(values, series, count, error) && read_steps(reader, arrays, used, error);
    free(series);
    free(arrays);
    return ok;
}

static bool read_json(Reader *reader, Stream *stream, Error *error) {
    Bytes text;
    bool ok = stream_read_rest(stream, MAX_JSON_BYTES, &text, error);
    const char *end = NULL;
    cJSON *json = ok ? cJSON_ParseWithOpts(text.data, &end, false) : NULL;
    ok = ok &&
         (json || FAIL(error, "its JSON is truncated or damaged at byte %td", end - text.data + 1));
    free(text.data);
    ok = ok && read_payload(reader, json_get(json, "payload"), error);
    cJSON_Delete(json);
    return ok;
}

const FileFormat format_json = {is_json, read_json, peek_json, .is_text = true};
