#include "search/space/arch_json.h"

#include <limits.h>
#include <stdio.h>

// The only step of a right chain that adds nothing to the left one.
#define NO_CHAIN "none"

cJSON *shape_to_json(Shape shape) {
    return cJSON_CreateIntArray(shape.dims, shape.rank);
}

bool shape_from_json(Shape *shape, const cJSON *json, int most) {
    *shape = (Shape){0};
    if (!cJSON_IsArray(json))
        return json_to_int(json, 1, INT_MAX, &shape->dims[shape->rank++]);
    for (const cJSON *item = json->child; item; item = item->next)
        if (shape->rank == most || !json_to_int(item, 1, INT_MAX, &shape->dims[shape->rank++]))
            return false;
    return shape->rank > 0 && shape_is_valid(*shape);
}

cJSON *ensemble_to_json(const Ensemble *ensemble) {
    if (ensemble->count == 1)
        return cJSON_CreateString(candidate_name(ensemble->candidates[0]).text);
    cJSON *names = cJSON_CreateArray();
    for (int i = 0; i < ensemble->count; i++)
        cJSON_AddItemToArray(names,
                             cJSON_CreateString(candidate_name(ensemble->candidates[i]).text));
    return names;
}

// The first name of a list, or the name itself.
static const cJSON *first_name(const cJSON *json) {
    return cJSON_IsArray(json) ? json->child : json;
}

bool ensemble_from_json(Ensemble *ensemble, Kind kind, const cJSON *json, Fault *fault) {
    *ensemble = (Ensemble){.kind = kind};
    for (const cJSON *name = first_name(json); name; name = name == json ? NULL : name->next) {
        fault->item = name;
        if (!ensemble_add(ensemble, json_text(name), fault->error))
            return false;
    }
    return ensemble->count > 0 ||
           FAULT(fault, json, "needs at least one of: %s", candidate_list(kind).text);
}

static cJSON *chain_to_json(const Arch *arch, const Chain *chain) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "from",
                            chain->from == FROM_INPUT ? "in" : arch->cells[chain->from].id);
    cJSON *steps = cJSON_AddArrayToObject(json, "chain");
    for (int i = 0; i < chain->count; i++)
        cJSON_AddItemToArray(steps, ensemble_to_json(&chain->steps[i]));
    return json;
}

void arch_to_json(const Arch *arch, cJSON *object) {
    cJSON_AddItemToObject(object, "input", shape_to_json(arch->input));
    cJSON *cells = cJSON_AddArrayToObject(object, "cells");
    for (const Cell *cell = arch->cells; cell < arch->cells + arch->cell_count; cell++) {
        cJSON *json = cJSON_CreateObject();
        cJSON_AddStringToObject(json, "id", cell->id);
        cJSON_AddNumberToObject(json, "channels", cell->shape.dims[0]);
        cJSON_AddItemToObject(json, "size", shape_to_json(shape_tail(cell->shape, 1)));
        cJSON_AddStringToObject(json, "join", join_names[cell->join]);
        for (int side = 0; side < 2; side++)
            cJSON_AddItemToObject(json, side_names[side], chain_to_json(arch, &cell->chains[side]));
        if (cell->is_single)
            cJSON_AddItemToArray(json_get(json_get(json, "right"), "chain"),
                                 cJSON_CreateString(NO_CHAIN));
        cJSON_AddItemToArray(cells, json);
    }
    cJSON_AddItemToObject(object, "head", ensemble_to_json(&arch->head));
}

static bool check_keys(const cJSON *json, const char *what, const char *const *keys, Fault *fault) {
    if (!cJSON_IsObject(json))
        return FAULT(fault, json, "%s needs the keys %s", what, phrase_of_words(keys).text);
    for (const cJSON *item = json->child; item; item = item->next)
        if (text_find(keys, item->string) < 0)
            return FAULT(fault, item, "unknown key '%.40s' in %s; allowed: %s", item->string, what,
                         phrase_of_words(keys).text);
    return true;
}

// Returns the index of the cell with that id, FROM_INPUT for "in", or `cell_count` if there is
// none.
static int find_source(const Arch *arch, const char *id) {
    int from = FROM_INPUT;
    while (from < arch->cell_count &&
           !text_equal(id, from == FROM_INPUT ? "in" : arch->cells[from].id))
        from++;
    return from;
}

static bool read_step(Ensemble *step, const cJSON *json, const Ensemble *kinds, Fault *fault) {
    const char *name = json_text(first_name(json));
    Candidate candidate;
    for (Kind kind = 0; kind < KIND_HEAD; kind++) {
        if (kinds && text_equal(json_text(json), kind_names[kind])) {
            *step = kinds[kind];
            return true;
        }
        if (candidate_parse(name, kind, &candidate))
            return ensemble_from_json(step, kind, json, fault);
    }
    return FAULT(
        fault, json,
        "'%.40s' is not a step; allowed: conv, activation, pool, norm, recurrent, features, a "
        "candidate such as conv3 or relu, or a list of candidates",
        name);
}

