"""CAST: stored values as another type, with no regard to scales."""

import numpy as np

from micrort.memory.values import convert
from micrort.ops.copy import copy
from micrort.ops.elementwise import Elementwise, Formula
from micrort.ops.kernel import Kernel, suffix
from micrort.ops.operator import Site, register, require
from micrort.ops.tflm_kernel import UP_TO_INT32, Preparation, TflmKernel

_TYPES = ("bool", "int8", "uint8", "int16", "int32", "uint32", "int64", "float32")


@register("CAST")
class Cast(Elementwise):
    """An integer that is too large wraps. A float saturates at 32 bits, as on an Arm core."""

    types = _TYPES
    tflm = TflmKernel(code=4, options=(2, 8), types=(*UP_TO_INT32, "uint32", "bool"))

    def formula(self, site: Site) -> Formula:
        source, result = site.input(), site.output
        require(result.dtype.name in _TYPES, f"it gives {', '.join(_TYPES)}, not {result.dtype}")
        # A kernel to an integer type is named for the width alone, unless the sign matters.
        kind = {"b": "bool", "f": "f32"}.get(result.dtype.kind, str(8 * result.dtype.itemsize))
        if source.dtype.kind == "f" and result.dtype.kind in "iu":
            through = result.dtype.name if result.dtype.itemsize >= 4 else "int32"
            kind = "u32" if through == "uint32" else kind
            return Formula(lambda x: convert(x, np.dtype(through)), f"mrt_cast_f32_{kind}")
        return Formula(lambda x: x.astype(result.dtype), f"mrt_cast_{suffix(source)}_{kind}")

    def is_view(self, site: Site) -> bool:
        return site.input().dtype == site.output.dtype

    def lower(self, site: Site) -> Kernel:
        return copy(site.input(), site.output) if self.is_view(site) else super().lower(site)

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        step.open(*site.inputs, *site.outputs)
        dtype = site.output.dtype.name
        step.require(dtype in (*UP_TO_INT32, "uint32"), f"TFLM does not cast to {dtype}")
