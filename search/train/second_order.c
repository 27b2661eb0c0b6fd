// The gradient is that of the validation loss after one more step of the weights,
// w′ = w − ξ·∇w train(w). With v = ∇w valid(w′) and w± = w ± ε·v, it is
//     ∇α valid(w′) − ξ·(∇α train(w+) − ∇α train(w−)) / 2ε
// ε is fixed, not divided by ‖v‖, which is of the order of 1.
#include "search/train/second_order.h"

#define EPSILON 0.01f

enum { ONE, MINUS_RATE, PLUS_EPSILON, MINUS_TWO_EPSILON, OF_ABOVE, OF_BELOW, FACTOR_COUNT };

_Static_assert((int)FACTOR_COUNT == SECOND_ORDER_FACTORS, "the trainer allocates the factors");

void second_order_send(Trainer *trainer, int step) {
    const Optimizer *optimizer = &trainer->store.groups[GROUP_WEIGHTS].optimizer;
    float rate = optimizer_rates(optimizer, step, trainer->steps).rate;
    const float factors[FACTOR_COUNT] = {[ONE] = 1,
                                         [MINUS_RATE] = -rate,
                                         [PLUS_EPSILON] = EPSILON,
                                         [MINUS_TWO_EPSILON] = -2 * EPSILON,
                                         [OF_ABOVE] = -rate / (2 * EPSILON),
                                         [OF_BELOW] = rate / (2 * EPSILON)};
    trainer->backend->upload(trainer->backend, trainer->second_order.factors, factors,
                             sizeof factors);
}

static void scale(Trainer *trainer, ParameterGroup group, float *y, bool accumulate, int factor,
                  const float *x) {
    Scale work = {.y = y,
                  .x = x,
                  .factor = trainer->second_order.factors + factor,
                  .count = trainer->store.groups[group].length,
                  .accumulate = accumulate};
    trainer->backend->scale(trainer->backend, &work);
}

// The passes at w± use the logits' own plan, which leaves the weights' gradient v intact. The cost
// term of its objective is the same in both, and cancels out.
void second_order_differentiate(Trainer *trainer) {
    const SecondOrder *own = &trainer->second_order;
    float *w = trainer->store.groups[GROUP_WEIGHTS].planes[PLANE_VALUE];
    float *dw = trainer->store.groups[GROUP_WEIGHTS].planes[PLANE_GRADIENT];
    float *dlogits = trainer->store.groups[GROUP_LOGITS].planes[PLANE_GRADIENT];
    scale(trainer, GROUP_WEIGHTS, own->weights, false, ONE, w);
    trainer_differentiate(trainer, own->plan, &trainer->weights);
    scale(trainer, GROUP_WEIGHTS, w, true, MINUS_RATE, dw);
    trainer_differentiate(trainer, own->plan, &trainer->logits);
    scale(trainer, GROUP_LOGITS, own->gradient, false, ONE, dlogits);

    scale(trainer, GROUP_WEIGHTS, w, false, ONE, own->weights);
    for (int side = 0; side < 2; side++) {
        scale(trainer, GROUP_WEIGHTS, w, true, side ? MINUS_TWO_EPSILON : PLUS_EPSILON, dw);
        trainer_differentiate(trainer, trainer->logits.plan, &trainer->weights);
        scale(trainer, GROUP_LOGITS, own->gradient, true, side ? OF_BELOW : OF_ABOVE, dlogits);
    }
    scale(trainer, GROUP_WEIGHTS, w, false, ONE, own->weights);
    scale(trainer, GROUP_LOGITS, dlogits, false, ONE, own->gradient);
}
