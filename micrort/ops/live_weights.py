"""Convolutions and dense layers whose weights or bias are known only at run time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from micrort.graph import Array
from micrort.ops.kernel import Kernel, reads, suffix
from micrort.ops.operator import Site, require
from micrort.ops.step import Step
from micrort.ops.weighted import FloatScaling, Scaling

_LARGEST = 1 << 24  # weights; making their kernel costs as much as if they were constant


def with_weights(
    site: Site,
    make: Callable[[Array, Scaling | FloatScaling], Kernel],
    scaling: Scaling | FloatScaling,
    depthwise: bool = False,
) -> Kernel:
    """The kernel that `make` gives for the site's weights, or its like that takes them as views."""
    weights, bias = site.input(1), site.optional(2)
    live_bias = [] if bias is None or bias.constant else [reads(bias)]
    if weights.constant and not live_bias:
        return make(site.constant(1, "weights"), scaling)
    require(weights.size <= _LARGEST, f"it has over {_LARGEST:,} weights that are not constant")
    model = make(np.zeros(weights.shape, weights.dtype), scaling)

    def compute(step: Step) -> None:
        current = scaling.with_bias(step.read(3)[0]) if live_bias else scaling
        make(step.read(2).reshape(weights.shape), current).compute(step)

    shape = model.params["shape"]
    groups = shape.in_c if depthwise else model.params["groups"]
    layout = {
        "shape": shape,
        "groups": groups,
        "channel_step": 1 if depthwise else weights.size // shape.out_c,
        "tap_step": shape.out_c if depthwise else shape.in_c // groups,
        "has_bias": bool(live_bias),
    }
    return replace(
        model,
        function=f"mrt_live_conv_{suffix(site.output)}",
        params={**layout, "scaling": scaling},
        compute=compute,
        operands=(*model.operands, reads(weights), *live_bias),
    )
