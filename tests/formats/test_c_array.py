import numpy as np
import pytest

from micrort import Builder, ModelError, load
from micrort.formats import model_bytes, read_model


def network(seed=0):
    b = Builder(seed)
    b.dense(b.input((1, 6)), 3)
    return b.to_bytes()


MODEL = network()


def items(spell="0x{:02x}".format, values=MODEL):
    rows = [", ".join(map(spell, values[at : at + 12])) for at in range(0, len(values), 12)]
    return ",\n  ".join(rows)


def words(dtype):
    return items(hex, np.frombuffer(MODEL, dtype).tolist())


def strings():
    """Letters, escapes of each kind and comments, as tools that save space write them."""
    named = {ord("\n"): r"\n", ord('"'): r"\"", ord("\\"): r"\\", ord("?"): r"\?"}
    letters = [named.get(b, chr(b) if 32 <= b < 127 else f"\\{b:03o}") for b in MODEL]
    lines = ["".join(letters[at : at + 3]) for at in range(0, len(MODEL), 3)]
    return " // a line\n  ".join(f'"{line}"' for line in lines)


XXD = f"unsigned char m[] = {{\n  {items()}\n}};\nunsigned int m_len = {len(MODEL)};\n"
SOURCES = {
    "xxd": XXD,
    "xxd from standard input": f"  {items()}\n",
    "upper case": XXD.replace(items(), items().upper()),
    "decimal": XXD.replace(items(), items(str)),
    "octal": XXD.replace(items(), items("0{:o}".format)),
    "signed": XXD.replace(items(), items(str, np.frombuffer(MODEL, "i1").tolist())),
    "suffixes and casts": XXD.replace(items(), items("(uint8_t)0x{:x}U".format)),
    "trailing comma": XXD.replace("\n};", ",\n};"),
    "stale length": XXD.replace(f"m_len = {len(MODEL)}", "m_len = 5"),
    "32-bit words": f"const uint32_t m[] = {{{words('<u4')}}};",
    "64-bit words": f"const uint64_t m[] = {{{words('<u8')}}};",
    "std::array": f"constexpr std::array<uint8_t, {len(MODEL)}> m{{{{{items()}}}}};",
    "a string": 'const char m[] = "' + "".join(f"\\x{byte:02x}" for byte in MODEL) + '";',
    "joined strings": f"const char *m =\n  {strings()};",
    "a string in braces": f"char quote = '\"'; const char m[] = {{{strings()}}};",
    "a choice of declarations": "#if IN_RAM\nchar m[] RAM = {\n#else\n"
    + XXD.replace("{", "{\n#endif  // IN_RAM"),
    "macro": "#define MODEL { \\\n" + items().replace("\n", "\\\n") + "}\n",
    "comments among the bytes": XXD.replace(",\n", ", /* 0x99, } */ // 7, {\n"),
    "an old model in a comment": f"/* char old[] = {{{items(values=network(1))}}}; */\n{XXD}",
    "arduino": f"""// Copyright © https://example.org/*
#include "model.h"
#ifdef __has_attribute
#define ALIGN __attribute__((aligned(4)))
#endif
namespace models {{
const char* labels[] = {{"/*", "}}", "no"}};
const int other[] = {{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}};
const float means[] = {{0.5f, 0.25f, 0.125f, 1e-3f, 7.0f}};
alignas(16) static const unsigned char g_model[{len(MODEL)}] PROGMEM ALIGN =
{{ {items()} }};
}}  // namespace
""",
}


@pytest.mark.parametrize("style", SOURCES)
def test_every_spelling_gives_the_same_bytes(style):
    assert model_bytes(SOURCES[style].encode()) == MODEL


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_encodings_and_line_ends_do_not_matter(encoding, newline):
    assert model_bytes(SOURCES["arduino"].replace("\n", newline).encode(encoding)) == MODEL


def test_an_array_longer_than_one_piece_loses_nothing():
    long = MODEL + bytes(range(256)) * 1500
    assert model_bytes(f"char m[] = {{{items(values=long)}}};".encode()) == long


def test_one_of_several_models_is_chosen_by_name_or_number():
    other = network(1)
    two = f"{XXD} char n[] = {{{items(values=other)}}};".encode()
    assert [load(two, array=each).source for each in ("m", "n", 2)] == [MODEL, other, other]
    either = f"#if SMALL\n{XXD}#else\nchar m[] = {{{items(values=other)}}};\n#endif".encode()
    assert load(either, array="2").source == other
    for text, array, cause in [
        (either, "m", "as in --array 1"),
        (two, "o", "no model in an array 'o'; it has 1 m, 2 n"),
        (MODEL, "m", "of a C file"),
    ]:
        with pytest.raises(ModelError, match=cause):
            load(text, array=array)


def test_the_array_is_read_as_a_model():
    assert [node.op for node in read_model(XXD.encode()).nodes] == ["FULLY_CONNECTED"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (XXD[: len(XXD) // 2], "cut off: the array m has no closing brace"),
        (XXD + f"char n[] = {{{items(values=network(1))}}};", "2 different.*--array m"),
        (XXD.replace("\n};", ", 256};"), "256, which does not fit 8 bits"),
        (XXD.replace("\n};", " 0x01};"), "is not one whole number"),
        (XXD.replace("{", "{ größe"), "holds 'größe"),
        (XXD.replace("\n};", ",, 1};"), "is not one whole number"),
        (XXD.replace("\n};", ", ...};"), r"'\.\.\.'"),
        (XXD.replace("\n};", ",\n#if BIG\n1\n#endif\n};"), "preprocessor"),
        ("extern const unsigned char g_model[];\nextern const int n;", "only declares an array"),
        (f"const uint8_t picture[] = {{{items(values=bytes(64))}}};", "no list of numbers"),
    ],
    ids=lambda value: value[-12:],
)
def test_what_is_ambiguous_or_broken_is_named(text, cause):
    with pytest.raises(ModelError, match=cause):
        model_bytes(text.encode())


@pytest.mark.parametrize("end", ["", "\\", "\\\\", "\\\\\n\n"])
def test_a_string_that_is_not_closed_hides_the_rest_of_its_line(end):
    broken = '"' + '\\"' * 1000 + f"char n[] = {{{items(values=network(1))}}};".replace("\n", "")
    assert model_bytes((XXD + broken + end).encode()) == model_bytes(XXD.encode())
