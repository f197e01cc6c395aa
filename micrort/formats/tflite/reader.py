"""Reading a .tflite file, which may be damaged or hostile, into a Graph."""

import struct
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import tflite

from micrort import ops
from micrort.base.errors import ModelError
from micrort.formats.tflite import newer
from micrort.formats.tflite import schema as schema
from micrort.formats.tflite.compression import Compressed, compressed_tensors
from micrort.formats.tflite.file import Damaged, ModelFile, damage_reported
from micrort.formats.tflite.tensors import Unreadable, read_tensor
from micrort.graph import (
    METADATA_PREFIX,
    Graph,
    Node,
    Signature,
    TensorSpec,
)
from micrort.graph.validate import check_structure
from micrort.ops.compressed import DECODE

# What a newer schema has added is read under these names, and refused on loading.
UNKNOWN_OPERATOR = "BUILTIN_"  # and its number
UNKNOWN_OPTION = "unknown_option"

_OPERATOR_NAMES = {**schema.enum_names(tflite.BuiltinOperator), **newer.OPERATOR_NAMES}
_MOST_LIKELY_VERSION = 16  # a higher number is damage
# TFLM reads a missing table as zeros, such as a stride or a beta of 0. No converter omits these.
_NEEDED_OPTIONS = (
    *("Conv2DOptions", "DepthwiseConv2DOptions", "TransposeConvOptions", "Pool2DOptions"),
    *("DepthToSpaceOptions", "SpaceToDepthOptions", "MirrorPadOptions", "SoftmaxOptions"),
    *("SVDFOptions", "UnidirectionalSequenceLSTMOptions"),
)
_NOTHING = np.zeros((), np.int8)


def is_tflite(data: bytes) -> bool:
    return data[4:8] == schema.IDENTIFIER


def read_tflite(data: bytes, name: str = "the model") -> Graph:
    """The main graph of a .tflite file. Constants are read-only views of `data`."""
    with damage_reported(data, name):
        graph = _Reader(bytes(data), name).read()
    check_structure(graph, name)
    return graph


