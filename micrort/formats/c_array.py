"""Finding a .tflite model in C or C++ source, as `xxd -i` and vendors' tools write it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from micrort.base.errors import ModelError
from micrort.base.text import first_few
from micrort.base.text_files import decode
from micrort.formats.tflite.schema import IDENTIFIER

_SPLICE = re.compile(r"\\(?:\r\n?|\n)")
# Strings are set aside with the comments, so that a "/*" or a brace inside one means nothing.
# One that is not closed ends with its line, or the search would start again at each quote in it.
_COMMENT_OR_STRING = re.compile(
    r"""//[^\n\r]*|/\*.*?(?:\*/|\Z)|'\\?"'"""
    r'|"(?P<string>[^\n\r]*?(?<!\\)(?:\\\\)*)(?:"|\\?(?=[\n\r]|\Z))',
    re.DOTALL,
)
_JOINED_STRINGS = re.compile(r'"[\d"\s]*"')  # once each is its number in quotes
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]+)|([0-7]{1,3})|(.))")
_CONTROLS = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_DIRECTIVE = re.compile(r"#[ \t]*(?:if|el|endif|include)")
# The `#endif` of a choice between declarations, each of which opens the same list.
_END_OF_DECLARATIONS = re.compile(r"\A(?:\s*#[ \t]*endif\b)+")
# An innermost pair of braces, or one that the end of the file leaves open.
_BRACES = re.compile(r"\{([^{}]{24,})(\}|\Z)")
_NUMBER = re.compile(
    r"(?:\([\w :]+\)\s*)?([-+]?)\s*(?:(0x[0-9a-f]+|0b[01]+|[1-9][0-9]*)|(0[0-7]*))[ul]*",
    re.IGNORECASE,
)
_LONGEST_NUMBER = 80  # characters, with a cast
_HEAD_CHARACTERS = 4096
_PIECE_CHARACTERS = 1 << 20  # split at a time, so that memory stays near the file's size


class _Embedded(NamedTuple):
    start: int  # in the code
    array: str  # empty if it has no name
    model: bytes


def find_c_array(data: bytes, name: str, wanted: str | None = None) -> bytes | None:
    """The model in the source text `data`, or None if the text shows no sign of one.

    `wanted` chooses among several: an array's name, or its number among the models, from 1.
    """
    code, strings = _without_comments(decode(data))
    found = sorted([*_in_lists(code, name), *_in_strings(code, strings, name)])
    if not found and re.search(r"\b(?:char|u?int8_t)\b[^;\[]{1,200}\[", code):
        raise ModelError(_why_none(code, name))
    return _chosen(found, name, wanted) if found else None


def _without_comments(text: str) -> tuple[str, list[str]]:
    """The code with a number in quotes for each string, and the strings' texts."""
    strings: list[str] = []

    def stand_in(match: re.Match[str]) -> str:
        if match["string"] is None:
            return " "
        strings.append(match["string"])
        return f'"{len(strings) - 1}"'

    return _COMMENT_OR_STRING.sub(stand_in, _SPLICE.sub("", text)), strings


def _chosen(found: list[_Embedded], name: str, wanted: str | None) -> bytes:
    """Models can share a name where the preprocessor picks one, so each also has a number."""
    numbered = {str(number): each for number, each in enumerate(found, 1)}
    models = {each.model for n, each in numbered.items() if wanted in (None, n, each.array)}
    if len(models) == 1:
        return models.pop()
    listed = first_few([f"{number} {each.array}".strip() for number, each in numbered.items()])
    if not models:
        raise ModelError(f"{name} has no model in an array {wanted!r}; it has {listed}")
    distinct = len({each.array for each in found} - {""}) == len(found)
    raise ModelError(
        f"{name} holds {len(models)} different models: {listed}. Choose one by its name or its "
        f"number, as in --array {found[0].array if distinct else 1}"
    )


def _in_lists(code: str, name: str) -> Iterator[_Embedded]:
    for start, body, closed in _initialisers(code):
        if width := _element_bytes(body):
            array = _name_before(code, start)
            title = f"the array {array}".strip()
            if not closed:
                raise ModelError(f"{name} is cut off: {title} has no closing brace")
            yield _Embedded(start, array, _pack(body, width, f"{title} in {name}"))


