"""Selecting the waivers for an address, and assigning them to differences. Neither modifies shared state."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from planfilter.compare.difference import Difference
from planfilter.paths import has_wildcard, list_address_aliases, matches_address
from planfilter.values import RECOMPUTED
from planfilter.waivers.matching import UnitBaseline
from planfilter.waivers.waiver import OUTPUT_PREFIX, Waiver

type WaiverAssignment = dict[int | None, Waiver]  # By index among the differences; None for the whole entry.

_PRECEDENCE = {"fold": 0, "preserve": 1, "ignore": 2}


class WaiverIndex:
    """The waivers that apply to one plan, by address, and the plan's `baseline`."""

    def __init__(self, waivers: Sequence[Waiver], baseline: UnitBaseline) -> None:
        self.baseline = baseline
        # Without a name for the plan, a waiver with a `unit` is retained so that it is reported as unused.
        waivers = [waiver for waiver in waivers if not baseline.unit or waiver.matches_unit(baseline.unit)]
        self.expired_waivers = [waiver for waiver in waivers if waiver.expires and waiver.expires < date.today()]
        expired_waivers = set(self.expired_waivers)
        self.current_waivers = [waiver for waiver in waivers if waiver not in expired_waivers]
        self.has_preserve_waivers = any(waiver.mode == "preserve" for waiver in self.current_waivers)
        self._by_address: dict[str, list[Waiver]] = defaultdict(list)
        self._by_wildcard: list[tuple[str, Waiver]] = []
        for waiver in self.current_waivers:
            if not waiver.matches_unit(baseline.unit):
                continue
            for address in waiver.addresses or ["*"]:
                if has_wildcard(address):
                    self._by_wildcard.append((address, waiver))
                else:
                    self._by_address[address].append(waiver)

    def __bool__(self) -> bool:
        return bool(self.current_waivers or self.baseline.entries or self.baseline.positional_entries)

    def find_waivers(self, address: str) -> list[Waiver]:
        """Return the waivers that select `address`. Only an address that starts with `output.` selects an output."""
        if not self.current_waivers:
            return []
        prefix = OUTPUT_PREFIX if address.startswith(OUTPUT_PREFIX) else ""
        aliases = sorted(list_address_aliases(address)) if self._by_address else []
        return [waiver for alias in aliases for waiver in self._by_address.get(alias, ())] + [
            waiver
            for wildcard, waiver in self._by_wildcard
            if wildcard.startswith(prefix) and matches_address(wildcard, address)
        ]


class AssignmentResult(NamedTuple):
    assigned: WaiverAssignment
    used_waivers: tuple[Waiver, ...]  # The user's waivers that match, even if a rule or another waiver has precedence.


def _sort_by_precedence(waivers: Iterable[Waiver]) -> list[Waiver]:
    """Return `waivers` by mode. A folded difference still gates, and a preserved one is never sent."""
    return sorted(waivers, key=lambda waiver: _PRECEDENCE[waiver.mode])


def assign_waivers(waivers: Sequence[Waiver], differences: Sequence[Difference]) -> AssignmentResult:
    """Return the one of `waivers` that covers each unproven member of `differences`, where one does."""
    assigned: WaiverAssignment = {}
    used_waivers = []
    for waiver in _sort_by_precedence(waivers):
        indexes: list[int | None] = [*waiver.find_covered_indexes(differences)]
        if waiver.covers_everything:
            indexes.append(None)
        if indexes and not waiver.from_baseline:
            used_waivers.append(waiver)
        assigned = dict.fromkeys(indexes, waiver) | assigned
    # The provider recomputes values because of the known differences. If all of those are covered, so are these.
    cause_waivers = [assigned.get(index) for index, difference in enumerate(differences) if difference.is_cause]
    if 0 < len(cause_waivers) < len(differences) and all(cause_waivers):
        candidates = _sort_by_precedence(dict.fromkeys(filter(None, cause_waivers)))
        for index, difference in enumerate(differences):
            for waiver in candidates:
                if difference.after is RECOMPUTED and waiver.covers_recomputed(difference):
                    assigned.setdefault(index, waiver)
    unproven = {index: waiver for index, waiver in assigned.items() if index is None or not differences[index].rules}
    return AssignmentResult(unproven, tuple(used_waivers))


def is_fully_ignored(assigned: WaiverAssignment, differences: Sequence[Difference]) -> bool:
    """Return whether `assigned` ignores every unproven member of `differences`, or the whole entry if there is none."""
    waivers = [assigned.get(index) for index, difference in enumerate(differences) if not difference.rules]
    return not [waiver for waiver in waivers or [assigned.get(None)] if not waiver or waiver.mode == "fold"]
