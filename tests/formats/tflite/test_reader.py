import contextlib
from dataclasses import replace

import flatbuffers
import numpy as np
import pytest

from micrort import Builder, ModelError, Quantization, TensorSpec, check, load
from micrort.base import limits
from micrort.formats import read_model
from micrort.formats.tflite.schema import write_table, write_tables
from micrort.formats.tflite.writer import write_tflite
from micrort.graph import Graph, Node
from tests.support.oracle import assert_equals_tflm
from tests.support.shared import model_path
from tests.support.sized import image_net

schema = pytest.importorskip("ai_edge_litert.schema_py_generated")


def network():
    b = Builder()
    x = b.conv2d(b.input((1, 5, 5, 2), name="image"), 3, stride=(1, 2), activation="relu6")
    b.max_pool(x)
    return b.to_bytes()


MODEL = network()  # tensors: image, weights, bias, the convolution's output, the pool's


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def edited(path, value):
    """MODEL with one field changed by LiteRT's own code. T, N: the tensors, the nodes."""
    model = schema.ModelT.InitFromPackedBuf(MODEL)
    main = model.subgraphs[0]
    *steps, field = path.split(".")
    at = {"M": model, "G": main, "T": main.tensors, "N": main.operators}[steps.pop(0)]
    for step in steps:
        at = at[int(step)] if step.isdigit() else getattr(at, step)
    setattr(at, field, value)
    return pack(model)


def test_options_have_plain_names_and_values():
    convolution, pool = read_model(MODEL).nodes
    assert (convolution.op, convolution.index, pool.index) == ("CONV_2D", 0, 1)
    expected = {"padding": "same", "stride_h": 1, "stride_w": 2, "dilation_w_factor": 1}
    assert convolution.options.items() >= expected.items()
    assert convolution.options["fused_activation_function"] == "relu6"


def test_only_tensors_with_values_are_constant():
    graph = read_model(MODEL)
    assert [spec.constant for spec in graph.tensors] == [False, True, True, False, False]
    assert not graph.tensors[1].data.flags.writeable


@pytest.mark.parametrize("field", ["shape", "shapeSignature"])
def test_an_open_batch_is_one(field):
    image = read_model(edited(f"T.0.{field}", [-1, 5, 5, 2])).tensors[0]
    assert (image.shape, image.open_axes) == ((1, 5, 5, 2), (0,))


def test_a_variable_resets_to_its_zero_point():
    model = schema.ModelT.InitFromPackedBuf(edited("T.1.isVariable", True))
    model.subgraphs[0].tensors[1].quantization.zeroPoint = [-7]
    state = read_model(pack(model)).tensors[1]
    assert state.variable
    assert set(state.data.ravel()) == {-7}


def test_a_stray_quantized_dimension_is_mended():
    graph = read_model(model_path("person_detect").read_bytes())
    by_channel = [t for t in graph.tensors if t.quantization and t.quantization.per_channel]
    assert by_channel
    for spec in by_channel:
        assert spec.shape[spec.quantization.axis] == len(spec.quantization.scales)


def test_subgraphs_and_resource_handles_are_read():
    graph = read_model(model_path("mww_okay_nabu_v2").read_bytes())
    assert graph.nodes[0].options == {"init_subgraph_index": 1}
    handle = next(node for node in graph.subgraphs[0].nodes if node.op == "VAR_HANDLE")
    assert isinstance(handle.options["shared_name"], str)
    assert str(graph.subgraphs[0].tensors[handle.outputs[0]]) == "int32[]"


@pytest.mark.parametrize("field", ["deprecatedBuiltinCode", "builtinCode"])
def test_either_operator_code_field_is_enough(field):
    assert read_model(edited(f"M.operatorCodes.0.{field}", 0)).nodes[0].op == "CONV_2D"


def test_a_buffer_after_the_flatbuffer_is_found():
    model = schema.ModelT.InitFromPackedBuf(MODEL)
    buffer = model.buffers[model.subgraphs[0].tensors[2].buffer]
    buffer.data, buffer.offset, buffer.size = None, 4097, 12
    data = pack(model).ljust(4097, b"\0") + np.array([1, -2, 3], "<i4").tobytes()
    bias = read_model(data).tensors[2].data
    assert bias.tolist() == [1, -2, 3]
    assert bias.flags.aligned
    with pytest.raises(ModelError, match="cut off"):
        read_model(data[:-1])


