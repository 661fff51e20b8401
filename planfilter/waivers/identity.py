"""The identity of a resource's object, and of a member of a list."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
lazy import hashlib

from msgspec import Raw, Struct, structs

from planfilter.compare.difference import Difference
from planfilter.paths import Path, format_step, get_value_at
from planfilter.plan.model import read_header, read_values
from planfilter.plan.reader import Plan
from planfilter.values import ABSENT, RECOMPUTED, Value, encode_canonical, get_child, is_empty, iter_children
from planfilter.waivers.entry import matches_text

type Identity = dict[str, str]

_IDENTITY_ATTRIBUTES = ("id", "arn", "self_link")
_NAME_KEY = re.compile(r"name|namespace|id|sid", re.IGNORECASE)
_DOCUMENT_NAME_KEY = re.compile(r"name|namespace|sid", re.IGNORECASE)
_SELECTOR_KEY = re.compile(
    r"(?:\w+_)?(?:name|namespace|arn|type|port|protocol|cidr|cidr_block|priority|rule_no|rule_number|direction|action"
    r"|path|pattern|prefix|host|domain|role|email|region|location|zone)s?"
    r"|ids?|numbers?"  # With a prefix, as in `external_id`, these may be credentials.
)
_WILDCARD_INDEX = "[*]"


def get_identity(attributes: Value, resource_identity: Value) -> Identity:
    """Return the id, ARN and self link in `attributes`, with the members of `resource_identity`, as text."""
    parts = [*iter_children(resource_identity)]
    if type(attributes) is dict:
        parts += [(name, attributes[name]) for name in _IDENTITY_ATTRIBUTES if name in attributes]
    return {
        str(name): value if type(value) is str else encode_canonical(value).decode()
        for name, value in parts
        if value or not is_empty(value)
    }


def read_identity(resource_change: Raw) -> Identity | None:
    """Return the identity of the object before `resource_change`, or None if there is no object."""
    values = read_values(resource_change)
    return None if values.before is None else get_identity(values.before, values.before_identity)


def iter_identities(plan: Plan) -> Iterator[tuple[str, Identity]]:
    """Yield the address and identity of each current object of `plan` that has an identity."""
    for resource_change in plan.entries:
        header = read_header(resource_change)
        if not header.deposed and (identity := read_identity(resource_change)):
            yield header.address, identity


def matches_identity(recorded: Identity, actual: Identity, key: bytes | None) -> bool:
    """Return whether `actual` has every part of `recorded`. A provider upgrade may add parts."""
    if not recorded or recorded == actual:
        return recorded == actual
    return all(name in actual and matches_text(text, actual[name], key) for name, text in recorded.items())


def hash_context(unchanged: Value) -> tuple[str, ...]:
    """Return a hash of the `unchanged` values around a difference that no name identifies, or () if there are none.

    They give the difference its meaning but may be secret, so the hash is only ever written as a keyed digest.
    """
    return (hashlib.sha256(encode_canonical(unchanged)).hexdigest(),) if unchanged else ()


@lru_cache(maxsize=1024)
def _format_steps(steps: Path) -> tuple[str, ...]:
    return tuple(map(format_step, steps))


class Location(Struct, frozen=True, gc=False):
    """A path in which list members are selected by identity instead of by index."""

    steps: tuple[str, ...] = ()
    members: tuple[str, ...] = ()  # The identity of each selected member, as JSON.
    sources: tuple[Path, ...] = ()  # The paths in `before` from which `members` was read.
    has_anonymous_member: bool = False  # A member has no identifying key, so `members` holds all of it.
    has_index_among_several: bool = False
    context: tuple[str, ...] = ()  # See `hash_context`.

    def append_step(self, step: str | int) -> Location:
        return structs.replace(self, steps=(*self.steps, format_step(step)))

    def append_steps(self, steps: Path) -> Location:
        return structs.replace(self, steps=self.steps + _format_steps(steps))

    def format(self, step_count: int | None = None) -> str:
        return "".join(self.steps[:step_count]).removeprefix(".")


_ROOT = Location()


def _is_flat(value: Value) -> bool:
    if type(value) is list:
        return not any(type(item) in (dict, list) for item in value)
    return type(value) is not dict


def _is_option(value: Value) -> bool:
    return type(value) is str and value.startswith("-")


@lru_cache(maxsize=256)  # The blocks of one attribute have the same names.
def _select_names(names: tuple[str, ...], pattern: re.Pattern[str]) -> list[str]:
    is_pair = "value" in names or "values" in names  # Elsewhere, `key` may be a credential.
    return sorted(name for name in names if pattern.fullmatch(name) or (is_pair and name == "key"))


def _select_keys(list_member: Value, pattern: re.Pattern[str]) -> tuple[str, ...]:
    if type(list_member) is not dict:
        return ()
    names = _select_names(tuple(list_member), pattern)
    return tuple([name for name in names if not is_empty(value := list_member[name]) and _is_flat(value)])


class Locator:
    """Builds the locations within one pair of values, in time linear in their size."""

    def __init__(self, before: Value, after: Value) -> None:
        self._before, self._after = before, after
        # Each list is retained, so that its id is not reused.
        self._counts: dict[tuple[int, tuple[str, ...]], tuple[list[Value], Counter[bytes]]] = {}
        self._contexts: dict[tuple[int, int, bool], tuple[Value, Value, tuple[str, ...]]] = {}

    def _is_unique(self, items: list[Value], index: int, keys: tuple[str, ...]) -> bool:
        def encode_keys(item: Value) -> bytes:
            return encode_canonical([get_child(item, name) for name in keys])

        if (id(items), keys) not in self._counts:
            self._counts[id(items), keys] = items, Counter(map(encode_keys, items))
        return self._counts[id(items), keys][1][encode_keys(items[index])] == 1

    def _get_context(self, before: Value, after: Value, is_replaced: bool) -> tuple[str, ...]:
        """Return the hash of the members that the lists share, if a member `is_replaced` or they are a command line."""
        cache_key = id(before), id(after), is_replaced
        if cache_key not in self._contexts:
            members = [(index, item) for index, item in iter_children(before) if not is_empty(item)]
            unchanged = []
            if is_replaced or any(_is_option(item) for _, item in members):
                remaining = {encode_canonical(item) for _, item in iter_children(after)}
                unchanged = [member for member in members if encode_canonical(member[1]) in remaining]
            self._contexts[cache_key] = before, after, hash_context(unchanged)
        return self._contexts[cache_key][2]

    def append_index(self, location: Location, index: int, before: Value, after: Value, is_replaced: bool) -> Location:
        """Return `location` extended by `index`, at which the lists `before` and `after` differ in a whole member."""
        context = *location.context, *self._get_context(before, after, is_replaced)
        return structs.replace(location.append_step(index), context=context)

    def append_member(
        self, location: Location, items: list[Value], old_path: Path, *, in_document: bool = False
    ) -> Location:
        """Return `location` extended by the member of `items` that is at `old_path`.

        The unchanged values of a document are withheld from summaries, so `in_document` allows only names.
        """
        index = int(old_path[-1])
        for pattern in (_DOCUMENT_NAME_KEY,) if in_document else (_NAME_KEY, _SELECTOR_KEY):
            keys = _select_keys(items[index], pattern)
            if keys and (len(items) == 1 or self._is_unique(items, index, keys)):
                return structs.replace(
                    location,
                    steps=(*location.steps, _WILDCARD_INDEX),
                    members=(*location.members, encode_canonical({name: items[index][name] for name in keys}).decode()),
                    sources=(*location.sources, *[(*old_path, name) for name in keys]),
                )
        if len(items) > 1:
            location = structs.replace(
                location,
                members=(*location.members, encode_canonical(items[index]).decode()),
                sources=(*location.sources, old_path),
                has_anonymous_member=True,
            )
        return location.append_step(index)

    def locate(self, difference: Difference) -> Location:
        location, start = _ROOT, 0  # `location` has the steps before `start`.
        path, old_path = difference.path, difference.old_path or difference.path
        for index, step in enumerate(path):
            if type(step) is not int:
                continue
            location, start = location.append_steps(path[start:index]), index + 1
            before, after = get_value_at(self._before, old_path[:index]), get_value_at(self._after, path[:index])
            if start < len(path) and get_child(before, old_path[index]) is not ABSENT:
                if len(before) > 1 or len(after) > 1:
                    location = structs.replace(location, has_index_among_several=True)
                location = self.append_member(location, before, old_path[:start])
            elif "set" in difference.attribute.traits:  # The value identifies the member.
                location = structs.replace(location, steps=(*location.steps, _WILDCARD_INDEX))
            else:
                is_replaced = difference.before is not ABSENT and difference.after is not ABSENT
                location = self.append_index(location, step, before, after, is_replaced)
        location = location.append_steps(path[start:])
        return structs.replace(location, context=()) if difference.after is RECOMPUTED else location
