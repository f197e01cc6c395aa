"""CONV_2D and DEPTHWISE_CONV_2D."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from micrort.graph import Array, Shape, TensorSpec
from micrort.ops import cmsis_nn, weighted_sums
from micrort.ops.compose import each_batch
from micrort.ops.geometry import Geometry, one_of_batch
from micrort.ops.kernel import Kernel, reads, suffix, writes
from micrort.ops.live_weights import with_weights
from micrort.ops.operator import Int8Rule, Operator, Site, register, require
from micrort.ops.step import Step, Window
from micrort.ops.tflm_kernel import WORD, Preparation, TflmKernel
from micrort.ops.weighted import FloatScaling, Scaling, scaling_of

_SLIDING_OPTIONS = {
    "padding": "same",
    "stride_w": 1,
    "stride_h": 1,
    "fused_activation_function": "none",
    "dilation_w_factor": 1,
    "dilation_h_factor": 1,
}


class Weighted(Operator):
    inputs = (2, 3)
    types = ("int8", "int16", "float32")
    takes_post_ops = True
    versions = {"int8": 3, "int16": 4}

    def scaling(self, site: Site) -> Scaling | FloatScaling:
        return scaling_of(site, site.input(0), site.input(1), site.optional(2))


@register("CONV_2D")
class Convolution(Weighted):
    """Weights are [out_c, h, w, in_c / groups]."""

    options_table = "Conv2DOptions"
    options = _SLIDING_OPTIONS
    int8 = Int8Rule(weights=1, bias=2)
    channel_axis = 0
    tflm = TflmKernel(code=9, options=(28, 28), data=56, cmsis_code=32, cmsis_data=60)

    def geometry(self, site: Site) -> Geometry:
        weights = site.input(1)
        require(weights.rank == 4, f"its weights must have 4 dimensions, not {weights.rank}")
        dilation = (site.option("dilation_h_factor"), site.option("dilation_w_factor"))
        return Geometry.of(site, weights.shape[1:3], weights.shape[self.channel_axis], dilation)

    def infer(self, site: Site) -> Sequence[Shape]:
        shape = self.geometry(site)
        return [(site.input(0).shape[0], shape.out_h, shape.out_w, shape.out_c)]

    def lower(self, site: Site) -> Kernel:
        shape = self.geometry(site).along_rows()
        image, output = one_of_batch(site.input(0)), one_of_batch(site.output)
        make = partial(self.slide, image, output, shape)
        kernel = with_weights(site, make, self.scaling(site), depthwise=self.channel_axis == 3)
        return each_batch(kernel, site.target, {image: site.input(0), output: site.output})

    def slide(
        self,
        image: TensorSpec,
        output: TensorSpec,
        shape: Geometry,
        weights: Array,
        scaling: Scaling | FloatScaling,
    ) -> Kernel:
        depth = weights.shape[3]
        require(
            depth > 0 and shape.in_c % depth == 0 and shape.out_c % (shape.in_c // depth) == 0,
            f"weights {list(weights.shape)} do not suit an input of {shape.in_c} channels",
        )
        return convolution(image, output, shape, weights, scaling)

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        image, weights, output = site.input(0), site.input(1), site.output
        step.open(image, weights, output)
        if image.dtype != "float32" or not step.cmsis:  # a multiplier and a shift a channel
            channels = weights.shape[self.channel_axis]
            step.keep(WORD * channels, WORD * channels)
        step.open(*site.inputs, output)
        weights_in_tflm(site, step)
        if step.cmsis and image.dtype != "float32" and (size := self.cmsis_scratch(site, step)):
            step.scratch(size)

    def cmsis_scratch(self, site: Site, step: Preparation) -> int:
        shape = self.geometry(site)
        if site.input(0).dtype == "int16":
            return cmsis_nn.wide_convolution_scratch(shape, step.library)
        grouped = site.input(1).shape[3] != shape.in_c
        return cmsis_nn.convolution_scratch(shape, grouped, step.library)


@register("DEPTHWISE_CONV_2D")
class Depthwise(Convolution):
    """Weights are [1, h, w, out_c]; output channel c reads input channel c // multiplier."""

    options_table = "DepthwiseConv2DOptions"
    options = _SLIDING_OPTIONS | {"depth_multiplier": 1}
    int8 = Int8Rule(weights=1, weights_axis=3, bias=2)
    versions = {"int8": 3, "int16": 5}
    channel_axis = 3
    tflm = TflmKernel(code=8, options=(28, 28), data=56, cmsis_code=21, cmsis_data=60)

    def slide(
        self,
        image: TensorSpec,
        output: TensorSpec,
        shape: Geometry,
        weights: Array,
        scaling: Scaling | FloatScaling,
    ) -> Kernel:
        require(
            len(weights) == 1 and shape.out_c % shape.in_c == 0,
            f"weights {list(weights.shape)} do not suit an input of {shape.in_c} channels",
        )
        if shape.in_c == 1:  # an ordinary convolution, whose kernels are faster
            return convolution(image, output, shape, weights.transpose(3, 1, 2, 0), scaling)
        taps = np.ascontiguousarray(weights).reshape(shape.filter_h, shape.filter_w, shape.out_c)
        params = {"shape": shape, "weights": taps, "scaling": scaling}
        twin = partial(weighted_sums.depthwise, image, shape, taps, scaling)
        return _sliding("depthwise", params, image, output, twin)

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        super().prepare_tflm(site, step)
        image, bias = site.input(0), site.optional(2)
        step.require(bias or len(site.inputs) == 2, "TFLM crashes on a bias that is marked absent")
        step.require(
            image.dtype != "int16" or not bias or bias.dtype == "int64",
            "TFLM reads the bias of int16 data as int64",
        )

    def cmsis_scratch(self, site: Site, step: Preparation) -> int:
        image, packed = site.input(0), site.input(1).packed
        if image.dtype == "int16":
            return 0
        return cmsis_nn.depthwise_scratch(self.geometry(site), image.shape[0], step.library, packed)


