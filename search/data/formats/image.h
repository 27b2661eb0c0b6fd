// PNG and JPEG images.
#pragma once

#include "base/file.h"
#include "search/data/reader/case.h"

typedef struct {
    int height, width;
    int channels;          // 1 grey, 2 with alpha, 3 colour, 4 with alpha
    int bytes;             // per sample: 1, or 2 in big-endian order
    unsigned char *pixels; // [height][width][channels]; release with free(), also after a failure
} Image;

// Without `pixels`, only the header is read.
bool image_decode(Image *image, Bytes file, bool pixels, Error *error);

// Turns and mirrors a decoded JPEG as the EXIF orientation in its file says.
bool image_turn_upright(Image *image, Bytes file, Error *error);

// Gives values from 0 to 255 in a shape of [1 or 3, height, width], on a white ground.
bool image_resize(const Image *image, Shape shape, float *values, Error *error);
