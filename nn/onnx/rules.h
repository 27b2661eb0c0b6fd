// The rules that translate ONNX's operators, grouped by the files rules_*.c that define them.
#pragma once

#include "nn/compose.h"
#include "nn/onnx/translator.h"

// For a float32 operator that equals an op without attributes. The row's `variant` is that Op.
Rule rule_same_op;

// The variants of rule_measure: reductions with a function before or after their sum.
typedef enum {
    MEASURE_L1,
    MEASURE_L2,
    MEASURE_SUM_SQUARE,
    MEASURE_LOG_SUM,
    MEASURE_LOG_SUM_EXP
} Measure;

Rule rule_unary, rule_binary, rule_mean, rule_clip, rule_where, rule_matmul, rule_gemm;
Rule rule_softmax, rule_reduce, rule_measure, rule_lp_norm, rule_cumulative_sum;
Rule rule_cast, rule_quantize, rule_dequantize;
Rule rule_constant, rule_constant_of_shape, rule_shape, rule_size, rule_range, rule_eye_like;
Rule rule_identity, rule_flatten, rule_reshape, rule_squeeze, rule_unsqueeze, rule_transpose,
    rule_expand, rule_slice, rule_split, rule_concat, rule_tile, rule_pad, rule_blocks;
Rule rule_gather, rule_gather_nd, rule_gather_elements, rule_scatter_elements, rule_scatter_nd,
    rule_reverse_sequence, rule_arg_extreme, rule_top_k, rule_non_zero, rule_one_hot, rule_triangle;
Rule rule_conv, rule_pool, rule_global_pool;
Rule rule_batch_norm, rule_instance_norm, rule_group_norm, rule_layer_norm,
    rule_local_response_norm, rule_onnx_dropout;
Rule rule_if, rule_loop;
Rule rule_sequence_construct, rule_sequence_length, rule_sequence_at, rule_sequence_insert,
    rule_split_to_sequence, rule_concat_from_sequence;
Rule rule_attention, rule_einsum, rule_recurrent, rule_resize, rule_stft; // each in its own file

// The rest is shared by several rules. This one works on the axes `first` to `last` together.
NodeId softmax_over(Graph *graph, NodeId x, int first, int last);

// Removes the reduced axes of the first input from y, unless the attribute keepdims keeps them.
NodeId drop_reduced_axes(Translator *t, NodeId y, const bool reduced[MAX_RANK]);

// Joins `count` nodes, which are `stride` apart in their list, along a new first axis.
NodeId stack_nodes(Translator *t, const NodeId *nodes, int count, int stride);

// An int64 matrix that holds column − row.
NodeId diagonal_numbers(Translator *t, int rows, int columns);

// The factors that apply dropout to the first input, or NO_NODE if nothing is to be dropped.
NodeId dropout_mask(Translator *t, double rate);
