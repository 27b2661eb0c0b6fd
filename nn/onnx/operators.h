// The supported ONNX operators: what each accepts, and the function that translates it.
#pragma once

#include "nn/onnx/translator.h"

bool domain_is_onnx(const char *domain);

// NULL if there is none.
const Operator *operator_of(const Operator *extensions, const Operation *operation);

// Checks all that does not depend on types and shapes. The message names the operation.
bool operator_check(const Program *program, const Operation *operation, Error *error);

// An attribute has the same type in every operator that has it. UNDEFINED if none has.
Onnx__AttributeProto__AttributeType operator_attribute_type(const char *name);
