// Muon's step for one matrix. optim.h has the formulas.
#include "nn/cpu/kernels/conv.h"
#include "nn/cpu/kernels/product.h"

#define FORMULA INLINE
#include "nn/formulas/update.h"

// Up to MUON_WIDTH rows of up to MUON_WIDTH values, each row padded to whole vectors.
typedef struct {
    _Alignas(Vec) float values[MUON_WIDTH * MUON_WIDTH];
} Square;

// The offsets of a Square's columns and of its rows, as product.h wants them.
typedef struct {
    int size, stride;
    int columns[MUON_WIDTH], rows[MUON_WIDTH];
} Offsets;

static Offsets offsets_for(int size) {
    Offsets offsets = {.size = size, .stride = (int)padded(size)};
    for (int i = 0; i < MUON_WIDTH; i++) {
        offsets.columns[i] = i;
        offsets.rows[i] = i * offsets.stride;
    }
    return offsets;
}

// c = a·b, for the first `rows` rows of a.
static void multiply(const Offsets *offsets, Square *c, const Square *a, const Square *b,
                     int rows) {
    VARIANT(product_compute)
    ((Product){.a = a->values,
               .rows = offsets->rows,
               .depths = offsets->columns,
               .row_count = rows,
               .depth_count = offsets->size,
               .columns = offsets->stride,
               .b = b->values,
               .c = c->values,
               .c_stride = offsets->stride});
}

// Copies some rows of the matrix's direction, and returns their number.
static int load_rows(Square *to, const Update *update, MuonMatrix matrix, int first) {
    int rows = MIN(MUON_WIDTH, matrix.rows - first);
    for (int i = 0; i < rows; i++)
        pad_rows(to->values + i * padded(matrix.columns),
                 update->second_moment + muon_index(matrix, first + i, 0), 1, matrix.columns);
    return rows;
}

// gram = Uᵀ·U.
static void measure(const Offsets *offsets, Square *gram, const Update *update, MuonMatrix matrix) {
    Square part;
    for (int first = 0; first < matrix.rows; first += MUON_WIDTH) {
        int rows = load_rows(&part, update, matrix, first);
        VARIANT(product_compute)
        ((Product){.a = part.values,
                   .rows = offsets->columns,
                   .depths = offsets->rows,
                   .row_count = offsets->size,
                   .depth_count = rows,
                   .columns = offsets->stride,
                   .b = part.values,
                   .c = gram->values,
                   .c_stride = offsets->stride,
                   .initial = first ? gram->values : NULL,
                   .initial_stride = offsets->stride});
    }
}

// Sets `root` to about gram^(−1/2), and overwrites `gram`.
static void inverse_root(const Offsets *offsets, Square *root, Square *gram) {
    int size = offsets->size;
    size_t count = (size_t)size * offsets->stride;
    float trace = 0;
    for (int i = 0; i < size; i++)
        trace += gram->values[offsets->rows[i] + i];
    scale_into(gram->values, gram->values, muon_inverse(trace), count, false);
    float norm = sqrtf(vec_sum(add_products((Vec){0}, gram->values, gram->values, count)));
    scale_into(gram->values, gram->values, muon_inverse(norm), count, false);
    Square factor, product;
    for (int iteration = 0; iteration < MUON_ITERATIONS; iteration++) {
        multiply(offsets, &factor, gram, gram, size);
        scale_into(factor.values, factor.values, MUON_QUINTIC, count, false);
        scale_into(factor.values, gram->values, MUON_CUBIC, count, true);
        for (int i = 0; i < size; i++)
            factor.values[offsets->rows[i] + i] += MUON_LINEAR;
        if (iteration == 0) {
            scale_into(root->values, factor.values, sqrtf(muon_inverse(trace * norm)), count,
                       false);
        } else {
            multiply(offsets, &product, root, &factor, size);
            memcpy(root->values, product.values, count * sizeof(float));
        }
        if (iteration + 1 < MUON_ITERATIONS) {
            multiply(offsets, &product, &factor, gram, size);
            multiply(offsets, gram, &product, &factor, size);
        }
    }
}

void VARIANT(muon_step)(const Update *update, MuonMatrix matrix) {
    Offsets offsets = offsets_for(matrix.columns);
    Square gram, root, part, direction;
    measure(&offsets, &gram, update, matrix);
    inverse_root(&offsets, &root, &gram);
    float rate = update->rates->rate, kept = 1 - rate * update->weight_decay;
    for (int first = 0; first < matrix.rows; first += MUON_WIDTH) {
        int rows = load_rows(&part, update, matrix, first);
        multiply(&offsets, &direction, &part, &root, rows);
        for (int i = 0; i < rows; i++) {
            float *values = update->values + muon_index(matrix, first + i, 0);
            scale_into(values, values, kept, matrix.columns, false);
            scale_into(values, direction.values + offsets.rows[i], -rate * muon_gain(matrix),
                       matrix.columns, true);
        }
    }
}
