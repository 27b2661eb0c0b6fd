// The rules that translate ONNX's operators. They are defined in the files rules_*.c.
#pragma once

#include "nn/compose.h"
#include "nn/onnx/translator.h"

// For a float32 operator that equals an op without attributes. The row's `variant` is that Op.
Rule rule_same_op;

Rule rule_unary, rule_binary, rule_clip, rule_where, rule_softmax, rule_reduce, rule_matmul,
    rule_gemm;
Rule rule_constant, rule_constant_of_shape, rule_shape, rule_identity, rule_flatten, rule_reshape,
    rule_squeeze, rule_unsqueeze, rule_transpose, rule_expand, rule_slice, rule_split, rule_concat,
    rule_gather, rule_gather_nd;
Rule rule_cast, rule_quantize, rule_dequantize;
Rule rule_conv, rule_pool, rule_global_pool, rule_batch_norm, rule_instance_norm, rule_recurrent,
    rule_stft;
