"""JSON values, represented exactly.

An integer is an `int`. Every other number keeps its text in a `Raw`. Sentinels and opaque keys are `Raw` too; their
text is not valid JSON, so they never equal a value from a plan.
"""

import json
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

type Value = Any

ABSENT = Raw(b"<absent>")
UNKNOWN = Raw(b"<unknown>")  # Known after apply, and possibly set by the configuration.
RECOMPUTED = Raw(b"<recomputed>")  # Known after apply, and chosen by the provider.
# Placeholders for a secret. They are not `str`, so a string with the same text is never mistaken for one.
SENSITIVE = Raw(b'"(sensitive)"')
SENSITIVE_CHANGED = Raw(b'"(sensitive, changed)"')

CONTAINER_TYPES = frozenset({list, dict})
_EMPTY_CONTAINERS: tuple[Value, ...] = ([], {})

decode = msgspec.json.Decoder(float_hook=Raw).decode
encode = msgspec.json.Encoder().encode
encode_canonical = msgspec.json.Encoder(order="sorted").encode


def _has_same_types(left: Value, right: Value) -> bool:
    """Return whether `left` and `right`, which are equal by `==`, do not pair true with 1 or false with 0."""
    return encode(left) == encode(right) or encode_canonical(left) == encode_canonical(right)  # Sorting is slow.


def is_equal(left: Value, right: Value) -> bool:
    """Return whether `left` equals `right`. Unlike `==`, this distinguishes true from 1 at any depth."""
    if left is right:
        return True
    return left == right and (type(left) is str or type(left) is Raw or _has_same_types(left, right))


def find_changed_keys(left: dict[str, Value], right: dict[str, Value]) -> list[str]:
    """Return the sorted keys at which `left` and `right` differ by `is_equal`."""
    if left.keys() != right.keys():
        left, right = dict.fromkeys(right, ABSENT) | left, dict.fromkeys(left, ABSENT) | right
    # Most members are equal strings or nulls, so those cases are tested inline.
    changed_keys = [
        name
        for name, value in left.items()
        if value is not (other := right[name])
        and (
            value != other
            or (type(value) is not str and value not in _EMPTY_CONTAINERS and not _has_same_types(value, other))
        )
    ]
    changed_keys.sort()
    return changed_keys


def make_opaque_key(kind: str, value: Value) -> Raw:
    """Return a key that equals only the keys made from the same `kind` and `value`, and no JSON value."""
    return Raw(b"<%b %b>" % (kind.encode(), encode_canonical(value)))


def is_unset(value: Value) -> bool:
    return value is None or value is ABSENT


def is_empty(value: Value) -> bool:
    """Return whether `value` is unset, or an empty string or collection. False and 0 are not empty."""
    return value is ABSENT if value else value is None or type(value) in (str, list, dict)


def is_unknown(value: Value) -> bool:
    return value is UNKNOWN or value is RECOMPUTED


def is_decimal(value: Value) -> bool:
    return type(value) is Raw and bytes(value)[-1:].isdigit()


def is_sensitive(value: Value) -> bool:
    return value is SENSITIVE or value is SENSITIVE_CHANGED


def iter_children(value: Value) -> Iterator[tuple[Any, Value]]:
    """Yield each key or index of `value` with its child. A scalar has no children."""
    if type(value) is dict:
        return iter(value.items())
    return enumerate(value if type(value) is list else ())


def get_child(value: Value, step: str | int) -> Value:
    """Return the child of `value` at the key or index `step`, or `ABSENT`."""
    if type(value) is dict:
        return value.get(step, ABSENT)
    if type(value) is list and type(step) is int and 0 <= step < len(value):
        return value[step]
    return ABSENT


def iter_leaves(value: Value) -> Iterator[Value]:
    """Yield the scalars in `value`, in no particular order."""
    stack = [value]
    while stack:
        value = stack.pop()
        if type(value) is dict:
            stack.extend(value.values())
        elif type(value) is list:
            stack.extend(value)
        else:
            yield value


def has_any_mark(marks: Value) -> bool:
    """Return whether the tree of unknown or sensitive `marks` contains a true."""
    return bool(marks) and b"true" in encode(marks) and any(leaf is True for leaf in iter_leaves(marks))


def contains_unknown(value: Value) -> bool:
    if type(value) is not dict and type(value) is not list:
        return value is UNKNOWN or value is RECOMPUTED
    return bool(value) and any(map(is_unknown, iter_leaves(value)))


def contains_sensitive(value: Value) -> bool:
    if type(value) is not dict and type(value) is not list:
        return value is SENSITIVE or value is SENSITIVE_CHANGED
    return bool(value) and any(map(is_sensitive, iter_leaves(value)))


def contains_configured_unknown(value: Value) -> bool:
    return contains_unknown(value) and any(leaf is UNKNOWN for leaf in iter_leaves(value))


def escape_templates(text: str) -> str:
    """Return `text` with HCL's template openers escaped, which makes JSON text a valid HCL expression."""
    return text.replace("${", "$${").replace("%{", "%%{")


def decode_text(data: bytes) -> str:
    """Decode `data` from UTF-8 or UTF-16, with or without a byte order mark."""
    return data.decode(json.detect_encoding(data))
