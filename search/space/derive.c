#include "search/space/derive.h"

#include "search/space/lower.h"

#include <math.h>
#include <stdlib.h>

// An ensemble, with a merit for each of its candidates, on the scale of logits.
typedef struct {
    Phrase name;
    Ensemble all;
    Ensemble *place; // in the copy
    double merits[MAX_PARTS];
    const Prices *prices;
    int chosen;
} Choice;

typedef struct {
    Arch copy;
    Choice *items;
    int count;
    Prices *prices;
} Choices;

static void add_choice(const char *name, Ensemble *ensemble, void *state) {
    Choices *choices = state;
    Choice choice = {phrase_format("%s", name), *ensemble, ensemble};
    choice.prices = choices->prices ? &choices->prices[choices->count] : NULL;
    APPEND(choices->items, choices->count, choice);
}

static Choices choices_of(const Arch *arch, bool with_prices) {
    Choices choices = {arch_copy(arch), .prices = with_prices ? cost_prices(arch) : NULL};
    arch_visit(&choices.copy, add_choice, &choices);
    return choices;
}

// Returns the ensemble's address in the copy. The head is stored inside the Arch, which has moved
// since `place` was set.
static Ensemble *place_of(Choices *choices, const Choice *choice) {
    return choice->all.kind == KIND_HEAD ? &choices->copy.head : choice->place;
}

#define EACH_CHOICE(choice, choices) \
    for (Choice *choice = (choices).items; choice < (choices).items + (choices).count; choice++)

static Arch take_copy(Choices *choices) {
    free(choices->items);
    free(choices->prices);
    return choices->copy;
}

static int best_of(const Choice *choice) {
    int best = 0;
    for (int i = 1; i < choice->all.count; i++)
        if (choice->merits[i] > choice->merits[best])
            best = i;
    return best;
}

// Returns the softmax of each ensemble's merits, and releases the choices.
static cJSON *to_probabilities(Choices *choices) {
    cJSON *probabilities = cJSON_CreateObject();
    EACH_CHOICE (choice, *choices) {
        if (choice->all.count == 1)
            continue;
        double largest = choice->merits[best_of(choice)], sum = 0;
        for (int i = 0; i < choice->all.count; i++)
            sum += exp(choice->merits[i] - largest);
        cJSON *json = cJSON_AddObjectToObject(probabilities, choice->name.text);
        for (int i = 0; i < choice->all.count; i++)
            cJSON_AddItemToObject(json, candidate_name(choice->all.candidates[i]).text,
                                  json_of_float((float)(exp(choice->merits[i] - largest) / sum)));
    }
    Arch copy = take_copy(choices);
    arch_free(&copy);
    return probabilities;
}

// Sets the merits to log probabilities. These are rounded to floats first, so that the result is
// the same after a round trip through a file.
static void from_probabilities(Choices *choices, const cJSON *probabilities) {
    EACH_CHOICE (choice, *choices) {
        const cJSON *own = json_get(probabilities, choice->name.text);
        for (int i = 0; i < choice->all.count; i++) {
            const cJSON *p = json_get(own, candidate_name(choice->all.candidates[i]).text);
            choice->merits[i] = log(fmax((float)cJSON_GetNumberValue(p), 1e-30));
        }
    }
}

cJSON *derive_probabilities(const Arch *arch, const Store *store) {
    Choices choices = choices_of(arch, false);
    float *logits = store_read_plane(store, GROUP_LOGITS, PLANE_VALUE);
    EACH_CHOICE (choice, choices) {
        const Tensor *tensor = store_find(store, lower_logits_name(choice->name.text).text);
        for (int i = 0; tensor && i < choice->all.count; i++)
            choice->merits[i] = logits[tensor->offset + i];
    }
    free(logits);
    return to_probabilities(&choices);
}

cJSON *derive_random(const Arch *arch, Rng rng) {
    Choices choices = choices_of(arch, false);
    EACH_CHOICE (choice, choices)
        for (int i = 0; i < choice->all.count; i++)
            choice->merits[i] = rng_uniform(&rng);
    return to_probabilities(&choices);
}

