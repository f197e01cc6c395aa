"""Files from TFLM's compressor, which the tflite-micro package holds, and in its older form."""

import flatbuffers
import numpy as np
import pytest

import micrort
from micrort import Builder, ModelError, Quantization
from micrort.formats import read_model
from tests.support.oracle import assert_equals_tflm
from tests.support.shared import shared_path

schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
compress, lut, spec = (
    pytest.importorskip(f"tflite_micro.tensorflow.lite.micro.compression.{name}")
    for name in ("compress", "lut", "spec")
)

WEIGHTS = 1  # the tensor
pytestmark = [
    pytest.mark.filterwarnings("ignore:Compression of tensor"),  # these are too small to gain
    pytest.mark.filterwarnings("ignore:it needs TFLM"),
]


def layer(op, bits):
    """With as many values as indices of that width can tell apart."""
    builder, random = Builder(), np.random.default_rng(bits)
    shape, axis = ((1, 3, 3, 4), 3) if op == "DEPTHWISE_CONV_2D" else ((5, 3, 3, 4), 0)
    values = random.choice(random.integers(-127, 128, 1 << bits), shape)
    if op == "float":
        builder.op("CONV_2D", [builder.input((1, 4, 4, 4), "float32"), np.float32(values / 99)])
    else:
        scales = Quantization(random.uniform(1, 2, shape[axis]) / 999, 0, axis)
        weights = builder.constant(np.int8(values), scales)
        builder.op(op, [builder.input((1, 4, 4, 4)), weights])
    return builder.to_bytes(), None if op == "float" else axis


def compressed(data, bits, axis):
    mode = spec.PerTensor() if axis is None else spec.PerChannel(axis)
    method = spec.LookUpTableCompression(bits, mode)
    return bytes(compress.compress(data, [spec.Tensor(0, WEIGHTS, [method])]))


def samples_for(data):
    given, random = micrort.load(data).inputs[0], np.random.default_rng(0)
    return [[given.quantize(random.uniform(-1, 1, given.shape))] for _ in range(2)]


def weights_of(data):
    graph = micrort.load(data).graph
    [node] = graph.nodes
    return graph.tensors[node.inputs[1]].data


@pytest.mark.parametrize("bits", [1, 3, 4, 7])
@pytest.mark.parametrize("op", ["CONV_2D", "DEPTHWISE_CONV_2D", "float"])
def test_the_weights_are_the_originals_and_tflm_agrees(op, bits):
    original, axis = layer(op, bits)
    data = compressed(original, bits, axis)
    np.testing.assert_array_equal(weights_of(data), weights_of(original), strict=True)
    assert micrort.check(data, runtime="tflm").fits
    if bits == 3:
        assert_equals_tflm(data, samples_for(data))


def test_one_table_for_several_scales_is_read_but_not_by_the_tflm_that_we_model():
    original, _ = layer("CONV_2D", 2)
    data = compressed(original, 2, None)
    np.testing.assert_array_equal(weights_of(data), weights_of(original))
    [problem] = micrort.check(data, runtime="tflm").problems
    assert "a table for each of the tensor's scales" in problem.message


def test_a_shared_file_runs_and_tflm_keeps_its_decoded_weights_in_the_arena(tmp_path):
    path = shared_path("cases/import/tflm_compressed.tflite")
    assert_equals_tflm(path.read_bytes(), samples_for(path))
    assert micrort.check(path, runtime="tflm").extras["tflm"]["activation_bytes"] == 16 + 32 + 16
    micrort.export(path, tmp_path, name="net", runtime="tflm")
    assert "resolver.AddDecode()" in (tmp_path / "net_resolver.h").read_text()


@pytest.mark.parametrize(
    ("byte", "value", "cause"),
    [
        (0, 1, "Huffman"),
        (1, 2, "newer than"),
        (5, 7, "cut off"),
        (5, 0, "1 to 7 bits, not 0"),
        (6, 0, "cut off"),
    ],
)
def test_another_scheme_or_a_damaged_header_is_named(byte, value, cause):
    data = bytearray(shared_path("cases/import/tflm_compressed.tflite").read_bytes())
    data[data.index(read_model(bytes(data)).tensors[4].data.tobytes()) + byte] = value
    with pytest.raises(ModelError, match=f"(?s){cause}.*before compression"):
        micrort.load(data)


def listed_in_metadata(data, bits, axis):
    """As compressors wrote it before there was an operator: see TFLM's metadata.fbs."""
    model = schema.ModelT.InitFromPackedBuf(data)
    parts = lut.compress_array(weights_of(data), axis)
    tables = lut.pack_lookup_tables(parts.lookup_tables, max(map(len, parts.lookup_tables)))
    builder = flatbuffers.Builder()
    builder.StartObject(3)
    builder.PrependInt32Slot(0, WEIGHTS, 0)
    builder.PrependUint32Slot(1, len(model.buffers), 0)
    builder.PrependUint8Slot(2, bits, 0)
    for field in (0, 1):  # the subgraph's list of tensors, then the root's list of subgraphs
        item = builder.EndObject()
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(item)
        vector = builder.EndVector()
        builder.StartObject(2)
        builder.PrependUOffsetTRelativeSlot(field, vector, 0)
    builder.Finish(builder.EndObject())
    indices = lut.pack_indices(parts.indices, bits)
    model.buffers[model.subgraphs[0].tensors[WEIGHTS].buffer].data = list(indices)
    model.buffers += [schema.BufferT(data=list(each)) for each in (tables, builder.Output())]
    model.metadata = [schema.MetadataT("COMPRESSION_METADATA", len(model.buffers) - 1)]
    packer = flatbuffers.Builder()
    packer.Finish(model.Pack(packer), b"TFL3")
    return bytes(packer.Output())


@pytest.mark.parametrize("op", ["CONV_2D", "DEPTHWISE_CONV_2D", "float"])
def test_the_older_form_is_read_too_but_not_sized_for_tflm(op):
    original, axis = layer(op, 3)
    data = listed_in_metadata(original, 3, axis)
    np.testing.assert_array_equal(weights_of(data), weights_of(original), strict=True)
    assert "USE_TFLM_COMPRESSION" in micrort.check(data, runtime="tflm").problems[0].message
