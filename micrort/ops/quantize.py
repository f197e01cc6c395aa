"""QUANTIZE and DEQUANTIZE."""

from micrort.ops.elementwise import Elementwise, Formula
from micrort.ops.kernel import suffix
from micrort.ops.operator import Site, register, require
from micrort.ops.requantize import Requantizer, affine, centred
from micrort.ops.tflm_kernel import Preparation, TflmKernel

_OUTPUT_TYPES = {
    "int8": ("int8", "uint8", "int16", "int32"),
    "uint8": ("int8", "uint8"),
    "int16": ("int8", "int16", "int32"),
    "int32": ("int8", "int16"),
    "float32": ("int8", "uint8", "int16"),
}


def requantization(site: Site, input_zero: int, output: Requantizer) -> Formula:
    return Formula(
        lambda x: output(centred(x, input_zero)),
        f"mrt_requantize_{suffix(site.input())}_{suffix(site.output)}",
        {"input_zero": input_zero, "output": output},
    )


@register("QUANTIZE")
class Quantize(Elementwise):
    options_table = "QuantizeOptions"
    types = tuple(_OUTPUT_TYPES)
    versions = {"int16": 2}
    tflm = TflmKernel(code=4, data=32)

    def formula(self, site: Site) -> Formula:
        source, result = site.input(), site.output
        allowed = _OUTPUT_TYPES[source.dtype.name]
        require(
            result.dtype.name in allowed,
            f"it turns {source.dtype} into {', '.join(allowed)}, not {result.dtype}",
        )
        scale, zero = affine(result, "output")
        if source.dtype.kind == "f":
            function = f"mrt_quantize_{suffix(result)}"
            return Formula(result.quantize, function, {"scale": scale, "zero": zero})
        input_scale, input_zero = affine(source, "input")
        return requantization(site, input_zero, Requantizer.of(input_scale / scale, result))

    def prepare_tflm(self, site: Site, step: Preparation) -> None:
        step.open(*site.inputs, *site.outputs)
        pair = (site.input().dtype.name, site.output.dtype.name)
        step.require(pair != ("float32", "uint8"), "TFLM does not turn float32 into uint8")


@register("DEQUANTIZE")
class Dequantize(Elementwise):
    options_table = "DequantizeOptions"
    types = ("int8", "uint8", "int16")
    versions = {"int8": 2, "int16": 3}
    tflm = TflmKernel(code=3, data=32)

    def formula(self, site: Site) -> Formula:
        source, result = site.input(), site.output
        require(result.dtype == "float32", f"its output must be float32, not {result.dtype}")
        scale, zero = affine(source, "input")
        function = f"mrt_dequantize_{suffix(source)}"
        return Formula(source.dequantize, function, {"scale": scale, "zero": zero})
