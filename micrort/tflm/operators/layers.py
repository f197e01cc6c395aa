"""TFLM's kernels for layers with weights, pools and the like."""

from micrort.base.units import round_up
from micrort.kernels.numerics.fixed_point import integer_range
from micrort.ops import OpUse, find
from micrort.ops.layers.convolution import Convolution, Depthwise
from micrort.ops.layers.transposed_convolution import upright_geometry
from micrort.tflm import cmsis_nn, esp_nn
from micrort.tflm.kernel import (
    REQUANTIZE,
    UP_TO_INT16,
    WORD,
    Preparation,
    TflmKernel,
)

_ESP = "Espressif's kernel"


def _convolution(use: OpUse, context: Preparation) -> None:
    image, weights, output = use.input(0), use.input(1), use.output
    context.open(image, weights, output)
    if image.dtype != "float32" or not context.cmsis:  # a multiplier and a shift a channel
        channels = weights.shape[3 if use.op == "DEPTHWISE_CONV_2D" else 0]
        context.keep(WORD * channels, WORD * channels)
    context.open(*use.inputs, output)
    _weights(use, context)
    if context.cmsis and image.dtype != "float32" and (size := _cmsis_scratch(use, context)):
        context.scratch(size)
    if context.esp:
        _esp_convolution(use, context)


def _esp_convolution(use: OpUse, context: Preparation) -> None:
    image, weights = use.input(0), use.input(1)
    if image.dtype == "int16" and use.op == "CONV_2D":
        context.require(use.optional(2), f"{_ESP} sums int16 data in 32 bits unless it has a bias")
    if image.dtype != "int8":
        return
    if use.op == "DEPTHWISE_CONV_2D":
        shape = Depthwise().geometry(use)
        size = esp_nn.depthwise_scratch(shape, context.library)
        context.stack_bytes = esp_nn.depthwise_stack(shape, context.library)
    else:
        shape = Convolution().geometry(use)
        size = esp_nn.convolution_scratch(shape, context.library)
        by_reference = weights.packed or max(shape.dilation_h, shape.dilation_w) > 1
        context.require(
            by_reference or weights.shape[3] == shape.in_c,
            f"{_ESP} ignores a convolution's groups; give each group a layer of its own",
        )
    if size:
        context.scratch(size)


def _depthwise(use: OpUse, context: Preparation) -> None:
    _convolution(use, context)
    image, bias = use.input(0), use.optional(2)
    multiplier = use.input(1).shape[3] // image.shape[3]
    context.require(
        use.option("depth_multiplier") == multiplier,
        f"TFLM goes by its option depth_multiplier, not by its weights; set that to {multiplier}",
    )
    context.require(bias or len(use.inputs) == 2, "TFLM crashes on a bias that is marked absent")
    context.require(
        image.dtype != "int16" or not bias or bias.dtype == "int64",
        "TFLM reads the bias of int16 data as int64",
    )


def _fully_connected(use: OpUse, context: Preparation) -> None:
    data, weights, output = use.input(0), use.input(1), use.output
    units, depth = weights.shape
    per_channel = data.dtype != "float32" and context.stored[weights].scales > 1
    plain_int8 = data.dtype == "int8" and not weights.packed
    context.open(*use.inputs, output)
    _weights(use, context)
    if per_channel:
        context.keep(WORD * units, WORD * units)
        context.require(
            plain_int8 or not (weights.packed or context.cmsis),
            "a scale for each channel needs int8 weights, and under CMSIS-NN int8 data",
        )
    elif data.dtype != "float32" and (bias := use.optional(2)):
        context.require(
            abs(data.scale * weights.scale - bias.scale) <= 0.02 * output.scale,
            "TFLM needs its bias's scale to be the input's times the weights'",
        )
    if context.esp and data.dtype == "int16":
        bias = use.optional(2)
        context.require(
            not per_channel and (not bias or bias.dtype == "int64"),
            f"{_ESP} takes one scale and an int64 bias for int16 data, and is wrong with others; "
            "quantize to int8",
        )
    if context.library == "esp32s3" and plain_int8 and depth >= 16:  # a sum for each unit
        context.stack_bytes = WORD * units
    if not (context.cmsis and plain_int8):
        return
    if output.rank > 2 and depth % 4 == 0:  # as a convolution, which wants a scale a channel
        if not per_channel:
            context.scratch(2 * WORD * units)
    elif context.library == "helium":  # each filter's sum, which is kept if it cannot change
        fixed = all(context.stored[spec].filled for spec in use.inputs[1:] if spec)
        (context.keep if fixed else context.scratch)(WORD * units)


