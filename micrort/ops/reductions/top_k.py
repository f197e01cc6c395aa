"""TOPK_V2: the greatest elements along the last axis, in descending order, and their indices."""

from collections.abc import Sequence

import numpy as np

from micrort.graph import Shape
from micrort.kernels.contract import Kernel, reads, require, suffix, writes
from micrort.kernels.numpy_step import NumpyStep, Window
from micrort.ops.arguments import integers
from micrort.ops.elementwise.base import require_one_type
from micrort.ops.operator import Operator, OpUse, register


@register("TOPK_V2")
class TopK(Operator):
    """Of equal elements the first ranks first, and a NaN ranks before every number."""

    options_table = "TopKV2Options"
    inputs = (2, 2)
    outputs = 2
    types = ("int8", "int32", "float32")
    versions = {"int8": 2}

    def infer(self, use: OpUse) -> Sequence[Shape]:
        source, (kept,) = use.input(), integers(use, 1, "k", 1)
        require(source.rank and source.size, "its input has no vectors")
        require(
            0 < kept <= source.shape[-1], f"its k must be from 1 to {source.shape[-1]}, not {kept}"
        )
        return [(*source.shape[:-1], kept)] * 2

    def lower(self, use: OpUse) -> Kernel:
        source, (values, indices) = use.input(), use.outputs
        require_one_type(source, values)
        require(indices.dtype == np.int32, f"its indices must be int32, not {indices.dtype}")
        depth, kept, rows = source.shape[-1], values.shape[-1], Window(source.rows)

        def compute(step: NumpyStep) -> None:
            vectors = step.read(0).reshape(-1, depth)
            # numpy sorts upwards, with NaNs last: so the vectors and the result are both reversed.
            ranking = depth - 1 - np.argsort(vectors[:, ::-1], kind="stable")[:, ::-1][:, :kept]
            step.write(1, np.take_along_axis(vectors, ranking, 1))
            step.write(2, ranking)

        return Kernel(
            f"mrt_top_k_{suffix(source)}",
            {"depth": depth, "kept": kept, "vectors": source.size // source.rows // depth},
            compute,
            (reads(source, rows), writes(values, rows), writes(indices, rows)),
            source.rows,
        )
