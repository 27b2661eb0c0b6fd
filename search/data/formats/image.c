#include "search/data/formats/image.h"

#include "base/numbers.h"
#include "search/data/io/limits.h"

#include <libexif/exif-data.h>
#include <math.h>
#include <png.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jerror.h> // both must come after stdio.h
#include <jpeglib.h>

static size_t row_bytes(const Image *image) {
    return (size_t)image->width * image->channels * image->bytes;
}

static bool check_size(double height, double width, Error *error) {
    return height * width <= MAX_IMAGE_PIXELS ||
           FAIL(error, "it has %.0f by %.0f pixels, and the limit is %d", height, width,
                MAX_IMAGE_PIXELS);
}

static bool allocate(Image *image, Error *error) {
    image->pixels = calloc(image->height, row_bytes(image));
    return image->pixels || FAIL(error, "not enough memory for its pixels");
}

static void on_png_error(png_structp png, png_const_charp message) {
    error_set(png_get_error_ptr(png), "it is truncated or damaged (%s)", message);
    png_longjmp(png, 1);
}

static void on_png_warning(png_structp png, png_const_charp message) {
}

static void give_png_bytes(png_structp png, png_bytep data, size_t size) {
    Bytes *rest = png_get_io_ptr(png);
    if (size > rest->size)
        png_error(png, "it ends early");
    memcpy(data, rest->data, size);
    *rest = (Bytes){rest->data + size, rest->size - size};
}

// Samples stay as they are stored, without gamma correction.
static bool read_png(png_structp png, png_infop info, Image *image, bool pixels, Error *error) {
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); // no text or profiles
    png_read_info(png, info);
    if (!check_size(png_get_image_height(png, info), png_get_image_width(png, info), error))
        return false;
    png_set_expand(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    *image = (Image){.height = (int)png_get_image_height(png, info),
                     .width = (int)png_get_image_width(png, info),
                     .channels = png_get_channels(png, info),
                     .bytes = png_get_bit_depth(png, info) / 8};
    if (!pixels || !allocate(image, error))
        return !pixels;
    for (int pass = 0; pass < passes; pass++)
        for (int y = 0; y < image->height; y++)
            png_read_row(png, image->pixels + y * row_bytes(image), NULL);
    png_read_end(png, NULL);
    return true;
}

static bool try_png(png_structp png, png_infop info, Image *image, bool pixels, Error *error) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    return read_png(png, info, image, pixels, error);
}

static bool decode_png(Image *image, Bytes file, bool pixels, Error *error) {
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, error, on_png_error, on_png_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &file, give_png_bytes);
    bool ok =
        (info || FAIL(error, "not enough memory")) && try_png(png, info, image, pixels, error);
    png_destroy_read_struct(&png, &info, NULL);
    return ok;
}

typedef struct {
    struct jpeg_decompress_struct state;
    struct jpeg_error_mgr handlers;
    jmp_buf escape;
    Error *error;
} Jpeg;

static void on_jpeg_error(j_common_ptr state) {
    Jpeg *jpeg = (Jpeg *)state;
    char message[JMSG_LENGTH_MAX];
    state->err->format_message(state, message);
    error_set(jpeg->error, "it is truncated or damaged (%s)", message);
    longjmp(jpeg->escape, 1);
}

// Treats libjpeg's warnings as errors, since after most it invents the missing pixels. The two that
// are let through leave the image whole.
static void on_jpeg_message(j_common_ptr state, int level) {
    int code = state->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR)
        on_jpeg_error(state);
}

static bool read_jpeg(j_decompress_ptr state, Image *image, Bytes file, bool pixels, Error *error) {
    jpeg_create_decompress(state);
    jpeg_mem_src(state, (unsigned char *)file.data, file.size);
    jpeg_read_header(state, TRUE);
    if (state->out_color_space != JCS_GRAYSCALE && state->out_color_space != JCS_RGB)
        return FAIL(error, "it is neither grey nor RGB, but CMYK or the like; save it as RGB");
    if (!check_size(state->image_height, state->image_width, error))
        return false;
    *image = (Image){.height = (int)state->image_height,
                     .width = (int)state->image_width,
                     .channels = state->out_color_space == JCS_RGB ? 3 : 1,
                     .bytes = 1};
    if (!pixels || !allocate(image, error))
        return !pixels;
    jpeg_start_decompress(state);
    for (int y = 0; y < image->height; y++)
        jpeg_read_scanlines(state, &(JSAMPROW){image->pixels + y * row_bytes(image)}, 1);
    return jpeg_finish_decompress(state);
}

static bool try_jpeg(Jpeg *jpeg, Image *image, Bytes file, bool pixels) {
    if (setjmp(jpeg->escape))
        return false;
    return read_jpeg(&jpeg->state, image, file, pixels, jpeg->error);
}

