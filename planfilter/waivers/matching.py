"""Matching a baseline's entries against differences. No match changes shared state."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
lazy import hashlib

from msgspec import Struct

from planfilter.compare.difference import Difference
from planfilter.compare.walk import diff_without_rules
from planfilter.normalizers.base import NormalizationError
from planfilter.normalizers.document.json_tree import parse_json
from planfilter.paths import format_path
from planfilter.plan.model import ComparedValues, ResourceChangeHeader
from planfilter.values import RECOMPUTED, Value, contains_configured_unknown, decode, encode_canonical
from planfilter.waivers.entry import (
    PLAIN_PREFIX,
    BaselineEntry,
    compute_context_digest,
    compute_keyed_digest,
    encode_value,
    is_positional_unit,
)
from planfilter.waivers.identity import Identity, Location, Locator, get_identity, matches_identity
from planfilter.waivers.leaves import KeyRequiredError, pin_values

type _Entries = Sequence[BaselineEntry]


def _get_pinned_before(difference: Difference) -> Value:
    return None if difference.after is RECOMPUTED else difference.before


def encode_difference(location: Location, difference: Difference) -> bytes:
    """Return a key that is equal for differences with the same location and the same exact values."""
    return encode_canonical([location.steps, location.members, _get_pinned_before(difference), difference.after])


def compute_entry_digest(key: bytes, address: str, shown_path: str, location: Location, difference: Difference) -> str:
    """Return an entry's `digest`. It includes `address`, so that equal secrets of two resources look unrelated."""
    message = [address, shown_path, encode_difference(location, difference).decode(), *location.context]
    return compute_keyed_digest(key, message)


def _is_differs_at_true(entry: BaselineEntry, difference: Difference) -> bool:
    if not entry.differs_at:
        return True
    with suppress(NormalizationError):
        sides = [parse_json(side) if type(side) is str else side for side in (difference.before, difference.after)]
        paths = dict.fromkeys(format_path(inner.path) for inner in diff_without_rules(*sides) if inner.path)
        return tuple(paths)[:10] == entry.differs_at  # Format 1 listed at most 10.
    return False


class _EntryIndex:
    """Entries of one object and one format, by what a difference must equal."""

    def __init__(self, entries: Sequence[BaselineEntry], key: bytes | None) -> None:
        self._key = key
        self._entries: dict[Hashable, list[BaselineEntry]] = {}
        self._clear_paths: set[str] = set()
        self._context_addresses: set[str] = set()
        self._digest_addresses: dict[str, set[str]] = {}
        for entry in entries:
            self._entries.setdefault(entry.build_match_key(), []).append(entry)
            if entry.digest is None:
                self._clear_paths.add(entry.path)
            else:
                self._digest_addresses.setdefault(entry.path, set()).add(entry.moved_from or entry.address)
            if entry.context:
                self._context_addresses.add(entry.moved_from or entry.address)

    def _list_clear_matches(self, path: str, location: Location, difference: Difference) -> list[BaselineEntry]:
        try:
            pin = pin_values(difference.before, difference.after)
        except KeyRequiredError:
            return []
        match_key = path, location.members, pin.before, pin.after, pin.leaves
        if not (context := location.context + pin.context):
            return self._entries.get((*match_key, None), [])
        if not self._key:
            return []
        digests = [compute_context_digest(self._key, address, context) for address in self._context_addresses]
        return [entry for digest in digests for entry in self._entries.get((*match_key, digest), ())]

    def list_format_2_matches(self, location: Location, difference: Difference) -> list[BaselineEntry]:
        matches = []
        if (path := location.format()) in self._clear_paths:
            matches += self._list_clear_matches(path, location, difference)
        if self._key and self._digest_addresses:
            for shown_path in map(location.format, range(len(location.steps) + 1)):
                for address in self._digest_addresses.get(shown_path, ()):
                    digest = compute_entry_digest(self._key, address, shown_path, location, difference)
                    matches += self._entries.get((shown_path, digest), ())
        return matches

    def iter_format_1_matches(self, difference: Difference) -> Iterator[BaselineEntry]:
        path = format_path(difference.path)
        sides = (difference.before, difference.after)
        values = (None, None) if difference.after is RECOMPUTED else map(encode_value, sides)
        yield from self._entries.get((path, (), *values, (), None), ())
        # Only a keyed digest may show a shorter path: it omits the keys beneath a sensitivity mark.
        for shown_path in (format_path(difference.path[:length]) for length in range(len(difference.path) + 1)):
            for address in self._digest_addresses.get(shown_path, ()):
                message = [address, difference.path, _get_pinned_before(difference), difference.after]
                digests = [compute_keyed_digest(self._key, message)] if self._key else []
                if shown_path == path:
                    digests.append(PLAIN_PREFIX + hashlib.sha256(encode_canonical(message)).hexdigest())
                for digest in digests:
                    entries = self._entries.get((shown_path, digest), ())
                    yield from (entry for entry in entries if _is_differs_at_true(entry, difference))


