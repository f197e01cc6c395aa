"""Seeds for the .tflite reader, and changes that keep a file's flatbuffer sound."""

import math
import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

import flatbuffers
import numpy as np
import tflite
from ai_edge_litert import schema_py_generated as schema

from micrort import Builder
from micrort.formats.samples.options import Reading, with_record
from micrort.formats.tflite.offline_plan import ONLINE, with_plan
from micrort.formats.tflite.reader import read_tflite
from micrort.formats.tflite.writer import write_tflite
from micrort.graph import ABSENT, Graph, Node, Quantization, TensorSpec
from micrort.ops import OPERATORS
from micrort.ops.ethos_u import ETHOS_U
from tests.formats.tflite import test_compression as compression
from tests.formats.tflite.test_signatures import two_signatures
from tests.loading import test_run_time_layout as run_time_layout
from tests.loading.test_list_updates import running_totals
from tests.passes.test_transposes import ChannelsFirst
from tests.support import cases
from tests.support import keras_loops as loops
from tests.support.cases.draw import GENERATORS, make_case
from tests.support.random_graphs import random_graph
from tools.fuzzing import edges
from tools.fuzzing.readers.custom_options import changed_options
from tools.fuzzing.trial import small_model, try_model

_TYPES = ("int8", "int8", "int16", "int32", "float32", "uint8", "int64", "bool", "float16")
_RARE_TYPES = ("float64", "uint16", "uint32", "uint64", "complex64")
_ENUMS = (tflite.ActivationFunctionType, tflite.Padding, tflite.MirrorPadMode, tflite.TensorType)
_MOST_STORED = 20_000  # elements; a constant that grows beyond this becomes an input


def seeds() -> Iterator[bytes]:
    for module in pkgutil.iter_modules(cases.__path__):
        import_module(f"{cases.__name__}.{module.name}")
    for name, generator in GENERATORS.items():
        count = 1 if generator.__module__.endswith("arithmetic") else 2
        yield from (make_case([name], seed).data for seed in range(count))
    for seed in range(8):
        yield random_graph(seed, "float32" if seed % 4 == 0 else "int8", layers=2).data
    yield from (write_tflite(ChannelsFirst(seed, "int8").grow(5)) for seed in range(8))
    for cell, sequences in product((loops.lstm, loops.gru, loops.simple_rnn), (False, True)):
        yield loops.network(partial(loops.layer, cell=cell, sequences=sequences))
    yield running_totals(3).source
    for op, options, shape, result, runs in run_time_layout.CASES:
        yield run_time_layout.model_of(op, options, shape, result, runs[0])
    for op in ("CONV_2D", "float"):
        plain, axis = compression.layer(op, 3)
        yield compression.compressed(plain, 3, axis)
        yield compression.listed_in_metadata(plain, 3, axis)
    yield two_signatures()
    small = small_model()
    yield with_plan(small.source, [ONLINE] * len(read_tflite(small.source).tensors))
    yield write_tflite(with_record(small.graph, [Reading(pixels="0..1", columns=["a"])]))
    yield _for_ethos_u()


def _for_ethos_u() -> bytes:
    builder = Builder()
    commands = [builder.constant(np.zeros(16, np.uint8)) for _ in range(2)]
    operands = [*commands, *(builder.input((64,), "uint8") for _ in range(3))]
    builder.output(*builder.node(ETHOS_U, operands, [TensorSpec((8,), "int8")], custom=True))
    return with_plan(builder.to_bytes(), [ONLINE, ONLINE, 0, 0, 0, 16])


def try_out(data: bytes, work: Path) -> None:
    try_model(data, "square" if b"square\0" in data else None)  # one of `two_signatures`


def mutate(data: bytes, random: Random) -> bytes:
    if random.random() < 0.2:
        return _with_field_changed(data, random)
    main = read_tflite(data)
    graphs = [main, *main.subgraphs]
    for _ in range(random.choice((1, 1, 1, 2, 3))):
        number = random.randrange(len(graphs))
        graphs[number] = _Editor(graphs[number], random).changed()
    changed = replace(graphs[0], subgraphs=tuple(graphs[1:]), metadata=main.metadata)
    return write_tflite(changed)