def _batch_matmul(use: OpUse, context: Preparation) -> None:
    left, right, output = use.input(0), use.input(1), use.output
    context.open(left, right, output)
    # It keeps a transposed copy of each matrix that is not stored as its loops read it.
    for spec, copied in ((left, use.option("adj_x")), (right, not use.option("adj_y"))):
        if copied:
            context.keep(12, WORD * (spec.rank + 1), spec.nbytes)  # description, shape, values
    shape = find(use.op).infer(use)[0]
    context.reshape(output, shape)
    if left.dtype != "float32":
        context.keep(28)  # its scaling
    if context.cmsis:
        context.require(len(shape) <= 4, "CMSIS-NN's kernel takes 4 dimensions, not 5")
        context.require(left.dtype == right.dtype, "CMSIS-NN's kernel takes matrices of one type")
    if context.library == "helium" and left.dtype == "int8":
        context.scratch(WORD * shape[-1])


def _pool(use: OpUse, context: Preparation) -> None:
    image, output = use.input(), use.output
    context.open(image, output)
    context.require(
        abs(image.scale - output.scale) <= 1e-6 and image.zero_point == output.zero_point,
        f"TFLM needs its input and output to have one scale and zero point; {REQUANTIZE}",
    )
    clamps = use.option("fused_activation_function") != "none"
    context.require(
        output.scale or output.dtype == "float32" or not clamps,
        "TFLM divides an activation's bounds by the scale, and it has none; give it the scale 1",
    )


def _average_pool(use: OpUse, context: Preparation) -> None:
    _pool(use, context)
    if context.cmsis:
        context.open(*use.inputs, *use.outputs)
    if context.library == "dsp" and use.input().dtype != "float32":
        context.scratch(WORD * use.input().shape[3])
    if context.library == "esp32s3" and use.input().dtype == "int8" and use.input().shape[3] % 4:
        context.stack_bytes = 2 * use.input().shape[3]


def _l2_pool(use: OpUse, context: Preparation) -> None:
    context.open(*use.inputs, *use.outputs)
    context.reshape(use.output, find(use.op).infer(use)[0])


def _softmax(use: OpUse, context: Preparation) -> None:
    context.open(*use.inputs, *use.outputs)
    if use.input().dtype == "int16":  # two tables of 513 values
        context.keep(1026, 1026)
    if context.esp and use.input().dtype == use.output.dtype == "int8":
        shape = use.input().shape
        room = WORD * shape[1] if len(shape) > 1 else 0  # it takes axis 1 for the classes
        context.scratch(room)
        context.require(
            WORD * shape[-1] <= round_up(room, 16),
            f"{_ESP} writes beyond its scratch where the last axis is longer than axis 1; reshape "
            "to [rows, classes] before it",
        )


def _log_softmax(use: OpUse, context: Preparation) -> None:
    context.open(*use.inputs, *use.outputs)
    if use.input().dtype == "int8":
        context.keep(28)


