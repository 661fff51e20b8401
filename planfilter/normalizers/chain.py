"""Composing normalizers in the order that a rule lists them, and applying them throughout a value."""

import re
from collections.abc import Sequence
from itertools import takewhile
from types import NoneType
from typing import Any, Protocol, Self

import msgspec
from msgspec import Raw, Struct

from planfilter.normalizers.base import Context, NormalizationError, Normalizer
from planfilter.normalizers.registry import load_normalizer
from planfilter.values import ABSENT, Value, is_equal, make_opaque_key

# "text.lower", or { shape.default = 80 }, which TOML reads as two nested tables.
type Step = str | dict[str, dict[str, Any]]


class Document(Struct, array_like=True, gc=False):
    """The key of a parsed string. It equals no plain value, not even one of the same shape."""

    tree: Value
    mark: Raw = Raw(b"<document>")


_VALUE_TYPES: frozenset[type] = frozenset({str, int, bool, NoneType, list, dict, Raw, Document})


def _parse_step(step: Step) -> tuple[str, tuple[Any, ...]]:
    if isinstance(step, str):
        return step, ()
    calls = [(f"{module}.{name}", (value,)) for module, table in step.items() for name, value in table.items()]
    if len(calls) != 1:
        raise ValueError("a step names exactly one normalizer, as in { shape.default = 80 }")
    return calls[0]


def _bind_arguments(name: str, arguments: tuple[Any, ...]) -> tuple[Normalizer, tuple[Any, ...]]:
    normalizer = load_normalizer(name)
    if not arguments:
        if normalizer.argument is not None and not normalizer.function.__defaults__:
            raise ValueError(f"{name} needs an argument, as in {{ {name} = ... }}")
        return normalizer, ()
    if normalizer.argument is None:
        raise ValueError(f"{name} takes no argument")
    try:
        argument = msgspec.convert(arguments[0], normalizer.argument)
        return normalizer, (normalizer.prepare(argument) if normalizer.prepare else argument,)
    except (msgspec.ValidationError, re.error) as error:
        raise ValueError(f"{name}: {error}") from None


class Chain:
    """The validated `steps` of a rule. Raises ValueError for an invalid step."""

    def __init__(self, steps: Sequence[Step]) -> None:
        calls = [_parse_step(step) for step in steps]
        bound_steps = [_bind_arguments(*step) for step in calls]
        steps_before_parsing = list(takewhile(lambda step: not step.parses, (step for step, _ in bound_steps)))
        self.parses = len(steps_before_parsing) < len(bound_steps)
        self.orders, self.defaults = (
            any(step.orders for step in steps_before_parsing),
            any(step.defaults for step in steps_before_parsing),
        )
        # The types of value that no step changes.
        self.skipped_types = _VALUE_TYPES.difference(
            {str} if self.parses else (), *(step.input_types or _VALUE_TYPES for step in steps_before_parsing)
        )
        self.accepts_list_objects = any(
            not step.whole and dict in (step.input_types or _VALUE_TYPES) for step in steps_before_parsing
        )
        self.reads_context = any(step.reads_context for step, _ in bound_steps)
        self._steps = [
            (step.function, step.parses, step.whole, step.input_types, arguments) for step, arguments in bound_steps
        ]

    def compute_key(self, value: Value, context: Context, is_element: bool = False) -> Value:
        parsed = False
        for function, parses, whole, input_types, arguments in self._steps:
            if parses:
                if type(value) is not str:
                    break  # The remaining steps describe a document.
                parsed, is_element = True, False
            elif (is_element and whole) or (input_types and type(value) not in input_types):
                continue
            value = function(value, context, arguments[0]) if arguments else function(value, context)
        return Document(value) if parsed and value is not ABSENT else value


class KeyProvider(Protocol):
    @property
    def skipped_types(self) -> frozenset[type]: ...

    def compute_key(self, value: Value, context: Context, is_element: bool = False) -> Value: ...


class AttributeNode(Protocol):
    """A position in a value, with the normalizers that are bound to it."""

    @property
    def normalizers(self) -> Sequence[KeyProvider]: ...

    def get_child(self, name: str) -> Self | None: ...


def _is_accepted(normalizer: KeyProvider, value: Value, context: Context, is_element: bool) -> bool:
    """Return whether `normalizer` accepts `value` on both sides, since some steps decline on one side only."""
    if type(value) in normalizer.skipped_types:
        return True
    try:
        normalizer.compute_key(value, context, is_element)
        normalizer.compute_key(value, msgspec.structs.replace(context, planned=not context.planned), is_element)
    except NormalizationError:
        return False
    return True


def apply_normalizers[K: KeyProvider](
    normalizers: Sequence[K], value: Value, context: Context, is_element: bool, guards_keys: bool = True
) -> tuple[Value, list[K]]:
    """Return `value` after each of `normalizers` that changes it, applied at most once, and those normalizers.

    A normalizer that left the value unchanged is retried after another has changed it. A declined value stays as
    written, so with `guards_keys` a key that would itself be declined is made opaque: the two must not be equal.
    """
    applied: list[K] = []
    while len(applied) < len(normalizers):
        for normalizer in normalizers:
            if type(value) in normalizer.skipped_types or normalizer in applied:
                continue
            try:
                key = normalizer.compute_key(value, context, is_element)
            except NormalizationError:
                continue
            if key is not value and not is_equal(key, value):
                is_refused = guards_keys and not _is_accepted(normalizer, key, context, is_element)
                value = make_opaque_key("refused spelling", key) if is_refused else key
                applied.append(normalizer)
                break
        else:
            break
    return value, applied


def canonicalize_members(attribute: AttributeNode, value: Value, context: Context) -> Value:
    """Return the container `value` with each child in canonical form, and without the children that become unset."""
    value_type = type(value)
    if (value_type is not list and value_type is not dict) or not value:
        return value
    if value_type is list:
        return [canonicalize_value(attribute, item, context, True) for item in value]
    child_context, result = context.enter_block(value), {}
    for name, item in value.items():
        if child := attribute.get_child(name):
            item = canonicalize_value(child, item, child_context)
        if item is not ABSENT:
            result[name] = item
    return result


def canonicalize_value(attribute: AttributeNode, value: Value, context: Context, is_element: bool = False) -> Value:
    """Return the canonical form of `value`, computed from the leaves up."""
    if value and (type(value) is list or type(value) is dict):
        value = canonicalize_members(attribute, value, context)
    return apply_normalizers(attribute.normalizers, value, context, is_element)[0] if attribute.normalizers else value
