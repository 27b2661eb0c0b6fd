// A tile of c stays in registers for the whole depth. Each step loads a few vectors of b, and
// multiplies them by one broadcast element of a for each row.
#include "nn/cpu/kernels/product.h"

#include "base/numbers.h"

enum {
    MAX_VECTORS = VECTOR_REGISTERS == 32 ? 4 : 3,
    MAX_ROWS = 8, // each takes an address register
    DEPTH_BLOCK = 512
};

// As many rows as leave registers for b's vectors and for the broadcast.
INLINE int rows_for(int vectors) {
    return MIN(MAX_ROWS, (VECTOR_REGISTERS - vectors - 1) / vectors);
}

// Some vectors of columns. Only the last may be partly used.
typedef struct {
    int column, vectors, last_width;
} Panel;

INLINE void load_sums(const Product *p, Panel panel, int row, int rows, Vec sums[][MAX_VECTORS]) {
    const float *initial = p->initial + row * p->initial_stride + panel.column;
    UNROLLED_FOR (int i = 0; i < rows; i++, initial += p->initial_stride)
        UNROLLED_FOR (int v = 0; v < panel.vectors; v++)
            sums[i][v] = vec_get(initial + (size_t)v * LANES,
                                 v < panel.vectors - 1 ? LANES : panel.last_width);
}

INLINE void store_sums(const Product *p, Panel panel, int row, int rows, Vec sums[][MAX_VECTORS]) {
    float *c = p->c + row * p->c_stride + panel.column;
    UNROLLED_FOR (int i = 0; i < rows; i++, c += p->c_stride)
        UNROLLED_FOR (int v = 0; v < panel.vectors; v++)
            vec_put(c + (size_t)v * LANES, sums[i][v],
                    v < panel.vectors - 1 ? LANES : panel.last_width);
}

INLINE void tile(const Product *p, Panel panel, int row, int rows) {
    const Panel full = {panel.column, panel.vectors, LANES}; // has no test for each row
    Vec sums[MAX_ROWS][MAX_VECTORS] = {0};
    if (p->initial && panel.last_width == LANES)
        load_sums(p, full, row, rows, sums);
    else if (p->initial)
        load_sums(p, panel, row, rows, sums);
    const float *a[MAX_ROWS], *b = p->b + panel.column;
    UNROLLED_FOR (int i = 0; i < rows; i++)
        a[i] = p->a + p->rows[row + i];
    size_t b_stride = round_up(p->columns, LANES);
    for (const int *depth = p->depths, *end = depth + p->depth_count; depth < end; depth++) {
        ptrdiff_t offset = *depth;
        Vec factors[MAX_VECTORS];
        UNROLLED_FOR (int v = 0; v < panel.vectors; v++)
            factors[v] = vec_load(b + (size_t)v * LANES);
        b += b_stride;
        UNROLLED_FOR (int i = 0; i < rows; i++) {
            Vec element = vec_all(a[i][offset]);
            UNROLLED_FOR (int v = 0; v < panel.vectors; v++)
                sums[i][v] += element * factors[v];
        }
    }
    if (panel.last_width == LANES)
        store_sums(p, full, row, rows, sums);
    else
        store_sums(p, panel, row, rows, sums);
}

// Computes full tiles, and splits the remaining rows into two tiles of nearly equal height. A tile
// with few rows has too few independent sums to hide the latency of a multiply-add.
INLINE void all_tiles(const Product *product, int column, int vectors) {
    const Product p = *product; // a copy that no store can change
    Panel panel = {column, vectors, vec_width(p.columns - column - (vectors - 1) * LANES)};
    int row = 0, most = rows_for(vectors);
    for (; p.row_count - row >= 2 * most - 1 || p.row_count - row == most; row += most)
        tile(&p, panel, row, most);
    while (row < p.row_count) {
        int left = p.row_count - row, rows = left < most ? left : (left + 1) / 2;
#define X(n)                       \
    if ((n) < most && rows == (n)) \
        tile(&p, panel, row, n);
        X(1)
        X(2)
        // clang-format off
        X(3) X(4) X(5) X(6) X(7)
        // clang-format on
#undef X
            row += rows;
    }
}

static void all_panels(const Product *p) {
    int left = divide_up(p->columns, LANES);
    for (int column = 0; left > 0;) {
        int vectors = divide_up(left, divide_up(left, MAX_VECTORS)); // panels of even width
        if (vectors == 1)
            all_tiles(p, column, 1);
        else if (vectors == 2)
            all_tiles(p, column, 2);
        else if (vectors == 3)
            all_tiles(p, column, 3);
        else
            all_tiles(p, column, MAX_VECTORS);
        column += vectors * LANES;
        left -= vectors;
    }
}

// In blocks of depth, so that the part of b which every tile reads stays in the cache.
void VARIANT(product_compute)(Product product) {
    int left = product.depth_count;
    while (left > 0) {
        product.depth_count = divide_up(left, divide_up(left, DEPTH_BLOCK));
        all_panels(&product);
        left -= product.depth_count;
        product.depths += product.depth_count;
        product.b += product.depth_count * round_up(product.columns, LANES);
        product.initial = product.c;
        product.initial_stride = product.c_stride;
    }
}
