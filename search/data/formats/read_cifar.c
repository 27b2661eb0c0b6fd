// CIFAR's binary batches: records of a label byte (CIFAR-100: a coarse and a fine one) and the red,
// green and blue planes of 32 by 32 pixels. Nothing marks the format but the labels' range.
#include "search/data/formats/formats.h"

enum { SIDE = 32, PIXEL_BYTES = 3 * SIDE * SIDE };

typedef struct {
    const char *name;
    int label_bytes, classes[2];
} Variant;

static const Variant cifar_10 = {"CIFAR-10", 1, {10}}, cifar_100 = {"CIFAR-100", 2, {20, 100}};

static bool labels_fit(const Variant *variant, const unsigned char *record) {
    return record[0] < variant->classes[0] &&
           (variant->label_bytes == 1 || record[1] < variant->classes[1]);
}

static size_t record_bytes(const Variant *variant) {
    return variant->label_bytes + PIXEL_BYTES;
}

static bool head_fits(const Variant *variant, Head head) {
    for (size_t at = 0; at < head.size; at += record_bytes(variant))
        if (!labels_fit(variant, (const unsigned char *)head.bytes + at))
            return false;
    return head.size >= record_bytes(variant);
}

static bool is_cifar(Head head) {
    bool is_text = true;
    for (size_t i = 0; is_text && i < head.size; i++)
        is_text = (unsigned char)head.bytes[i] >= '\t';
    return !is_text && (head_fits(&cifar_10, head) || head_fits(&cifar_100, head));
}

// Tells CIFAR-10 from CIFAR-100. Very dark images fit both, and then the file's size decides.
static const Variant *variant_of(Head head, size_t size) {
    bool is_larger = !head_fits(&cifar_10, head) ||
                     (head_fits(&cifar_100, head) && size % record_bytes(&cifar_100) == 0);
    return is_larger ? &cifar_100 : &cifar_10;
}

static bool read_record(Reader *reader, const Variant *variant, const unsigned char *record,
                        long number, Error *error) {
    if (!labels_fit(variant, record))
        return FAIL(error, "it is damaged: its label is not one of %s", variant->name);
    float values[PIXEL_BYTES];
    for (int i = 0; i < PIXEL_BYTES; i++)
        values[i] = record[variant->label_bytes + i];
    Case item = case_of(values, SHAPE(3, SIDE, SIDE), AXES_CHANNELS_FIRST, number);
    bool is_coarse = label_is(&reader->request.options, "first");
    Phrase label = phrase_format("%d", record[is_coarse ? 0 : variant->label_bytes - 1]);
    return reader_annotate(reader, &item, label.text, error) && reader_emit(reader, item, error);
}

static bool read_cifar(Reader *reader, Stream *stream, Error *error) {
    char bytes[HEAD_BYTES + 1];
    Head head;
    if (!head_read(&head, bytes, stream, error))
        return false;
    const Variant *variant = variant_of(head, head.size < HEAD_BYTES ? head.size : stream->size);
    reader_note(reader, "%s batch", variant->name);
    for (long number = 1;; number++) {
        size_t got;
        if (!stream_read(stream, bytes, record_bytes(variant), &got, error))
            return false;
        if (got == 0)
            return true;
        if (got < record_bytes(variant))
            return FAIL(error, "it is truncated in record %ld", number);
        if (!read_record(reader, variant, (unsigned char *)bytes, number, error))
            return FAIL_IN(error, "record %ld", number);
    }
}

const FileFormat format_cifar = {is_cifar, read_cifar};
