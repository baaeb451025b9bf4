"""JSON's tokens, as regexes for Polars and as masks for NumPy."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streams.formats.text import Offsets

Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
QUOTE, COMMA, COLON, SPACE, ARRAY, OBJECT, NULL = b'",: [{n'
# In ASCII, each closing bracket comes two after its opening one.
TO_CLOSER = 2
# The one bit that tells a curly bracket from a square one.
_CURL = 0x20

LOOSE_STRING = r'"(?:[^"\\]|\\.)*"'
_HEX = "[0-9a-fA-F]"
_CODE = rf"(?:[0-9a-cA-CeEfF]{_HEX}|[dD][0-7]){_HEX}{{2}}|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
STRING = rf'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u(?:{_CODE}))*"'
# NaN and Infinity are not JSON, but Python writes them.
BARE = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|null|NaN|-?Infinity"


def _grammar(string: str) -> str:
    """All of JSON's rules but one: that brackets pair up, which no regex can see."""
    gap = r"[ \t\r\n]*"
    key = f"{string}{gap}:{gap}"
    item = rf"(?:\[{gap}|\{{{gap}{key})*(?:{string}|{BARE}|\[{gap}\]|\{{{gap}\}}){gap}(?:[\]}}]{gap})*"
    return f"^{gap}{item}(?:,{gap}(?:{key})?{item})*$"


GRAMMAR, LOOSE_GRAMMAR = _grammar(STRING), _grammar(LOOSE_STRING)


def punctuation(data: bytes, *, blanks: bool = False) -> tuple[Offsets, Bytes]:
    """Where the brackets, commas and colons outside strings are, and which. `blanks` adds spaces and controls."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    codes = np.frombuffer(data, np.uint8)
    curled = codes | _CURL
    wanted = curled == OBJECT
    wanted |= curled == OBJECT + TO_CLOSER
    wanted |= codes == COMMA
    wanted |= codes == COLON
    if blanks:
        wanted |= codes <= SPACE
    wanted &= _after_even(codes == QUOTE)
    at = np.flatnonzero(wanted)
    return at, codes.take(at)


def _after_even(quotes: Mask) -> Mask:
    """Whether the quotes up to each byte are even in number. It is a running XOR, taken 64 bytes at a time."""
    bits = np.packbits(quotes, bitorder="little")
    words = np.append(bits, np.zeros(-bits.size % 8, np.uint8)).view("<u8")
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    words[1:] ^= -np.bitwise_xor.accumulate(words[:-1] >> 63)
    return np.unpackbits((~words).view(np.uint8), count=quotes.size, bitorder="little").view(bool)


def depth_changes(marks: Bytes) -> NDArray[np.int8]:
    curled = marks | _CURL
    return np.asarray(curled == OBJECT, np.int8) - np.asarray(curled == OBJECT + TO_CLOSER, np.int8)


def runs(firsts: Offsets, counts: Offsets) -> Offsets:
    """For each of `firsts`, it and the numbers after it, `counts` in all."""
    numbers = np.repeat(firsts - (np.cumsum(counts) - counts), counts)
    numbers += np.arange(numbers.size)
    return numbers


def unescaped(texts: pl.Series) -> pl.Series:
    """What the texts between strings' quotes stand for."""
    escaped = texts.str.contains("\\", literal=True)
    if not escaped.any():
        return texts
    return texts.clone().scatter(escaped.arg_true(), ('"' + texts.filter(escaped) + '"').str.json_decode(pl.String))
