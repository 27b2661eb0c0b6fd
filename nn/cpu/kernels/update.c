// The optimiser step.
#include "nn/cpu/kernels/kernels.h"

#define FORMULA INLINE
#include "nn/formulas/update.h"

enum { BLOCK = 4096, VALUES_PER_THREAD = 16384 };

static double sum_squares(const float *values, Range range) {
    double sum = 0;
    for (size_t i = range.begin; i < range.end; i += BLOCK)
        sum += vec_sum(add_products((Vec){0}, values + i, values + i, MIN(BLOCK, range.end - i)));
    return sum;
}

static void update_share(void *argument, const Team *team) {
    const Update update = *(Update *)argument;
    const Rates rates = *update.rates;
    Range range = team_share(team, update.count, CACHE_LINE);
    double squares = sum_squares(update.gradient, range);
    team_sum(team, &squares, 1);
    float norm = (float)sqrt(squares), clipping = update_clipping(&update, norm);
    // NOLINTNEXTLINE(bugprone-branch-clone): it cannot see past the pragmas
    if (update.kind == OPTIMIZER_SGD) {
#pragma omp simd
        for (size_t i = range.begin; i < range.end; i++)
            update_sgd(&update, &rates, clipping, i);
    } else {
        size_t split = MIN(MAX(update.matrix_values, range.begin), range.end);
#pragma omp simd
        for (size_t i = range.begin; i < split; i++)
            update_muon_direction(&update, clipping, i);
#pragma omp simd
        for (size_t i = split; i < range.end; i++)
            update_adamw(&update, &rates, clipping, i);
    }
    if (update.matrix_count)
        team_wait(team);
    for (int i = team->thread; i < update.matrix_count; i += team->threads)
        VARIANT(muon_step)(&update, update.matrices[i]);
    if (team->thread == 0)
        update_tally(&update, norm);
}

void VARIANT(update_parameters)(const Backend *backend, const Update *update, int threads) {
    // One thread or all, since a team of another size would have to start anew.
    team_run(update->count < 2 * (size_t)VALUES_PER_THREAD ? 1 : threads, update_share,
             (Update *)update);
}
