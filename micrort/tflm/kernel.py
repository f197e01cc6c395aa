"""How to say what TensorFlow Lite Micro (TFLM) allocates for an operator, and what it refuses.

Sizes are those of a 32-bit build of TFLM 90b983c with CMSIS-NN 4ab83cc.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from micrort.base.units import round_up
from micrort.graph import Shape, TensorSpec
from micrort.ops import OpUse

# TFLM's reference kernels, or CMSIS-NN or esp-nn as it is built for each kind of core.
Library = Literal["reference", "plain", "dsp", "helium", "esp32", "esp32s3", "esp32p4"]
CMSIS_NN: tuple[Library, ...] = ("plain", "dsp", "helium")
ESP_NN: tuple[Library, ...] = ("esp32", "esp32s3", "esp32p4")  # the first is for all other chips

ALIGNMENT = 16  # of the arena and of each buffer in it
WORD = 4  # an int, a float or a pointer
INT8_AND_FLOAT = ("int8", "float32")  # all that many kernels take
UP_TO_INT16 = (*INT8_AND_FLOAT, "int16")
UP_TO_INT32 = (*UP_TO_INT16, "int32")
REQUANTIZE = "convert the model as float, and give it to `micrort quantize`"  # a remedy


class Stored(NamedTuple):
    """What TFLM sees of a tensor in the file that a TensorSpec leaves out."""

    shape: Shape  # with any -1
    scales: int  # 0 without quantization
    filled: bool  # its buffer has bytes, which is all that makes a constant


class Request(NamedTuple):
    kind: Literal["open", "keep", "scratch"]
    amount: int  # bytes; for "open", the tensor's scales


@dataclass
class Preparation:
    """Records what a kernel's Prepare asks of the allocator, in its order."""

    library: Library
    stored: Mapping[TensorSpec, Stored]
    handles: dict[TensorSpec, Hashable]  # so far in the model: each one's resource variable
    variables: set[Hashable]  # so far in the model: those that have their memory
    dropped: bool = False  # loading found another way to do the node's work
    cropped: bool = False  # of a SPACE_TO_BATCH_ND: none of its padding reaches a result
    stack_bytes: int = 0  # of arrays on its kernel's stack that grow with the layer
    requests: list[Request] = field(default_factory=list)
    shapes: dict[TensorSpec, Shape] = field(default_factory=dict)  # in place of the file's
    objections: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # how it loses state: a fault, if that is kept

    @property
    def cmsis(self) -> bool:
        return self.library in CMSIS_NN

    @property
    def esp(self) -> bool:
        return self.library in ESP_NN

    def open(self, *specs: TensorSpec | None) -> None:
        """Temporary descriptions of tensors. Their memory returns only when Prepare ends."""
        self.requests += [Request("open", self.stored[spec].scales) for spec in specs if spec]

    def keep(self, *sizes: int) -> None:
        """Buffers that last as long as the interpreter."""
        self.requests += [Request("keep", size) for size in sizes]

    def keep_alike(self, size: int, count: int) -> None:
        """That many such buffers, as two requests, since a small file can declare any count."""
        self.keep(*[size, (count - 1) * round_up(size, ALIGNMENT)][:count])

    def scratch(self, *sizes: int) -> None:
        """Buffers that are planned among the activations, and live while the node runs."""
        self.requests += [Request("scratch", size) for size in sizes]

    def reshape(self, output: TensorSpec, shape: Shape) -> None:
        """The kernel works out an output's shape, in a copy of the file's."""
        self.keep(WORD * (output.rank + 1))
        self.require(len(shape) <= output.rank, "the file gives its output too few dimensions")
        self.shapes[output] = shape

    def require_symmetric(self, *specs: TensorSpec | None) -> None:
        points = [spec.zero_point for spec in specs if spec and spec.dtype == "int16"]
        self.require(not any(points), "TFLM needs the zero point 0 for int16")

    def require_one_scale(self, *specs: TensorSpec | None) -> None:
        self.require(
            len({spec.quantization for spec in specs if spec}) == 1,
            f"TFLM needs its tensors to have one scale and zero point; {REQUANTIZE}",
        )

    def require(self, condition: object, reason: str) -> None:
        """Unless the condition holds, TFLM refuses the node or computes it wrongly.

        The reason ends with a remedy, if there is any but to use micrort's own runtime.
        """
        if not condition:
            self.objections.append(reason)


def open_all(use: OpUse, context: Preparation) -> None:
    context.open(*use.inputs, *use.outputs)


class TflmKernel(NamedTuple):
    """What is the same for every use of an operator in TFLM."""

    code: int  # KiB of flash for all its types, rounded up
    options: tuple[int, int] = (0, 0)  # bytes of parsed options: with 1-byte and 4-byte enums
    data: int = 0  # bytes that its Init keeps
    cmsis_code: int | None = None  # None where it is the same with CMSIS-NN
    cmsis_data: int | None = None
    esp_data: int | None = None  # with esp-nn
    types: tuple[str, ...] = ()  # of the data input; empty for all that micrort takes
    rank: int = 6  # the most dimensions of its tensors
    constants: tuple[int, ...] = ()  # the inputs that must be stored in the file
    settings: tuple[str, ...] = ()  # the custom options that it reads by position, not by name
    symmetric: bool = False  # its int16 tensors must have the zero point 0
    method: str = ""  # of the resolver, where it is not Add and the name in CamelCase
    # Asks for what its Prepare asks for. The shapes that it is given are the file's own.
    prepare: Callable[[OpUse, Preparation], None] = open_all

    def data_bytes(self, library: Library) -> int:
        tuned = self.cmsis_data if library in CMSIS_NN else self.esp_data
        return self.data if library == "reference" or tuned is None else tuned

    def code_bytes(self, library: Library) -> int:
        """esp-nn's code was not measured: it is taken to add as much as CMSIS-NN's does."""
        return 1024 * (self.code if library == "reference" else self.cmsis_code or self.code)