def _with_field_changed(data: bytes, random: Random) -> bytes:
    """Any field of the schema, also those that a Graph lacks: buffers, signatures, metadata."""
    model = schema.ModelT.InitFromPackedBuf(data)
    table, field = random.choice([(each, key) for each in _tables(model) for key in vars(each)])
    old = getattr(table, field)
    choices: list[Any] = [None, random.choice(edges.INTEGERS)]
    if isinstance(old, np.ndarray):
        choices = [None, old[1:], np.tile(old, 2), *[edges.spoiled(old, random)] * 3]
    elif isinstance(old, list):
        choices = [None, [], old[1:], old[::-1], old * 2]
    elif isinstance(old, bytes):
        choices = [None, b"\xff", random.choice(edges.TEXTS)]
    setattr(table, field, random.choice(choices))
    packer = flatbuffers.Builder()
    packer.Finish(model.Pack(packer), b"TFL3")
    return bytes(packer.Output())


def _tables(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _tables(item)
    elif type(value).__module__ == schema.__name__:
        yield value
        yield from _tables(list(vars(value).values()))


class _Editor:
    """A change to one tensor is often made to all that are like it, so that the nodes agree."""

    def __init__(self, graph: Graph, random: Random) -> None:
        self.graph, self.random, self.pick = graph, random, random.choice
        self.tensors, self.nodes = list(graph.tensors), list(graph.nodes)
        self.inputs, self.outputs = list(graph.inputs), list(graph.outputs)
        self.everywhere = random.random() < 0.6

    def changed(self) -> Graph:
        often = [self.length, self.quantization, self.option, self.values]
        seldom = [self.rank, self.type, self.storage, self.operands, self.operator, self.ends]
        self.pick([*often * 3, *seldom, self.follower, self.relabelling, self.name])()
        parts = (self.tensors, self.nodes, self.inputs, self.outputs)
        return Graph(*map(tuple, parts), name=self.graph.name)

    def any_tensor(self) -> int:
        return self.random.randrange(len(self.tensors))

    def alike(self, chosen: int, key: Any) -> list[int]:
        wanted = key(self.tensors[chosen])
        same = [index for index, spec in enumerate(self.tensors) if key(spec) == wanted]
        return same if self.everywhere else [chosen]

    def update(self, index: int, **fields: Any) -> None:
        self.tensors[index] = replace(self.tensors[index], **fields)

    def reshape(self, index: int, shape: list[int]) -> None:
        spec = self.tensors[index]
        self.update(index, shape=shape)
        if spec.quantization and spec.quantization.per_channel:
            axis = spec.quantization.axis
            count = shape[axis] if axis < len(shape) and 0 < shape[axis] < _MOST_STORED else 1
            scales = np.resize(spec.quantization.scales, count)
            self.update(index, quantization=Quantization(scales, 0, axis))
        if spec.constant and math.prod(shape) <= _MOST_STORED:
            self.update(index, data=np.resize(spec.data, shape))
        elif spec.constant:
            self.update(index, data=None)
            self.inputs.append(index)

    def length(self) -> None:
        chosen = self.pick([*self.inputs, self.any_tensor()])
        axis = self.random.randrange(self.tensors[chosen].rank)
        old, new = self.tensors[chosen].shape[axis], self.pick(edges.LENGTHS)
        for index, spec in enumerate(self.tensors):
            shape = [new if self.everywhere and n == old > 1 else n for n in spec.shape]
            if index == chosen:
                shape[axis] = new
            if tuple(shape) != spec.shape:
                self.reshape(index, shape)

    def rank(self) -> None:
        chosen = self.any_tensor()
        shape = list(self.tensors[chosen].shape)
        new = self.pick(([], shape[1:], [1, *shape], [*shape, 2], ([1] * 8 + shape)[-8:]))
        for index in self.alike(chosen, lambda spec: spec.shape):
            self.reshape(index, new)

    def type(self) -> None:
        dtype = self.pick(_TYPES * 3 + _RARE_TYPES)
        for index in self.alike(self.any_tensor(), lambda spec: spec.dtype):
            spec = self.tensors[index]
            self.update(index, dtype=dtype, data=spec.data.astype(dtype) if spec.constant else None)
            if self.everywhere and dtype in ("int8", "int16", "uint8"):
                self.update(index, quantization=Quantization(spec.scale or 0.01))

    def quantization(self) -> None:
        chosen = self.any_tensor()
        spec = self.tensors[chosen]
        old = spec.quantization or Quantization(0.01)
        axis = self.random.randrange(spec.rank or 1)
        channels = min([*spec.shape[axis : axis + 1], _MOST_STORED]) if spec.rank else 1
        point = self.pick((-128, 127, 1, -1, 255, -32768, 32767, 1 << 31, -(1 << 62)))
        factor = 2.0 ** self.random.randint(-32, 32)
        new = self.pick(
            [
                None,
                Quantization(
                    edges.spoiled(np.float32(old.scales), self.random), old.zero_points, old.axis
                ),
                *[Quantization(np.float32(old.scales) * factor, old.zero_points, old.axis)] * 3,
                *[Quantization(old.scales, point, old.axis)] * 2,
                Quantization(np.linspace(1, 2, channels) * old.scales[0], old.zero_points[0], axis),
            ]
        )
        for index in self.alike(chosen, lambda each: each.quantization):
            self.update(index, quantization=new)

    def values(self) -> None:
        index = self.pick([at for at, spec in enumerate(self.tensors) if spec.constant])
        self.update(index, data=edges.spoiled(self.tensors[index].data, self.random))

    def storage(self) -> None:
        """Between input, constant and variable."""
        index = self.any_tensor()
        spec, kind = self.tensors[index], self.pick(("input", "constant", "variable", "both"))
        self.inputs = [each for each in self.inputs if each != index]
        self.inputs += [index] * (kind in ("input", "both"))
        self.update(index, data=None, variable=kind in ("variable", "both"))
        if kind == "constant" and spec.size <= _MOST_STORED:
            self.update(index, data=np.resize([1, 0, 2], spec.shape).astype(spec.dtype))

    def name(self) -> None:
        self.update(self.any_tensor(), name=self.pick(edges.TEXTS))

    def option(self) -> None:
        at = self.pick([at for at, node in enumerate(self.nodes) if node.options])
        options = self.nodes[at].options
        field = self.pick(list(options))
        self.nodes[at] = replace(
            self.nodes[at], options={**options, field: self.like(options[field])}
        )

    def like(self, value: Any) -> Any:
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            return self.pick(edges.INTEGERS)
        if isinstance(value, float):
            return edges.real(self.random)
        if isinstance(value, bytes):
            return changed_options(value, self.random)
        if isinstance(value, tuple):
            return self.pick((value[1:], (*value, self.like(0)), (self.like(0), *value[1:])))
        enum = next((each for each in _ENUMS if hasattr(each, value.upper())), None)
        return self.pick(
            [name.lower() for name in vars(enum) if name.isupper()] if enum else edges.TEXTS
        )

    def operands(self) -> None:
        at = self.random.randrange(len(self.nodes))
        side = self.pick(("inputs", "inputs", "inputs", "outputs", "intermediates"))
        indices = list(getattr(self.nodes[at], side))
        start = self.random.randint(0, len(indices))
        new = self.pick(([], [ABSENT], [self.any_tensor()], indices[:1], indices[:1] * 40))
        indices[start : start + self.pick((0, 1, 1, 1, 99))] = new
        self.nodes[at] = replace(self.nodes[at], **{side: tuple(indices)})

    def operator(self) -> None:
        at = self.random.randrange(len(self.nodes))
        self.nodes[at] = replace(self.nodes[at], op=self.pick(sorted(OPERATORS)), options={})

    def ends(self) -> None:
        self.outputs = [*self.outputs[self.pick((0, 0, 1)) :], self.any_tensor()]

    def relabelling(self) -> None:
        """A node reads its input under another scale, which no rewrite may lose."""
        at = self.random.randrange(len(self.nodes))
        source, *others = self.nodes[at].inputs
        spec, view = self.tensors[source], len(self.tensors)
        scale = Quantization(spec.scale * self.random.uniform(0.5, 2), self.pick((0, 0, 9)))
        self.tensors.append(TensorSpec(spec.shape, spec.dtype, scale))
        self.nodes[at] = replace(self.nodes[at], inputs=(view, *others))
        self.nodes.insert(at, Node("CAST", (source,), (view,)))

    def follower(self) -> None:
        """Another node on an output, for the rewrites to meet."""
        source = self.outputs[-1]
        op = self.pick(("RELU", "ADD", "MUL", "CONCATENATION", "SQUEEZE", "LOGISTIC", "QUANTIZE"))
        inputs = (source, self.pick((source, self.any_tensor())))[: OPERATORS[op].inputs[1]]
        spec = self.tensors[source]
        self.outputs[-1] = len(self.tensors)
        self.tensors.append(TensorSpec(spec.shape, spec.dtype, spec.quantization))
        self.nodes.append(Node(op, inputs, (self.outputs[-1],)))
