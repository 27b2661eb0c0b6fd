#include "search/schedule/phase.h"

#include "base/text.h"

const PhaseInfo phases[] = {
    [PHASE_AUGMENT] = {.name = "augment",
                       .title = "Trials of augmentation",
                       .epochs_key = "retrain.epochs",
                       .is_trial = true},
    [PHASE_SEARCH] = {.name = "search",
                      .title = "Search",
                      .epochs_key = "search.epochs",
                      .searches = true},
    [PHASE_REFINE] = {.name = "refine",
                      .title = "Search, second round",
                      .epochs_key = "search.epochs",
                      .searches = true},
    [PHASE_RETRAIN] = {.name = "retrain",
                       .title = "Retraining",
                       .epochs_key = "retrain.epochs",
                       .keeps_weights = true},
    [PHASE_FINAL] = {.name = "final",
                     .title = "Final fit, on the training and validation cases",
                     .epochs_key = "retrain.final_epochs",
                     .keeps_weights = true,
                     .includes_valid = true},
};

int phase_find(const char *name) {
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        if (text_equal(phases[phase].name, name))
            return phase;
    return -1;
}
