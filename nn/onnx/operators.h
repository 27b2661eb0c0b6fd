// The supported ONNX operators: what each accepts, and the function that translates it.
#pragma once

#include "nn/onnx/translator.h"

bool domain_is_onnx(const char *domain);

// NULL if there is none.
const Operator *operator_of(const Operator *extensions, const Operation *operation);

// Leaves out its former attributes.
bool operator_has_attribute(const Operator *schema, const char *name);

// UNDEFINED if no operator has an attribute of that name.
Onnx__AttributeProto__AttributeType operator_attribute_type(const char *operator_type,
                                                            const char *name);
