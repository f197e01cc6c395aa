"""TFLM's Signal kernels and its detection post-processing.

Their memory is read from its source. Their code sizes are estimates.
"""

from micrort.ops import OpUse, find
from micrort.ops.built_in_custom import whole
from micrort.ops.layers.detection import suppression_of
from micrort.ops.signal.queues import Queued
from micrort.tflm.kernel import WORD, Preparation, TflmKernel

_FFT_PLAN_BYTES = 276  # KissFFT's two records, without their tables
_RING_BYTES = 24  # a CircularBuffer, which then holds every sample twice
_SCHEMA_TYPES = {"float32": 0, "int32": 2, "int16": 7}
_SUBTRACTION_SETTINGS = (
    *("alternate_one_minus_smoothing", "alternate_smoothing", "clamping", "min_signal_remaining"),
    *("num_channels", "one_minus_smoothing", "smoothing", "smoothing_bits"),
    "spectral_subtraction_bits",
)


def _require_type_option(use: OpUse, context: Preparation) -> None:
    context.require(
        whole(use, "T", 0, 255, default=0) == _SCHEMA_TYPES[use.input().dtype.name],
        "TFLM needs its option T to name its input's type",
    )


def _fft(use: OpUse, context: Preparation) -> None:
    points, point_bytes = whole(use, "fft_length", 0, 1 << 16) // 2, 2 * use.input().dtype.itemsize
    context.keep(_FFT_PLAN_BYTES + 2 * WORD + point_bytes * (points + points * 3 // 2))
    context.open(use.input(), use.output)
    _require_type_option(use, context)
    if use.op == "SignalRfft":
        context.scratch(points * point_bytes)


def _filter_bank(use: OpUse, context: Preparation) -> None:
    context.keep(8 * (use.output.size + 1))
    context.open(*use.inputs, use.output)


def _subtraction(use: OpUse, context: Preparation) -> None:
    context.keep(WORD * use.output.size)
    context.open(use.input(), *use.outputs)


def _queue(use: OpUse, context: Preparation) -> None:
    operator = find(use.op)
    assert isinstance(operator, Queued)
    queue = operator.queue(use)
    context.open(use.input(), *use.outputs)
    if use.op != "SignalStacker":
        context.keep(WORD * queue.lanes, WORD * queue.lanes)
    context.keep_alike(_RING_BYTES + 4 * queue.capacity, queue.lanes)


def _overlap_add(use: OpUse, context: Preparation) -> None:
    frames, lanes = use.input(), use.output.size // use.output.shape[-1]
    context.open(frames, use.output)
    _require_type_option(use, context)
    context.keep(WORD * lanes)
    context.keep_alike(frames.shape[-1] * frames.dtype.itemsize, lanes)


def _detection(use: OpUse, context: Preparation) -> None:
    rules = suppression_of(use)
    a_word_a_box = WORD * rules.boxes
    words = [4, rules.classes + rules.background, 1, 1, rules.most, rules.most, 1, rules.most]
    words += [max(rules.classes, rules.most), min(rules.boxes, rules.most)]
    context.open(*use.inputs)
    context.scratch(rules.boxes, *(a_word_a_box * count for count in words))
    context.require(
        rules.most_a_class or min(rules.labels, rules.classes) == 1,
        "with several classes a box, TFLM writes beyond its outputs; convert the model with "
        "max_classes_per_detection 1",
    )


KERNELS: dict[str, TflmKernel | None] = {
    "CAMERA_LINES": None,
    "FEATURE_LEVELS": None,
    "MEL_FILTER_BANK": None,
    "SLIDE_WINDOW": None,
    "SignalDelay": TflmKernel(
        code=3, data=20, settings=("delay_length",), method="AddDelay", prepare=_queue
    ),
    "SignalEnergy": TflmKernel(
        code=2, data=8, settings=("end_index", "start_index"), method="AddEnergy"
    ),
    "SignalFftAutoScale": TflmKernel(code=2, method="AddFftAutoScale"),
    "SignalFilterBank": TflmKernel(
        code=3, data=36, settings=("num_channels",), method="AddFilterBank", prepare=_filter_bank
    ),
    "SignalFilterBankLog": TflmKernel(
        code=3,
        data=8,
        settings=("input_correction_bits", "output_scale"),
        method="AddFilterBankLog",
    ),
    "SignalFilterBankSpectralSubtraction": TflmKernel(
        code=3,
        data=44,
        settings=_SUBTRACTION_SETTINGS,
        method="AddFilterBankSpectralSubtraction",
        prepare=_subtraction,
    ),
    "SignalFilterBankSquareRoot": TflmKernel(code=3, method="AddFilterBankSquareRoot"),
    "SignalFramer": TflmKernel(
        code=4,
        data=28,
        settings=("frame_size", "frame_step", "prefill"),
        method="AddFramer",
        prepare=_queue,
    ),
    "SignalIrfft": TflmKernel(
        code=28, data=24, settings=("T", "fft_length"), method="AddIrfft", prepare=_fft
    ),
    "SignalOverlapAdd": TflmKernel(
        code=4, data=24, settings=("T", "frame_step"), method="AddOverlapAdd", prepare=_overlap_add
    ),
    "SignalPCAN": TflmKernel(code=3, data=4, settings=("snr_shift",), method="AddPCAN"),
    "SignalRfft": TflmKernel(
        code=28, data=32, settings=("T", "fft_length"), method="AddRfft", prepare=_fft
    ),
    "SignalStacker": TflmKernel(
        code=4,
        data=36,
        settings=("num_channels", "stacker_left_context", "stacker_right_context", "stacker_step"),
        method="AddStacker",
        prepare=_queue,
    ),
    "SignalWindow": TflmKernel(code=2, data=8, settings=("shift",), method="AddWindow"),
    "TFLite_Detection_PostProcess": TflmKernel(
        code=14, data=112, method="AddDetectionPostprocess", prepare=_detection
    ),
}
