#include "nn/cpu/kernels/complex_product.h"

#include "base/numbers.h"

enum { MAX_ROWS = VECTOR_REGISTERS == 32 ? 8 : 6 };

INLINE void tile(const ComplexProduct *p, int row, int rows, bool partwise) {
    const float *a[MAX_ROWS];
    UNROLLED_FOR (int i = 0; i < rows; i++)
        a[i] = p->a + p->rows[row + i];
    const int *depths = p->depths, *end = depths + p->depth_count;
    size_t b_stride = p->b_stride, c_stride = p->c_stride;
    for (int column = 0; column < p->columns; column++) {
        const Complex *b = p->b + column * p->b_column_stride;
        Complex *c = p->c + row * c_stride + column * p->c_column_stride;
        Vec re[MAX_ROWS], im[MAX_ROWS];
        UNROLLED_FOR (int i = 0; i < rows; i++) {
            re[i] = p->accumulate ? c[i * c_stride].re : (Vec){0};
            im[i] = p->accumulate ? c[i * c_stride].im : (Vec){0};
        }
        for (const int *depth = depths; depth < end; depth++, b += b_stride) {
            ptrdiff_t offset = *depth;
            Vec b_re = b->re, b_im = b->im;
            UNROLLED_FOR (int i = 0; i < rows; i++) {
                Vec first = vec_all(a[i][offset]);
                Vec second = vec_all(a[i][offset + (partwise ? 1 : LANES)]);
                re[i] += first * b_re;
                im[i] += (partwise ? second : first) * b_im;
                if (!partwise) {
                    re[i] -= second * b_im;
                    im[i] += second * b_re;
                }
            }
        }
        UNROLLED_FOR (int i = 0; i < rows; i++) {
            c[i * c_stride].re = re[i];
            c[i * c_stride].im = im[i];
        }
    }
}

// Splits the rows into tiles of nearly equal height. A tile with few rows has too few independent
// sums to hide the latency of a multiply-add.
INLINE void all_tiles(const ComplexProduct *p, bool partwise) {
    for (int row = 0, tiles = divide_up(p->row_count, MAX_ROWS); tiles > 0; tiles--) {
        int rows = divide_up(p->row_count - row, tiles);
#define X(n)                            \
    if ((n) <= MAX_ROWS && rows == (n)) \
        tile(p, row, MIN(n, MAX_ROWS), partwise);
        X(1)
        X(2)
        // clang-format off
        X(3) X(4) X(5) X(6) X(7) X(8)
        // clang-format on
#undef X
            row += rows;
    }
}

void VARIANT(complex_product)(const ComplexProduct *product) {
    all_tiles(product, false);
}

void VARIANT(partwise_product)(const ComplexProduct *product) {
    all_tiles(product, true);
}
