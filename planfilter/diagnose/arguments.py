"""What the configuration has at one path of a resource, and which module contains the block."""

import re
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from planfilter.paths import Path, strip_indexes
from planfilter.plan.configuration import split_address
from planfilter.plan.expressions import is_null, iter_traversals
from planfilter.plan.reader import Plan
from planfilter.values import ABSENT, Value, get_child, iter_children

# "null": set to null. "dynamic": in a `dynamic` block, whose body the plan omits. "unseen": the plan lacks the block.
type Setting = Literal["set", "unset", "null", "dynamic", "unseen"]

_CREDENTIALS = re.compile(r"(?<=//)[^/]*@|\?.*", re.DOTALL)


class Argument(Struct, frozen=True, gc=False):
    setting: Setting
    prefix: str = ""
    expression: Value = ABSENT
    is_alone: bool = False  # Nothing else is written in its nested block.
    candidates: tuple[Value, ...] = ()  # Without `expression`: the blocks or expressions that may contain the path.
    is_whole: bool = False  # `expression` gives the value at the path, not a collection around it.

    @property
    def is_in_dynamic_block(self) -> bool:
        return self.setting == "dynamic" and not self.candidates

    @property
    def is_computed(self) -> bool:
        """Whether the value may come from a reference, a function call or a `dynamic` block."""
        return self.is_in_dynamic_block or any(map(_has_computed_part, (self.expression, *self.candidates)))


class RemoteModule(NamedTuple):
    """The outermost call of a module from a registry or a repository."""

    prefix: str
    source: str


def _is_expression(value: Value) -> bool:
    return type(value) is dict and (not value or "references" in value or "constant_value" in value)


def _has_computed_part(expressions: Value) -> bool:
    if type(expressions) is list:  # Its members are blocks, of which an empty one looks like a function call.
        return any(_has_computed_part(item) for block in expressions for _, item in iter_children(block))
    if _is_expression(expressions):
        return "constant_value" not in expressions
    return any(_has_computed_part(item) for _, item in iter_children(expressions))


def list_references(expression: Value) -> tuple[str, ...]:
    """Return what `expression` refers to, without keys, which may be secret."""
    references = (strip_indexes(steps)[: 3 if steps[0] == "data" else 2] for steps in iter_traversals(expression))
    return tuple(dict.fromkeys(map(".".join, references)))


def _contains_blocks(value: Value) -> bool:
    return type(value) is list and any(type(item) is dict for item in value)


def _find_nested_argument(plan: Plan, prefix: str, expressions: Value, path: Path, planned: Value) -> Argument:
    expression, planned, subpath = get_child(expressions, path[0]), get_child(planned, path[0]), path[1:]
    if expression is ABSENT:
        return Argument("dynamic" if _contains_blocks(planned) else "unset", prefix)
    if _is_expression(expression):
        return Argument(
            "null" if is_null(plan, prefix, expression) else "set", prefix, expression, is_whole=not subpath
        )
    if type(expression) is dict and subpath:
        return _find_nested_argument(plan, prefix, expression, subpath, planned)
    if type(expression) is list and type(planned) is list and len(planned) > len(expression):
        return Argument("dynamic", prefix)
    if type(expression) is not list or len(subpath) < 2:
        return Argument("set", prefix, candidates=(expression,))
    if type(planned) is not list or len(planned) != len(expression):
        return Argument("dynamic", prefix)
    # The members of a set are not planned in the order in which they are written.
    arguments = [
        _find_nested_argument(plan, prefix, block, subpath[1:], get_child(planned, subpath[0])) for block in expression
    ]
    if len(subpath) == 2 and any(len(block) == 1 for block in expression if type(block) is dict):
        arguments = [structs.replace(argument, is_alone=True) for argument in arguments]
    if not arguments or any(argument.is_in_dynamic_block for argument in arguments):
        return Argument("dynamic", prefix)
    if arguments.count(arguments[0]) == len(arguments):
        return arguments[0]
    setting = arguments[0].setting if len({argument.setting for argument in arguments}) == 1 else "dynamic"
    candidates = tuple(item for argument in arguments for item in (argument.expression, *argument.candidates))
    return Argument(setting, prefix, candidates=candidates)


def find_argument(plan: Plan, address: str, path: Path, planned: Value) -> Argument:
    """Return the argument that contains `path` in the block of `address`. `planned` is the whole resource."""
    prefix, body = plan.configuration.get_block(address)
    if body is ABSENT or not path:
        return Argument("unseen", prefix)
    return _find_nested_argument(plan, prefix, get_child(body, "expressions"), path, planned)


def find_remote_module(plan: Plan, address: str) -> RemoteModule | None:
    """Return the remote module around `address`, or None. Its source omits the user and query, which may be secret."""
    prefix = ""
    for name in split_address(address)[0].split(".")[1::2]:
        source = plan.configuration.get_module_call(prefix := f"{prefix}module.{name}.")[1].get("source")
        if type(source) is str and not source.startswith((".", "/")):
            return RemoteModule(prefix, _CREDENTIALS.sub("", source))
    return None


def find_module_input(plan: Plan, argument: Argument, module: str) -> str | None:
    """Return the only input of the enclosing `module` from which `argument` comes, or None."""
    prefix, expression = argument.prefix, argument.expression
    while prefix:
        roots = {steps[:2] for steps in iter_traversals(expression)}
        if len(roots) != 1 or (variable := roots.pop())[0] != "var":
            return None
        if prefix == module:
            return str(variable[1])
        prefix, call = plan.configuration.get_module_call(prefix)
        expression = get_child(call.get("expressions"), variable[1])
    return None
