"""Standard hashes as lower-case hex. Polars' own hash changes between its versions."""

import hashlib

import polars as pl
from polars_hash import CryptographicHashingNameSpace, NonCryptographicHashingNameSpace

from streams.expressions.conversions import to_string
from streams.expressions.operands import Operand
from streams.expressions.program import Program
from streams.values.texts import as_text

_SHA256_BLOCK_BYTES = 64


def md5(program: Program, source: Operand) -> Operand:
    return Operand(NonCryptographicHashingNameSpace(to_string(program, source).expr).md5(), pl.String())


def sha1(program: Program, source: Operand) -> Operand:
    return Operand(NonCryptographicHashingNameSpace(to_string(program, source).expr).sha1(), pl.String())


def sha256(program: Program, source: Operand) -> Operand:
    return Operand(CryptographicHashingNameSpace(to_string(program, source).expr).sha2_256(), pl.String())


def keyed_hash(values: pl.Series, key: bytes) -> pl.Series:
    """The HMAC-SHA256 of each value's bytes or UTF-8 text, and NULL for NULL."""
    # RFC 2104, spelled out because polars-hash takes only keys that are text.
    block = (hashlib.sha256(key).digest() if len(key) > _SHA256_BLOCK_BYTES else key).ljust(_SHA256_BLOCK_BYTES, b"\0")

    def digest(pad: int, message: pl.Expr) -> pl.Expr:
        return CryptographicHashingNameSpace(pl.lit(bytes(byte ^ pad for byte in block)) + message).sha2_256()

    messages = values if values.dtype == pl.Binary else as_text(values).cast(pl.Binary)
    inner = digest(0x36, pl.col("message")).str.decode("hex")
    return messages.to_frame("message").select(digest(0x5C, inner).alias(values.name)).to_series()
