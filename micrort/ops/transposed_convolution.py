"""TRANSPOSE_CONV. Each output gathers the inputs that reach it, so no image of sums is kept."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from micrort.graph import Shape, TensorSpec
from micrort.ops import cmsis_nn
from micrort.ops.arguments import integers
from micrort.ops.compose import each_batch
from micrort.ops.fixed_point import integer_range
from micrort.ops.geometry import LONGEST_STRIDE, Geometry, one_of_batch
from micrort.ops.kernel import Kernel, reads, suffix, writes
from micrort.ops.operator import Int8Rule, Operator, Site, register, require
from micrort.ops.step import Step, Window
from micrort.ops.tflm_kernel import WORD, Preparation, TflmKernel
from micrort.ops.weighted import scaling_of
from micrort.ops.weighted_sums import exact_float_type


@register("TRANSPOSE_CONV")
class TransposedConvolution(Operator):
    """Inputs: the output's shape, weights as [out_c, h, w, in_c], the image and maybe a bias.

    A shape that only a run can give is taken from the output's stored one, as in TFLM.
    """

    options_table = "TransposeConvOptions"
    options = {"padding": "same", "stride_w": 1, "stride_h": 1, "fused_activation_function": "none"}
    inputs = (3, 4)
    data_input = 2
    types = ("int8", "int16", "float32")
    versions = {"int8": 3, "int16": 3, "float32": 3}
    int8 = Int8Rule(weights=1, bias=3)
    tflm = TflmKernel(code=8, options=(16, 20), data=72, cmsis_code=16, cmsis_data=76)

    def infer(self, site: Site) -> Sequence[Shape]:
        weights, image = site.input(1), site.input(2)
        shape = integers(site, 0, "shape", 4) if site.input(0).constant else site.output.shape
        require(image.rank == weights.rank == len(shape) == 4, "its tensors must have 4 dimensions")
        require(min(*image.shape, *weights.shape, *shape) > 0, "one of its tensors is empty")
        require(
            (weights.shape[0], weights.shape[3]) == (shape[3], image.shape[3]),
            f"weights {list(weights.shape)} cannot make {list(shape)} of {list(image.shape)}",
        )
        return [(image.shape[0], *shape[1:])]

    def lower(self, site: Site) -> Kernel:
        image, output = one_of_batch(site.input(2)), one_of_batch(site.output)
        weights, bias, shape = site.input(1), site.optional(3), _geometry(site)
        if bias is not None:
            values = site.constant(3, "bias")
            bias = TensorSpec.of(values.astype(np.int64)) if bias.dtype == "int16" else bias
        wide_sums = replace(site, options={**site.options, "quantized_bias_type": "int64"})
        scaling = scaling_of(wide_sums, image, weights, bias)
        exact = exact_float_type(image, weights.size // shape.out_c, centred=True)

        def compute(step: Step) -> None:
            matrix = step.read(2).reshape(-1, shape.in_c).astype(exact).T
            pixels = np.subtract(step.read(0), scaling.input_zero, dtype=exact)
            terms = pixels.reshape(-1, shape.in_c) @ matrix
            terms = terms.reshape(-1, shape.in_w, shape.out_c, shape.filter_h, shape.filter_w)
            sums = np.zeros((step.last - step.first, shape.out_w, shape.out_c), exact)
            top = step.span(0)[0] * shape.stride_h - shape.pad_top - step.first
            for i, j in np.ndindex(shape.filter_h, shape.filter_w):
                rows, ys = _reach(top + i, shape.stride_h, len(terms), len(sums))
                columns, xs = _reach(j - shape.pad_left, shape.stride_w, shape.in_w, shape.out_w)
                sums[ys, xs] += terms[rows, columns, :, i, j]
            step.write(1, scaling.finish(sums.reshape(-1, shape.out_c)))

        stride, taps = shape.stride_h, shape.filter_h
        window = Window(shape.in_h, 1, shape.pad_top + stride - taps, -(-taps // stride), stride)
        kernel = Kernel(
            f"mrt_transposed_conv_{suffix(image)}",
            {"shape": shape, "scaling": scaling},
            compute,
            (reads(image, window), writes(output, Window(shape.out_h)), reads(weights)),
            shape.out_h,
            macs=shape.in_h * shape.in_w * weights.size,
        )
        return each_batch(kernel, site.target, {image: site.input(2), output: site.output})

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        weights, image, bias, output = site.input(1), site.input(2), site.optional(3), site.output
        step.open(output, image, weights)
        step.keep(WORD * weights.shape[0], WORD * weights.shape[0])
        if image.dtype == "int8" and step.cmsis:
            step.scratch(*cmsis_nn.transposed_scratch(_upright(site), step.library))
        elif image.dtype != "float32":  # a sum for each output
            step.scratch(4 * output.nbytes)
        if image.dtype != "float32":
            step.open(image, weights, bias, output)
            clamp = integer_range(site.option("fused_activation_function"), output)
            step.require(
                not step.cmsis or clamp == integer_range("none", output),
                "CMSIS-NN's kernel ignores its activation",
            )
        if image.dtype == "int16":
            if bias and bias.dtype == "int16":  # widened to int64
                step.scratch(4 * bias.nbytes)
            step.require(not bias or bias.dtype != "int32", "TFLM reads an int32 bias as int64")
            step.require(bias or not step.cmsis, "CMSIS-NN's kernel needs a bias for int16 data")
        step.require(not weights.packed, "TFLM's kernel takes no int4 weights")


def _geometry(site: Site) -> Geometry:
    return _upright(site).along_rows()


def _upright(site: Site) -> Geometry:
    """The padding is that of the convolution that would undo this one."""
    sizes, strides = site.input(1).shape[1:3], (site.option("stride_h"), site.option("stride_w"))
    padding = site.option("padding")
    require(padding in ("same", "valid"), "its padding must be same or valid")
    require(
        all(0 < stride <= LONGEST_STRIDE for stride in strides),
        f"strides must be from 1 to {LONGEST_STRIDE}",
    )
    before = []
    for length, size, stride in zip(site.output.shape[1:3], sizes, strides, strict=True):
        steps = (length - (1 if padding == "same" else size)) // stride
        before.append(max(steps * stride + size - length, 0) // 2)
    lengths = (*site.input(2).shape[1:], *site.output.shape[1:])
    return Geometry._make((*lengths, *sizes, *strides, 1, 1, *before))


def _reach(origin: int, stride: int, inputs: int, outputs: int) -> tuple[slice, slice]:
    """The inputs n for which origin + n * stride is an output, and those outputs."""
    first = max(-(origin // stride), 0)
    last = max(min(-((origin - outputs) // stride), inputs), first)
    return slice(first, last), slice(origin + first * stride, origin + last * stride, stride)
