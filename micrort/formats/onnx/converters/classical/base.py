"""What the models of ai.onnx.ml share: features, scores and labels."""

import math
from collections.abc import Sequence

import numpy as np

from micrort.formats.onnx.call import Call
from micrort.formats.onnx.converters.elementwise.base import cast
from micrort.formats.onnx.converters.movement.reshaping import reshape
from micrort.formats.onnx.intervals import Interval
from micrort.formats.onnx.value import TEXT, Value
from micrort.kernels.contract import require, require_choice


def classical(*names: str) -> list[str]:
    return [f"ai.onnx.ml.{name}" for name in names]


def features_of(call: Call, x: Value | None = None) -> Value:
    """As float32 [samples, features]."""
    x = x or call.x
    require(x.rank > 0, "its input has no features")
    shape = (1, *x.shape) if x.rank == 1 else (x.shape[0], math.prod(x.shape[1:]))
    return reshape(call.net, cast(call.net, x, np.float32), shape)


def transformed(call: Call, scores: Value, transform: str) -> Value:
    require_choice("post_transform", transform, ("NONE", "LOGISTIC", "SOFTMAX"))
    if transform == "NONE":
        return scores
    return call.node("Sigmoid" if transform == "LOGISTIC" else "Softmax", scores)


def classes_of(call: Call, attribute: str) -> Sequence[int | str]:
    """`attribute` has the classes if they are integers."""
    classes: list[int | str] = call.get("classlabels_strings", []) + call.get(attribute, [])
    require(classes, "it has no classes")
    return classes


def label_at(call: Call, classes: Sequence[int | str], positions: Value) -> Value:
    """The classes at these int64 positions. Text cannot be held, so its position stands for it."""
    if isinstance(classes[0], str):
        return positions._replace(stands_for=TEXT)
    inside = call.net.interval(positions.spec).within(Interval(0, len(classes) - 1))
    if inside and list(classes) == list(range(len(classes))):
        return positions
    return call.node("Gather", np.array(classes, np.int64), positions)


def best_label(call: Call, classes: Sequence[int | str], scores: Value) -> Value:
    require(scores.shape[1] == len(classes), "it does not have a score for each class")
    return label_at(call, classes, call.node("ArgMax", scores, axis=1, keepdims=0))