static bool read_chain(Chain *chain, const Arch *arch, const cJSON *json, const Ensemble *kinds,
                       Fault *fault) {
    if (!check_keys(json, "a side of a cell", (const char *[]){"from", "chain", NULL}, fault))
        return false;
    const cJSON *from = json_get(json, "from"), *steps = json_get(json, "chain");
    chain->from = find_source(arch, json_text(from));
    if (chain->from == arch->cell_count)
        return FAULT(fault, from ? from : json,
                     "from must be 'in' or the id of an earlier cell, not '%.40s'",
                     json_text(from));
    if (!cJSON_IsArray(steps) || cJSON_GetArraySize(steps) > MAX_CHAIN)
        return FAULT(fault, steps ? steps : json, "chain must be a list of up to %d steps",
                     MAX_CHAIN);
    for (const cJSON *step = steps->child; step; step = step->next)
        if (!read_step(&chain->steps[chain->count++], step, kinds, fault))
            return false;
    return true;
}

static bool read_id(Cell *cell, const Arch *arch, const cJSON *json, Fault *fault) {
    const char *letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
    const char *id = json_text(json_get(json, "id"));
    if (!id[0] || strlen(id) > MAX_ID || id[strspn(id, letters)])
        return FAULT(fault, json, "a cell needs an id of up to %d ASCII letters, digits, _ or -",
                     MAX_ID);
    snprintf(cell->id, sizeof cell->id, "%s", id);
    return find_source(arch, id) == arch->cell_count ||
           FAULT(fault, json, "the id %s is already in use", id);
}

// The channels and size default to those that the left chain reads, or that suit its features.
static bool read_shape(Cell *cell, const Arch *arch, const cJSON *json, Fault *fault) {
    const cJSON *channels = json_get(json, "channels"), *given_size = json_get(json, "size");
    Shape source = arch_shape_of(arch, cell->chains[0].from);
    if (cell_features(cell))
        source = feature_usual_shape(cell_features(cell)->candidates[0].size, source, arch->rate);
    Shape size = shape_tail(source, 1);
    if (channels && !json_to_int(channels, 1, MAX_CHANNELS, &source.dims[0]))
        return FAULT(fault, channels, "channels must be a whole number from 1 to %d", MAX_CHANNELS);
    if (given_size && !shape_from_json(&size, given_size, MAX_SPATIAL))
        return FAULT(fault, given_size, "size must be a list such as [96] or [16, 16]");
    cell->shape = shape_join(SHAPE(source.dims[0]), size);
    return true;
}

static bool is_no_chain(const cJSON *side) {
    const cJSON *steps = json_get(side, "chain");
    return cJSON_GetArraySize(steps) == 1 && text_equal(json_text(steps->child), NO_CHAIN);
}

static bool read_cell(Arch *arch, const cJSON *json, const Ensemble *kinds, Fault *fault) {
    static const char *const keys[] = {"id", "channels", "size", "join", "left", "right", NULL};
    Cell cell = {0};
    if (!check_keys(json, "a cell", keys, fault) || !read_id(&cell, arch, json, fault))
        return false;
    cell.is_single = is_no_chain(json_get(json, "right"));
    for (int side = 0; side < cell_sides(&cell); side++) {
        const cJSON *chain = json_get(json, side_names[side]);
        if (!chain)
            return FAULT(fault, json, "cell %s needs the key %s", cell.id, side_names[side]);
        if (!read_chain(&cell.chains[side], arch, chain, kinds, fault))
            return false;
    }
    const cJSON *join = json_get(json, "join");
    int index = join ? text_find(join_names, json_text(join)) : JOIN_SUM;
    if (index < 0)
        return FAULT(fault, join, "join must be one of: %s", phrase_of_words(join_names).text);
    cell.join = index;
    if (cell.is_single && cell.join != JOIN_SUM)
        return FAULT(fault, join, "a cell whose right chain is [" NO_CHAIN "] needs the join sum");
    if (cell.is_single)
        cell_make_single(&cell);
    if (!read_shape(&cell, arch, json, fault))
        return false;
    fault->item = json;
    return arch_add_cell(arch, cell, fault->error);
}

bool arch_read_cells(Arch *arch, const cJSON *cells, const Ensemble *kinds, Fault *fault) {
    if (!cJSON_IsArray(cells) || !cells->child)
        return FAULT(fault, cells, "needs a list of cells");
    for (const cJSON *cell = cells->child; cell; cell = cell->next)
        if (!read_cell(arch, cell, kinds, fault))
            return false;
    return true;
}

bool arch_from_json(Arch *arch, const cJSON *object, Error *error) {
    Fault fault = {error, NULL};
    return arch_read_cells(arch, json_get(object, "cells"), NULL, &fault) &&
           ensemble_from_json(&arch->head, KIND_HEAD, json_get(object, "head"), &fault);
}
