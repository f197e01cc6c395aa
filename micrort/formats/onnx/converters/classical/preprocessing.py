"""Scalers, encoders and the other steps around a model."""

import numpy as np

from micrort.formats.onnx.call import Call, converts
from micrort.formats.onnx.converters.classical.base import classical, features_of, label_at
from micrort.formats.onnx.converters.elementwise.base import cast
from micrort.formats.onnx.converters.layers.normalization import normalized
from micrort.formats.onnx.converters.movement.reshaping import reshape
from micrort.formats.onnx.converters.movement.slicing import cut
from micrort.formats.onnx.refusal import demand
from micrort.formats.onnx.value import TEXT, Value
from micrort.graph import Array
from micrort.kernels.contract import require, require_choice

_AS_NUMBERS = "encode the categories as integers before the pipeline"


@converts(*classical("Scaler"))
def _scaler(call: Call) -> Value:
    x = cast(call.net, call.x, np.float32)
    for op, name, neutral in (("Sub", "offset", 0), ("Mul", "scale", 1)):
        if ((values := np.array(call.get(name, [neutral]), np.float32)) != neutral).any():
            x = call.node(op, x, values)
    return x


@converts(*classical("Normalizer"), folds=False)
def _normalizer(call: Call) -> Value:
    x, norm = features_of(call), call.get("norm", "MAX")
    require_choice("norm", norm, ("MAX", "L1", "L2"))
    source = call.net.producers.get(x.spec)
    if norm == "L1" and source and source.op == "SOFTMAX" and x.order[-1] == 1:
        return call.x
    size = call.node("ReduceMax" if norm == "MAX" else f"Reduce{norm}", x, [1])
    return reshape(call.net, normalized(call, x, size), call.x.shape)


@converts(*classical("Binarizer"))
def _binarizer(call: Call) -> Value:
    above = call.node("Greater", cast(call.net, call.x, np.float32), call.get("threshold", 0.0))
    return cast(call.net, above, call.x.dtype)


def _matches(call: Call, x: Value, key: Array) -> Value:
    return call.node("IsNaN", x) if np.isnan(key).all() else call.node("Equal", x, key)


@converts(*classical("Imputer"), folds=False)
def _imputer(call: Call) -> Value:
    x, kind = call.x, "float" if call.x.dtype.kind == "f" else "int64"
    missing = np.array(call.get(f"replaced_value_{kind}", 0), x.dtype)
    fills = np.array(call.attributes[f"imputed_value_{kind}s"], x.dtype)
    return call.node("Where", _matches(call, x, missing), fills, x)


@converts(*classical("ArrayFeatureExtractor"), stored=[0], own_shapes=True)
def _extract(call: Call) -> Value:
    x, picks = call.x, call.node("Reshape", call.input(1), [-1])
    require(x.rank > 0, "its input has no features")
    if x.rank == 1 and x.spec.data is not None and x.dtype.kind in "iO":  # a list of classes
        labels = label_at(call, x.spec.data.tolist(), call.node("Unsqueeze", picks, [0]))
        return labels if x.dtype == TEXT else cast(call.net, labels, x.dtype)
    result = call.node("Gather", x, picks, axis=-1)
    return call.node("Unsqueeze", result, [0]) if x.rank == 1 else result


@converts(*classical("FeatureVectorizer"), own_shapes=True)
def _vectorizer(call: Call) -> Value:
    parts = []
    for x, width in zip(call.all_inputs(), call.attributes["inputdimensions"], strict=True):
        part = features_of(call, x)
        part = cut(call.net, part, 1, 0, min(width, part.shape[1]))
        parts.append(call.node("Pad", part, [0, 0, 0, width - part.shape[1]]))
    return call.node("Concat", *parts, axis=1)


@converts(*classical("OneHotEncoder"), own_shapes=True)
def _one_hot(call: Call) -> Value:
    demand(not call.get("cats_strings", []), "its categories are text", _AS_NUMBERS)
    net, categories = call.net, np.array(call.attributes["cats_int64s"], np.int64)
    hits = call.node("Equal", call.node("Unsqueeze", cast(net, call.x, np.int64), [-1]), categories)
    if not call.get("zeros", 1):  # an unknown category stops the run, as an index out of range
        unknown = call.node("Not", call.node("ReduceMax", hits, [-1]))
        one = call.node("Gather", np.ones(1, np.float32), cast(net, unknown, np.int32))
        return call.node("Where", hits, one, 0.0)
    return cast(net, hits, np.float32)


@converts(*classical("LabelEncoder"), folds=False)
def _label_encoder(call: Call) -> Value:
    def listed(kind: str) -> Array:
        for name, dtype in (("int64s", np.int64), ("floats", np.float32), ("tensor", None)):
            if f"{kind}_{name}" in call.attributes:
                return np.asarray(call.attributes[f"{kind}_{name}"], dtype)
        return np.zeros(0, TEXT)

    keys, values = listed("keys"), listed("values")
    demand(TEXT not in (keys.dtype, values.dtype), "it translates text", _AS_NUMBERS)
    call.ignore("default_int64", "default_float", "default_string")  # one is of the values' type
    usual = (
        call.get("default_float", -0.0)
        if values.dtype.kind == "f"
        else call.get("default_int64", -1)
    )
    table = np.append(values, call.get("default_tensor", usual)).astype(values.dtype)
    x = call.node("Unsqueeze", call.x, [-1])
    hits = call.node("Equal", x, keys)
    if np.isnan(keys).any():
        hits = call.node("Or", hits, call.node("And", call.node("IsNaN", x), np.isnan(keys)))
    # After the keys comes one that always matches.
    flags = call.node("Pad", cast(call.net, hits, np.int8), [0, 1], np.int8(1), [-1])
    return call.node("Gather", table, call.node("ArgMax", flags, axis=-1, keepdims=0))


@converts(*classical("ZipMap"), own_shapes=True)
def _zip_map(call: Call) -> Value:
    """The probabilities stay a tensor, in the order of the classes."""
    call.ignore("classlabels_int64s", "classlabels_strings")
    return call.x
