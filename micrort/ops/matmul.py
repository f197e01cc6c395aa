"""BATCH_MATMUL: matrices in the last two axes, and the other axes broadcast."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from micrort.graph import Shape, TensorSpec
from micrort.ops.boxes import Box
from micrort.ops.dense import FullyConnected
from micrort.ops.elementwise import require_one_type
from micrort.ops.kernel import Kernel
from micrort.ops.operator import Int8Rule, Operator, Site, register, require
from micrort.ops.products import product
from micrort.ops.requantize import factor
from micrort.ops.tflm_kernel import WORD, Preparation, TflmKernel
from micrort.ops.weighted import scaling_of


@register("BATCH_MATMUL")
class BatchMatmul(Operator):
    options_table = "BatchMatMulOptions"
    options = {"adj_x": False, "adj_y": False}  # whether each input is stored transposed
    inputs = (2, 2)
    types = ("int8", "int16", "float32")
    versions = {"int8": 2, "int16": 3}
    int8 = Int8Rule()
    tflm = TflmKernel(
        code=11,
        options=(3, 3),
        data=16,
        cmsis_code=16,
        cmsis_data=36,
        rank=5,
        method="AddBatchMatMul",
        symmetric=True,
    )

    def infer(self, site: Site) -> Sequence[Shape]:
        left, right = _factors(site)
        rank = max(len(left.shape), len(right.shape))
        one, other = ((1,) * (rank - len(box.shape)) + box.shape for box in (left, right))
        pairs = list(zip(one[:-2], other[:-2], strict=True))
        require(
            one[-1] == other[-1] and all(1 in pair or pair[0] == pair[1] for pair in pairs),
            f"{left.spec} and {right.spec} cannot be multiplied",
        )
        return [(*map(max, pairs), one[-2], other[-2])]

    def lower(self, site: Site) -> Kernel:
        (left, right), output = _factors(site), site.output
        one, other, floats = left.spec, right.spec, output.dtype.kind == "f"
        require_one_type(one, other, output)
        require(
            one.dtype != "int16" or not (one.zero_point or other.zero_point or output.zero_point),
            "its int16 tensors must have the zero point 0",
        )
        if not floats:
            factor(other, "second input")
        columns, depth = right.shape[-2:]
        if (
            other.data is not None
            and other.constant
            and other.size == columns * depth
            and (floats or (other.dtype == "int8" and other.zero_point == 0))
            and not site.option("adj_x")
        ):  # a dense layer, whose kernels are faster
            values = other.data if site.option("adj_y") else other.data.swapaxes(-1, -2)
            weights = TensorSpec.of(values.reshape(columns, depth), other.quantization)
            return FullyConnected().lower(site.using("FULLY_CONNECTED", [one, weights], output))
        dense = site.using("FULLY_CONNECTED", [], output)
        as_weights = other if floats else replace(other, dtype=np.dtype("int8"))
        return product(left, right, output, scaling_of(dense, one, as_weights, None, dense=True))

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        left, right, output = site.input(0), site.input(1), site.output
        step.open(left, right, output)
        # It keeps a transposed copy of each matrix that is not stored as its loops read it.
        for spec, copied in ((left, site.option("adj_x")), (right, not site.option("adj_y"))):
            if copied:
                step.keep(12, WORD * (spec.rank + 1), spec.nbytes)  # description, shape, values
        shape = self.infer(site)[0]
        step.reshape(output, shape)
        if left.dtype != "float32":
            step.keep(28)  # its scaling
        if step.cmsis:
            step.require(len(shape) <= 4, "CMSIS-NN's kernel takes 4 dimensions, not 5")
            step.require(left.dtype == right.dtype, "CMSIS-NN's kernel takes matrices of one type")
        if step.library == "helium" and left.dtype == "int8":
            step.scratch(WORD * shape[-1])


def _factors(site: Site) -> tuple[Box, Box]:
    """Both inputs, with the axis that is summed over last."""
    boxes = []
    for position, swap in enumerate((site.option("adj_x"), not site.option("adj_y"))):
        spec = site.input(position)
        require(spec.rank >= 2 and spec.size > 0, f"its input {spec} holds no matrix")
        last = (spec.rank - 1, spec.rank - 2) if swap else (spec.rank - 2, spec.rank - 1)
        boxes.append(Box.of(spec).transpose((*range(spec.rank - 2), *last)))
    return boxes[0], boxes[1]
