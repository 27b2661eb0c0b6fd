// Helpers for the structs that protobuf-c generates from ONNX's messages.
#pragma once

#include "base/memory.h"

#include <onnx.pb-c.h>

// Gives "" for a string field that is absent.
static inline const char *or_empty(const char *text) {
    return text ? text : "";
}

static inline void *message_new(Pool *pool, const ProtobufCMessageDescriptor *descriptor) {
    void *message = POOL_NEW(pool, char, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

// A new message that belongs to the pool, as in MESSAGE(pool, TensorProto, tensor_proto).
#define MESSAGE(pool, Type, type) ((Onnx__##Type *)message_new(pool, &onnx__##type##__descriptor))