class _Reader(ModelFile):
    def __init__(self, data: bytes, name: str) -> None:
        super().__init__(data, name)
        self.compressed: dict[tuple[int, int], Compressed] = {}  # by subgraph and tensor
        self.refused: dict[TensorSpec, str] = {}  # stand-ins, each with its cause

    def read(self) -> Graph:
        if schema.VERSION < self.model.Version() < _MOST_LIKELY_VERSION:
            raise ModelError(
                f"{self.name} has version {self.model.Version()} of the .tflite schema, and "
                f"micrort reads version {schema.VERSION}; convert it with an older converter"
            )
        if self.model.Version() != schema.VERSION:
            raise Damaged(f"its schema version is {self.model.Version()}, not {schema.VERSION}")
        count = self.count("subgraphs", self.model.SubgraphsLength())
        if not count:
            raise Damaged("it holds no graph")
        metadata = self.metadata_buffers()
        self.compressed = compressed_tensors(self, metadata)
        main, *others = map(self.graph, range(count))
        self.raise_refusals(_called([main, *others]))
        main, *others = self.with_signatures([main, *others])
        ours = {
            name: self.stored_bytes(self.buffer(number))
            for name, number in metadata.items()
            if name.startswith(METADATA_PREFIX)
        }
        return replace(main, subgraphs=tuple(others), metadata=ours)

    def raise_refusals(self, graphs: list[Graph]) -> None:
        names: dict[str, list[str]] = {}
        for spec in (spec for graph in graphs for spec in graph.tensors if spec in self.refused):
            names.setdefault(self.refused[spec], []).append(spec.name)
        if not names:
            return
        causes = [
            f"{len(group)} tensor(s), such as {group[0]!r}, {cause}"
            for cause, group in names.items()
        ]
        used = (node.op for graph in graphs for node in graph.nodes)
        if unknown := sorted(set(used) - set(ops.OPERATORS)):
            causes.append(f"operators that are not supported: {', '.join(unknown)}")
        raise ModelError(f"{self.name} cannot be run:", causes)

    def with_signatures(self, graphs: list[Graph]) -> list[Graph]:
        count = self.count("entries of metadata and signatures", self.model.SignatureDefsLength())
        for stored in map(self.model.SignatureDefs, range(count)):
            if stored.SubgraphIndex() >= len(graphs):
                raise Damaged(f"a signature is for subgraph {stored.SubgraphIndex()}")
            graph = graphs[stored.SubgraphIndex()]
            signature = Signature(
                self.text(stored.SignatureKey()),
                self.end_names(graph.inputs, stored.Inputs, stored.InputsLength()),
                self.end_names(graph.outputs, stored.Outputs, stored.OutputsLength()),
            )
            graphs[stored.SubgraphIndex()] = replace(graph, signature=signature)
        return graphs

    def end_names(
        self, ends: tuple[int, ...], entry_at: Callable[[int], tflite.TensorMap], count: int
    ) -> tuple[str, ...]:
        """A signature lists names in an order of its own, and may give one tensor several."""
        names: defaultdict[int, list[str]] = defaultdict(list)
        for entry in map(
            entry_at, reversed(range(self.count("entries of metadata and signatures", count)))
        ):
            names[entry.TensorIndex()].append(self.text(entry.Name()))
        return tuple(names[index].pop() if names[index] else "" for index in ends)

    def graph(self, number: int) -> Graph:
        stored = self.model.Subgraphs(number)
        node_count = self.count("nodes", stored.OperatorsLength())
        tensor_count = self.count("tensors", stored.TensorsLength())
        nodes = tuple(self.node(stored.Operators(index), index) for index in range(node_count))
        inputs = self.vector(stored.InputsAsNumpy())
        computed = {*inputs, *(i for node in nodes for i in node.outputs + node.intermediates)}
        encoded = {index for node in nodes if node.op == DECODE for index in node.inputs}
        tensors = tuple(
            self.tensor(stored.Tensors(index), (number, index), index in computed, index in encoded)
            for index in range(tensor_count)
        )
        outputs = self.vector(stored.OutputsAsNumpy())
        return Graph(tensors, nodes, inputs, outputs, name=self.text(stored.Name()))

    def node(self, stored: tflite.Operator, index: int) -> Node:
        if stored.OpcodeIndex() >= self.model.OperatorCodesLength():
            raise Damaged(
                f"node {index} has operator code {stored.OpcodeIndex()} "
                f"of {self.model.OperatorCodesLength()}"
            )
        code = self.model.OperatorCodes(stored.OpcodeIndex())
        number = _operator_number(code)
        custom = number == tflite.BuiltinOperator.CUSTOM
        if custom:
            op = self.text(code.CustomCode())
            options = {"custom_options": self.custom_options(stored)}
        else:
            op = _OPERATOR_NAMES.get(number, f"{UNKNOWN_OPERATOR}{number}")
            options = self.options(stored, op)
        return Node(
            op,
            self.vector(stored.InputsAsNumpy()),
            self.vector(stored.OutputsAsNumpy()),
            options,
            index,
            self.vector(stored.IntermediatesAsNumpy()),
            custom=custom,
        )

    def custom_options(self, stored: tflite.Operator) -> bytes:
        if stored.LargeCustomOptionsOffset() > 1:
            raw = self.span(stored.LargeCustomOptionsOffset(), stored.LargeCustomOptionsSize())
        elif stored.CustomOptionsIsNone():
            return b""
        else:
            raw = stored.CustomOptionsAsNumpy()
        return self.stored_bytes(raw)

    def options(self, stored: tflite.Operator, op: str) -> dict[str, Any]:
        table, fields = None, None
        if stored.BuiltinOptionsType():
            table = schema.enum_names(tflite.BuiltinOptions).get(stored.BuiltinOptionsType())
            fields = stored.BuiltinOptions()
        elif stored.BuiltinOptions2Type():
            table = schema.enum_names(tflite.BuiltinOptions2).get(stored.BuiltinOptions2Type())
            fields = stored.BuiltinOptions2()
        wanted = ops.OPERATORS[op].options_table if op in ops.OPERATORS else ""
        if wanted in _NEEDED_OPTIONS and (table != wanted or fields is None):
            raise Damaged(f"a {op} node lacks its {wanted}")
        if table is None or fields is None:
            return {}
        options = schema.read_options(table, fields)
        if unknown := newer.unknown_fields(table, fields):
            options[UNKNOWN_OPTION] = unknown[0]
        for field, value in options.items():
            if isinstance(value, np.ndarray):
                options[field] = self.vector(value)
            elif isinstance(value, bytes):
                options[field] = self.text(value)
        return options

    def tensor(
        self, stored: tflite.Tensor, place: tuple[int, int], computed: bool, encoded: bool
    ) -> TensorSpec:
        name = self.text(stored.Name())
        try:
            compressed = self.compressed.get(place)
            return read_tensor(
                self, stored, name, computed=computed, encoded=encoded, compressed=compressed
            )
        except Damaged as error:
            raise Damaged(f"tensor {place[1]} {name!r} {error}") from None
        except Unreadable as error:
            stand_in = TensorSpec((), np.int8, name=name, data=None if computed else _NOTHING)
            self.refused[stand_in] = str(error)
            return stand_in


def _called(graphs: list[Graph]) -> list[Graph]:
    """The main graph, and those that it runs. Any other belongs to another signature."""
    numbers, waiting = {0}, [0]
    while waiting:
        callees = {callee for node in graphs[waiting.pop()].nodes for callee in node.callees}
        waiting += [n for n in callees - numbers if 0 < n < len(graphs)]
        numbers.update(waiting)
    return [graphs[number] for number in sorted(numbers)]


def _operator_number(code: tflite.OperatorCode) -> int:
    """The larger of the schema's two fields, as TFLM takes it: a writer may fill only one."""
    # The package's BuiltinCode() hides the newer field whenever it is below 127.
    table = code._tab
    offset = table.Offset(10)
    newer = struct.unpack_from("<i", table.Bytes, table.Pos + offset)[0] if offset else 0
    return int(max(newer, code.DeprecatedBuiltinCode()))