def weights_in_tflm(site: Site, step: Preparation) -> None:
    """The reference kernels unpack int4 weights into scratch. CMSIS-NN reads them as they are."""
    weights = site.input(1)
    if step.cmsis:
        step.require_symmetric(site.input(0), site.output)
    if weights.packed:
        step.require(site.input(0).dtype == "int8", "TFLM takes int4 weights with int8 data only")
        if not step.cmsis:
            step.scratch(weights.size)


def convolution(
    image: TensorSpec,
    output: TensorSpec,
    shape: Geometry,
    weights: Array,
    scaling: Scaling | FloatScaling,
) -> Kernel:
    """A convolution of one image, with weights in the order [out_c, h, w, in_c / groups]."""
    filters = np.ascontiguousarray(weights).reshape(shape.out_c, shape.filter_h, shape.filter_w, -1)
    groups = shape.in_c // filters.shape[3]
    params = {"shape": shape, "groups": groups, "weights": filters, "scaling": scaling}
    twin = partial(weighted_sums.convolution, image, shape, filters, scaling)
    return _sliding("conv", params, image, output, twin)


def _sliding(
    family: str,
    params: dict[str, Any],
    image: TensorSpec,
    output: TensorSpec,
    make_twin: Callable[[], Callable[[Step], None]],
) -> Kernel:
    """The numpy twin is made only if it runs, since it holds the weights again as floats."""
    shape: Geometry = params["shape"]
    twin = cache(make_twin)
    return Kernel(
        f"mrt_{family}_{suffix(image)}",
        params,
        lambda step: twin()(step),
        (reads(image, shape.window), writes(output, Window(shape.out_h))),
        shape.out_h,
        macs=shape.out_h * shape.out_w * params["weights"].size,
    )


def padding_of(site: Site) -> tuple[tuple[int, int], tuple[int, int]]:
    """What either convolution's filter reaches beyond its input: (top, bottom), (left, right)."""
    return Convolution().geometry(site).padding
