"""A YAML parser for the subset on which YAML 1.1, YAML 1.2 and Go's parsers agree."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml
from msgspec import Raw

from planfilter.limits import MAX_DOCUMENT_DEPTH
from planfilter.normalizers.base import NormalizationError
from planfilter.normalizers.document.bounds import DEPTH_ERROR_MESSAGE, check_size
from planfilter.values import Value, encode_canonical, make_opaque_key

_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_NODE_EVENTS = {yaml.ScalarEvent, yaml.MappingStartEvent, yaml.SequenceStartEvent, yaml.AliasEvent}
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
_AMBIGUOUS_WORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"}
_UNSUPPORTED_KEYS = [make_opaque_key("plain", word) for word in ("<<", "Null", "NULL")]
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
# Words, paths, flags and quantities such as 128Mi, but nothing that could be a number in any base.
_PLAIN_STRING = re.compile(r"[A-Za-z/$(]|--?[A-Za-z]|[0-9]+(?:[KMGT]i?|[mshk])\Z")
_AMBIGUOUS_CHARACTER = re.compile("[\x85\u2028\u2029\ufeff]")
_NOT_A_NUMBER = re.compile(r"[-+]?\.(?:nan|inf)", re.IGNORECASE)
_GO_REJECTION_MESSAGE = "the document has a scalar that Go's parsers reject"
_DUPLICATE_KEY_MESSAGE = "the document repeats a key, which parsers read differently"


@lru_cache(maxsize=1024)  # Documents repeat their keys.
def _is_plain_string(text: str) -> bool:
    """Return whether every parser reads `text` as a string even without quotes."""
    return bool(_PLAIN_STRING.match(text)) and text.lower().lstrip("-") not in _AMBIGUOUS_WORDS


def _parse_plain_scalar(text: str, tag: str | None, in_flow: bool) -> Value:
    """Return the value of the unquoted scalar `text`, or an opaque key if parsers disagree on it."""
    if in_flow and "?" in text:
        raise NormalizationError(_GO_REJECTION_MESSAGE)
    if not tag:
        if _is_plain_string(text):
            return text
        if text in _CONSTANTS:
            return _CONSTANTS[text]
        if _INTEGER.fullmatch(text):
            return int(text)
    if _NOT_A_NUMBER.fullmatch(text):
        raise NormalizationError(_GO_REJECTION_MESSAGE)
    return make_opaque_key("plain", text)


def _is_unsupported_key(key: Value) -> bool:
    """Return whether `key` is a merge key, has no JSON form, or starts with the marker of non-string keys."""
    if type(key) is str:
        return key == "<<" or key.startswith("\0")
    return key is None or type(key) in (list, dict) or key in _UNSUPPORTED_KEYS


def _encode_keys(keys: list[Value], ambiguous_keys: list[Value]) -> list[str]:
    """Return a unique string for each of `keys`. Non-string keys are marked with a leading NUL."""
    # To a parser `y` and `on` may be one key, as may `01` and "1", and then the last would win.
    if any(map(_is_unsupported_key, ambiguous_keys)) or (
        len(ambiguous_keys) > 1 and any(type(key) is Raw for key in ambiguous_keys)
    ):
        raise NormalizationError("the document has keys that parsers read differently")
    if len({str(key).lower() if type(key) is bool else str(key) for key in keys}) != len(keys):
        raise NormalizationError(_DUPLICATE_KEY_MESSAGE)
    return [key if type(key) is str else "\0" + encode_canonical(key).decode() for key in keys]


def _build_mapping(items: list[Value]) -> dict[str, Value]:
    """Return the mapping whose keys and values alternate in `items`."""
    keys = items[::2]
    ambiguous_keys = [key for key in keys if type(key) is not str or not _is_plain_string(key)]
    mapping = dict(zip(_encode_keys(keys, ambiguous_keys) if ambiguous_keys else keys, items[1::2], strict=True))
    if len(mapping) != len(keys):
        raise NormalizationError(_DUPLICATE_KEY_MESSAGE)
    return mapping


def _parse_nodes(events: Iterator[Any], escapes_slash: bool, in_flow: bool = False, depth: int = 0) -> list[Value]:
    """Return the values in `events` up to the end of the enclosing collection or stream."""
    if depth > MAX_DOCUMENT_DEPTH:
        raise NormalizationError(DEPTH_ERROR_MESSAGE)
    values = []
    for event in events:
        if (event_type := type(event)) not in _NODE_EVENTS:
            if event_type is yaml.MappingEndEvent or event_type is yaml.SequenceEndEvent:
                break
            continue
        if event.anchor:
            raise NormalizationError("the document uses anchors or aliases")
        if event_type is not yaml.ScalarEvent:
            items = _parse_nodes(events, escapes_slash, event.flow_style, depth + 1)
            value = _build_mapping(items) if event_type is yaml.MappingStartEvent else items
        elif not event.style:
            value = _parse_plain_scalar(event.value, event.tag, in_flow)
        elif escapes_slash and event.style == '"' and "/" in event.value:
            raise NormalizationError(_GO_REJECTION_MESSAGE)
        else:
            value = event.value
        values.append(make_opaque_key("tagged", [event.tag, value]) if event.tag else value)
    return values


def parse_yaml(text: str) -> Value:
    """Return the YAML document in `text`, or an opaque key for a stream of several or none."""
    check_size(text)
    if "\n%" in f"\n{text}" or (not text.isascii() and _AMBIGUOUS_CHARACTER.search(text)):
        raise NormalizationError("the document has directives or characters that YAML versions read differently")
    try:
        documents = _parse_nodes(iter(_LOADER(text).get_event, None), escapes_slash="\\/" in text)
    except yaml.YAMLError, UnicodeError:
        raise NormalizationError("the value is not YAML") from None
    return documents[0] if len(documents) == 1 else make_opaque_key("stream", documents)