def test_int4_weights_are_unpacked_low_half_first():
    model = schema.ModelT.InitFromPackedBuf(edited("T.1.type", schema.TensorType.INT4))
    model.buffers[model.subgraphs[0].tensors[1].buffer].data = [0x87, 0x1F] + [0] * 25
    weights = read_model(pack(model)).tensors[1]
    assert (weights.dtype, weights.packed) == (np.int8, True)
    assert weights.data.ravel()[:5].tolist() == [7, -8, -1, 1, 0]
    assert_equals_tflm(pack(model), [[np.arange(50, dtype=np.int8).reshape(1, 5, 5, 2)]])


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("M.version", 2, "schema version is 2"),
        ("M.subgraphs", [], "no graph"),
        ("G.inputs", [5], "tensor 5, and there are 5"),
        ("G.inputs", [0, 0], "two inputs"),
        ("G.outputs", [], "no output"),
        ("G.operators", [], "no node writes the output"),
        ("N.0.opcodeIndex", 9, "operator code 9 of 2"),
        ("N.0.inputs", [0, -2], "uses tensor -2"),
        ("N.0.inputs", [4, 1, 2], "reads tensor 4 .* no values"),
        ("N.1.outputs", [3], "writes tensor 3 .* already"),
        ("N.1.outputs", [-1], "uses tensor -1"),
        ("T.0.shape", [1, -5, 5, 2], r"shape \[1, -5, 5, 2\]"),
        ("T.0.shape", [1] * 9, "limit of 8 dimensions"),
        ("T.0.shape", [2**31 - 1] * 4, "limit of .* elements"),
        ("T.1.shape", [3, 3, 3, 3], "needs 81 bytes, but its buffer holds 54"),
        ("T.1.shape", [3, 3, 3, 1], "needs 27 bytes, but its buffer holds 54"),
        ("T.1.buffer", 77, "buffer 77"),
        ("T.0.quantization.scale", [float("nan")], "'image' has the scale nan"),
        ("T.0.quantization.scale", [-1.0], "scale -1"),
        ("T.0.quantization.zeroPoint", [128], "zero point 128, which is outside int8"),
        ("T.1.quantization.scale", [1.0] * 7, "has 7 scales"),
        ("T.0.type", 5, "type string"),
        ("T.0.type", 17, "type int4"),
        ("T.1.sparsity", schema.SparsityParametersT(), "sparse"),
        ("M.version", 4, "version 4 of the .tflite schema"),
        ("T.1.type", schema.TensorType.INT2, "type int2.*micrort quantize"),
        ("T.1.type", 99, "type number 99, from a newer schema"),
        ("T.1.externalBuffer", 1, "newer schema's field, external_buffer"),
        ("T.1.quantization.detailsType", 2, "quantized by blocks"),
        ("M.metadata", [schema.MetadataT(name="COMPRESSION_METADATA")], "compressed"),
    ],
)
def test_a_fault_is_named(path, value, cause):
    with pytest.raises(ModelError, match=cause):
        read_model(edited(path, value))


def test_a_newer_schemas_operator_or_option_is_named_and_not_ignored():
    with pytest.raises(ModelError, match="operator number 300 is of a newer"):
        load(edited("M.operatorCodes.0.builtinCode", 300))
    builder = Builder()
    builder.dense(builder.input((1, 4)), 2)
    model = schema.ModelT.InitFromPackedBuf(builder.to_bytes())
    model.subgraphs[0].operators[0].builtinOptions.quantSpec = [1]
    with pytest.raises(ModelError, match="newer schema's option, quant_spec"):
        load(pack(model))


def test_refused_tensors_come_with_the_refused_operators():
    model = schema.ModelT.InitFromPackedBuf(edited("T.0.type", schema.TensorType.STRING))
    model.operatorCodes[0].builtinCode = schema.BuiltinOperator.HASHTABLE_FIND
    with pytest.raises(ModelError, match=r"type string.*\n.*not supported: HASHTABLE_FIND"):
        read_model(pack(model))


