// Only numbers use cJSON's `valueint`, and the tree has none, so it holds each item's line.
#include "cli/config/yaml.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#define MERGE_KEY "<<"

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event; // the current event
    cJSON *anchors;     // by name: references into the tree
    cJSON *merged;      // the values of merge keys, which anchors may still refer to
    int items;          // the number read so far, with aliases expanded
    int line;
    Error *error;
} Reader;

int yaml_line(const cJSON *item) {
    return item->valueint;
}

void yaml_forget_lines(cJSON *item) {
    item->valueint = 0;
    for (cJSON *child = item->child; child; child = child->next)
        yaml_forget_lines(child);
}

static int line_at(const yaml_parser_t *parser, size_t offset) {
    int line = 1;
    for (size_t i = 0; i < offset; i++)
        line += parser->input.string.start[i] == '\n';
    return line;
}

// Returns a hint at the common causes of syntax errors that libyaml's message does not name.
static Phrase hint_at_cause(const yaml_parser_t *parser) {
    int next = parser->buffer.pointer ? *parser->buffer.pointer : 0;
    if (next == '\t')
        return (Phrase){"; indent with spaces, not tabs"};
    if (next == '`')
        return (Phrase){"; remove the backquotes"};
    const unsigned char *start = parser->input.string.start;
    const unsigned char *space = memmem(start, parser->input.string.end - start, "\xc2\xa0", 2);
    if (!space)
        return (Phrase){""};
    return phrase_format("; line %d has a no-break space, which YAML does not take for a space",
                         line_at(parser, space - start));
}

static bool next_event(Reader *reader) {
    yaml_event_delete(&reader->event);
    yaml_parser_t *parser = &reader->parser;
    if (yaml_parser_parse(parser, &reader->event)) {
        reader->line = (int)reader->event.start_mark.line + 1;
        return true;
    }
    if (parser->error == YAML_READER_ERROR) {
        reader->line = line_at(parser, parser->problem_offset);
        return FAIL(reader->error, "%s; a config is YAML text, saved as UTF-8", parser->problem);
    }
    reader->line = (int)parser->problem_mark.line + 1;
    return FAIL(reader->error, "%s%s%s%s", parser->problem, parser->context ? " " : "",
                parser->context ? parser->context : "", hint_at_cause(parser).text);
}

// Checks a tree that will be placed at `depth` against the limits on depth and on items.
static bool admit(Reader *reader, const cJSON *item, int depth) {
    if (depth > MAX_CONFIG_DEPTH)
        return FAIL(reader->error, "the config is nested more than %d deep", MAX_CONFIG_DEPTH);
    reader->items += 1 + (int)(strlen(json_text(item)) / 64); // long text counts for more
    if (reader->items > MAX_CONFIG_ITEMS)
        return FAIL(reader->error, "the config has more than %d items", MAX_CONFIG_ITEMS);
    for (const cJSON *child = item->child; child; child = child->next)
        if (!admit(reader, child, depth + 1))
            return false;
    return true;
}

static cJSON *read_alias(Reader *reader, int depth) {
    const char *name = (char *)reader->event.data.alias.anchor;
    const cJSON *anchored = json_get(reader->anchors, name);
    if (!anchored)
        error_set(reader->error, "there is no anchor &%.40s", name);
    return anchored && admit(reader, anchored, depth) ? cJSON_Duplicate(anchored, true) : NULL;
}

static cJSON *read_item(Reader *reader, int depth);

