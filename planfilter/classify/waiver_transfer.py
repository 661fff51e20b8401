"""Passing a change's waiver results between processes.

Waivers and baseline entries are compared by identity, which pickling loses, so they are passed as indexes.
"""

from collections.abc import Sequence

from planfilter.classify.model import Change
from planfilter.waivers.baseline import build_baseline_waiver
from planfilter.waivers.entry import BaselineEntry
from planfilter.waivers.index import WaiverIndex
from planfilter.waivers.matching import BaselineMatch

_BASELINE_INDEX = -1  # Its waiver follows the others.


type _EntryGroups = dict[int, list[BaselineEntry]]
type _IndexPairs = list[tuple[int, int]]  # The index of a difference, and that of an entry that holds it.
# The `waivers`, `used_waivers`, `baseline_match`, `preserved_indexes` and `apply_required` of a `Change`, with indexes
# among the waivers and the baseline entries for its address. A tuple pickles faster than a struct.
type ExportedMatches = tuple[
    dict[int | None, int] | None, list[int], tuple[_IndexPairs, _IndexPairs] | None, tuple[int, ...], bool
]


def _export_groups(groups: _EntryGroups, entry_indexes: dict[BaselineEntry, int]) -> _IndexPairs:
    return [(key, entry_indexes[entry]) for key, entries in groups.items() for entry in entries]


def _import_groups(pairs: _IndexPairs, entries: Sequence[BaselineEntry]) -> _EntryGroups:
    groups: _EntryGroups = {}
    for key, index in pairs:
        groups.setdefault(key, []).append(entries[index])
    return groups


def export_matches(change: Change, waiver_index: WaiverIndex) -> ExportedMatches | None:
    """Return the waiver results of `change`, which was classified with `waiver_index`, or None if it has none."""
    if change.waivers is None and not change.used_waivers and change.baseline_match is None:
        return None
    waiver_indexes = {waiver: index for index, waiver in enumerate(waiver_index.find_waivers(change.header.address))}
    assigned = baseline_match = None
    if change.waivers is not None:
        assigned = {key: waiver_indexes.get(waiver, _BASELINE_INDEX) for key, waiver in change.waivers.items()}
    if match := change.baseline_match:
        entry_indexes = {entry: index for index, entry in enumerate(waiver_index.baseline.get_entries(change.header))}
        baseline_match = _export_groups(match.covering, entry_indexes), _export_groups(match.positional, entry_indexes)
    used_waivers = [waiver_indexes[waiver] for waiver in change.used_waivers]
    return assigned, used_waivers, baseline_match, change.preserved_indexes, change.apply_required


def import_matches(change: Change, matches: ExportedMatches, waiver_index: WaiverIndex) -> None:
    """Set the fields of `change` from `matches`, which `export_matches` returned for the same `waiver_index`."""
    assigned, used_waivers, baseline_match, change.preserved_indexes, change.apply_required = matches
    waivers = waiver_index.find_waivers(change.header.address)
    if baseline_match:
        (covering, positional), entries = baseline_match, waiver_index.baseline.get_entries(change.header)
        change.baseline_match = BaselineMatch(_import_groups(covering, entries), _import_groups(positional, entries))
        waivers.append(build_baseline_waiver(change.baseline_match, waiver_index.baseline.key))
    if assigned is not None:
        change.waivers = {key: waivers[index] for key, index in assigned.items()}
    change.used_waivers = tuple([waivers[index] for index in used_waivers])
