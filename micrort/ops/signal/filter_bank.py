"""From a spectrum to one value a mel channel, less its noise, on a logarithmic scale."""

import math
from collections.abc import Sequence

import numpy as np

from micrort.graph import Array, Shape, TensorSpec
from micrort.kernels.contract import Kernel, reads, require, updates, writes
from micrort.kernels.numpy_step import Fault, KernelFault, NumpyStep
from micrort.ops.built_in_custom import BuiltInCustom, require_types, vector, whole
from micrort.ops.operator import Operator, OpUse, register

MOST_CHANNELS = 4096
GAIN_TABLE_LENGTH = 125  # two values, then a parabola for each power of two up to 2**32
_WORD = (1 << 32) - 1
_INT32 = (1 << 31) - 1
# How far log2 lies above its chord at 128 points between 1 and 2, in 65,536ths.
_SEGMENTS = np.arange(129) / 128
_LOG_BULGE = np.rint(65536 * (np.log2(1 + _SEGMENTS) - _SEGMENTS)).astype(np.uint16)
_LN_2 = round(65536 * math.log(2))


@register("SignalFilterBank")
class FilterBank(BuiltInCustom):
    """Triangular filters. A band's weights fall to one channel, and its unweights rise to the next.

    Inputs: the energies; the weights and unweights; each band's first bin, first weight and width.
    """

    inputs = (6, 6)
    types = ("uint32",)

    def infer(self, use: OpUse) -> Sequence[Shape]:
        return [(whole(use, "num_channels", 1, MOST_CHANNELS),)]

    def lower(self, use: OpUse) -> Kernel:
        source, channels = vector(use), use.output.size
        require_types([use.output, *use.inputs[1:]], "uint64", *["int16"] * 5)
        weights, unweights, *bands = (use.constant(at, "tables").ravel() for at in range(1, 6))
        require(min(map(len, bands)) > channels, f"it needs {channels + 1} bands")
        bins, starts, widths = (each[: channels + 1].astype(np.int64) for each in bands)
        widths = np.maximum(widths, 0)
        require(
            min(bins.min(), starts.min()) >= 0
            and (bins + widths).max() <= source.size
            and (starts + widths).max() <= min(len(weights), len(unweights)),
            "a band reaches beyond its input or its weights",
        )

        require(min(weights.min(initial=0), unweights.min(initial=0)) >= 0, "a weight is negative")

        def compute(step: NumpyStep) -> None:
            energy = step.read(0)[0].astype(np.int64)
            sums = np.zeros(channels + 2, np.int64)
            for band, (first, start, width) in enumerate(zip(bins, starts, widths, strict=True)):
                sums[band] += energy[first : first + width] @ weights[start : start + width]
                sums[band + 1] += energy[first : first + width] @ unweights[start : start + width]
            step.write(1, sums[1:-1].view(np.uint64))

        params = {
            "channels": channels,
            "terms": int(widths.sum()),
            "bands": np.stack([bins, starts, widths], axis=1).astype(np.int16),
            "weights": weights.view(np.uint16),
            "unweights": unweights.view(np.uint16),
        }
        return Kernel("mrt_filter_bank_u32", params, compute, (reads(source), writes(use.output)))


@register("SignalFilterBankSquareRoot")
class FilterBankRoot(BuiltInCustom):
    """The nearest whole root, shifted right by input 1."""

    inputs = (2, 2)
    types = ("uint64",)

    def lower(self, use: OpUse) -> Kernel:
        source, shift = vector(use), use.input(1)
        require_types([shift, use.output], "int32", "uint32")
        require(shift.size == 1, "its shift must be one value")

        def compute(step: NumpyStep) -> None:
            bits = int(step.read(2)[0, 0])
            if not 0 <= bits < 32:
                raise KernelFault(Fault.DOMAIN)
            roots = [_nearest_root(value) >> bits for value in step.read(0)[0].tolist()]
            step.write(1, np.array(roots, np.uint32))

        operands = reads(source), writes(use.output), reads(shift)
        return Kernel("mrt_channel_root_u64", {"channels": source.size}, compute, operands)


