"""`micrort.quantize`: calibrate, convert, then measure the result."""

from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike
from typing_extensions import Unpack

from micrort.base.errors import MicrortError
from micrort.base.files import StrPath, paths_among, require_unread
from micrort.evaluation.accuracy import Classifier
from micrort.evaluation.model_inputs import read_examples
from micrort.formats.samples import (
    SampleOptions,
    Source,
    with_record,
)
from micrort.loading.model import ModelLike
from micrort.options.option import named, parse_choice, require_flags
from micrort.options.options import Options, RunKeywords, require_honoured, with_camera
from micrort.quantizer.evidence import Evidence
from micrort.quantizer.original import read_original
from micrort.quantizer.pipeline import quantize_original
from micrort.quantizer.result import Quantized
from micrort.quantizer.settings import (
    Activations,
    Method,
    QuantizeSettings,
    Weights,
    parse_max_error,
)
from micrort.quantizer.sharing import floats


def quantize(
    model: ModelLike,
    calibration: Source | Sequence[Source],
    *,
    out: StrPath | None = None,
    activations: str = "auto",
    weights: str = "int8",
    max_error: float | str | None = "auto",
    method: str = "auto",
    float_io: bool = False,
    per_tensor_dense: bool = False,
    validation: Source | Sequence[Source] | None = None,
    labels: StrPath | ArrayLike | None = None,
    classes: StrPath | Sequence[str] | None = None,
    reset: bool = False,
    pixels: str | None = None,
    resize: str | None = None,
    input_type: str | None = None,
    columns: Sequence[str] | None = None,
    label_column: str | None = None,
    threshold: float | None = None,
    **options: Unpack[RunKeywords],
) -> Quantized:
    """Turn a float, hybrid or float16-weight model into an integer one.

    Errors are measured on `validation`, or else on the calibration samples; `labels` belong to
    the same samples. `options` are those of `check`, for the sizes before and after and for
    `weights="auto"`. A loss beyond `max_error` raises AnswerLost, and nothing is written.
    """
    require_flags(float_io=float_io, per_tensor_dense=per_tensor_dense, reset=reset)
    require_honoured(quantize, RunKeywords, options)
    chosen = Options.of(**with_camera(options, pixels, resize))
    settings = QuantizeSettings(
        method=parse_choice("method", method, Method),
        activations=parse_choice("activations", activations, Activations),
        weights=parse_choice("weights", weights, Weights),
        max_error=named("max_error", parse_max_error, max_error),
        float_io=float_io,
        per_tensor_dense=per_tensor_dense,
        reset=reset,
    )
    if settings.weights == "auto" and chosen.board is None and chosen.limits.flash is None:
        raise MicrortError("--weights auto needs a flash budget to meet; give --flash or --board")
    source = read_original(model, chosen.changed(stream=None).model)
    original = source.model
    if not any(floats(original.graph, node.outputs) for node in original.graph.nodes):
        if any(spec.quantization for spec in original.graph.tensors):
            raise MicrortError(f"{original.name} is already quantized")
        raise MicrortError(f"{original.name} has nothing to quantize: no layer gives floats")
    if out is not None:
        require_unread(out, original.path, calibration, validation, labels, classes)
    reading = SampleOptions(pixels, resize, input_type, columns, label_column)
    ignore = paths_among([labels, classes])
    stream = chosen.model.stream
    examples = trial = read_examples(calibration, original.graph, stream, reading, ignore)
    source = source._replace(graph=with_record(source.graph, examples.listing.readings))
    if validation is not None:
        trial = read_examples(validation, source.graph, stream, reading, ignore)
    classifier, truth = None, None
    if labels is not None or threshold is not None or Classifier.gives_scores(original.graph):
        classifier = Classifier.of(original.graph, threshold)
        if labels is not None:
            truth = trial.labels(labels, classifier.names(classes), label_column)

    held_out = None if validation is None else trial.samples
    evidence = Evidence(examples.samples, held_out, classifier, truth)
    quantized = quantize_original(
        source, evidence, settings, chosen, str(out or "the quantized model")
    )
    notes = dict.fromkeys([*examples.listing.notes, *trial.listing.notes, *quantized.notes])
    quantized = replace(quantized, notes=tuple(notes))
    if out is not None:
        quantized.save(out)
    return quantized