def test_a_cut_off_file_is_refused_wherever_it_ends():
    for length in range(0, len(MODEL) - 16, 7):  # the last bytes are padding
        with pytest.raises(ModelError, match=r"cut off|empty"):
            read_model(MODEL[:length])


def test_random_damage_gives_a_graph_or_a_model_error():
    random = np.random.default_rng(0)
    survivors = 0
    for _ in range(600):
        data = np.frombuffer(MODEL, np.uint8).copy()
        data[random.integers(len(data), size=2)] = random.choice([0, 1, 4, 0x7F, 0x80, 0xFF], 2)
        with contextlib.suppress(ModelError):
            survivors += bool(read_model(data.tobytes()))
    assert 0 < survivors < 600


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [("NODES", 1, "2 nodes"), ("TENSORS", 4, "5 tensors"), ("DESCRIPTION_BYTES", 50, "names")],
)
def test_limits_hold(monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ModelError, match=f"{cause}.*limit is {value}"):
        read_model(MODEL)


def test_an_enormous_declared_tensor_takes_no_memory():
    assert read_model(edited("T.0.shape", [1, 2**20, 2**20, 2])).tensors[0].nbytes == 2**41


def nested(*callees):
    def calling(callee):
        nodes = (Node("CALL_ONCE", (), (), {"init_subgraph_index": callee}),) if callee else ()
        return Graph((TensorSpec((1,), "float32"),), nodes, (0,), (0,))

    main, *others = map(calling, callees)
    return write_tflite(replace(main, subgraphs=tuple(others)))


@pytest.mark.parametrize(("field", "what"), [("Tensors", "tensors"), ("Operators", "nodes")])
def test_a_small_file_cannot_list_the_same_tables_again_and_again(field, what):
    builder = flatbuffers.Builder()

    def repeated(table, times, **fields):
        return write_tables(builder, [write_table(builder, table, **fields)] * times)

    listed = repeated(field.removesuffix("s"), 100)
    subgraphs = repeated("SubGraph", 100, **{field: listed})
    codes = repeated("OperatorCode", 1)
    root = write_table(builder, "Model", Version=3, Subgraphs=subgraphs, OperatorCodes=codes)
    builder.Finish(root, b"TFL3")
    with pytest.raises(ModelError, match=f"lists more {what} than its .* bytes can hold"):
        read_model(bytes(builder.Output()))


def test_subgraphs_nest_up_to_the_limit_and_never_in_a_circle():
    assert len(read_model(nested(*range(1, 17), None)).subgraphs) == 16
    for callees in [(*range(1, 18), None), (1, 2, 1)]:
        with pytest.raises(ModelError, match="call themselves, or that nest deeper"):
            read_model(nested(*callees))
    with pytest.raises(ModelError, match="calls subgraph 2, and there are 1"):
        read_model(nested(2, None))


def test_one_zero_point_serves_every_channel():
    weights = read_model(edited("T.1.quantization.zeroPoint", [0])).tensors[1]
    assert weights.quantization == Quantization(weights.quantization.scales, [0, 0, 0])


@pytest.mark.parametrize("shape", [(), (7,), (1 << 28, 1 << 28)])
def test_a_placeholder_shape_is_inferred_for_us_and_is_a_refusal_under_tflm(shape):
    graph = read_model(image_net(8).to_bytes())
    tensors, [between] = list(graph.tensors), graph.nodes[0].outputs
    tensors[between] = replace(tensors[between], shape=shape)
    data = write_tflite(replace(graph, tensors=tuple(tensors)))
    assert check(data).fits
    assert not check(data, runtime="tflm").fits


@pytest.mark.parametrize("table", ["NONE", "AddOptions"])
def test_a_pool_without_its_options_gets_no_default_window(table):
    data = edited("N.1.builtinOptionsType", getattr(schema.BuiltinOptions, table))
    with pytest.raises(ModelError, match="a MAX_POOL_2D node lacks its Pool2DOptions"):
        load(data)