class BaselineMatch(Struct, gc=False):
    """The entries that hold one change's differences, by index in `Change.differences`."""

    covering: dict[int, list[BaselineEntry]]
    positional: dict[int, list[BaselineEntry]]  # Format 1 entries that match by position alone, and cover nothing.


class UnitBaseline(Struct, frozen=True):
    """The entries that may apply to one plan, by address."""

    unit: str = ""
    entries: dict[str, list[BaselineEntry]] = {}
    positional_entries: dict[str, list[BaselineEntry]] = {}
    key: bytes | None = None
    in_stream: bool = False  # The plans of a stream share `unit`, so only an identity tells them apart.

    def _list_entries_at(self, address: str) -> Sequence[BaselineEntry]:
        entries = self.entries.get(address, ())
        return [*entries, *self.positional_entries.get(address, ())] if self.positional_entries else entries

    def get_entries(self, header: ResourceChangeHeader) -> Sequence[BaselineEntry]:
        """Return the entries at the address of `header`, and at the address that it moves from."""
        entries = self._list_entries_at(header.address)
        if header.previous_address and header.moved:
            return [*entries, *self._list_entries_at(header.previous_address)]
        return entries

    def is_for_object(self, entry: BaselineEntry, identity: Identity) -> bool:
        if self.in_stream and not entry.identity:
            return False
        return entry.identity is None or matches_identity(entry.identity, identity, self.key)

    def match(
        self, header: ResourceChangeHeader, values: ComparedValues, differences: Sequence[Difference]
    ) -> BaselineMatch | None:
        """Return the entries that hold `differences`, whatever the change's actions, or None if it has no entries."""
        if header.deposed or not (entries := self.get_entries(header)):
            return None
        identity = get_identity(values.before, decode(values.before_identity))
        format_1_entries: list[BaselineEntry] = []
        format_2_entries: list[BaselineEntry] = []
        for entry in entries:
            if self.is_for_object(entry, identity) or is_positional_unit(entry.plan):
                (format_1_entries if entry.is_format_1 else format_2_entries).append(entry)
        format_1 = _EntryIndex(format_1_entries, self.key) if format_1_entries else None
        format_2 = _EntryIndex(format_2_entries, self.key)
        match, locator = BaselineMatch({}, {}), Locator(values.before, values.after)
        for index, difference in enumerate(differences):
            if contains_configured_unknown(difference.after):
                continue
            location = locator.locate(difference)
            matches = format_2.list_format_2_matches(location, difference)
            if format_1:
                matches += format_1.iter_format_1_matches(difference)
            for entry in matches:
                is_positional = is_positional_unit(entry.plan) or (
                    entry.is_format_1 and location.has_index_among_several
                )
                (match.positional if is_positional else match.covering).setdefault(index, []).append(entry)
        return match


class Baseline:
    """A baseline's `entries`, or a function that returns them on first use. `key` is the key of its digests."""

    def __init__(self, entries: _Entries | Callable[[], _Entries] = (), key: bytes | None = None) -> None:
        self._source, self.key = entries, key

    @cached_property
    def entries(self) -> _Entries:
        return self._source() if callable(self._source) else self._source

    @cached_property
    def _entries_by_unit(self) -> dict[str | None, dict[str, list[BaselineEntry]]]:
        """The entries by unit and address. The unit None has those that name a position in a stream."""
        by_unit: dict[str | None, dict[str, list[BaselineEntry]]] = defaultdict(dict)
        for entry in self.entries:
            by_unit[None if is_positional_unit(entry.plan) else entry.plan].setdefault(entry.address, []).append(entry)
        return by_unit

    def select_unit(self, unit: str, *, in_stream: bool = False) -> UnitBaseline:
        by_unit = self._entries_by_unit
        return UnitBaseline(unit, by_unit.get(unit, {}), by_unit.get(None, {}), self.key, in_stream)