// Favours the candidates with the most parameters, and on a tie the largest dilation.
cJSON *derive_largest(const Arch *arch) {
    Choices choices = choices_of(arch, true);
    EACH_CHOICE (choice, choices)
        for (int i = 0; i < choice->all.count; i++)
            choice->merits[i] =
                log1p(choice->prices->of[i].params) + 1e-4 * choice->all.candidates[i].dilation;
    return to_probabilities(&choices);
}

static void choose(Choices *choices, Choice *choice, int index) {
    choice->chosen = index;
    *place_of(choices, choice) = (Ensemble){choice->all.kind, 1, {choice->all.candidates[index]}};
}

static int cheapest_of(const Choice *choice, Budget budget) {
    int cheapest = 0;
    for (int i = 1; i < choice->all.count; i++)
        if (budget_share(budget, choice->prices->of[i]) <
            budget_share(budget, choice->prices->of[cheapest]))
            cheapest = i;
    return cheapest;
}

// Swaps in the one candidate that saves most of `resource` for the merit that it loses. Returns
// false if there is none. Each swap lowers budget_share, so repeating this always ends.
static bool swap_for_cheaper(Choices *choices, Budget budget, int resource) {
    Choice *best = NULL;
    int best_index = 0;
    double best_ratio = 0;
    EACH_CHOICE (choice, *choices)
        for (int i = 0; i < choice->all.count; i++) {
            Cost before = choice->prices->of[choice->chosen], after = choice->prices->of[i];
            double loss = fmax(choice->merits[choice->chosen] - choice->merits[i], 0) + 0.01;
            double ratio = (before.of[resource] - after.of[resource]) / loss;
            if (ratio > best_ratio && budget_share(budget, after) < budget_share(budget, before)) {
                best = choice;
                best_index = i;
                best_ratio = ratio;
            }
        }
    if (best)
        choose(choices, best, best_index);
    return best != NULL;
}

// Returns the first resource in which the copy is over the budget, or -1.
static int excess_of(const Choices *choices, Budget budget) {
    Cost cost;
    Error ignored; // the caller will meet the same error later
    return budget_is_set(budget) && cost_of_arch(&choices->copy, &cost, &ignored)
               ? budget_excess(budget, cost)
               : -1;
}

Arch derive_arch(const Arch *arch, const cJSON *probabilities, Budget budget) {
    Choices choices = choices_of(arch, budget_is_set(budget));
    from_probabilities(&choices, probabilities);
    EACH_CHOICE (choice, choices)
        choose(&choices, choice, best_of(choice));
    int excess = excess_of(&choices, budget);
    while (excess >= 0 && swap_for_cheaper(&choices, budget, excess))
        excess = excess_of(&choices, budget);
    if (excess >= 0)
        EACH_CHOICE (choice, choices)
            choose(&choices, choice, cheapest_of(choice, budget));
    return take_copy(&choices);
}

Arch derive_cheapest(const Arch *arch, Budget budget) {
    Choices choices = choices_of(arch, true);
    EACH_CHOICE (choice, choices)
        choose(&choices, choice, cheapest_of(choice, budget));
    return take_copy(&choices);
}

Arch derive_narrowed(const Arch *arch, const cJSON *probabilities, double share, Budget budget) {
    Choices choices = choices_of(arch, true);
    from_probabilities(&choices, probabilities);
    EACH_CHOICE (choice, choices) {
        Ensemble *kept = place_of(&choices, choice);
        double least = choice->merits[best_of(choice)] + log(share);
        kept->count = 0;
        for (int i = 0; i < choice->all.count; i++)
            if (choice->merits[i] >= least ||
                (budget_is_set(budget) && i == cheapest_of(choice, budget)))
                kept->candidates[kept->count++] = choice->all.candidates[i];
    }
    return take_copy(&choices);
}
