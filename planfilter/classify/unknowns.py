"""Values that the configuration may set without the plan showing them: unknown and write-only values."""

from collections.abc import Iterator
from typing import Any

from planfilter.catalog.attributes import Attribute, get_unbound_attribute
from planfilter.catalog.vendors import attributes as vendor
from planfilter.classify.model import Change
from planfilter.paths import Path, get_value_at
from planfilter.plan.expressions import is_null, may_be_unknown
from planfilter.plan.model import ChangeValues, ComparedValues
from planfilter.plan.reader import Plan
from planfilter.values import ABSENT, RECOMPUTED, UNKNOWN, Value, get_child, iter_children

_SCALAR_TYPES = frozenset({str, int, bool})
_LEAF_KEYS = ("references", "constant_value")  # An expression has one of these, and a single block neither.


def _has_block_syntax(attribute: Attribute) -> bool:
    """Return whether `attribute` is a block, or a collection of objects, which may also be written as blocks."""
    traits = attribute.traits
    return "block" in traits or ("collection" in traits and attribute.has_members)


def _is_object_list(value: Value) -> bool:
    return type(value) is list and all(type(item) is dict for item in value)


def _select_configured_names(
    plan: Plan, prefix: str, parent: Attribute, expressions: Value, path: Path, planned: Value, names: list[str]
) -> list[str]:
    """Return those `names` of the object at `path` in `planned` that the block's `expressions` may make unknown."""
    if not path:
        written_names = expressions.keys() & names if type(expressions) is dict else set()
        return [
            name
            for name in written_names
            if type(expressions[name]) is list or may_be_unknown(plan, prefix, expressions[name])
        ]
    name, subpath = str(path[0]), path[1:]
    attribute, expression, planned = parent.get_child(name), get_child(expressions, name), get_child(planned, name)
    if expression is ABSENT:
        # A block that is planned but not shown comes from `dynamic`. Without a schema, a list is treated as blocks
        # and a single object as an attribute.
        is_dynamic = _has_block_syntax(attribute) if parent.has_members else type(planned) is not dict
        return names if is_dynamic else []
    if type(expression) is list:
        if not subpath or type(planned) is not list or len(planned) != len(expression):
            return names
        member = get_child(planned, subpath[0])
        return [
            name
            for block in expression
            for name in _select_configured_names(plan, prefix, attribute, block, subpath[1:], member, names)
        ]
    if type(expression) is dict and expression and expression.keys().isdisjoint(_LEAF_KEYS):
        return _select_configured_names(plan, prefix, attribute, expression, subpath, planned, names)
    return names if may_be_unknown(plan, prefix, expression) else []