def _in_strings(code: str, strings: list[str], name: str) -> Iterator[_Embedded]:
    for match in _JOINED_STRINGS.finditer(code):
        parts = [strings[int(number)] for number in re.findall(r'"(\d+)"', match[0])]
        head = b"".join(_unescaped(part[:_LONGEST_NUMBER]) for part in parts[:8])
        if head[4:8] != IDENTIFIER:
            continue
        array = _name_before(code, match.start())
        if not all(map(str.isascii, parts)):
            raise ModelError(
                f"the string {array} in {name} has characters beyond ASCII, whose bytes depend on "
                "the compiler; write them as escapes"
            )
        yield _Embedded(match.start(), array, b"".join(map(_unescaped, parts)))


def _unescaped(literal: str) -> bytes:
    """As in C, a hexadecimal escape takes every digit that follows, and keeps the low byte."""

    def byte(match: re.Match[bytes]) -> bytes:
        hexadecimal, octal, letter = match.groups()
        if letter:
            return bytes([_CONTROLS.get(letter[0], letter[0])])
        return bytes([(int(hexadecimal, 16) if hexadecimal else int(octal, 8)) & 0xFF])

    return _ESCAPE.sub(byte, literal.encode(errors="replace"))


def _initialisers(code: str) -> Iterator[tuple[int, str, bool]]:
    """Where each list starts, its text, and whether it is closed."""
    if "{" not in code and "}" not in code:  # `xxd -i < model` writes the bare list
        yield 0, code, True
    for match in _BRACES.finditer(code):
        yield match.start(), _END_OF_DECLARATIONS.sub("", match[1], 1), bool(match[2])


def _element_bytes(body: str) -> int:
    """The element size at which the list starts as a .tflite file does; 0 if there is none."""
    first = [0] * 8
    for position, item in enumerate(body[:_HEAD_CHARACTERS].split(",")[:8]):
        with suppress(ValueError):  # if the rest shows a model, packing will name this item
            first[position] = _number(item)
    for width in (1, 2, 4, 8):
        head = b"".join((value % 256**width).to_bytes(width, "little") for value in first)
        if head[4:8] == IDENTIFIER:
            return width
    return 0


def _pack(body: str, width: int, place: str) -> bytes:
    if _DIRECTIVE.search(body):
        raise ModelError(f"{place} has preprocessor lines among its values; expand them first")
    body = body.rstrip().removesuffix(",")
    packed = bytearray()
    start = 0
    while start <= len(body):
        end = body.find(",", start + _PIECE_CHARACTERS)
        end = len(body) if end < 0 else end
        try:
            values = list(map(_number, body[start:end].split(",")))
        except ValueError as error:
            raise ModelError(f"{place} holds {error}, which is not one whole number") from None
        for value in (min(values), max(values)):
            if not -(256**width) // 2 <= value < 256**width:
                raise ModelError(f"{place} holds {value}, which does not fit {width * 8} bits")
        mask = 256**width - 1
        packed += np.array([value & mask for value in values], f"<u{width}").tobytes()
        start = end + 1
    return bytes(packed)


@lru_cache(maxsize=4096)  # a byte array has few distinct items
def _number(item: str) -> int:
    item = item.strip()
    match = _NUMBER.fullmatch(item) if len(item) <= _LONGEST_NUMBER else None
    if not match:
        raise ValueError(repr(item[:40]))
    sign, plain, octal = match.groups()
    return int(sign + plain, 0) if plain else int(sign + octal, 8)


def _name_before(code: str, start: int) -> str:
    declaration = code[max(start - 400, 0) : start].rpartition(";")[2]
    names = re.findall(r"\b(\w+)\s*\[(?!\[)", declaration)
    names = names or re.findall(r"\b(\w+)[\s={]*\Z", declaration)
    return str(names[-1]) if names else ""


def _why_none(code: str, name: str) -> str:
    if re.search(r"\bextern\b[^;]{1,200}\[", code) and not re.search(r"=\s*\{", code):
        return f"{name} only declares an array; give the .cc, .cpp or .c file that holds its bytes"
    return (
        f"{name} is C source, but no list of numbers or string in it is a .tflite model "
        "(whose bytes 4 to 7 are 0x54, 0x46, 0x4c, 0x33)"
    )
