// The search's ensembles, cells and random graphs. Each is an operation of the library's own, which
// search/space/ lowers once its input's shape is known.
#include "lib/handles.h"
#include "nn/onnx/rules.h"
#include "search/space/lower.h"
#include "search/space/space.h"

#include <stdlib.h>

// As in "conv: conv3 conv5". A kind alone leaves the ensemble empty.
static bool parse_ensemble(const char *text, Ensemble *ensemble, Error *error) {
    char *copy = text_format("%s", text), *rest;
    const char *word = strtok_r(copy, ":, ", &rest);
    int kind = word ? text_find(kind_names, word) : -1;
    bool ok = kind >= 0 || FAIL(error, "'%.60s' does not start with a kind: %s", text,
                                phrase_of_words(kind_names).text);
    *ensemble = (Ensemble){.kind = ok ? kind : 0};
    while (ok && (word = strtok_r(NULL, ", ", &rest)))
        ok = ensemble_add(ensemble, word, error);
    free(copy);
    return ok;
}

// [channels, size...]
static Shape target_of(const Translator *t) {
    Integers sizes = attribute_list(t, "size");
    Shape shape = {0};
    Error error;
    shape_from_sizes(&shape, sizes.values, sizes.count, &error); // add_layer has checked it
    return shape;
}

static void check_site(Translator *t, const Site *site, const Ensemble *ensemble) {
    Shape x = t->x.shape, size = shape_tail(x, 2);
    if (x.rank < 3 || size.rank > MAX_SPATIAL || !graph_is_native(t->graph, site->x))
        REFUSE(t, "needs cases, channels and 1 to %d spatial axes, not the shape %s", MAX_SPATIAL,
               shape_phrase(x).text);
    if ((kind_is_layer(ensemble->kind) || ensemble->kind == KIND_HEAD) &&
        (site->channels < 1 || site->channels > MAX_CHANNELS))
        REFUSE(t, "needs 1 to %d channels, not %d", MAX_CHANNELS, site->channels);
    for (int axis = 0; ensemble->kind == KIND_POOL && axis < size.rank; axis++)
        if (site->size.rank != size.rank || site->size.dims[axis] < 1 ||
            site->size.dims[axis] > size.dims[axis])
            REFUSE(t, "cannot pool the size %s to %s", shape_phrase(size).text,
                   shape_phrase(site->size).text);
    for (int i = 0; i < ensemble->count; i++)
        if (ensemble->candidates[i].family == FAMILY_SKIP && x.dims[1] != site->channels)
            REFUSE(t, "skip cannot go from %d channels to %d", x.dims[1], site->channels);
}

static NodeId rule_ensemble(Translator *t) {
    Ensemble ensemble;
    Error error;
    const char *text = (const char *)operation_attribute(t->operation, "candidates")->s.data;
    parse_ensemble(text, &ensemble, &error); // add_ensemble has checked it
    Shape target = target_of(t);
    Site site = {.graph = t->graph,
                 .name = t->operation->output[0],
                 .x = t->inputs[0],
                 .channels = target.dims[0],
                 .size = shape_tail(target, 1),
                 .fused = !t->wiring->is_plain};
    check_site(t, &site, &ensemble);
    if (t->graph->failed)
        return NO_NODE;
    if (ensemble.count)
        return lower_ensemble(&site, &ensemble);
    Space space = {.preset = ensemble.kind == KIND_RECURRENT ? PRESET_SEQUENCE : PRESET_BLOCKS};
    space_fill_defaults(&space, shape_tail(t->x.shape, 1));
    return lower_ensemble(&site, &space.ensembles[ensemble.kind]);
}

static NodeId rule_join(Translator *t) {
    for (int side = 0; side < 2; side++) {
        Shape end = shape_tail(graph_shape(t->graph, t->inputs[side]), 1);
        if (!shape_equal(end, target_of(t)))
            return REFUSE(t, "its %s chain ends in the shape %s, not %s", side_names[side],
                          shape_phrase(end).text, shape_phrase(target_of(t)).text);
    }
    return graph_binary(t->graph, t->schema->variant, t->inputs[0], t->inputs[1]);
}

