"""Parsing the JSON in a string, for advice and display only. A successful parse proves nothing."""

import json
from contextlib import suppress

from msgspec import DecodeError, Raw

from planfilter.limits import MAX_DOCUMENT_DEPTH
from planfilter.normalizers.base import NormalizationError
from planfilter.normalizers.document.json_tree import may_be_json, parse_json
from planfilter.values import ABSENT, Value, decode


def _is_within_depth(value: Value, max_depth: int = MAX_DOCUMENT_DEPTH) -> bool:
    items = value.values() if type(value) is dict else value
    return max_depth > 0 and all(_is_within_depth(item, max_depth - 1) for item in items if type(item) in (dict, list))


def _keep_duplicate_keys(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    """Return `pairs` as a dict with duplicate keys renamed, since parsers disagree on which one applies."""
    members = dict(pairs)
    if len(members) < len(pairs):
        last_indexes = {key: index for index, (key, _) in enumerate(pairs)}
        for index, (key, item) in enumerate(pairs):
            if index != last_indexes[key]:
                members[f"{key} (repeated, #{index + 1})"] = item
    return members


_decode_document = json.JSONDecoder(object_pairs_hook=_keep_duplicate_keys, parse_float=Raw).decode


def read_json(text: str) -> Value:
    """Return the object or array in `text`, or `ABSENT`."""
    if not may_be_json(text):
        return ABSENT
    with suppress(NormalizationError):
        return parse_json(text)  # It is faster, but declines some valid documents.
    try:
        decode(text)  # It rejects what could not be encoded again, such as NaN and a lone surrogate.
        document = _decode_document(text)
    except DecodeError, RecursionError, ValueError:
        return ABSENT
    is_shallow = text.count("[") + text.count("{") <= MAX_DOCUMENT_DEPTH or _is_within_depth(document)
    return document if is_shallow else ABSENT
