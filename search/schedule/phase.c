#include "search/schedule/phase.h"

#include "base/text.h"

const PhaseInfo phases[] = {
    [PHASE_AUGMENT] = {.name = "augment",
                       .title = "Trials of augmentation",
                       .epochs_key = "retrain.epochs",
                       .is_trial = true,
                       .least_steps = 100,
                       .time_share = 0.08},
    [PHASE_SEARCH] = {.name = "search",
                      .title = "Search",
                      .epochs_key = "search.epochs",
                      .searches = true,
                      .least_steps = 40,
                      .time_share = 0.12},
    [PHASE_REFINE] = {.name = "refine",
                      .title = "Search, second round",
                      .epochs_key = "search.epochs",
                      .searches = true,
                      .least_steps = 60,
                      .time_share = 0.12},
    [PHASE_RETRAIN] = {.name = "retrain",
                       .title = "Retraining",
                       .epochs_key = "retrain.epochs",
                       .keeps_weights = true,
                       .is_essential = true,
                       .least_steps = 150,
                       .time_share = 0.3},
    [PHASE_FOLDS] = {.name = "folds",
                     .title = "Cross-validation",
                     .epochs_key = "retrain.epochs",
                     .keeps_weights = true,
                     .cross_validates = true,
                     .least_steps = 150,
                     .time_share = 0.5},
    [PHASE_FINAL] = {.name = "final",
                     .title = "Final fit, on the training and validation cases",
                     .epochs_key = "retrain.final_epochs",
                     .keeps_weights = true,
                     .includes_valid = true,
                     .time_share = 1},
};

int phase_find(const char *name) {
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        if (text_equal(phases[phase].name, name))
            return phase;
    return -1;
}
