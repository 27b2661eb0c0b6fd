// nas devices
#include "cli/commands/command.h"
#include "cli/output/terminal.h"
#include "nn/cuda/cards.h"
#include "nn/cuda/cuda.h"

static bool agrees_with_cpu(int index, bool prefers_libraries, Error *error) {
    CudaOptions wanted = {.tf32 = true, .prefers_libraries = prefers_libraries};
    const Backend *backend = cuda_open_checked(index, wanted, cpu_variant(0), NULL, error);
    if (backend)
        backend->close(backend);
    return backend != NULL;
}

static void print_card(const Cards *cards, int index) {
    const Card *card = &cards->cards[index];
    terminal_line(stdout, "cuda:%-3d%s, compute capability %d.%d, %.1f GiB, driver for CUDA %d.%d",
                  index, card->name, card->major, card->minor, (double)card->bytes / (1 << 30),
                  cards->driver_version / 1000, cards->driver_version % 1000 / 10);
    Error error;
    if (agrees_with_cpu(index, false, &error) && agrees_with_cpu(index, true, &error))
        terminal_line(stdout, "        usable: a test step agrees with the CPU");
    else
        terminal_line(stdout, "        not usable: %s", error.message);
}

static int devices(const Arguments *arguments) {
    int cores = cpu_count_cores();
    terminal_line(stdout, "cpu     %d core%s, %s kernels", cores, cores == 1 ? "" : "s",
                  cpu_variant(0)->variant);
    Cards cards;
    Error error;
    if (!cards_list(&cards, &error))
        terminal_line(stdout, "cuda    not usable: %s", error.message);
    for (int index = 0; index < cards.count; index++)
        print_card(&cards, index);
    return STATUS_DONE;
}

const Command command_devices = {
    .name = "devices",
    .operand = "",
    .summary = "List the devices, and say why a GPU is not usable",
    .details =
        "Each card takes a few training steps, which are compared with the CPU's. The names on the "
        "left\n"
        "are the values of --device.\n\n"
        "Example: nas devices\n",
    .run = devices,
};
