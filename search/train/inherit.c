#include "search/train/inherit.h"

#include "search/folder/checkpoint.h"
#include "search/space/derive.h"

bool inherit_weights(Trainer *trainer, Error *error) {
    const Recipe *recipe = &trainer->recipe;
    cJSON *state = checkpoint_load_state(recipe->parent, error);
    if (!state)
        return FAIL_IN(error, "%s", recipe->parent);
    derive_set_logits(recipe->arch,
                      json_get(json_last(json_get(state, "metrics")), "probabilities"),
                      &trainer->store);
    cJSON_Delete(state);
    return checkpoint_load_store(recipe->parent, &trainer->store, CONTENTS_WEIGHTS, error);
}
