"""A JSON parser that declines any document that it cannot represent exactly."""

import re
from itertools import chain

from planfilter.limits import MAX_DOCUMENT_DEPTH
from planfilter.normalizers.base import NormalizationError
from planfilter.normalizers.document.bounds import DEPTH_ERROR_MESSAGE, check_size
from planfilter.values import Value, decode, encode

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_NEGATIVE_ZERO = re.compile(r"(?<![eE])-0(?![.eE])")
_MAYBE_NEGATIVE_ZERO = re.compile(r"-0(?![^\s,\]}])")


def _check_depth(document: Value) -> None:
    level = [document] if type(document) in (dict, list) else []
    for _ in range(MAX_DOCUMENT_DEPTH):
        children = chain.from_iterable(value.values() if type(value) is dict else value for value in level)
        level = [item for item in children if type(item) is dict or type(item) is list]
        if not level:
            return
    raise NormalizationError(DEPTH_ERROR_MESSAGE)


def _check_round_trip(text: str, encoded: str) -> None:
    """Decline if `text` lost data in becoming `encoded`: the decoder drops a duplicate key, and reads -0 as 0."""
    original_syntax, encoded_syntax = _STRING.sub("", text), _STRING.sub("", encoded)
    if original_syntax.count(":") != encoded_syntax.count(":"):
        raise NormalizationError("the document repeats a key, which parsers read differently")
    if _NEGATIVE_ZERO.search(original_syntax):
        raise NormalizationError("the document has a negative zero, which parsers read differently")


def may_be_json(text: str) -> bool:
    """Return whether `text` starts like a JSON object or array."""
    return text.lstrip().startswith(("{", "["))


def parse_json(text: str) -> Value:
    """Return the JSON document in `text`."""
    check_size(text)
    try:
        document = decode(text)
        encoded = encode(document).decode()
    except ValueError:
        raise NormalizationError("the value is not JSON") from None
    except RecursionError:
        raise NormalizationError(DEPTH_ERROR_MESSAGE) from None
    # A dropped member lowers the count of quotes, and only \u0022 could raise it again.
    if encoded != text and (
        encoded.count('"') != text.count('"') or "\\u0022" in text or _MAYBE_NEGATIVE_ZERO.search(text)
    ):
        _check_round_trip(text, encoded)
    if len(encoded) > 2 * MAX_DOCUMENT_DEPTH and encoded.count("[") + encoded.count("{") > MAX_DOCUMENT_DEPTH:
        _check_depth(document)
    return document