class UnknownClassifier:
    """Distinguishes, in one change, the unknown values that the provider sets from those the configuration may set."""

    def __init__(
        self, plan: Plan, address: str, values: ComparedValues | ChangeValues, resource: Attribute, is_replacement: bool
    ) -> None:
        self._plan, self._address, self._values = plan, address, values
        self._resource, self._is_replacement = resource, is_replacement
        self._prefix, self._body = plan.configuration.get_block(address)

    def _may_provider_block_set(self, argument: str) -> bool:
        defaults = get_child(self._plan.configuration.get_provider_block(self._address).get("expressions"), argument)
        expressions = vendor.list_default_expressions(defaults)
        return any(
            expression is not ABSENT and get_child(expression, "constant_value") is ABSENT for expression in expressions
        )

    def _is_block(self, path: Path, attribute: Attribute) -> bool:
        if self._resource.traits:
            return _has_block_syntax(attribute)
        return _is_object_list(get_value_at(self._values.before, path))

    def _is_always_recomputed(self, path: Path, attribute: Attribute) -> bool:
        """Return whether the provider sets `path`, for a plan that omits the block."""
        if path == ("id",):
            return True
        if not self._resource.traits:
            return bool(attribute.unknown_rules)
        # A replacement recomputes every computed value, and would list a configured one that forced it.
        return self._is_replacement and ("computed" in attribute.traits or _has_block_syntax(attribute))

    def _select_configurable(self, path: Path, parent: Attribute, names: list[str]) -> list[str]:
        """Return those of `names`, in the object `parent` at `path`, that the configuration may set."""
        if self._body is ABSENT:
            selected = [name for name in names if not self._is_always_recomputed((*path, name), parent.get_child(name))]
        else:
            expressions, planned = get_child(self._body, "expressions"), self._values.after
            selected = _select_configured_names(
                self._plan, self._prefix, self._resource, expressions, path, planned, names
            )
        if self._is_replacement:
            return selected
        # A `dynamic` block over an unknown collection looks the same, and the plan shows none.
        return selected + [name for name in names if self._is_block((*path, name), parent.get_child(name))]

    def choose_sentinels(self, path: Path, steps: list[Any]) -> dict[Any, Value]:
        """Return `RECOMPUTED` for each of `steps` beneath `path` that the provider sets, and `UNKNOWN` for others."""
        parent = self._resource
        for step in path:
            if type(step) is str:
                parent = parent.get_child(step)
        if type(steps[0]) is int:
            sentinels = dict.fromkeys(steps, RECOMPUTED if "read-only" in parent.traits else UNKNOWN)
        else:
            sentinels = dict.fromkeys(steps, RECOMPUTED)
            for name in self._select_configurable(path, parent, steps):
                if "read-only" not in parent.get_child(name).traits:
                    sentinels[name] = UNKNOWN
        if not self._is_replacement:
            for step in steps:
                argument = vendor.PROVIDER_DEFAULT_ARGUMENTS.get(path[0] if path else step)
                if argument and self._may_provider_block_set(argument):
                    sentinels[step] = UNKNOWN
        return sentinels


def _split_expression(expression: Value, planned: Value) -> list[Value]:
    """Return the expressions of a nested block or object, by argument name, for each block that is written."""
    if type(expression) is list:
        return expression
    if type(expression) is not dict or (expression and expression.keys().isdisjoint(_LEAF_KEYS)):
        return [expression]
    if (constant := get_child(expression, "constant_value")) is not ABSENT:
        objects = constant if type(constant) is list else [constant]
        return [{name: {"constant_value": value} for name, value in iter_children(item)} for item in objects]
    return [dict.fromkeys(planned, expression)]  # One expression for the whole object may set any argument.


def _iter_unversioned(
    plan: Plan, prefix: str, parent: Attribute, path: Path, expressions: Value, planned: dict[str, Value]
) -> Iterator[Path]:
    """Yield the write-only arguments that `expressions` sets without a version. `path` starts with the type."""
    if type(expressions) is not dict:
        return
    for name, expression in expressions.items():
        if type(value := planned.get(name)) in _SCALAR_TYPES:
            continue  # A write-only value is planned as null.
        attribute, inner_path = parent.get_child(name), (*path, name)
        version_name = vendor.WRITE_ONLY_VERSION_ARGUMENTS.get(inner_path)
        if version_name or "write-only" in attribute.traits or vendor.is_write_only_name(name):
            versions = [
                item for other, item in iter_children(planned) if other == version_name or other.startswith(f"{name}_")
            ]
            if all(version is None for version in versions) and not is_null(plan, prefix, expression):
                yield inner_path[1:]
            continue
        if value is None or ("map" in attribute.traits and attribute.schema.block is None):  # It has no arguments.
            continue
        for block in value if type(value) is list else [value]:
            if type(block) is dict:
                for inner_expressions in _split_expression(expression, block):
                    yield from _iter_unversioned(plan, prefix, attribute, inner_path, inner_expressions, block)


def find_write_only_paths(change: Change, plan: Plan) -> list[Path]:
    """Return the write-only arguments that the block of `change` sets with no version to show when they change."""
    prefix, body = plan.configuration.get_block(change.header.address)
    if (expressions := get_child(body, "expressions")) is ABSENT:
        return []
    resource, planned = change.resource or get_unbound_attribute(), change.read_values().after
    return list(_iter_unversioned(plan, prefix, resource, (change.header.type or "",), expressions, planned))


def may_hide_write(change: Change, plan: Plan) -> bool:
    """Return whether a write-only argument of `change` could differ without the plan showing it."""
    return bool(find_write_only_paths(change, plan))
