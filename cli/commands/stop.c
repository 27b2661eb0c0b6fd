#include "cli/commands/stop.h"

#include "base/numbers.h"
#include "cli/commands/command.h"
#include "cli/output/terminal.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

atomic_int stop_signal;
static atomic_int interrupts;
static atomic_bool is_timed;
static timer_t deadline;
static struct itimerspec patience;
static char last_words[4 * PATH_MAX];

static void leave(int number) {
    (void)!write(STDERR_FILENO, last_words, strlen(last_words));
    _exit(STATUS_SIGNAL + number);
}

static void on_deadline(int number) {
    leave(stop_signal ? stop_signal : number);
}

static void on_signal(int number) {
    if (number == SIGINT && interrupts++)
        leave(number);
    atomic_compare_exchange_strong(&stop_signal, &(int){0}, number);
    if (!atomic_exchange(&is_timed, true))
        timer_settime(deadline, 0, &patience, NULL);
}

static void handle(int number, void (*handler)(int)) {
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

void stop_catch_signals(const char *advice) {
    if (advice)
        snprintf(last_words, sizeof last_words, "%sStopped at the last checkpoint. %s\n",
                 terminal_status_width() ? "\r\033[K" : "", advice);
    patience.it_value = (struct timespec){1, advice ? 700000000 : 800000000};
    is_timed =
        timer_create(CLOCK_MONOTONIC, NULL, &deadline) != 0; // With no timer, there is no deadline.
    handle(SIGALRM, on_deadline);
    const int numbers[] = {SIGINT, SIGTERM, SIGUSR1};
    for (int i = 0; i < COUNT_OF(numbers); i++)
        handle(numbers[i], on_signal);
    struct sigaction inherited;
    // SIGHUP stays ignored if it already is, as under nohup.
    if (sigaction(SIGHUP, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        handle(SIGHUP, on_signal);
}

void stop_lift_deadline(void) {
    signal(SIGALRM, SIG_IGN);
}
