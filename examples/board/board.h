// Starts a program on QEMU's Cortex-M4 board mps2-an386, and counts its instructions. Include this
// in one file, and link with --specs=rdimon.specs -Wl,--section-start=.vectors=0. The program can
// then print, and read the host's files. docs/tutorial.md has the commands.
#pragma once

#include <stdint.h>

// NOLINTNEXTLINE(performance-no-int-to-ptr): a register is at a fixed address
#define BOARD_REGISTER(address) (*(volatile uint32_t *)(address))
#define BOARD_COPROCESSORS BOARD_REGISTER(0xE000ED88)
#define BOARD_TICK_CONTROL BOARD_REGISTER(0xE000E010)
#define BOARD_TICK_RELOAD BOARD_REGISTER(0xE000E014)
#define BOARD_TICKS BOARD_REGISTER(0xE000E018)

// With -icount shift=0, an instruction takes 1 ns, and the board's clock runs at 25 MHz.
enum { BOARD_INSTRUCTIONS_A_TICK = 40, BOARD_LAST_TICK = 0xFFFFFF };

void _start(void); // the C library's start, which calls main

static void board_reset(void) {
    BOARD_COPROCESSORS |= 0xF << 20; // turns the floating-point unit on
    BOARD_TICK_RELOAD = BOARD_LAST_TICK;
    BOARD_TICK_CONTROL = 5; // runs the timer from the processor's clock
    _start();
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t stack;
    void (*reset)(void);
} board_vectors = {0x20400000, board_reset};

// The instructions since BOARD_TICKS was `start`, up to 671 million.
static inline unsigned long board_instructions_since(uint32_t start) {
    return ((start - BOARD_TICKS) & BOARD_LAST_TICK) * BOARD_INSTRUCTIONS_A_TICK;
}
