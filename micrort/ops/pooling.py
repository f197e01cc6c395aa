"""AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D. Stored values are pooled with no rescaling."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property

import numpy as np

from micrort.graph import Array, Shape, TensorSpec
from micrort.ops import fixed_point
from micrort.ops.compose import each_batch
from micrort.ops.geometry import Geometry, one_of_batch
from micrort.ops.kernel import Kernel, carries, reads, suffix, writes
from micrort.ops.operator import Int8Rule, Operator, Site, register, require
from micrort.ops.requantize import affine
from micrort.ops.step import Step, Window
from micrort.ops.tflm_kernel import WORD, Preparation, TflmKernel


class Method(IntEnum):
    """MRT_POOL_* in C."""

    AVERAGE = 0
    MAX = 1
    L2 = 2


class _Pool(Operator):
    options_table = "Pool2DOptions"
    options = {
        "padding": "same",
        "stride_w": 1,
        "stride_h": 1,
        "filter_width": 1,
        "filter_height": 1,
        "fused_activation_function": "none",
    }
    types: tuple[str, ...] = ("int8", "int16", "float32")
    versions = {"int8": 2, "int16": 3}
    int8: Int8Rule | None = Int8Rule("same")
    method: Method

    def geometry(self, site: Site) -> Geometry:
        size = (site.option("filter_height"), site.option("filter_width"))
        require(site.option("padding") in ("same", "valid"), "its padding must be same or valid")
        return Geometry.of(site, size, (1, *site.input().shape)[-1])

    def infer(self, site: Site) -> Sequence[Shape]:
        shape = self.geometry(site)
        return [(site.input().shape[0], shape.out_h, shape.out_w, shape.out_c)]

    def lower(self, site: Site) -> Kernel:
        image, output = one_of_batch(site.input()), one_of_batch(site.output)
        require(
            image.dtype == output.dtype, f"its input is {image.dtype} but its output {output.dtype}"
        )
        if output.quantization and output.dtype.kind == "i":
            affine(output, "output")
        shape = self.geometry(site).along_rows()
        activation = site.option("fused_activation_function")
        limits = (
            fixed_point.float_range(activation)
            if image.dtype.kind == "f"
            else fixed_point.integer_range(activation, output)
        )
        kernel = _Pooling(self.method, shape, image, output, limits).kernel()
        return each_batch(kernel, site.target, {image: site.input(), output: site.output})

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        image, output = site.input(), site.output
        step.open(image, output)
        step.require(
            abs(image.scale - output.scale) <= 1e-6 and image.zero_point == output.zero_point,
            "TFLM needs its input and output to have one scale and zero point",
        )


@register("AVERAGE_POOL_2D")
class AveragePool(_Pool):
    method = Method.AVERAGE
    tflm = TflmKernel(code=5, options=(40, 40), data=32, cmsis_code=6, cmsis_data=36)

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        super().prepare_tflm(site, step)
        if step.cmsis:
            step.open(*site.inputs, *site.outputs)
        if step.library == "dsp" and site.input().dtype != "float32":
            step.scratch(WORD * site.input().shape[3])


@register("MAX_POOL_2D")
class MaxPool(_Pool):
    method = Method.MAX
    tflm = TflmKernel(code=5, options=(40, 40), data=32, cmsis_code=6, cmsis_data=36)


@register("L2_POOL_2D")
class L2Pool(_Pool):
    method = Method.L2
    types = ("float32",)
    int8 = None
    tflm = TflmKernel(code=5, options=(40, 40))

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        step.open(*site.inputs, *site.outputs)
        step.reshape(site.output, self.infer(site)[0])


class _Pooling:
    """One image's pooling: by output rows or, to a single pixel, by input rows."""

    def __init__(
        self,
        method: Method,
        shape: Geometry,
        image: TensorSpec,
        output: TensorSpec,
        limits: tuple[float, float],
    ) -> None:
        self.method, self.shape, self.limits = method, shape, limits
        self.image, self.output = image, output
        self.floats = image.dtype.kind == "f"
        self.sum_type = np.float32 if self.floats else np.int32
        self.combine = np.maximum if method is Method.MAX else np.add
        lowest = -fixed_point.FLOAT_MAX if self.floats else -(1 << 31)
        self.neutral = lowest if method is Method.MAX else 0
        # Of the part of the image under the first window.
        self.height = min(shape.in_h, shape.filter_h - shape.pad_top)
        self.width = min(shape.in_w, shape.filter_w - shape.pad_left)

    def kernel(self) -> Kernel:
        shape, image, output = self.shape, self.image, self.output
        kind = suffix(image)
        low, high = self.limits
        params = {"shape": shape, "method": int(self.method), "low": low, "high": high}
        totals = TensorSpec((shape.in_c,), self.sum_type, name="accumulator")
        saving = image.nbytes - image.nbytes // shape.in_h - totals.nbytes
        if shape.out_h == shape.out_w == 1 and saving > 0:
            count = self.height
            operands = (
                reads(image, Window(shape.in_h)),
                writes(output, Window.at_end(count)),
                carries(totals),
            )
            return Kernel(f"mrt_global_pool_{kind}", params, self._accumulate, operands, count)
        by_rows = (reads(image, shape.window), writes(output, Window(shape.out_h)))
        return Kernel(f"mrt_pool_{kind}", params, self._slide, by_rows, shape.out_h)

    @cached_property
    def _patches(self) -> Callable[[Step, Array], Array]:
        return self.shape.patcher(self.sum_type, self.neutral)

    def _terms(self, step: Step) -> Array:
        values = step.read(0).astype(self.sum_type)
        return values * values if self.method is Method.L2 else values

    def _slide(self, step: Step) -> None:
        shape = self.shape
        patches = self._patches(step, self._terms(step))
        tops = np.arange(step.first, step.last) * shape.stride_h - shape.pad_top
        lefts = np.arange(shape.out_w) * shape.stride_w - shape.pad_left
        heights = np.minimum(tops + shape.filter_h, shape.in_h) - np.maximum(tops, 0)
        widths = np.minimum(lefts + shape.filter_w, shape.in_w) - np.maximum(lefts, 0)
        counts = np.outer(heights, widths)[..., None]
        step.write(1, self._finish(self.combine.reduce(patches, axis=(2, 3)), counts))

    def _accumulate(self, step: Step) -> None:
        channels, width = self.shape.in_c, self.width
        pixels = self._terms(step)[:, : width * channels].reshape(-1, channels)
        totals = step.read(2)[0]  # one row, so this is the accumulator itself
        if step.first == 0:
            totals.fill(self.neutral)
        self.combine(totals, self.combine.reduce(pixels, 0, self.sum_type), out=totals)
        if step.last == self.height:
            step.write(1, self._finish(totals, np.array(step.last * width)))

    def _finish(self, totals: Array, counts: Array) -> Array:
        if self.method is not Method.MAX and self.floats:
            totals = totals / counts.astype(np.float32)
            totals = np.sqrt(totals) if self.method is Method.L2 else totals
        elif self.method is Method.AVERAGE:
            totals = np.sign(totals) * ((np.abs(totals) + counts // 2) // counts)
        return np.clip(totals, *self.limits)