const Operator layer_operators[] = {
    {.type = "Ensemble",
     .since = 1,
     .min_inputs = 1,
     .max_inputs = 1,
     .types = TYPE_BIT(TYPE_FLOAT32),
     .same_type_inputs = 1,
     .rule = rule_ensemble,
     .attributes = "candidates size",
     .creates_parameters = true},
    {.type = "SumCell",
     .since = 1,
     .min_inputs = 2,
     .max_inputs = 2,
     .types = TYPE_BIT(TYPE_FLOAT32),
     .same_type_inputs = 2,
     .rule = rule_join,
     .variant = FUNCTION_ADD,
     .attributes = "size"},
    {.type = "ProductCell",
     .since = 1,
     .min_inputs = 2,
     .max_inputs = 2,
     .types = TYPE_BIT(TYPE_FLOAT32),
     .same_type_inputs = 2,
     .rule = rule_join,
     .variant = FUNCTION_MUL,
     .attributes = "size"},
    {.type = "CrossEntropy",
     .since = 1,
     .min_inputs = 2,
     .max_inputs = 2,
     .types = TYPE_BIT(TYPE_FLOAT32),
     .same_type_inputs = 2,
     .rule = rule_same_op,
     .variant = OP_CROSS_ENTROPY},
    {.type = RECURRENT_PARAMETERS,
     .since = 1,
     .min_inputs = 1,
     .max_inputs = 1,
     .types = TYPE_BIT(TYPE_FLOAT32),
     .same_type_inputs = 1,
     .rule = rule_recurrent_parameters,
     .attributes = "cell hidden_size residual_size",
     .extra_outputs = 3,
     .creates_parameters = true},
    {.type = "Dropout",
     .since = 1,
     .min_inputs = 1,
     .max_inputs = 1,
     .types = TYPE_BIT(TYPE_FLOAT32),
     .same_type_inputs = 1,
     .rule = rule_dropout},
    {.type = "RNN", .rule = rule_recurrent, .types = REALS, .variant = UNIT_TANH},
    {.type = "GRU", .rule = rule_recurrent, .types = REALS, .variant = UNIT_GRU},
    {.type = "LSTM", .rule = rule_recurrent, .types = REALS, .variant = UNIT_LSTM},
    {.type = NULL},
};

// NULL on failure.
static Operation *add_layer(Program *program, const char *type, const char *name,
                            const char *const *inputs, const NasShape *target, Error *error) {
    Shape shape;
    if (!program_add_described(program, EXTENSION_DOMAIN, type, inputs, NAS_NAMES(name), NULL,
                               error))
        return NULL;
    Operation *operation = program->operations[program->operation_count - 1];
    if (target && !import_shape(*target, &shape, error)) {
        error_prefix(error, "%s", operation_phrase(operation).text);
        return NULL;
    }
    if (target)
        program_add_integers(program, operation, "size", target->dims, target->rank);
    return operation;
}