def _transposed_convolution(use: OpUse, context: Preparation) -> None:
    weights, image, bias, output = use.input(1), use.input(2), use.optional(3), use.output
    context.open(output, image, weights)
    context.keep(WORD * weights.shape[0], WORD * weights.shape[0])
    if image.dtype == "int8" and context.cmsis:
        context.scratch(*cmsis_nn.transposed_scratch(upright_geometry(use), context.library))
    elif image.dtype != "float32":  # a sum for each output
        context.scratch(4 * output.nbytes)
    if image.dtype != "float32":
        context.open(image, weights, bias, output)
        clamp = integer_range(use.option("fused_activation_function"), output)
        context.require(
            not context.cmsis or clamp == integer_range("none", output),
            "CMSIS-NN's kernel ignores its activation; use --kernels reference",
        )
    if image.dtype == "int16":
        if bias and bias.dtype == "int16":  # widened to int64
            context.scratch(4 * bias.nbytes)
        context.require(not bias or bias.dtype != "int32", "TFLM reads an int32 bias as int64")
        context.require(
            bias or not context.cmsis,
            "CMSIS-NN's kernel needs a bias for int16 data; use --kernels reference",
        )
    context.require(not weights.packed, "TFLM's kernel takes no int4 weights")


def _weights(use: OpUse, context: Preparation) -> None:
    """The reference kernels unpack int4 weights into scratch. CMSIS-NN reads them as they are."""
    weights = use.input(1)
    if context.cmsis:
        context.require_symmetric(use.input(0), use.output)
    if weights.packed:
        context.require(use.input(0).dtype == "int8", "TFLM takes int4 weights with int8 data only")
        if not context.cmsis:
            context.scratch(weights.size)


def _cmsis_scratch(use: OpUse, context: Preparation) -> int:
    image, weights = use.input(0), use.input(1)
    if use.op == "DEPTHWISE_CONV_2D":
        if image.dtype == "int16":
            return 0
        shape = Depthwise().geometry(use)
        return cmsis_nn.depthwise_scratch(shape, image.shape[0], context.library, weights.packed)
    shape = Convolution().geometry(use)
    if image.dtype == "int16":
        return cmsis_nn.wide_convolution_scratch(shape, context.library)
    return cmsis_nn.convolution_scratch(shape, weights.shape[3] != shape.in_c, context.library)


KERNELS: dict[str, TflmKernel | None] = {
    "AVERAGE_POOL_2D": TflmKernel(
        code=5, options=(40, 40), data=32, cmsis_code=6, cmsis_data=36, prepare=_average_pool
    ),
    "BATCH_MATMUL": TflmKernel(
        code=11,
        options=(3, 3),
        data=16,
        cmsis_code=16,
        cmsis_data=36,
        rank=5,
        method="AddBatchMatMul",
        symmetric=True,
        prepare=_batch_matmul,
    ),
    "CONV_2D": TflmKernel(
        code=9,
        options=(28, 28),
        data=56,
        cmsis_code=32,
        cmsis_data=60,
        esp_data=60,
        prepare=_convolution,
    ),
    "DEPTHWISE_CONV_2D": TflmKernel(
        code=8,
        options=(28, 28),
        data=56,
        cmsis_code=21,
        cmsis_data=60,
        esp_data=60,
        prepare=_depthwise,
    ),
    "FULLY_CONNECTED": TflmKernel(
        code=7, options=(5, 16), data=48, cmsis_code=22, cmsis_data=72, prepare=_fully_connected
    ),
    "L2_NORMALIZATION": TflmKernel(code=5, options=(1, 4), data=4),
    "L2_POOL_2D": TflmKernel(code=5, options=(40, 40), prepare=_l2_pool),
    "LOG_SOFTMAX": TflmKernel(code=9, prepare=_log_softmax),
    "MAX_POOL_2D": TflmKernel(
        code=5, options=(40, 40), data=32, cmsis_code=6, cmsis_data=36, prepare=_pool
    ),
    "RESIZE_BILINEAR": TflmKernel(code=5, options=(2, 2), constants=(1,)),
    "RESIZE_NEAREST_NEIGHBOR": TflmKernel(
        code=5, options=(2, 2), types=UP_TO_INT16, constants=(1,)
    ),
    "SOFTMAX": TflmKernel(
        code=11,
        options=(4, 4),
        data=56,
        cmsis_code=12,
        cmsis_data=64,
        esp_data=64,
        prepare=_softmax,
    ),
    "TRANSPOSE_CONV": TflmKernel(
        code=8,
        options=(16, 20),
        data=72,
        cmsis_code=16,
        cmsis_data=76,
        prepare=_transposed_convolution,
    ),
}
