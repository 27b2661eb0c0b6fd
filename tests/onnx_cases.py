"""Seeded random uses of each ONNX operator, and a way to put many in one model."""

from dataclasses import dataclass, field

import numpy as np
from onnx import defs, helper, numpy_helper, parser

REALS = [np.float32, np.float64]
WHOLES = [np.int32, np.int64]
NUMBERS = [*REALS, *WHOLES]
TYPES = [*NUMBERS, np.bool_]


@dataclass
class Case:
    type: str
    inputs: list  # None for one that is left out
    attributes: dict = field(default_factory=dict)
    outputs: int = 1

    def __str__(self):
        brief = [x if x is None or x.size < 7 else f"{x.dtype}{x.shape}" for x in self.inputs]
        return f"{self.type} {self.attributes} {brief}"


def declare(name, array):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
    )


def model_with(nodes, inputs, outputs, tensors=(), opset=21):
    """`inputs` and `tensors` map names to arrays."""
    graph = helper.make_graph(
        nodes,
        "test",
        [declare(name, array) for name, array in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in dict(tensors).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def model_of_cases(cases, opset):
    nodes, tensors = [], {}
    for index, case in enumerate(cases):
        names = ["" if x is None else f"x{index}_{i}" for i, x in enumerate(case.inputs)]
        tensors |= {name: x for name, x in zip(names, case.inputs, strict=True) if name}
        outputs = [f"y{index}_{i}" for i in range(case.outputs)]
        nodes.append(helper.make_node(case.type, names, outputs, **case.attributes))
    return model_with(nodes, {}, [name for node in nodes for name in node.output], tensors, opset)


class Draw:
    """Each method whose name starts with `case_` gives one valid case."""

    def __init__(self, seed, opset):
        self.rng, self.opset = np.random.default_rng(seed), opset

    def between(self, lowest, highest):
        return int(self.rng.integers(lowest, highest + 1))

    def several(self, count, lowest, highest):
        return [self.between(lowest, highest) for _ in range(count)]

    def one(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def kind(self, names):
        """One of the operators that the opset has."""
        return self.one(*(name for name in names.split() if defs.has(name, self.opset)))

    def some(self, **attributes):
        return {name: value for name, value in attributes.items() if self.between(0, 1)}

    def shape(self, fewest=0, most=4, empty=True):
        return self.several(self.between(fewest, most), int(not empty or self.between(0, 7) > 0), 4)

    def narrowed(self, shape):
        """One that broadcasts to `shape`."""
        return [self.one(size, size, 1) for size in shape[self.between(0, len(shape)) :]]

    def array(self, shape, dtype, lowest=-4.0, highest=4.0):
        values = np.asarray(self.rng.uniform(lowest, highest, shape))
        return np.asarray(values > 0) if dtype is np.bool_ else values.astype(dtype)

    def anything(self, fewest=0, most=4, empty=True):
        return self.array(self.shape(fewest, most, empty), self.one(*TYPES))

    def axis(self, rank):
        return self.between(-rank, rank - 1)

    def axes(self, rank, fewest=0):
        chosen = self.rng.permutation(rank)[: self.between(fewest, rank)]
        return [int(axis) - self.one(0, rank) for axis in chosen]

    def with_list(self, kind, x, name, values, moved, attributes=None, outputs=1):
        """The list is an attribute before the opset `moved`, and an input from then on."""
        if self.opset >= moved:
            return Case(kind, [x, np.int64(values)], attributes or {}, outputs)
        return Case(kind, [x], (attributes or {}) | ({name: values} if values else {}), outputs)

    def case_unary(self):
        domains = dict.fromkeys(["Acos", "Asin", "Atanh", "Tan"], (-0.99, 0.99))
        domains |= dict.fromkeys(["Acosh", "Log", "Reciprocal", "Sqrt"], (1.1, 9))
        kind = self.kind(
            " ".join(domains) + " Abs Asinh Atan Ceil Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid "
            "HardSwish LeakyRelu Mish Neg Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus "
            "Softsign Swish Tanh ThresholdedRelu"
        )
        attributes = {
            "Elu": {"alpha": 1.5},
            "Selu": {"alpha": 2.0, "gamma": 3.0},
            "Shrink": {"bias": 1.5, "lambd": 2.0},
            "Swish": {"alpha": 0.5},
            "ThresholdedRelu": {"alpha": 2.0},
            "LeakyRelu": {"alpha": -0.3},
            "HardSigmoid": {"alpha": self.one(1 / 6, 0.4), "beta": 0.6},
            "Gelu": {"approximate": self.one("none", "tanh")},
        }.get(kind, {})
        is_exact = kind in ("Abs", "Neg", "Sign") or (kind == "Relu" and self.opset >= 14)
        dtype = self.one(*(NUMBERS if is_exact else REALS))
        x = self.array(self.shape(), dtype, *domains.get(kind, (-9, 9)))
        return Case(kind, [x], self.some(**attributes))

    def case_broadcast(self):
        kind = self.kind(
            "Add And BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less "
            "LessOrEqual Max Mean Min Mod Mul Or Pow PRelu Sub Sum Where Xor"
        )
        types = dict.fromkeys(["And", "Or", "Xor"], (np.bool_,)) | {"Equal": TYPES, "Where": TYPES}
        types |= dict.fromkeys(["Mean", "PRelu", "Sum"], REALS)
        shape = self.shape(0, 5)
        dtype = self.one(*(WHOLES if kind.startswith("Bit") else types.get(kind, NUMBERS)))
        count = self.between(1, 4) if kind in ("Max", "Mean", "Min", "Sum") else 2
        inputs = [self.array(self.narrowed(shape), dtype) for _ in range(count + (kind == "Where"))]
        if kind in ("Div", "Mod"):
            inputs[1] = self.array(inputs[1].shape, dtype, *self.one((1, 4), (-4, -1)))
        if kind == "Mod":
            return Case(kind, inputs, {"fmod": 1} if dtype in REALS else self.some(fmod=1))
        if kind in ("Mean", "PRelu"):
            inputs[0] = self.array(shape, dtype)
        if kind == "Pow":
            inputs = [
                np.asarray(abs(inputs[0])),
                self.array(inputs[1].shape, self.one(*NUMBERS), 0),
            ]
        if kind == "Where":
            inputs[0] = self.array(inputs[0].shape, np.bool_)
        return Case(kind, inputs)

    def case_quantize(self):
        kind, shape = self.one("QuantizeLinear", "DequantizeLinear"), self.shape(2, 4, False)
        dtype = self.one(np.int8, np.uint8, *[np.int32] * (kind == "DequantizeLinear"))
        axis, sizes, attributes = self.axis(len(shape)), [], {}
        if self.opset >= 13 and self.between(0, 2):
            sizes, attributes = [shape[axis]], {"axis": axis}
        if self.opset >= 21 and sizes and dtype is not np.int32 and self.between(0, 1):
            sizes, attributes["block_size"] = list(shape), 2
            sizes[axis] = (shape[axis] + 1) // 2
        limits = np.iinfo(dtype).min, np.iinfo(dtype).max
        zero = self.one(None, self.array(sizes, dtype, *((0, 0) if dtype is np.int32 else limits)))
        scale = self.one(self.array(sizes, np.float32, 0.01, 2), np.full(sizes, 2, np.float32))
        x = self.array(shape, dtype, *limits)
        if kind == "QuantizeLinear":  # whole numbers over a scale of 2 give ties
            x = self.array(shape, np.int32, -300, 300).astype(np.float32)
        return Case(kind, [x, scale, zero], attributes)

    def case_clip(self):
        dtype = self.one(*NUMBERS)
        bounds = [self.one(None, dtype(unit), self.array((), dtype)) for unit in (-1, 1)]
        bounds = [bound if bound is None else np.asarray(bound) for bound in bounds]
        return Case("Clip", [self.array(self.shape(), dtype), *bounds])

    def case_softmax(self):
        x = self.array(self.shape(2, 4, False), self.one(*REALS), 90, 100)
        return Case(self.kind("Softmax LogSoftmax"), [x], self.some(axis=self.axis(x.ndim)))

    def case_reduce(self):
        kind = "Reduce" + self.one("L1", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")
        moved = 13 if kind == "ReduceSum" else 18
        x = self.array(self.shape(0, 3, False), self.one(*NUMBERS), -2.5, 2.5)
        if self.between(0, 2) == 0:
            kind, moved = self.kind("ReduceL2 ReduceLogSum ReduceLogSumExp"), 18
            x = self.array(x.shape, self.one(*REALS), 0.1, 200)
        attributes = self.some(keepdims=0)
        if self.opset >= moved:
            attributes |= self.some(noop_with_empty_axes=1)
        return self.with_list(kind, x, "axes", self.axes(x.ndim), moved, attributes)

    def case_matmul(self):
        batches, dtype = self.shape(0, 3, False), self.one(*NUMBERS)
        rows, depth, columns = self.one(self.several(3, 1, 4), [70, 3, 2])
        a = self.one([depth], *[[*self.narrowed(batches), rows, depth]] * 3)
        b = self.one([depth], *[[*self.narrowed(batches), depth, columns]] * 3)
        return Case("MatMul", [self.array(a, dtype), self.array(b, dtype)])

    def case_gemm(self):
        rows, depth, columns = self.one(self.several(3, 1, 5), [130, 2, 3])
        attributes, dtype = self.some(transA=1, transB=1, alpha=0.5, beta=-2.0), self.one(*REALS)
        a = self.array([rows, depth][:: -1 if "transA" in attributes else 1], dtype)
        b = self.array([depth, columns][:: -1 if "transB" in attributes else 1], dtype)
        c = self.array(self.narrowed([rows, columns]), dtype)
        return Case("Gemm", [a, b, self.one(c, c, None)], attributes)

    def case_shapes(self):
        x, kind = (
            self.anything(1, 3),
            self.one("Shape", "Flatten", "Transpose", "Squeeze", "Unsqueeze"),
        )
        if kind == "Shape":
            ends = self.some(start=self.between(-5, 5), end=self.between(-5, 5))
            return Case(kind, [x], ends if self.opset >= 15 else {})
        if kind == "Flatten":
            return Case(kind, [x], self.some(axis=self.between(-x.ndim, x.ndim)))
        if kind == "Transpose":
            return Case(kind, [x], self.some(perm=self.rng.permutation(x.ndim).tolist()))
        axes = self.axes(x.ndim + 2, 2)[:2]
        if kind == "Squeeze":
            x = np.expand_dims(x, axes)
        listed = self.with_list(kind, x, "axes", axes, 13)
        return self.one(listed, Case(kind, [x])) if kind == "Squeeze" else listed

    def case_sizes(self):
        x, kind = self.anything(1, 4, False), self.one("Reshape", "Expand", "ConstantOfShape")
        if kind == "ConstantOfShape":
            value = numpy_helper.from_array(x.ravel()[:1])
            return Case(kind, [np.int64(self.shape())], self.some(value=value))
        if kind == "Expand":
            narrow = self.array(self.narrowed(x.shape), x.dtype.type)
            return Case(kind, [narrow, np.int64(self.narrowed(x.shape))])
        sizes = [self.one(0, x.shape[0]), 1, *self.rng.permutation(x.shape[1:])]
        sizes[self.axis(len(sizes))] = -1
        return Case(kind, [x, np.int64(sizes)])

    def case_slice(self):
        x, dtype = self.anything(1), self.one(np.int32, np.int64)
        axes, limits = self.axes(x.ndim, 1), np.iinfo(dtype)
        starts = [self.one(self.between(-6, 6), limits.max) for _ in axes]
        ends = [self.one(self.between(-6, 6), limits.min, limits.max - 1) for _ in axes]
        steps = [self.one(1, 2, 3, -1, -2) for _ in axes]
        optional = [self.one(None, dtype(values)) for values in (axes, steps)]
        return Case("Slice", [x, dtype(starts), dtype(ends), *optional])

    def case_split(self):
        shape, parts = self.shape(1, 3, False), self.between(1, 4)
        axis, sizes = self.axis(len(shape)), self.several(parts, 0, 3)
        if self.between(0, 1):
            shape[axis] = sum(sizes)
            x = self.array(shape, self.one(*TYPES))
            return self.with_list("Split", x, "split", sizes, 13, {"axis": axis}, parts)
        shape[axis] = 3 * parts - self.between(0, min(2, parts - 1)) * (self.opset >= 18)
        attributes = {"axis": axis} | ({"num_outputs": parts} if self.opset >= 18 else {})
        return Case("Split", [self.array(shape, self.one(*TYPES))], attributes, parts)

    def case_concat(self):
        shape, dtype, parts = self.shape(1), self.one(*TYPES), []
        axis = self.axis(len(shape))
        for _ in range(self.one(1, 2, 3, 3, 70)):
            shape[axis] = self.between(0, 3)
            parts.append(self.array(shape, dtype))
        return Case("Concat", parts, {"axis": axis})

    def case_gather(self):
        x = self.anything(1, 4, False)
        axis = self.axis(x.ndim)
        indices = self.rng.integers(-x.shape[axis], x.shape[axis], self.shape(0, 2))
        return Case(
            "Gather", [x, np.asarray(indices, self.one(np.int32, np.int64))], {"axis": axis}
        )

    def case_gather_nd(self):
        x = self.anything(1, 4, False)
        batches = self.between(0, x.ndim - 1) * (self.opset >= 12)
        sizes = np.int64(x.shape[batches : self.between(batches + 1, x.ndim)])
        shape = [*x.shape[:batches], *self.shape(0, 2, False), len(sizes)]
        attributes = {"batch_dims": batches} if batches else {}
        return Case("GatherND", [x, self.rng.integers(-sizes, sizes, shape)], attributes)

    def window(self, may_dilate):
        """Gives attributes, and a size that the window fits."""
        rank = self.between(1, 3)
        kernel = self.several(rank, 1, 4)
        attributes = {"kernel_shape": kernel} | self.some(strides=self.several(rank, 1, 3))
        padding = self.one("NOTSET", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
        if padding == "NOTSET":
            attributes |= self.some(pads=[self.between(0, taps - 1) for taps in 2 * kernel])
        else:
            attributes["auto_pad"] = padding
        if padding.startswith("SAME"):  # ONNX Runtime crops where the stride exceeds the window
            attributes["strides"] = [self.between(1, taps) for taps in kernel]
        elif may_dilate:
            attributes |= self.some(dilations=self.several(rank, 1, 2))
        return attributes, [2 * taps - 1 + self.between(0, 40 // rank**2) for taps in kernel]

    def case_conv(self):
        (attributes, size), dtype = self.window(True), self.one(*REALS)
        if self.between(0, 2) == 0:  # the search's own
            taps, dilation, rank = self.one(1, 3, 5), self.between(1, 3), len(size)
            attributes = {"kernel_shape": [taps] * rank, "dilations": [dilation] * rank}
            attributes["pads"] = [taps // 2 * dilation] * 2 * rank
        groups, inputs, outputs = self.several(3, 1, 3)
        kernel = attributes.pop("kernel_shape")
        x = self.array([self.between(1, 3), groups * inputs, *size], dtype, -1, 1)
        weight = self.array([groups * outputs, inputs, *kernel], dtype, -1, 1)
        bias = self.one(None, self.array([groups * outputs], dtype))
        return Case(
            "Conv",
            [x, weight, bias],
            attributes | self.some(kernel_shape=kernel) | {"group": groups},
        )

    def case_conv_transpose(self):
        rank, dtype = self.between(1, 3), self.one(*REALS)
        kernel, strides = self.several(rank, 2, 4), self.several(rank, 1, 2)
        attributes = {"strides": strides} | self.some(dilations=self.several(rank, 1, 2))
        size = self.several(rank, 3, 4)
        attributes |= self.one(
            {"auto_pad": self.one("SAME_UPPER", "SAME_LOWER", "VALID")},
            {"output_shape": [n * stride for n, stride in zip(size, strides, strict=True)]},
            self.some(
                pads=self.several(2 * rank, 0, 1),
                output_padding=[self.between(0, stride - 1) for stride in strides],
            ),
        )
        groups, inputs, outputs = self.several(3, 1, 2)
        x = self.array([self.between(1, 2), groups * inputs, *size], dtype, -1, 1)
        weight = self.array([groups * inputs, outputs, *kernel], dtype, -1, 1)
        bias = self.one(None, self.array([groups * outputs], dtype))
        return Case("ConvTranspose", [x, weight, bias], attributes | {"group": groups})

    def case_pool(self):
        kind = self.one("MaxPool", "AveragePool")
        attributes, size = self.window(kind == "MaxPool" or self.opset >= 19)
        x = self.array([*self.several(2, 1, 3), *size], self.one(*REALS))
        if self.between(0, 5) == 0:
            return Case("Global" + kind, [x])
        if "auto_pad" not in attributes:
            attributes |= self.some(ceil_mode=1)
        if kind == "AveragePool":
            return Case(kind, [x], attributes | self.some(count_include_pad=1))
        return Case(kind, [x], attributes | self.some(storage_order=1), self.between(1, 2))

    def case_norm(self):
        kind, dtype = self.one("BatchNormalization", "InstanceNormalization"), self.one(*REALS)
        is_batch = kind == "BatchNormalization"
        shape = [
            self.between(3, 5),
            self.between(1, 19),
            *self.several(self.between(1 - is_batch, 3), 3, 4),
        ]
        vectors = [self.array(shape[1:2], dtype, 0.5, 2) for _ in range(4 if is_batch else 2)]
        inputs, attributes = [self.array(shape, dtype), *vectors], self.some(epsilon=0.1)
        if is_batch and self.opset >= 14 and self.between(0, 1):
            return Case(
                kind, inputs, attributes | self.some(momentum=0.6) | {"training_mode": 1}, 3
            )
        return Case(kind, inputs, attributes)

    def case_other_norms(self):
        kind = self.kind(
            "GroupNormalization LayerNormalization LpNormalization LRN RMSNormalization"
        )
        x = self.array([2, 6, *self.several(2, 2, 4)], np.float32)
        if kind == "LRN":
            return Case(kind, [x], {"size": self.one(1, 3, 5)} | self.some(alpha=2.0, beta=0.5))
        if kind == "LpNormalization" or (kind == "GroupNormalization" and self.opset < 21):
            return Case("LpNormalization", [x], self.some(axis=self.axis(4), p=1))
        attributes = self.some(epsilon=0.1)
        if kind == "GroupNormalization":
            vectors = [self.array([6], np.float32) for _ in range(2)]
            return Case(kind, [x, *vectors], attributes | {"num_groups": self.one(1, 2, 3, 6)})
        attributes["axis"] = self.axis(4)
        scale, shift = (self.array(x.shape[attributes["axis"] :], np.float32) for _ in range(2))
        if kind == "RMSNormalization":
            return Case(kind, [x, scale], attributes)
        return Case(kind, [x, scale, self.one(shift, None)], attributes, self.between(1, 3))

    def case_pad(self):
        mode = self.one("constant", "edge", "reflect", *["wrap"] * (self.opset >= 19))
        x = self.array(self.several(self.between(1, 3), 4, 6), self.one(*NUMBERS))
        axes = self.one(None, np.int64(self.axes(x.ndim, 1))) if self.opset >= 18 else None
        pads = self.several(2 * (x.ndim if axes is None else len(axes)), -1, 2)
        value = self.one(None, self.array((), x.dtype.type))
        inputs = [x, np.int64(pads), value, axes]
        return Case("Pad", inputs[: 3 + (axes is not None)], {"mode": mode})

    def case_resize(self):
        mode = self.one("nearest", "linear", "cubic")
        mapping = self.one(
            *["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"],
            *["tf_crop_and_resize", *["half_pixel_symmetric"] * (self.opset >= 19)],
        )
        x = self.array([2, 2, *self.several(2, 4, 8)], np.float32)
        attributes = {"mode": mode, "coordinate_transformation_mode": mapping}
        if mode == "nearest":
            attributes |= self.some(nearest_mode=self.one("floor", "ceil", "round_prefer_ceil"))
        if mode == "cubic":
            attributes |= self.some(cubic_coeff_a=-0.5, exclude_outside=1)
        region, scales, sizes = np.float32([]), np.float32([]), None
        if mapping == "tf_crop_and_resize":
            region = np.float32([0, 0, 0.23, -0.31, 1, 1, 1.17, 0.83])
            attributes["extrapolation_value"] = 7.0
        elif self.opset >= 18 and mode != "nearest":
            attributes |= self.some(antialias=1)
        if mapping in ("align_corners", "tf_crop_and_resize") or self.between(0, 1):
            sizes = np.int64([2, 2, *(self.one(1, 3, 9, 16) for _ in range(2))])
        else:
            scales = np.float32([1, 1, *(self.one(0.5, 0.7, 1.3, 2, 3) for _ in range(2))])
        return Case("Resize", [x, region, scales, sizes], attributes)

    def case_rearrange(self):
        kind, dtype = self.kind("DepthToSpace SpaceToDepth Tile Trilu"), self.one(*REALS)
        if kind == "Tile":
            x = self.anything(1, 3)
            return Case(kind, [x, np.int64(self.several(x.ndim, 0, 3))])
        if kind == "Trilu":
            x, k = self.array(self.shape(2, 4), dtype), np.asarray(self.between(-4, 4))
            return Case(kind, [x, self.one(k, None)], self.some(upper=0))
        mode = self.some(mode="CRD") if kind == "DepthToSpace" else {}
        return Case(kind, [self.array([2, 8, 2, 4], dtype)], mode | {"blocksize": 2})

    def case_along_an_axis(self):
        kind = self.kind("ArgMax ArgMin CumSum TopK")
        x = self.array(self.several(self.between(1, 3), 1, 9), self.one(*NUMBERS))
        axis = self.axis(x.ndim)
        if kind == "CumSum":
            return Case(kind, [x, np.asarray(axis)], self.some(exclusive=1, reverse=1))
        if kind == "TopK":
            k = np.int64([self.between(1, x.shape[axis])])
            return Case(kind, [x, k], {"axis": axis} | self.some(largest=0), 2)
        last = self.some(select_last_index=1) if self.opset >= 12 else {}
        return Case(kind, [x], {"axis": axis} | self.some(keepdims=0) | last)

    def case_elements(self):
        kind = self.kind("GatherElements ScatterElements ScatterND")
        x = self.array(self.shape(1, 3, False), self.one(*NUMBERS))
        axis = 0 if kind == "ScatterND" else self.axis(x.ndim)
        reductions = ["add", "mul"] * (self.opset >= 16) + ["max", "min"] * (self.opset >= 18)
        reduction = self.one(None, *reductions) if kind != "GatherElements" else None
        indices = self.rng.random(x.shape).argsort(axis)  # without a reduction, they must differ
        if reduction:
            indices = self.rng.integers(-x.shape[axis], x.shape[axis], x.shape)
        attributes = {"reduction": reduction} if reduction else {}
        if kind == "ScatterND":
            rows = indices.reshape(len(x), -1)[:, :1]
            return Case(kind, [x, rows, self.array(x.shape, x.dtype.type)], attributes)
        indices = indices[tuple(slice(self.between(1, size)) for size in x.shape)]
        updates = [self.array(indices.shape, x.dtype.type)] * (kind == "ScatterElements")
        return Case(kind, [x, indices, *updates], attributes | {"axis": axis})

    def case_from_numbers(self):
        kind, dtype = self.kind("Cast EyeLike NonZero OneHot Range"), self.one(*NUMBERS)
        if kind == "Range":
            ends = [self.array((), dtype, -9, 9) for _ in range(2)]
            return Case(kind, [*ends, np.asarray(self.one(-2.5, 1, 3.5), dtype)])
        if kind == "OneHot":
            indices = self.array(self.shape(1, 3, False), np.int64, -6, 6)
            inputs = [indices, np.int64([4]), self.array([2], np.float32)]
            return Case(kind, inputs, self.some(axis=self.axis(indices.ndim + 1)))
        if kind == "EyeLike":
            x = self.array(self.shape(2, 2, False), dtype)
            return Case(kind, [x], self.some(k=self.between(-3, 3)))
        if kind == "NonZero":
            return Case(kind, [self.array(self.shape(1, 3), self.one(np.int64, np.bool_), -2, 2)])
        return Case(
            kind, [self.anything()], {"to": helper.np_dtype_to_tensor_dtype(np.dtype(dtype))}
        )

    def case_einsum(self):
        sizes, dtype = dict(zip("abcde", self.several(5, 1, 4), strict=True)), self.one(*REALS)
        terms = [self.rng.permutation(list(sizes))[: self.between(1, 3)] for _ in range(3)]
        terms = ["".join(term) for term in terms[: self.between(1, 3)]]
        letters = self.rng.permutation(sorted(set("".join(terms))))
        output = "".join(letters[: self.between(0, len(letters))])
        batch = self.one([], [2])
        inputs = [self.array(batch + [sizes[letter] for letter in term], dtype) for term in terms]
        dots = "..." * len(batch)
        equation = ",".join(dots + term for term in terms) + self.one("", f"->{dots}{output}")
        return Case("Einsum", inputs, {"equation": equation})

    def case_stft(self):
        size = self.between(2, 8)
        signal = self.array([2, size + self.between(0, 9), 1], np.float32, -1, 1)
        inputs = [signal, np.asarray(self.between(1, 4)), self.array([size], np.float32, 0, 1)]
        return Case("STFT", inputs, self.some(onesided=0))

    def case_attention(self):
        shared, width, queries, keys = self.several(4, 1, 3)
        heads = shared * self.between(1, 2)
        shapes = [(heads, queries, width), (shared, keys, width), (shared, keys, 2)]
        inputs = [self.array([2, *shape], np.float32, -1, 1) for shape in shapes]
        attributes = self.some(is_causal=1, scale=0.3, softcap=0.5)
        if self.between(0, 1):
            inputs = [x.swapaxes(1, 2).reshape(2, x.shape[2], -1) for x in inputs]
            attributes |= {"q_num_heads": heads, "kv_num_heads": shared}
        mask = self.array([queries, keys], self.one(np.bool_, np.float32))
        return Case("Attention", [*inputs, self.one(mask, None)], attributes)


# The first opset in which a family's operators have all the forms that it draws.
SINCE = {"case_einsum": 12, "case_broadcast": 13, "case_clip": 13}
SINCE |= {"case_stft": 17, "case_attention": 23}
FAMILIES = [name for name in vars(Draw) if name.startswith("case_")]


def draw_cases(opset, each):
    draw = Draw(opset, opset)
    families = [family for family in FAMILIES if opset >= SINCE.get(family, 0)]
    return [getattr(draw, family)() for family in families for _ in range(each)]


def recurrent_case(rng, kind, direction, is_usual, limits=(7, 5, 20, 20)):
    """The usual forms are fused, and the others run step by step."""
    steps, cases, size, width = rng.integers(1, limits).tolist()
    sides, gates = 1 + (direction == "bidirectional"), {"RNN": 1, "GRU": 3, "LSTM": 4}[kind]

    def draw(*shape, chance=1.0):
        return rng.uniform(-0.6, 0.6, shape).astype(np.float32) if rng.random() < chance else None

    def unusual():
        return not is_usual and rng.random() < 0.4

    inputs = [draw(steps, cases, size), *(draw(sides, gates * width, n) for n in (size, width))]
    inputs.append(draw(sides, 2 * gates * width, chance=0.6))
    inputs.append(rng.integers(1, steps + 1, cases, np.int32) if unusual() else None)
    inputs.append(draw(sides, cases, width, chance=0.5))
    attributes = {"hidden_size": width, "direction": direction}
    if kind == "LSTM":
        inputs += [draw(sides, cases, width, chance=0.5), draw(sides, 3 * width, chance=unusual())]
        attributes["input_forget"] = int(unusual())
    if kind == "GRU":
        attributes["linear_before_reset"] = int(not unusual())
    if unusual():
        attributes["clip"] = 0.3
    if unusual():
        others = {"RNN": ["Softplus"], "GRU": ["Tanh"], "LSTM": ["Relu", "Sigmoid"]}[kind]
        first = ["HardSigmoid"] * (kind != "RNN")
        attributes["activations"] = (first + others) * sides
        if first:
            attributes["activation_alpha"] = [0.3, 0.1][:sides]
            attributes["activation_beta"] = [0.4, 0.6][:sides]
    elif kind == "RNN" and rng.random() < 0.5:
        attributes["activations"] = ["Relu"] * sides
    return Case(kind, inputs, attributes, 2 + (kind == "LSTM"))


def parsed(body, output="y"):
    """A model from ONNX's text form, which may read the input x and the constants zero and two."""
    header = f'<ir_version: 9, opset_import: ["" : 18]> g (float[2, 3] x) => ({output})'
    constants = "zero = Constant<value = int64 {0}>() two = Constant<value = int64 {2}>()"
    return parser.parse_model(f"{header} {{ {constants} {body} }}")


PROGRAMS = {
    "if": """total = ReduceSum<keepdims = 0>(x) limit = Constant<value = float {0}>()
        positive = Greater(total, limit)
        y = If(positive) <then_branch = a () => (float[2, 3] r) { r = Mul(x, x) },
                          else_branch = b () => (float[3, 2] s) { s = Transpose(x) }>""",
    "counted loop": """last, y = Loop(two, "", x) <body = b (int64 i, bool go, float[2, 3] state)
        => (bool on, float[2, 3] next, float[3] row)
        { on = Identity(go) next = Mul(state, x) row = Gather(next, i) }>""",
    "conditional loop": """yes = Constant<value = bool {1}>()
        y = Loop("", yes, x) <body = b (int64 i, bool go, float[2, 3] state)
        => (bool on, float[2, 3] next)
        { next = Add(state, state) size = ReduceL1<keepdims = 0>(next)
          limit = Constant<value = float {300}>() on = Less(size, limit) }>""",
    "loop that fills a sequence": """empty = SequenceEmpty()
        columns = SplitToSequence<axis = 1, keepdims = 0>(x) count = SequenceLength(columns)
        full = Loop(count, "", empty) <body = b (int64 i, bool go, seq(float[2]) list)
        => (bool on, seq(float[2]) longer)
        { on = Identity(go) item = SequenceAt(columns, i)
          longer = SequenceInsert(list, item, zero) }>
        y = ConcatFromSequence<axis = -1, new_axis = 1>(full)""",
    "uneven parts": """parts = SplitToSequence<axis = -1>(x, two) back = Neg(two)
        first = SequenceAt(parts, back) more = SequenceInsert(parts, first)
        y = ConcatFromSequence<axis = 1>(more)""",
    "listed parts": """sizes = Constant<value = int64[3] {1, 0, 2}>()
        parts = SplitToSequence<axis = 1>(x, sizes) last = SequenceAt(parts, two)
        both = SequenceConstruct(last, x) y = ConcatFromSequence<axis = 1>(both)""",
}