static bool add_ensemble(Program *program, const char *name, const char *input,
                         const char *candidates, NasShape target, Error *error) {
    Ensemble ensemble;
    Operation *operation = add_layer(program, "Ensemble", name, NAS_NAMES(input), &target, error);
    if (!operation)
        return false;
    char *text = pool_adopt(&program->pool, text_format("%s", or_empty(candidates)));
    program_add_attribute(program, operation, "candidates", ATTRIBUTE_TYPE(STRING))->s =
        (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    return parse_ensemble(text, &ensemble, error) ||
           FAIL_IN(error, "%s", operation_phrase(operation).text);
}

bool nas_graph_ensemble(NasGraph *graph, const char *name, const char *input,
                        const char *candidates, NasShape shape) {
    return graph_is_sound(graph) &&
           graph_conclude(graph, add_ensemble(&graph->program, name, input, candidates, shape,
                                              ERROR_OF(graph)));
}

static bool add_cell(Program *program, const char *name, NasShape shape, const char *join,
                     const char *const *const chains[2], Error *error) {
    int kind = text_find(join_names, or_empty(join));
    if (!import_text(name, "cell's name", error))
        return false;
    if (kind < 0)
        return FAIL(error, "the cell '%.200s' needs one of the joins %s", name,
                    phrase_of_words(join_names).text);
    const char *ends[3] = {0};
    for (int side = 0; side < 2; side++) {
        ends[side] = chains[side] ? chains[side][0] : NULL;
        if (!ends[side])
            return FAIL(error, "the %s chain of '%.200s' has no input", side_names[side], name);
        for (int step = 0; chains[side][step + 1]; step++) {
            char *next =
                pool_adopt(&program->pool, text_format("%s.%s.%d", name, side_names[side], step));
            if (!add_ensemble(program, next, ends[side], chains[side][step + 1], shape, error))
                return false;
            ends[side] = next;
        }
    }
    return add_layer(program, kind == JOIN_SUM ? "SumCell" : "ProductCell", name, ends, &shape,
                     error);
}

bool nas_graph_cell(NasGraph *graph, const char *name, NasShape shape, const char *join,
                    const char *const *left, const char *const *right) {
    return graph_is_sound(graph) &&
           graph_conclude(graph, add_cell(&graph->program, name, shape, join,
                                          (const char *const *[]){left, right}, ERROR_OF(graph)));
}

static const char *describe(Pool *pool, const Ensemble *ensemble) {
    Phrase text = phrase_format("%s:", kind_names[ensemble->kind]);
    for (int i = 0; i < ensemble->count; i++)
        phrase_append(&text, " %s", candidate_name(ensemble->candidates[i]).text);
    return pool_adopt(pool, text_format("%s", text.text));
}

static bool add_arch(Program *program, const char *name, const char *input, const Arch *arch,
                     Error *error) {
    Pool *pool = &program->pool;
    const char *values[1 + MAX_CELLS] = {input}; // the input's name, and then each cell's
    for (int i = 0; i < arch->cell_count; i++) {
        const Cell *cell = &arch->cells[i];
        const char *chains[2][1 + MAX_CHAIN + 1] = {0};
        for (int side = 0; side < 2; side++) {
            chains[side][0] = values[cell->chains[side].from - FROM_INPUT];
            for (int step = 0; step < cell->chains[side].count; step++)
                chains[side][1 + step] = describe(pool, &cell->chains[side].steps[step]);
        }
        values[1 + i] = pool_adopt(pool, text_format("%s.%s", name, cell->id));
        NasShape shape = export_info(NULL, 0, (Value){.shape = cell->shape}).shape;
        if (!add_cell(program, values[1 + i], shape, join_names[cell->join],
                      (const char *const *[]){chains[0], chains[1]}, error))
            return false;
    }
    return add_ensemble(program, name, values[arch->cell_count], describe(pool, &arch->head),
                        NAS_SHAPE(arch->outputs), error);
}

static bool draw(Space space, const char *preset, NasShape shape, Arch *arch, Error *error) {
    static const char *const presets[] = {[PRESET_BLOCKS] = "blocks",
                                          [PRESET_CLASSIC] = "classic",
                                          [PRESET_SEQUENCE] = "sequence",
                                          NULL};
    enum { MAX_DEPTH = MAX_CELLS - 2 }; // a classic graph has two more cells
    int found = text_find(presets, or_empty(preset));
    if (found < 0)
        return FAIL(error, "a random graph needs one of the presets %s",
                    phrase_of_words(presets).text);
    if (space.depth != NAS_ANY && (space.depth < 1 || space.depth > MAX_DEPTH))
        return FAIL(error, "the depth must be from 1 to %d, not %d", MAX_DEPTH, space.depth);
    if (!import_shape(shape, &arch->input, error))
        return false;
    if (shape.rank < 2 || shape.rank > 1 + MAX_SPATIAL || !shape_is_valid(arch->input))
        return FAIL(error, "a case needs channels and 1 to %d spatial axes, not the shape %s",
                    MAX_SPATIAL, shape_phrase(arch->input).text);
    space.preset = found;
    space_fill_defaults(&space, arch->input);
    if (!space_draw(&space, PLAIN_GRAPH + 1, arch, &(Fault){error}))
        return false;
    arch_prune(arch);
    return true;
}

bool nas_graph_random(NasGraph *graph, const char *name, const char *input, NasShape shape,
                      int classes, const char *preset, int depth, int seed) {
    if (!graph_is_sound(graph))
        return false;
    Error *error = ERROR_OF(graph);
    Arch arch = {.task = &task_classification, .outputs = classes};
    bool ok = import_text(name, "random graph's name", error) &&
              draw((Space){.seed = seed, .depth = depth}, preset, shape, &arch, error) &&
              add_arch(&graph->program, name, input, &arch, error);
    arch_free(&arch);
    return graph_conclude(graph, ok);
}

bool nas_graph_cross_entropy(NasGraph *graph, const char *name, const char *scores,
                             const char *targets) {
    return graph_is_sound(graph) &&
           graph_conclude(graph, add_layer(&graph->program, "CrossEntropy", name,
                                           NAS_NAMES(scores, targets), NULL, ERROR_OF(graph)));
}
