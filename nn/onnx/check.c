#include "nn/onnx/check.h"

#include "base/numbers.h"
#include "nn/onnx/operators.h"

static bool is_former(const Operator *schema, const char *name) {
    for (int i = 0; i < COUNT_OF(schema->former_attributes); i++)
        if (schema->former_attributes[i] && text_equal(schema->former_attributes[i], name))
            return true;
    return false;
}

static bool check_attributes(const Operator *schema, const Operation *operation, int opset,
                             Error *error) {
    for (size_t i = 0; i < operation->n_attribute; i++) {
        const Attribute *attribute = operation->attribute[i];
        const char *name = or_empty(attribute->name);
        Onnx__AttributeProto__AttributeType type = operator_attribute_type(schema->type, name);
        if (!operator_has_attribute(schema, name) && !is_former(schema, name))
            return FAIL(error, "the attribute '%.60s' is not supported", name);
        if (operation_attribute(operation, name) != attribute)
            return FAIL(error, "the attribute '%s' is given twice", name);
        if (is_former(schema, name) && opset >= schema->inputs_since)
            return FAIL(error, "from opset %d, '%s' is an input and not an attribute",
                        schema->inputs_since, name);
        if (attribute->type != type || (type == ATTRIBUTE_TYPE(TENSOR) && !attribute->t) ||
            (type == ATTRIBUTE_TYPE(GRAPH) && !attribute->g) ||
            (type == ATTRIBUTE_TYPE(SPARSE_TENSOR) && !attribute->sparse_tensor))
            return FAIL(error, "the attribute '%s' must be of the type %s", name,
                        protobuf_c_enum_descriptor_get_value(
                            &onnx__attribute_proto__attribute_type__descriptor, type)
                            ->name);
    }
    return true;
}

static bool check_counts(const Operator *schema, const Operation *operation, int opset,
                         Error *error) {
    bool is_old = opset < schema->inputs_since;
    size_t fewest = is_old ? 1 : schema->min_inputs, most = is_old ? 1 : schema->max_inputs;
    for (int i = 1; is_old && i < schema->min_inputs; i++)
        if (!operation_attribute(operation, schema->former_attributes[i - 1]))
            return FAIL(error, "needs the attribute '%s'", schema->former_attributes[i - 1]);
    if (operation->n_input < fewest || operation->n_input > most)
        return fewest == most ? FAIL(error, "it takes %zu input%s, not %zu", most,
                                     most == 1 ? "" : "s", operation->n_input)
                              : FAIL(error, "it takes %zu to %zu inputs, not %zu", fewest, most,
                                     operation->n_input);
    for (size_t i = 0; i < (schema->same_type_inputs == VARIADIC ? operation->n_input : fewest);
         i++)
        if (!operation->input[i][0])
            return FAIL(error, "its input %zu is missing", i);
    return (operation->n_output >= 1 && operation->n_output <= 1 + (size_t)schema->extra_outputs) ||
           FAIL(error, "it cannot have %zu outputs", operation->n_output);
}

// As in "Relu", or "com.example.Relu" in another domain.
static Phrase full_name(const Operation *operation) {
    return domain_is_onnx(operation->domain)
               ? phrase_format("%.60s", or_empty(operation->op_type))
               : phrase_format("%.60s.%.60s", operation->domain, or_empty(operation->op_type));
}

bool operator_check(const Program *program, const Operation *operation, Error *error) {
    const Operator *schema = operator_of(program->extensions, operation);
    bool ok;
    if (!schema)
        ok = FAIL(error, "the operator %s is not supported", full_name(operation).text);
    else if (program->opset < schema->since)
        ok = FAIL(error, "the operator is supported from opset %d, not in opset %d", schema->since,
                  program->opset);
    else
        ok = check_attributes(schema, operation, program->opset, error) &&
             check_counts(schema, operation, program->opset, error);
    return ok || FAIL_IN(error, "%s", operation_phrase(operation).text);
}

enum { MOST_LISTED = 700 }; // characters, so that the message has room for the model's path

// Appends each name once, as in " Name,". Gives false if one did not fit.
static bool list_unknown(const Program *program, const Subgraph *graph, char *list, int *count) {
    bool is_whole = true;
    for (size_t i = 0; i < graph->n_node; i++) {
        const Operation *operation = graph->node[i];
        for (size_t k = 0; k < operation->n_attribute; k++)
            if (operation->attribute[k]->g)
                is_whole &= list_unknown(program, operation->attribute[k]->g, list, count);
        const Operator *schema = operator_of(program->extensions, operation);
        if (schema && program->opset >= schema->since)
            continue;
        Phrase item = phrase_format(" %s", full_name(operation).text);
        if (schema)
            phrase_append(&item, " (before opset %d)", schema->since);
        phrase_append(&item, ",");
        if (strstr(list, item.text))
            continue;
        size_t length = strlen(list), added = strlen(item.text);
        is_whole &= length + added < MOST_LISTED;
        if (length + added < MOST_LISTED)
            memcpy(list + length, item.text, added + 1);
        ++*count;
    }
    return is_whole;
}

bool operator_check_all_known(const Program *program, const Subgraph *graph, Error *error) {
    char list[MOST_LISTED] = "";
    int count = 0;
    bool is_whole = list_unknown(program, graph, list, &count);
    return count < 2 || FAIL(error, "these operators are not supported:%.*s%s",
                             (int)strlen(list) - 1, list, is_whole ? "" : ", and more");
}
