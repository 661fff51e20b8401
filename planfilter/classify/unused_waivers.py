"""Waivers and baseline entries that match nothing in a plan."""

from collections.abc import Iterable, Iterator, Sequence

from planfilter.catalog.model import as_list
from planfilter.classify.model import Change
from planfilter.plan.model import read_header
from planfilter.plan.reader import Plan
from planfilter.waivers.entry import KEY_VARIABLE, BaselineEntry, is_positional_unit
from planfilter.waivers.identity import read_identity
from planfilter.waivers.matching import UnitBaseline
from planfilter.waivers.waiver import Waiver

_MAX_LISTED = 5


def format_list(items: Sequence[object]) -> str:
    suffix = f"; and {len(items) - _MAX_LISTED:,} more" if len(items) > _MAX_LISTED else ""
    return "; ".join(map(str, items[:_MAX_LISTED])) + suffix


def _flatten_groups(groups: Iterable[list[BaselineEntry]]) -> list[BaselineEntry]:
    return [entry for entries in groups for entry in entries]


def _find_objects(plan: Plan, changes: Sequence[Change], baseline: UnitBaseline) -> dict[BaselineEntry, str]:
    """Return the address in `plan` of each entry's object, for the objects that `plan` has."""
    moved_indexes = {index for index, header in plan.entry_index.active if header.moved}
    addresses = {  # The identity of an entry that covers a difference has been compared already.
        entry: change.header.address
        for change in changes
        if change.baseline_match
        for entries in change.baseline_match.covering.values()
        for entry in entries
    }
    unresolved = {entry.address for entry in _flatten_groups(baseline.entries.values()) if entry not in addresses}
    for index, address in enumerate(plan.entry_index.addresses):
        if address in unresolved or index in moved_indexes:
            header, identity = read_header(plan.entries[index]), read_identity(plan.entries[index])
            if identity is None or header.deposed:
                continue
            for entry in baseline.get_entries(header):
                if not is_positional_unit(entry.plan) and baseline.is_for_object(entry, identity):
                    addresses[entry] = address
    return addresses


def find_stale_entries(plan: Plan, changes: Sequence[Change], baseline: UnitBaseline) -> list[BaselineEntry]:
    """Return the entries that `plan` shows to be outdated. An entry for another object may be another plan's."""
    if not baseline.entries or plan.complete is False or not plan.entry_index.has_managed:
        return []
    remaining = [change for change in changes if change.verdict != "noise"]
    matches = [change.baseline_match for change in remaining if change.baseline_match]
    covering = {entry for match in matches for entries in match.covering.values() for entry in entries}
    if not (candidates := [entry for entry in _flatten_groups(baseline.entries.values()) if entry not in covering]):
        return []
    matched = {entry for match in matches for entries in match.positional.values() for entry in entries}
    addresses = _find_objects(plan, changes, baseline)
    changed_addresses = {change.header.address for change in remaining}
    # A plan of a named unit that has one of the unit's objects is that unit's plan, and so has all of them.
    is_whole_unit = bool(baseline.unit and addresses and not baseline.in_stream)
    untargeted_addresses = set()
    if is_whole_unit and not plan.complete:  # OpenTofu does not say whether a plan was targeted.
        untargeted_addresses = {resource.address for resource in plan.state} - set(plan.entry_index.addresses)

    def is_stale(entry: BaselineEntry) -> bool:
        is_unreadable = entry.needs_key and not baseline.key
        if entry in addresses:
            return entry not in matched and not (is_unreadable and addresses[entry] in changed_addresses)
        return is_whole_unit and not is_unreadable and entry.address not in untargeted_addresses

    return list(filter(is_stale, candidates))


def iter_baseline_notices(stale: Sequence[BaselineEntry], other_notices: Iterable[str]) -> Iterator[str]:
    if stale:
        yield f"The baseline has stale entries, which `planfilter baseline` would drop: {format_list(stale)}."
    yield from other_notices


def iter_inactive_entry_notices(changes: Sequence[Change], baseline: UnitBaseline) -> Iterator[str]:
    """Yield the reasons why entries that may be meant for `changes` cover nothing."""
    if not baseline.key and any(entry.needs_key for entry in _flatten_groups(baseline.entries.values())):
        yield f"The baseline's entries for secrets cover nothing, since {KEY_VARIABLE} is not set."
    positional, foreign = [], []
    for change in changes:
        if change.baseline_match and change.verdict in ("real", "needless"):
            positional += _flatten_groups(change.baseline_match.positional.values())
            identity = read_identity(change.entry) or {}
            entries = [entry for entry in baseline.get_entries(change.header) if not is_positional_unit(entry.plan)]
            if entries and not any(entry.needs_key or baseline.is_for_object(entry, identity) for entry in entries):
                foreign.append(change.header.address)
    if positional:
        yield (
            "These baseline entries name only a position, and cover nothing until they are recorded again with "
            f"`planfilter baseline`: {format_list(positional)}."
        )
    if foreign:
        yield f"The baseline's entries at these addresses were recorded for another object: {format_list(foreign)}."


def _format_waiver(waiver: Waiver) -> str:
    selector = ", ".join(waiver.addresses or waiver.paths) or waiver.when
    unit_suffix = f", in the unit {' or '.join(as_list(waiver.unit))}" if waiver.unit else ""
    return f"{waiver.reason} ({selector}{unit_suffix})"


def list_unused_notices(waivers: Sequence[Waiver]) -> list[str]:
    labels = list(map(_format_waiver, waivers))
    return [f"These waivers match no change: {format_list(labels)}."] if labels else []