def _nearest_root(value: int) -> int:
    """That of a 32-bit value has 16 bits at most."""
    root = math.isqrt(value)
    return min(root + (value - root * root > root), _WORD if value > _WORD else 0xFFFF)


@register("SignalFilterBankSpectralSubtraction")
class SpectralSubtraction(BuiltInCustom):
    """Takes a running average of each channel off it, and gives that average too."""

    inputs = (1, 2)
    outputs = 2
    types = ("uint32",)

    def own_state(self, use: OpUse) -> Sequence[TensorSpec]:
        return [TensorSpec(vector(use).shape, "uint32", name="noise estimate", variable=True)]

    def infer(self, use: OpUse) -> Sequence[Shape]:
        channels = whole(use, "num_channels", 1, MOST_CHANNELS)
        require(vector(use).size == channels, f"its input must have {channels} channels")
        return [(channels,)] * 2

    def lower(self, use: OpUse) -> Kernel:
        require_types([*use.outputs, use.input(1)], "uint32", "uint32", "uint32")
        channels = use.output.size
        # For even channels, then for odd ones: the new value's weight and the old one's.
        names = ["smoothing", "one_minus_smoothing"]
        names += [f"alternate_{name}" for name in names]
        weights = np.array([whole(use, name, 0, _INT32) for name in names], np.uint32)
        new, old = weights.reshape(2, 2)[np.arange(channels) % 2].T.astype(np.uint64)
        up = whole(use, "smoothing_bits", 0, 31)
        down = whole(use, "spectral_subtraction_bits", 0, 31)
        least = whole(use, "min_signal_remaining", 0, _INT32)
        clamps = bool(whole(use, "clamping", 0, 1, default=0))

        def compute(step: NumpyStep) -> None:
            signal = step.read(0)[0].astype(np.uint64)
            scaled = (signal << up) & _WORD
            noise = ((scaled * new + step.read(3)[0] * old) >> down) & _WORD
            taken = np.minimum(noise, scaled)
            step.write(1, np.maximum((scaled - taken) >> up, (signal * least >> down) & _WORD))
            step.write(2, taken if clamps else noise)
            step.write(3, taken if clamps else noise)

        params = {"channels": channels, "weights": weights, "up": up, "down": down}
        params |= {"least": least, "clamps": clamps}
        operands = reads(use.input()), *map(writes, use.outputs), updates(use.input(1))
        return Kernel("mrt_subtract_noise_u32", params, compute, operands)


@register("SignalPCAN")
class GainControl(BuiltInCustom):
    """Per-channel amplitude normalisation. Inputs: the signal, its noise, and a table of gains."""

    inputs = (3, 3)
    types = ("uint32",)

    def lower(self, use: OpUse) -> Kernel:
        source, noise = vector(use), vector(use, 1)
        require_types([noise, use.input(2), use.output], "uint32", "int16", "uint32")
        require(noise.size == source.size, "its signal and its noise must have one length")
        table, shift = use.constant(2, "gains").ravel(), whole(use, "snr_shift", 0, 63)
        require(len(table) >= GAIN_TABLE_LENGTH, f"its table must have {GAIN_TABLE_LENGTH} gains")

        def compute(step: NumpyStep) -> None:
            gains = _gains(step.read(2)[0].astype(np.int64), table.astype(np.int64))
            ratio = (step.read(0)[0].astype(np.uint64) * gains >> shift) & _WORD
            step.write(1, np.where(ratio < 1 << 13, ratio * ratio >> 20, (ratio >> 6) - 64))

        params = {"channels": source.size, "shift": shift, "gains": table}
        operands = reads(source), writes(use.output), reads(noise)
        return Kernel("mrt_gain_control_u32", params, compute, operands)


def _bit_lengths(values: Array) -> Array:
    lengths: Array = np.frexp(values.astype(np.float64))[1].astype(np.int64)
    return lengths


