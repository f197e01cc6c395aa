"""Element-wise operators and reductions against TFLM, over shapes, options and quantization."""

import numpy as np
import pytest

from micrort.builder import Builder
from micrort.graph import Quantization
from tests.support.cases import arithmetic
from tests.support.cases.draw import generators_of, make_case
from tests.support.oracle import assert_equals_tflm


@pytest.mark.parametrize("name", generators_of(arithmetic))
def test_random_uses_equal_tflm(name):
    for seed in range(40 if name == "arithmetic_between_convolutions" else 8):
        assert_equals_tflm(*make_case([name], seed))


@pytest.mark.parametrize("op", ["ADD", "SUB", "MUL", "SQUARED_DIFFERENCE"])
def test_multipliers_have_tflms_last_bits(op):
    """A ratio of scales taken in float32 would change about one int16 result in 3,000."""
    random = np.random.default_rng(0)
    values = np.arange(-32768, 32768).astype(np.int16)
    for _ in range(3):
        builder = Builder()
        a, b, result = map(Quantization, random.uniform(1e-4, 2e-4, 3))
        inputs = [builder.input(values.shape, "int16", each) for each in (a, b)]
        builder.op(op, inputs, quantization=result)
        assert_equals_tflm(builder.to_bytes(), [[values, random.permutation(values)]])


@pytest.mark.parametrize("op", ["SUB", "MUL", "MAXIMUM", "LESS"])
def test_every_pair_of_bytes_by_broadcasting(op):
    builder, every = Builder(), np.arange(-128, 128).astype(np.int8)
    inputs = [builder.input(shape, "int8", Quantization(0.1, 7)) for shape in ((256, 1), (1, 256))]
    builder.op(op, inputs, dtype="bool" if op == "LESS" else None)
    assert_equals_tflm(builder.to_bytes(), [[every[:, None], every[None]]])
