// Data that needs no file.
#include "nn/rng.h"
#include "search/data/formats/formats.h"
#include "search/data/table/table.h"

#include <math.h>
#include <stdlib.h>

// configs/data/digits.csv.gz, which the build turns into an array.
extern const unsigned char embedded_digits[];
extern const size_t embedded_digits_size;

bool reader_run_digits(Reader *reader, const Request *request, Error *error) {
    static const char *last[] = {"last"};
    reader_begin(reader, request);
    Shape shape = request->options.shape.rank ? request->options.shape : SHAPE(1, 8, 8);
    reader->request.options = (ReadOptions){.label = {last, 1}, .shape = shape};
    Stream stream;
    bool ok = stream_open_memory(&stream, embedded_digits, embedded_digits_size, error) &&
              read_table(reader, &stream, error);
    stream_close(&stream);
    reader->notes = (Phrase){"UCI optical digits, by Alpaydin and Kaynak"};
    reader->label_hint = (Phrase){""};
    return ok;
}

// Each channel is a wave of random phase along the diagonal, below the Nyquist frequency.
static void draw_case(Shape shape, float frequency, Rng rng, float *values) {
    const float noise = 0.5f;
    Shape size = shape_tail(shape, 1);
    for (int c = 0; c < shape.dims[0]; c++) {
        float phase = rng_uniform(&rng);
        for (size_t i = 0; i < shape_count(size); i++) {
            int place[MAX_RANK], distance = 0;
            shape_locate(size, i, place);
            for (int axis = 0; axis < size.rank; axis++)
                distance += place[axis];
            float turns = phase + frequency * (float)distance;
            *values++ = sinf(2 * (float)M_PI * turns) + noise * rng_normal(&rng);
        }
    }
}

bool reader_run_synthetic(Reader *reader, const Request *request, Synthetic synthetic, int seed,
                          Error *error) {
    reader_begin(reader, request);
    reader_note(reader, "noisy waves");
    Floats floats = {0};
    bool ok = reader_expect(reader, synthetic.cases, synthetic.shape, error) &&
              floats_reserve(&floats, shape_count(synthetic.shape), error);
    for (int n = 0; ok && n < synthetic.cases; n++) {
        int label = n % synthetic.classes;
        float frequency = 0.5f * (float)(label + 1) / (float)(synthetic.classes + 1);
        Rng rng = rng_fork(rng_seed(seed), "synthetic", n);
        if (reader->task->has_targets)
            frequency = 0.05f + 0.4f * rng_uniform(&rng);
        Case item = case_of(floats.values, synthetic.shape, AXES_CHANNELS_FIRST, n + 1);
        draw_case(item.shape, frequency, rng, item.values);
        Phrase text = text_of_number(reader->task->has_targets ? frequency : (float)label);
        ok = reader_annotate(reader, &item, text.text, error) && reader_emit(reader, item, error);
    }
    free(floats.values);
    return ok || FAIL_IN(error, "data.synthetic");
}
