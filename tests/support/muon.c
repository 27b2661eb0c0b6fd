#include "tests/support/muon.h"

#include "base/numbers.h"
#include "nn/store.h"
#include "tests/support/check.h"

#include <math.h>
#include <stdlib.h>

enum { STEPS = 2 };

static const Optimizer muon = {
    .kind = OPTIMIZER_MUON, .rate = 0.1, .momentum = 0.8, .weight_decay = 0.2};

// Returns a·bᵀ, where a is [m][k] and b is [n][k].
static double *multiply(Pool *pool, const double *a, const double *b, int m, int n, int k) {
    double *c = POOL_NEW(pool, double, (size_t)m *n);
    for (int i = 0; i < m * n; i++)
        for (int j = 0; j < k; j++)
            c[i] += a[i / n * k + j] * b[i % n * k + j];
    return c;
}

// The usual iteration, on the matrix itself: X ← a·X + b·XXᵀX + c·(XXᵀ)²X. X is [columns][rows].
static void orthogonalize(Pool *pool, double *x, int columns, int rows) {
    double *gram = multiply(pool, x, x, columns, columns, rows);
    double bound = pow(*multiply(pool, gram, gram, 1, 1, columns * columns), 0.25);
    for (int i = 0; i < columns * rows; i++)
        x[i] = bound ? x[i] / bound : 0;
    double *before = POOL_NEW(pool, double, (size_t)columns *rows);
    for (int iteration = 0; iteration < 3; iteration++) {
        gram = multiply(pool, x, x, columns, columns, rows);
        const double *square = multiply(pool, gram, gram, columns, columns, columns);
        memcpy(before, x, sizeof(double) * columns * rows);
        for (int i = 0; i < columns * rows; i++) {
            x[i] *= 3.4445;
            for (int j = 0, at = i / rows * columns; j < columns; j++)
                x[i] +=
                    (2.0315 * square[at + j] - 4.775 * gram[at + j]) * before[j * rows + i % rows];
        }
    }
}

// `parts` is the number of equal parts into which the filter's columns are cut.
typedef struct {
    const char *name;
    int taps, in, out, parts;
    float gradient_size;
} Case;

static void step_reference(Case c, float *values, double *momentum, const float *gradient) {
    Pool pool = {0};
    int rows = c.taps * c.in, columns = c.out / c.parts;
    double *x = POOL_NEW(&pool, double, (size_t)rows *c.out);
    for (int i = 0; i < rows * c.out; i++) {
        momentum[i] = muon.momentum * momentum[i] + gradient[i];
        x[i % c.out * rows + i / c.out] = gradient[i] + muon.momentum * momentum[i];
    }
    for (int part = 0; part < c.parts; part++)
        orthogonalize(&pool, x + (size_t)part * columns * rows, columns, rows);
    double gain = fmin(fmax(2 / sqrt(rows), 0.12), 0.5) * sqrt(MAX(rows, columns));
    for (int i = 0; i < rows * c.out; i++)
        values[i] -= (float)(muon.rate * (gain * x[i % c.out * rows + i / c.out] +
                                          muon.weight_decay * values[i]));
    pool_free(&pool);
}

void assert_muon_is_right(const Backend *backend, int threads) {
    static const Case cases[] = {{"tall", 9, 91, 21, 1, 1},      {"flat", 9, 1, 16, 1, 1e-4f},
                                 {"widest", 3, 44, 64, 1, 1e3f}, {"cut", 1, 70, 132, 3, 1},
                                 {"narrow", 5, 3, 2, 1, 1},      {"unused", 3, 2, 4, 1, 0}};
    Graph graph = {0};
    for (const Case *c = cases; c < cases + COUNT_OF(cases); c++)
        graph_parameter(&graph, c->name, SHAPE(c->taps, c->in, c->out), GROUP_WEIGHTS,
                        (Initial){.spread = 1});
    Store store;
    Error error;
    Pool pool = {0};
    Rng rng = rng_seed(3);
    assert_ok(store_create(&store, &graph, backend, rng, &error), &error);
    store.groups[GROUP_WEIGHTS].optimizer = muon;
    double *momenta = POOL_NEW(&pool, double, store.groups[GROUP_WEIGHTS].length);
    float *expected = pool_adopt(&pool, store_read_plane(&store, GROUP_WEIGHTS, PLANE_VALUE));
    for (int step = 0; step < STEPS; step++) {
        for (const Case *c = cases; c < cases + COUNT_OF(cases); c++) {
            const Tensor *tensor = store_find(&store, c->name);
            float *gradient = POOL_NEW(&pool, float, shape_count(tensor->shape));
            for (size_t i = 0; i < shape_count(tensor->shape); i++)
                gradient[i] = c->gradient_size * rng_normal(&rng);
            store_write(&store, tensor, PLANE_GRADIENT, gradient);
            step_reference(*c, expected + tensor->offset, momenta + tensor->offset, gradient);
        }
        store_send_rates(&store, GROUP_BIT(GROUP_WEIGHTS), step, STEPS);
        store_update(&store, GROUP_BIT(GROUP_WEIGHTS), NULL, NULL, threads);
    }
    const float *actual = pool_adopt(&pool, store_read_plane(&store, GROUP_WEIGHTS, PLANE_VALUE));
    for (const Tensor *tensor = store.tensors; tensor < store.tensors + store.count; tensor++)
        assert_values(tensor->name, actual + tensor->offset, expected + tensor->offset,
                      shape_count(tensor->shape), 1e-4, 1);
    pool_free(&pool);
    store_free(&store);
    graph_free(&graph);
}
