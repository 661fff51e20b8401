"""Whether the configuration has the value to which an attribute drifted.

A constant is compared with the value. For any other expression the plan shows only references, so the evidence is that
Terraform planned no change although the expression is not null.
"""

from functools import cached_property

from planfilter.catalog.attributes import Attribute, get_unbound_attribute
from planfilter.classify.model import Change, ClassifiedPlan
from planfilter.compare.difference import Difference
from planfilter.compare.mirror_elements import is_zero
from planfilter.compare.walk import diff_values
from planfilter.evidence.resolver import ScopedEvidence
from planfilter.normalizers.base import Context
from planfilter.paths import Path
from planfilter.plan.expressions import KnownInput, Reference, iter_inputs, iter_traversals
from planfilter.plan.model import read_compared_values
from planfilter.values import ABSENT, Value, encode_canonical, get_child, is_empty, is_equal, iter_leaves

_EXPRESSION_KEYS = ("references", "constant_value")
_OPAQUE_SCOPES = ("local", "each", "ephemeral")


def _normalize_value(value: Value, attribute: Attribute) -> Value:
    """Return `value` as Terraform converts a constant: scalars as text, sets sorted, and unset fields omitted."""
    if type(value) is dict:
        is_object = attribute.has_members
        return {
            name: _normalize_value(item, attribute.get_child(name))
            for name, item in value.items()
            if not (is_object and is_zero(item))
        }
    if type(value) is list:
        items = [_normalize_value(item, attribute) for item in value]
        return sorted(items, key=encode_canonical) if "set" in attribute.traits else items
    return value if type(value) is str or is_empty(value) else encode_canonical(value).decode()


def _is_fully_managed(attribute: Attribute) -> bool:
    """Return whether the provider plans to remove a value of `attribute` that the configuration does not set."""
    return bool(attribute.traits & {"scalar", "collection"}) and attribute.traits.isdisjoint(("computed", "read-only"))


class ConfigurationChecker:
    """Checks the differences of `drift`. `is_planned` is false if the plan only refreshes its resource."""

    def __init__(self, classified_plan: ClassifiedPlan, drift: Change, *, is_planned: bool) -> None:
        self._plan, self._drift, self._is_planned = classified_plan.plan, drift, is_planned
        self._evidence = ScopedEvidence(classified_plan.evidence, drift.header.address)
        self._prefix, self._body = self._plan.configuration.get_block(drift.header.address)

    @cached_property
    def _refreshed(self) -> Value:
        return read_compared_values(self._drift.entry).after

    def has_new_value(self, difference: Difference) -> bool:
        """Return whether the configuration has the new value of `difference`, which the plan does not revert."""
        if self._body is ABSENT or "read-only" in difference.attribute.traits:
            return False
        resource = self._drift.resource or get_unbound_attribute()
        return self._matches_block(get_child(self._body, "expressions"), resource, self._refreshed, difference.path)

    def _matches_block(self, expressions: Value, parent: Attribute, block: Value, path: Path) -> bool:
        name, subpath = str(path[0]), path[1:]
        attribute, expression, value = parent.get_child(name), get_child(expressions, name), get_child(block, name)
        if expression is ABSENT:  # An edit removed the argument or block.
            return self._is_planned and _is_fully_managed(attribute) and is_zero(value)
        if type(expression) is list:
            return self._matches_blocks(expression, attribute, value, subpath)
        if subpath and expression and expression.keys().isdisjoint(_EXPRESSION_KEYS):
            return self._matches_block(expression, attribute, value, subpath)
        if (constant := get_child(expression, "constant_value")) is not ABSENT:
            return self._matches_constant(constant, attribute, block, value, subpath)
        return self._is_planned and (_is_fully_managed(attribute) or self._is_non_null(expression, value, subpath))

    def _matches_blocks(self, expressions: list[Value], attribute: Attribute, blocks: Value, path: Path) -> bool:
        """Return whether the nested blocks written as `expressions` have the value at `path` in `blocks`."""
        if type(blocks) is not list or len(blocks) != len(expressions):
            return False
        if len(path) < 2:  # A whole member was added, removed or moved.
            return self._is_planned
        block = get_child(blocks, path[0])
        if "set" not in attribute.traits or len(blocks) == 1:
            return self._matches_block(get_child(expressions, path[0]), attribute, block, path[1:])
        return self._is_planned and any(self._matches_block(item, attribute, block, path[1:]) for item in expressions)

    def _matches_constant(self, constant: Value, attribute: Attribute, block: Value, value: Value, path: Path) -> bool:
        for step in path:
            if isinstance(step, int) or type(constant) is not dict:
                break
            block, attribute = value, attribute.get_child(step)
            constant, value = get_child(constant, step), get_child(value, step)
        if is_empty(constant) or is_empty(value):
            return is_empty(constant) and is_empty(value)
        if is_equal(_normalize_value(constant, attribute), _normalize_value(value, attribute)):
            return True
        contexts = (
            Context(self._refreshed, block, self._refreshed, False, self._evidence),
            Context(self._refreshed, block, self._refreshed, True, self._evidence),
        )
        return all(difference.rules for difference in diff_values(attribute, (), value, constant, contexts))

    def _is_non_null(self, expression: Value, value: Value, path: Path) -> bool:
        """Return whether `expression` evidently sets `path` in `value`, which the provider would otherwise retain."""
        if not any(iter_traversals(expression)):  # A function of constants.
            return not path
        inputs = list(iter_inputs(self._plan, self._prefix, expression))
        if all(isinstance(source, Reference) and source.steps[0] not in _OPAQUE_SCOPES for source in inputs):
            return bool(inputs) and not path
        known_leaves = {
            encode_canonical(_normalize_value(leaf, get_unbound_attribute()))
            for source in inputs
            if isinstance(source, KnownInput)
            for leaf in iter_leaves(source.value)
        }
        for step in path:
            value = get_child(value, step) if type(step) is str else value
        leaves = [leaf for leaf in iter_leaves(_normalize_value(value, get_unbound_attribute())) if not is_empty(leaf)]
        return bool(leaves) and known_leaves.issuperset(map(encode_canonical, leaves))
