// The limits on what the readers accept. docs/data.md states the same figures.
#pragma once

enum {
    MAX_CLASSES = 10000,
    MAX_TARGETS = 10000,
    MAX_GROUPS = 100000,
    MAX_LABEL_BYTES = 255,
    MAX_CASE_VALUES = 1 << 25,
    MAX_IMAGE_PIXELS = 1 << 26,
    MAX_IMAGE_BYTES = 1 << 28,
    MAX_JSON_BYTES = 1 << 26,
    MAX_LINE_BYTES = 1 << 26,
    MAX_COLUMNS = 1 << 22,
    MAX_ARRAY_GIB = 256,
    // Gzip may expand by any factor up to FREE_EXPANSION_BYTES, and by MAX_EXPANSION beyond.
    FREE_EXPANSION_BYTES = 1 << 25,
    MAX_EXPANSION = 500
};
