#include "nn/cpu/team.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "nn/cpu/cpu.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#include <immintrin.h>

static unsigned flush_denormals(void) {
    unsigned before = _mm_getcsr();
    _mm_setcsr(before | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return before;
}
#define restore_denormals _mm_setcsr
#define relax _mm_pause
#else // other processors compute with denormals at full speed
#define flush_denormals() 0U
#define restore_denormals(before) (void)(before)
#define relax() (void)0
#endif

enum { CACHE_LINE = 64 };

// How long a waiting thread spins before it sleeps. This is longer than threads with equal shares
// usually wait for each other, and far shorter than the time slice that a thread loses when another
// process takes its core.
#define SPIN_SECONDS 3e-5

typedef struct {
    Team team;
    pthread_t thread;
} Member;

// The state that a team shares. Each thread that starts work has a board of its own, with helper
// threads that wait there for more.
struct TeamBoard {
    alignas(CACHE_LINE) atomic_int arrived;
    alignas(CACHE_LINE) atomic_uint round;
    atomic_int sleepers;
    alignas(CACHE_LINE) double partial_sums[MAX_THREADS][MAX_PARTS];
    TeamWork *work; // NULL dismisses the helpers
    void *argument;
    int wanted;
    pthread_mutex_t gate; // held until it is known how many helpers could start
    Member members[MAX_THREADS];
};

static void run_member(TeamWork *work, void *argument, const Team *team) {
    unsigned before = flush_denormals();
    work(argument, team);
    restore_denormals(before);
    team_wait(team);
}

static void *help(void *argument) {
    const Team *team = argument;
    pthread_mutex_lock(&team->board->gate);
    pthread_mutex_unlock(&team->board->gate);
    for (team_wait(team); team->board->work; team_wait(team))
        run_member(team->board->work, team->board->argument, team);
    return NULL;
}

static TeamBoard *board_create(int wanted) {
    TeamBoard *board = aligned_alloc(CACHE_LINE, sizeof(TeamBoard));
    if (!board)
        return NULL;
    *board = (TeamBoard){.wanted = wanted, .gate = PTHREAD_MUTEX_INITIALIZER};
    int threads = 1;
    pthread_mutex_lock(&board->gate);
    for (int i = 0; i < wanted; i++)
        board->members[i].team = (Team){i, 0, board};
    while (threads < wanted && pthread_create(&board->members[threads].thread, NULL, help,
                                              &board->members[threads].team) == 0)
        threads++;
    for (int i = 0; i < threads; i++)
        board->members[i].team.threads = threads;
    pthread_mutex_unlock(&board->gate);
    return board;
}

static void board_free(void *argument) {
    TeamBoard *board = argument;
    if (!board)
        return;
    board->work = NULL;
    team_wait(&board->members[0].team);
    for (int i = 1; i < board->members[0].team.threads; i++)
        pthread_join(board->members[i].thread, NULL);
    free(board);
}

static pthread_key_t own_board;

static void create_key(void) {
    pthread_key_create(&own_board, board_free);
}

static TeamBoard *board_for(int threads) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    TeamBoard *board = pthread_getspecific(own_board);
    if (!board || board->wanted != threads) {
        board_free(board);
        pthread_setspecific(own_board, board = board_create(threads));
    }
    return board;
}

void team_run(int threads, TeamWork *work, void *argument) {
    TeamBoard *board = threads > 1 ? board_for(threads) : NULL;
    const Team *team = board ? &board->members[0].team : &(Team){0, 1};
    if (board) {
        board->work = work;
        board->argument = argument;
    }
    team_wait(team);
    run_member(work, argument, team);
}

typedef struct {
    const Step *steps;
    int count;
} Pass;

static void run_pass(void *argument, const Team *team) {
    const Pass *pass = argument;
    for (int i = 0; i < pass->count; i++) {
        pass->steps[i].function(pass->steps[i].call, team);
        team_wait(team);
    }
}

void team_run_steps(const Step *steps, int count, int threads) {
    team_run(threads, run_pass, &(Pass){steps, count});
}

// A barrier that spins briefly and then sleeps. OpenMP's barrier spins for milliseconds, even while
// the thread that it waits for needs the core, and pthread_barrier_wait makes system calls every
// time.
void team_wait(const Team *team) {
    if (team->threads == 1)
        return;
    TeamBoard *board = team->board;
    unsigned round = board->round;
    if (board->arrived++ == team->threads - 1) {
        atomic_store_explicit(&board->arrived, 0, memory_order_relaxed);
        board->round = round + 1;
        if (board->sleepers)
            syscall(SYS_futex, &board->round, FUTEX_WAKE_PRIVATE, INT_MAX);
        return;
    }
    for (double until = clock_seconds() + SPIN_SECONDS; board->round == round;) {
        if (clock_seconds() < until) {
            relax();
        } else {
            board->sleepers++;
            syscall(SYS_futex, &board->round, FUTEX_WAIT_PRIVATE, round, NULL);
            board->sleepers--;
        }
    }
}

Range team_share(const Team *team, size_t count, size_t grain) {
    size_t grains = (count + grain - 1) / grain, thread = team->thread;
    size_t begin = grains * thread / team->threads, end = grains * (thread + 1) / team->threads;
    return (Range){MIN(begin * grain, count), MIN(end * grain, count)};
}

void team_sum(const Team *team, double *values, int count) {
    if (team->threads == 1)
        return;
    memcpy(team->board->partial_sums[team->thread], values, count * sizeof(double));
    team_wait(team);
    for (int i = 0; i < count; i++) {
        values[i] = 0;
        for (int thread = 0; thread < team->threads; thread++)
            values[i] += team->board->partial_sums[thread][i];
    }
}
