"""Linear models and support vector machines."""

from itertools import combinations

import numpy as np

from micrort.formats.onnx.call import Call, converts
from micrort.formats.onnx.converters.classical.base import (
    best_label,
    classes_of,
    classical,
    features_of,
    transformed,
)
from micrort.formats.onnx.converters.elementwise.base import combine
from micrort.formats.onnx.refusal import demand
from micrort.formats.onnx.value import Value
from micrort.graph import Array
from micrort.kernels.contract import require, require_choice


def _floats(call: Call, name: str) -> Array:
    return np.array(call.get(name, []), np.float32)


def _affine(call: Call, x: Value, rows: Array, offsets: Array) -> Value:
    """x @ rows.T + offsets."""
    require(rows.size and rows.size % x.shape[1] == 0, "its coefficients do not suit its input")
    weights = rows.reshape(-1, x.shape[1])
    return call.node("Gemm", x, weights, offsets if offsets.size else None, transB=1)


def _linear_scores(call: Call) -> Value:
    weights, offsets = _floats(call, "coefficients"), _floats(call, "intercepts")
    return _affine(call, features_of(call), weights, offsets)


@converts(*classical("LinearRegressor"), own_shapes=True)
def _linear_regressor(call: Call) -> Value:
    scores = _linear_scores(call)
    require(scores.shape[1] == call.get("targets", 1), "its coefficients do not suit its targets")
    return scores


@converts(*classical("LinearClassifier"), own_shapes=True)
def _linear_classifier(call: Call) -> list[Value]:
    call.ignore("multi_class")  # says how it was trained
    scores, classes = _linear_scores(call), classes_of(call, "classlabels_ints")
    transform = call.get("post_transform", "NONE")
    return [best_label(call, classes, scores), transformed(call, scores, transform)]


def _kernel_values(call: Call) -> Value:
    """Of each sample with each support vector."""
    x, kind = features_of(call), call.get("kernel_type", "LINEAR")
    gamma, offset, degree = map(float, call.get("kernel_params", [0, 0, 0]))
    vectors = _floats(call, "support_vectors")
    require(vectors.size and vectors.size % x.shape[1] == 0, "its vectors do not suit its input")
    if kind == "RBF":  # a vector at a time: no row of the differences need be kept
        samples = call.node("Unsqueeze", x, [1])
        squares = combine(call.net, "SQUARED_DIFFERENCE", samples, vectors.reshape(-1, x.shape[1]))
        distances = call.node("ReduceSum", squares, [2], keepdims=0)
        return call.node("Exp", call.node("Mul", distances, -gamma))
    require_choice("kernel_type", kind, ("LINEAR", "POLY", "RBF", "SIGMOID"))
    products = _affine(call, x, vectors, np.zeros(0))
    if kind == "LINEAR":
        return products
    scaled = call.node("Add", call.node("Mul", products, gamma), offset)
    return call.node("Pow", scaled, degree) if kind == "POLY" else call.node("Tanh", scaled)


@converts(*classical("SVMRegressor"), own_shapes=True)
def _support_vector_regressor(call: Call) -> Value:
    terms = _kernel_values(call) if call.get("n_supports", 0) else features_of(call)
    scores = _affine(call, terms, _floats(call, "coefficients"), _floats(call, "rho"))
    require(scores.shape[1] == 1, "its coefficients do not suit its vectors")
    if call.get("one_class", 0):
        return call.node("Where", call.node("Greater", scores, 0.0), 1.0, -1.0)
    return scores


@converts(*classical("SVMClassifier"), own_shapes=True)
def _support_vector_classifier(call: Call) -> list[Value]:
    """Each pair of classes has a score, whose sign is a vote for one of them."""
    demand(
        not call.get("prob_a", []) + call.get("prob_b", []),
        "it finds its probabilities by iteration",
        "fit it without probability=True; CalibratedClassifierCV around it gives probabilities",
    )
    classes, counts = classes_of(call, "classlabels_ints"), call.get("vectors_per_class", [])
    values = _kernel_values(call)
    require(len(counts) == len(classes) > 1, "it does not have vectors for each class")
    require(sum(counts) == values.shape[1], "its vectors do not suit its classes")
    coefficients = _floats(call, "coefficients").reshape(len(classes) - 1, -1)
    call.net.allow(len(classes) ** 2 // 2 * (values.shape[1] + len(classes)))
    owners = np.arange(len(classes)).repeat(counts)
    pairs = list(combinations(range(len(classes)), 2))
    rows = [(owners == i) * coefficients[j - 1] + (owners == j) * coefficients[i] for i, j in pairs]
    scores = _affine(call, values, np.array(rows), _floats(call, "rho"))
    # The second of a pair has its vote, unless the score is positive.
    firsts, seconds = np.eye(len(classes), dtype=np.float32)[np.array(pairs).T]
    wins = call.node("Where", call.node("Greater", scores, 0.0), 1.0, 0.0)
    label = best_label(call, classes, _affine(call, wins, (firsts - seconds).T, seconds.sum(0)))
    if len(classes) == 2:
        scores = call.node("Mul", scores, np.array([-1, 1], np.float32))
    return [label, scores]
