#include "search/space/candidates/banks.h"

#include <math.h>

// The dilations rise evenly in their logarithm, until a filter spans the whole signal.
Banks banks_for(int steps) {
    enum { FILTERS = 896, WIDTH_STEP = 16 };
    Banks banks = {0};
    double widest = fmax((steps - 1.0) / (BANK_TAPS - 1), 1);
    for (int i = 0; i < MAX_BANKS; i++) {
        int dilation = (int)(pow(widest, i / (MAX_BANKS - 1.0)) + 1e-6);
        if (i == 0 || dilation > banks.dilations[banks.count - 1])
            banks.dilations[banks.count++] = dilation;
    }
    banks.width = FILTERS / banks.count / WIDTH_STEP * WIDTH_STEP;
    return banks;
}

static NodeId build_bank(const Site *site, Banks banks, int bank) {
    const Initial random = {.spread = 10};
    Shape shape = SHAPE(BANK_TAPS, site_input_channels(site), banks.width);
    NodeId filters = site_fixed(site, phrase_format("filters%d", bank).text, shape, random);
    NodeId thresholds =
        site_fixed(site, phrase_format("thresholds%d", bank).text, SHAPE(banks.width), random);
    NodeId over = site_convolve(site, site->x, (Filter){BANK_TAPS, banks.dilations[bank]}, filters,
                                thresholds);
    over = graph_activation(site->graph, ACTIVATION_HARDSIGMOID, over);
    NodeId shares =
        GRAPH_ADD(site->graph, OP_FLATTEN, NULL, site_pool(site, OP_AVERAGE_POOL, over, SHAPE(1)));
    size_t fan_in = (size_t)banks.count * banks.width;
    NodeId weight = site_weight(site, phrase_format("weight%d", bank).text,
                                SHAPE(banks.width, site->channels), fan_in);
    NodeId bias =
        site_weight(site, phrase_format("bias%d", bank).text, SHAPE(site->channels), fan_in);
    return GRAPH_ADD(site->graph, OP_GEMM, NULL, shares, weight, bias);
}

NodeId banks_build(const Site *site, int width) {
    Banks banks = banks_for(site_input_size(site).dims[0]);
    banks.width = width ?: banks.width;
    NodeId sum = build_bank(site, banks, 0);
    for (int bank = 1; bank < banks.count && !site->graph->failed; bank++) {
        NodeId scores = build_bank(site, banks, bank);
        sum = GRAPH_ADD(site->graph, OP_ADD, NULL, sum, scores);
    }
    return sum;
}