static bool decode_jpeg(Image *image, Bytes file, bool pixels, Error *error) {
    Jpeg jpeg = {.error = error};
    jpeg.state.err = jpeg_std_error(&jpeg.handlers);
    jpeg.handlers.error_exit = on_jpeg_error;
    jpeg.handlers.emit_message = on_jpeg_message;
    bool ok = try_jpeg(&jpeg, image, file, pixels);
    jpeg_destroy_decompress(&jpeg.state);
    return ok;
}

bool image_decode(Image *image, Bytes file, bool pixels, Error *error) {
    *image = (Image){0};
    return (file.size && file.data[0] == '\xff' ? decode_jpeg : decode_png)(image, file, pixels,
                                                                            error);
}

// Returns a number from 1, for upright, to 8.
static int orientation_of(Bytes file) {
    enum { HEAD = 1 << 18 }; // room for EXIF and the segments before it
    if (file.data[0] != '\xff' || !memmem(file.data, MIN(file.size, HEAD), "Exif\0", 6))
        return 1;
    ExifData *exif =
        exif_data_new_from_data((unsigned char *)file.data, (unsigned)MIN(file.size, HEAD));
    const ExifEntry *entry =
        exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : NULL;
    int orientation = entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2
                          ? exif_get_short(entry->data, exif_data_get_byte_order(exif))
                          : 1;
    exif_data_unref(exif);
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

bool image_turn_upright(Image *image, Bytes file, Error *error) {
    int orientation = orientation_of(file);
    // These say where the top left pixel is stored.
    bool is_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
    bool is_below = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    bool is_transposed = orientation >= 5;
    Image stored = *image;
    if (is_transposed) {
        image->height = stored.width;
        image->width = stored.height;
    }
    if (orientation == 1 || !stored.pixels)
        return true;
    bool ok = allocate(image, error);
    size_t size = (size_t)image->channels * image->bytes;
    for (int y = 0; ok && y < image->height; y++)
        for (int x = 0; x < image->width; x++) {
            size_t row = is_transposed ? x : y, column = is_transposed ? y : x;
            row = is_below ? stored.height - 1 - row : row;
            column = is_right ? stored.width - 1 - column : column;
            memcpy(image->pixels + y * row_bytes(image) + x * size,
                   stored.pixels + row * row_bytes(&stored) + column * size, size);
        }
    free(stored.pixels);
    return ok;
}

static float sample_at(const Image *image, size_t index) {
    const unsigned char *bytes = image->pixels + index * image->bytes;
    return image->bytes == 1 ? (float)bytes[0] : (float)(bytes[0] << 8 | bytes[1]) / 257;
}

// Reads one channel of a row as floats. Colour is converted to grey by ITU-R 601's luma.
static void read_line(const Image *image, int y, int channel, int channels, float *line) {
    bool is_colour = image->channels >= 3, has_alpha = image->channels % 2 == 0;
    for (int x = 0; x < image->width; x++) {
        size_t at = ((size_t)y * image->width + x) * image->channels;
        float value = is_colour && channels == 1
                          ? 0.299f * sample_at(image, at) + 0.587f * sample_at(image, at + 1) +
                                0.114f * sample_at(image, at + 2)
                          : sample_at(image, at + (is_colour ? channel : 0));
        float clear = has_alpha ? 1 - sample_at(image, at + image->channels - 1) / 255 : 0;
        line[x] = value + (255 - value) * clear;
    }
}

// Resamples a line with a triangle filter, which widens when downscaling so that every pixel
// counts.
static void resample(const float *from, int count, size_t step, float *to, int wanted) {
    float scale = (float)count / (float)wanted, reach = fmaxf(scale, 1);
    for (int i = 0; i < wanted; i++) {
        float centre = ((float)i + 0.5f) * scale, sum = 0, total = 0;
        int end = MIN(count, (int)(centre + reach + 0.5f));
        for (int j = MAX(0, (int)(centre - reach + 0.5f)); j < end; j++) {
            float weight = 1 - fabsf((float)j + 0.5f - centre) / reach;
            sum += weight * from[j * step];
            total += weight;
        }
        to[i * step] = count == wanted ? from[i * step] : sum / total;
    }
}

bool image_resize(const Image *image, Shape shape, float *values, Error *error) {
    size_t height = shape.dims[1], width = shape.dims[2];
    if (image->height * width > MAX_IMAGE_PIXELS)
        return FAIL(error, "it is too tall and narrow for the shape %s", shape_phrase(shape).text);
    float *line = calloc(image->width + image->height * width, sizeof(float));
    if (!line)
        return FAIL(error, "not enough memory to resize it");
    float *narrowed = line + image->width; // [the image's height][width]
    for (int c = 0; c < shape.dims[0]; c++) {
        for (int y = 0; y < image->height; y++) {
            read_line(image, y, c, shape.dims[0], line);
            resample(line, image->width, 1, narrowed + y * width, (int)width);
        }
        for (size_t x = 0; x < width; x++)
            resample(narrowed + x, image->height, width, values + c * height * width + x,
                     (int)height);
    }
    free(line);
    return true;
}