def _gains(noise: Array, table: Array) -> Array:
    """As C has them: 16 bits, whose sign is carried into an unsigned word."""
    bits = np.maximum(_bit_lengths(noise), 2)
    base, slope, curve = (table[4 * bits - 6 + term] for term in range(3))
    fraction = (noise << 11 >> bits) & 0x3FF
    gains = base + (((curve * fraction >> 5) + (slope << 5)) * fraction + (1 << 14) >> 15)
    gains = np.where(noise <= 2, table[np.minimum(noise, 2)], gains)
    return gains.astype(np.int16).astype(np.uint32).astype(np.uint64)


@register("SignalFilterBankLog")
class FilterBankLog(BuiltInCustom):
    """`output_scale` times the natural logarithm."""

    types = ("uint32",)

    def lower(self, use: OpUse) -> Kernel:
        source = vector(use)
        require_types(use.outputs, "int16")
        shift = whole(use, "input_correction_bits", 0, 31)
        scale = whole(use, "output_scale", 0, _INT32)

        def compute(step: NumpyStep) -> None:
            values = np.maximum((step.read(0).astype(np.int64) << shift) & _WORD, 1)
            exponent = _bit_lengths(values) - 1
            fraction = (values << 16 >> exponent) & 0xFFFF
            low, high = (_LOG_BULGE[(fraction >> 9) + n].astype(np.int64) for n in (0, 1))
            log2 = (exponent << 16) + fraction + low + ((high - low) * (fraction & 511) >> 16)
            natural = (_LN_2 * log2 + (1 << 15)) >> 16
            step.write(1, np.minimum(((scale * natural + (1 << 15)) & _WORD) >> 16, 0x7FFF))

        params = {"channels": source.size, "shift": shift, "scale": scale, "bulge": _LOG_BULGE}
        return Kernel("mrt_channel_log_u32", params, compute, (reads(source), writes(use.output)))


@register("FEATURE_LEVELS")
class FeatureLevels(Operator):
    """micrort's own: each feature as a model's input has it, from a table that it is clamped to."""

    inputs = (2, 2)
    types = ("int16",)

    def lower(self, use: OpUse) -> Kernel:
        source, table = vector(use), use.constant(1, "table").ravel()
        require(table.dtype == use.output.dtype and table.itemsize <= 2, "it gives 8 or 16 bits")
        require(table.size, "its table is empty")

        def compute(step: NumpyStep) -> None:
            step.write(1, table.take(step.read(0), mode="clip"))

        params = {"channels": source.size, "last": len(table) - 1}
        params |= {"level_bytes": table.itemsize}
        operands = reads(source), writes(use.output)
        return Kernel("mrt_feature_levels", {**params, "table": table}, compute, operands)


@register("MEL_FILTER_BANK")
class MelFilterBank(Operator):
    """micrort's own, for float front ends: a matrix of [channels, bins] times a spectrum's powers.

    With `power` 1 it takes magnitudes. Only each channel's run of weights other than 0 is stored.
    """

    inputs = (2, 2)
    types = ("float32",)
    options = {"power": 2}

    def infer(self, use: OpUse) -> Sequence[Shape]:
        shape = use.input(1).shape
        require(
            len(shape) == 2 and 2 * shape[1] == use.input().size, "it needs one weight for each bin"
        )
        return [shape[:1]]

    def lower(self, use: OpUse) -> Kernel:
        require_types([use.input(1), use.output], "float32", "float32")
        matrix, root = use.constant(1, "weights"), use.option("power") == 1
        runs = [np.flatnonzero(row) for row in matrix]
        bands = [(run[0], run[-1] + 1) if run.size else (0, 0) for run in runs]
        kept = [row[first:last] for row, (first, last) in zip(matrix, bands, strict=True)]
        weights = np.concatenate([*kept, np.zeros(1, np.float32)])

        def compute(step: NumpyStep) -> None:
            powers = np.square(step.read(0).reshape(-1, 2)).sum(axis=1)
            step.write(1, matrix @ (np.sqrt(powers) if root else powers))

        params = {"channels": len(matrix), "bins": matrix.shape[1], "terms": len(weights)}
        params |= {"root": root, "bands": np.array(bands, np.uint16), "weights": weights}
        operands = reads(use.input()), writes(use.output)
        return Kernel(
            "mrt_mel_filter_bank_f32", params, compute, operands, scratch=4 * matrix.shape[1]
        )
