// An image, whose folder names its class. All of a source's images are resized to one shape.
#include "base/numbers.h"
#include "search/data/formats/formats.h"
#include "search/data/formats/image.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_SIDE = 128 }; // unless the user asks for more

static bool is_image(Head head) {
    return head_starts_with(head, "\x89PNG") || head_starts_with(head, "\xff\xd8\xff");
}

static Glimpse peek_image(const Reader *reader, Stream *stream) {
    return (Glimpse){CONTENT_IMAGE};
}

static bool load(const Reader *reader, Stream *stream, Image *image, bool pixels, Error *error) {
    Bytes file;
    *image = (Image){0};
    bool ok = stream_read_rest(stream, MAX_IMAGE_BYTES, &file, error) &&
              image_decode(image, file, pixels, error) &&
              (reader->request.options.has_first_rules || image_turn_upright(image, file, error));
    free(file.data);
    return ok;
}

static int compare_ints(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static int median(int *sizes, int count) {
    qsort(sizes, count, sizeof(int), compare_ints);
    return MAX(1, sizes[count / 2]);
}

Shape image_usual_shape(const Reader *reader, const bool *is_used) {
    int files = reader->files.count, count = 0;
    int *heights = NEW(int, files), *widths = NEW(int, files);
    bool is_colour = false;
    for (int i = 0; i < files; i++) {
        ImageSize size = reader->image_sizes[i];
        if (size.height && (!is_used || is_used[i])) {
            is_colour |= size.is_colour;
            heights[count] = size.height;
            widths[count++] = size.width;
        }
    }
    double height = median(heights, count), width = median(widths, count);
    double scale = fmin(1, LONGEST_SIDE / fmax(height, width));
    free(heights);
    free(widths);
    return SHAPE(is_colour ? 3 : 1, (int)fmax(1, round(height * scale)),
                 (int)fmax(1, round(width * scale)));
}

// Damaged images are skipped here, and reported when they are read.
static Shape survey_shape(Reader *reader) {
    const Files *files = &reader->files;
    reader->image_sizes = POOL_NEW(&reader->pool, ImageSize, files->count);
    for (int i = 0; i < files->count; i++) {
        Error ignored;
        Stream stream;
        Image image;
        if (stream_open(&stream, files->items[i].path, &ignored) &&
            load(reader, &stream, &image, false, &ignored))
            reader->image_sizes[i] = (ImageSize){image.height, image.width, image.channels >= 3};
        stream_close(&stream);
    }
    return image_usual_shape(reader, NULL);
}

static bool choose_shape(Reader *reader, Error *error) {
    const Request *request = &reader->request;
    Shape given = request_case_shape(request), shape = given.rank ? given : survey_shape(reader);
    if (shape.rank != 3 || (shape.dims[0] != 1 && shape.dims[0] != 3))
        return FAIL(error, "an image is [1 or 3, height, width], and cannot take the shape %s",
                    shape_phrase(shape).text);
    reader->case_shape = shape;
    reader_note(reader, "images%s", request->label_paths.count ? ", labelled by a file" : "");
    if (reader->labelling != LABELS_BY_FILE)
        reader->label_hint = (Phrase){"put each class of images in a folder of its own"};
    return reader_expect(reader, reader->files.count, shape, error);
}

static bool read_image(Reader *reader, Stream *stream, Error *error) {
    if (!reader_check_keys_for_cases(reader, false, error) ||
        (!reader->case_shape.rank && !choose_shape(reader, error)))
        return false;
    Shape shape = reader->case_shape;
    Image image;
    Floats floats = {0};
    bool ok = load(reader, stream, &image, true, error) &&
              floats_reserve(&floats, shape_count(shape), error) &&
              image_resize(&image, shape, floats.values, error);
    reader->repairs.resized_images +=
        ok && (image.height != shape.dims[1] || image.width != shape.dims[2]);
    reader->names_cases = true;
    Case item = case_of(floats.values, shape, AXES_CHANNELS_FIRST, 1);
    ok = ok && reader_emit(reader, item, error);
    free(image.pixels);
    free(floats.values);
    return ok;
}

const FileFormat format_image = {is_image, read_image, peek_image};