static bool read_sequence(Reader *reader, cJSON *array, int depth) {
    while (next_event(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        if (!cJSON_AddItemToArray(array, read_item(reader, depth + 1)))
            return false;
    }
    return false;
}

static bool read_pair(Reader *reader, cJSON *object, int depth) {
    if (reader->event.type != YAML_SCALAR_EVENT)
        return FAIL(reader->error, "a key must be a word");
    if (cJSON_GetArraySize(object) == MAX_CONFIG_KEYS)
        return FAIL(reader->error, "a section has more than %d keys", MAX_CONFIG_KEYS);
    char *key = text_format("%s", reader->event.data.scalar.value);
    int line = reader->line;
    const cJSON *earlier = json_get(object, key);
    if (earlier)
        error_set(reader->error, "'%.40s' is given twice; see line %d", key, yaml_line(earlier));
    cJSON *value = !earlier && next_event(reader) ? read_item(reader, depth + 1) : NULL;
    if (value) {
        value->valueint = line;
        cJSON_AddItemToObject(object, key, value);
    }
    free(key);
    return value != NULL;
}

// In quotes, << is an ordinary key.
static bool is_merge_key(const yaml_event_t *event) {
    return event->type == YAML_SCALAR_EVENT &&
           event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           text_equal((char *)event->data.scalar.value, MERGE_KEY);
}

// Reads the value of a merge key: a mapping, or a list of them. `merge` holds any earlier one.
static bool read_merge(Reader *reader, const cJSON **merge, int depth) {
    int line = reader->line;
    if (*merge)
        return FAIL(reader->error, "'<<' is given twice; see line %d, and write <<: [*a, *b]",
                    yaml_line(*merge));
    cJSON *value = next_event(reader) ? read_item(reader, depth + 1) : NULL;
    if (!value)
        return false;
    cJSON_AddItemToArray(reader->merged, value);
    value->valueint = reader->line = line;
    *merge = value;
    bool ok = cJSON_IsObject(value) || cJSON_IsArray(value);
    for (const cJSON *item = value->child; cJSON_IsArray(value) && item; item = item->next)
        ok &= cJSON_IsObject(item);
    return ok || FAIL(reader->error, "'<<' takes a section, such as *name, or a list of sections");
}

// Copies the keys that the object lacks to its front. A config is applied in order, so its own keys
// then win even if they are spelled otherwise, as `weights.lr` and `weights: {lr}` are.
static bool merge_mapping(Reader *reader, cJSON *object, const cJSON *source) {
    int own_count = cJSON_GetArraySize(object);
    for (const cJSON *item = source->child; item; item = item->next)
        if (!json_get(object, item->string))
            cJSON_AddItemToObject(object, item->string, cJSON_Duplicate(item, true));
    for (int i = 0; i < own_count; i++)
        cJSON_AddItemToArray(object, cJSON_DetachItemViaPointer(object, object->child));
    return cJSON_GetArraySize(object) <= MAX_CONFIG_KEYS ||
           FAIL(reader->error, "a section has more than %d keys", MAX_CONFIG_KEYS);
}

// Of a list of mappings, the earlier ones win.
static bool apply_merge(Reader *reader, cJSON *object, const cJSON *merge) {
    if (cJSON_IsObject(merge))
        return merge_mapping(reader, object, merge);
    for (const cJSON *source = merge->child; source; source = source->next)
        if (!merge_mapping(reader, object, source))
            return false;
    return true;
}

static bool read_mapping(Reader *reader, cJSON *object, int depth) {
    const cJSON *merge = NULL;
    while (next_event(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return !merge || apply_merge(reader, object, merge);
        if (is_merge_key(&reader->event) ? !read_merge(reader, &merge, depth)
                                         : !read_pair(reader, object, depth))
            return false;
    }
    return false;
}

static bool spells_null(const char *text) {
    return text_find((const char *[]){"", "~", "null", NULL}, text) >= 0;
}

static cJSON *read_scalar(const yaml_event_t *event) {
    const char *text = (char *)event->data.scalar.value;
    bool is_null = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && spells_null(text);
    return is_null ? cJSON_CreateNull() : cJSON_CreateString(text);
}

// Reads the item that starts at the current event.
static cJSON *read_item(Reader *reader, int depth) {
    const yaml_event_t *event = &reader->event;
    yaml_event_type_t type = event->type;
    if (type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth);
    const yaml_char_t *name = type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
                              : type == YAML_SEQUENCE_START_EVENT
                                  ? event->data.sequence_start.anchor
                                  : event->data.mapping_start.anchor;
    char *anchor = name ? text_format("%s", name) : NULL;
    cJSON *item = type == YAML_SCALAR_EVENT           ? read_scalar(event)
                  : type == YAML_SEQUENCE_START_EVENT ? cJSON_CreateArray()
                                                      : cJSON_CreateObject();
    item->valueint = reader->line;
    bool ok = admit(reader, item, depth) &&
              (!cJSON_IsArray(item) || read_sequence(reader, item, depth)) &&
              (!cJSON_IsObject(item) || read_mapping(reader, item, depth));
    if (ok && anchor) {
        cJSON_DeleteItemFromObjectCaseSensitive(reader->anchors, anchor);
        cJSON_AddItemReferenceToObject(reader->anchors, anchor, item);
        ok = cJSON_GetArraySize(reader->anchors) <= MAX_CONFIG_KEYS ||
             FAIL(reader->error, "the config has more than %d anchors", MAX_CONFIG_KEYS);
    }
    free(anchor);
    if (ok)
        return item;
    cJSON_Delete(item);
    return NULL;
}

// Returns the stream's only non-empty document, or a null item if there is none.
static cJSON *read_stream(Reader *reader) {
    cJSON *root = cJSON_CreateNull();
    while (root && next_event(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        cJSON *document = next_event(reader) ? read_item(reader, 0) : NULL;
        if (document && !cJSON_IsNull(document) && !cJSON_IsNull(root)) {
            reader->line = yaml_line(document);
            error_set(reader->error, "a config is one YAML document, and a second starts here");
            cJSON_Delete(document);
            break;
        }
        bool keeps_root = document && !cJSON_IsNull(root);
        cJSON_Delete(keeps_root ? document : root);
        root = keeps_root ? root : document;
        cJSON_Delete(reader->anchors); // anchors last for only one document
        reader->anchors = cJSON_CreateObject();
    }
    cJSON_Delete(root);
    return NULL;
}

cJSON *yaml_parse(Bytes text, int *line, Error *error) {
    Reader reader = {
        .anchors = cJSON_CreateObject(), .merged = cJSON_CreateArray(), .error = error};
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (unsigned char *)text.data, text.size);
    cJSON *root = read_stream(&reader);
    *line = reader.line;
    cJSON_Delete(reader.anchors);
    cJSON_Delete(reader.merged);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return root;
}

// Each of these adds a node to the document, and returns its number or 0.
static int add_text(yaml_document_t *document, const char *text) {
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1,
                                    YAML_ANY_SCALAR_STYLE);
}

static bool holds_mapping(const cJSON *array) {
    for (const cJSON *item = array->child; item; item = item->next)
        if (cJSON_IsObject(item))
            return true;
    return false;
}

static int add_item(yaml_document_t *document, const cJSON *item) {
    if (cJSON_IsString(item) && spells_null(item->valuestring))
        return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)item->valuestring, -1,
                                        YAML_SINGLE_QUOTED_SCALAR_STYLE);
    if (cJSON_IsString(item))
        return add_text(document, item->valuestring);
    if (cJSON_IsNumber(item))
        return add_text(document, text_of_number(item->valuedouble).text);
    if (!cJSON_IsArray(item) && !cJSON_IsObject(item))
        return add_text(document, cJSON_IsNull(item)   ? "null"
                                  : cJSON_IsTrue(item) ? "true"
                                                       : "false");
    bool is_array = cJSON_IsArray(item);
    int node = is_array ? yaml_document_add_sequence(document, NULL,
                                                     holds_mapping(item) ? YAML_BLOCK_SEQUENCE_STYLE
                                                                         : YAML_FLOW_SEQUENCE_STYLE)
                        : yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
    for (const cJSON *child = item->child; node && child; child = child->next) {
        int value = add_item(document, child);
        int key = is_array ? 1 : add_text(document, child->string);
        if (!value || !key)
            return 0;
        if (is_array)
            yaml_document_append_sequence_item(document, node, value);
        else
            yaml_document_append_mapping_pair(document, node, key, value);
    }
    return node;
}

bool yaml_format(const cJSON *tree, Bytes *text, Error *error) {
    yaml_document_t document;
    yaml_document_initialize(&document, NULL, NULL, NULL, true, true);
    FILE *stream = add_item(&document, tree) ? open_memstream(&text->data, &text->size) : NULL;
    if (!stream) {
        yaml_document_delete(&document);
        return FAIL(error, "a path in the config, or the folder it lies in, is not UTF-8 text");
    }
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output_file(&emitter, stream);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);
    bool ok = yaml_emitter_dump(&emitter, &document) && yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
    fclose(stream);
    return ok || FAIL(error, "not enough memory to write the config");
}
