// With A the standardised features, Y the centred targets and A·Aᵀ = U·diag(e)·Uᵀ:
//
//     fitted = U·diag(e / (e + α))·Uᵀ·Y       weights = Aᵀ·U·diag(1 / (e + α))·Uᵀ·Y
//
// Leaving a case out divides its residual by 1 − h, where h = 1/n + Σₖ U[k]²·e[k] / (e[k] + α).
#include "nn/cpu/ridge.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "nn/cpu/blas.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

// From LAPACK, which OpenBLAS includes without a header.
void dsyevd_(const char *job, const char *triangle, const int *size, double *matrix,
             const int *stride, double *values, double *work, const int *work_count, int *indices,
             const int *index_count, int *fault, size_t job_length, size_t triangle_length);

#define LEAST_DEVIATION 1e-3 // a feature that varies less is not enlarged any further
#define LEAST_PENALTY 1e-3   // for each feature; the others follow in steps of √10
enum { PENALTIES = 9 };

typedef struct {
    Ridge *ridge;
    int rank;
    double *means, *factors; // of the features
    double *u;               // [rank][cases]
    double *e;               // [rank]
    double *projected;       // Uᵀ·Y, as [rank][outputs]
    double *scaled;          // the same, with each row times some factor
    Pool pool;
} Solver;

static void standardise(Solver *s) {
    const Ridge *r = s->ridge;
    for (int n = 0; n < r->cases; n++) {
        cblas_daxpy(r->width, 1.0 / r->cases, r->features + (size_t)n * r->width, 1, s->means, 1);
        cblas_daxpy(r->outputs, 1.0 / r->cases, r->targets + (size_t)n * r->outputs, 1, r->biases,
                    1);
    }
    for (int i = 0; i < r->width; i++) {
        cblas_daxpy(r->cases, -1, &s->means[i], 0, r->features + i, r->width);
        double deviation = cblas_dnrm2(r->cases, r->features + i, r->width) / sqrt(r->cases);
        s->factors[i] = 1 / fmax(deviation, LEAST_DEVIATION);
        cblas_dscal(r->cases, s->factors[i], r->features + i, r->width);
    }
}

// Decomposes the smaller of A·Aᵀ and Aᵀ·A. An eigenvector v of the second gives u = A·v / √e.
static bool decompose(Solver *s, Error *error) {
    const Ridge *r = s->ridge;
    int rank = s->rank, work_count = 1 + 6 * rank + 2 * rank * rank, index_count = 3 + 5 * rank,
        fault;
    bool is_wide = rank == r->cases;
    double *vectors = is_wide ? s->u : POOL_NEW(&s->pool, double, (size_t)rank *rank);
    cblas_dsyrk(CblasRowMajor, CblasLower, is_wide ? CblasNoTrans : CblasTrans, rank,
                is_wide ? r->width : r->cases, 1, r->features, r->width, 0, vectors, rank);
    dsyevd_("V", "U", &rank, vectors, &rank, s->e, POOL_NEW(&s->pool, double, work_count),
            &work_count, POOL_NEW(&s->pool, int, index_count), &index_count, &fault, 1, 1);
    if (!is_wide)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rank, r->cases, rank, 1, vectors, rank,
                    r->features, rank, 0, s->u, r->cases);
    for (int k = 0; k < rank; k++) {
        bool is_null = s->e[k] <= 1e-10 * s->e[rank - 1];
        s->e[k] = is_null ? 0 : s->e[k];
        cblas_dscal(r->cases,
                    is_null   ? 0
                    : is_wide ? 1
                              : 1 / sqrt(s->e[k]),
                    s->u + (size_t)k * r->cases, 1);
    }
    // Each u that is left is orthogonal to a constant, so the targets need no centring.
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rank, r->outputs, r->cases, 1, s->u,
                r->cases, r->targets, r->outputs, 0, s->projected, r->outputs);
    return !fault || FAIL(error, "the ridge regression did not converge");
}

// Writes U·diag(f)·Uᵀ·Y as [cases][outputs], where f is e / (e + α), or else 1 / (e + α).
static void apply(Solver *s, double penalty, bool fits, double *result) {
    const Ridge *r = s->ridge;
    for (size_t i = 0; i < (size_t)s->rank * r->outputs; i++) {
        double e = s->e[i / r->outputs];
        s->scaled[i] = s->projected[i] * (fits ? e : 1) / (e + penalty);
    }
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, r->cases, r->outputs, s->rank, 1, s->u,
                r->cases, s->scaled, r->outputs, 0, result, r->outputs);
}

// Fills `left_out`, and returns the sum of its squared errors.
static double leave_out(Solver *s, double penalty) {
    const Ridge *r = s->ridge;
    double *leverages = POOL_NEW(&s->pool, double, r->cases), sum = 0;
    for (int k = 0; k < s->rank; k++) {
        const double *u = s->u + (size_t)k * r->cases, share = s->e[k] / (s->e[k] + penalty);
        for (int n = 0; n < r->cases; n++)
            leverages[n] += share * u[n] * u[n];
    }
    apply(s, penalty, true, r->left_out);
    for (size_t i = 0; i < (size_t)r->cases * r->outputs; i++) {
        double residual = r->targets[i] - r->biases[i % r->outputs] - r->left_out[i];
        residual /= fmax(1 - 1.0 / r->cases - leverages[i / r->outputs], 1e-12);
        r->left_out[i] = r->targets[i] - residual;
        sum += residual * residual;
    }
    return sum;
}

static void solve(Solver *s) {
    const Ridge *r = s->ridge;
    double best = r->width, least = INFINITY;
    for (int i = 0; i < PENALTIES; i++) {
        double penalty = r->width * LEAST_PENALTY * pow(10, i / 2.0), sum = leave_out(s, penalty);
        best = sum < least ? penalty : best;
        least = fmin(least, sum);
    }
    apply(s, best, false, r->left_out);
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, r->width, r->outputs, r->cases, 1,
                r->features, r->width, r->left_out, r->outputs, 0, r->weights, r->outputs);
    leave_out(s, best);
    for (int i = 0; i < r->width; i++) {
        double *row = r->weights + (size_t)i * r->outputs;
        cblas_dscal(r->outputs, s->factors[i], row, 1);
        cblas_daxpy(r->outputs, -s->means[i], row, 1, r->biases, 1);
    }
}

bool ridge_fit(Ridge *ridge, Error *error) {
    Solver s = {.ridge = ridge, .rank = MIN(ridge->cases, ridge->width)};
    s.means = POOL_NEW(&s.pool, double, ridge->width);
    s.factors = POOL_NEW(&s.pool, double, ridge->width);
    s.u = POOL_NEW(&s.pool, double, (size_t)s.rank * ridge->cases);
    s.e = POOL_NEW(&s.pool, double, s.rank);
    s.projected = POOL_NEW(&s.pool, double, (size_t)s.rank * ridge->outputs);
    s.scaled = POOL_NEW(&s.pool, double, (size_t)s.rank * ridge->outputs);
    memset(ridge->biases, 0, ridge->outputs * sizeof(double));
    blas_begin();
    standardise(&s);
    bool ok = decompose(&s, error);
    if (ok)
        solve(&s);
    blas_end();
    pool_free(&s.pool);
    return ok;
}
