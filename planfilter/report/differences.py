"""The differences of one change, masked for the report."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import compress

from msgspec import UNSET, Struct, structs

from planfilter.catalog.model import Rule
from planfilter.compare.difference import Difference
from planfilter.compare.walk import diff_without_rules
from planfilter.diagnose.masked_change import MaskedChange
from planfilter.normalizers.base import MissingEvidenceError
from planfilter.paths import Path, Pattern, format_path, get_value_at, strip_indexes
from planfilter.report.diff_tree import to_named_index
from planfilter.report.display_attributes import prune_unset
from planfilter.report.masked_diff import DiffableChange
from planfilter.report.model import Attempt, DiffNode, Leaf, ReportedDifference, Status, to_report_value
from planfilter.values import ABSENT, RECOMPUTED, UNKNOWN, Value, get_child, is_empty, is_unknown
from planfilter.waivers.waiver import Waiver

MIN_SHIFTED_DIFFERENCES = 3  # In a list of unchanged length, from which it is realigned.
_PLAIN_TYPES = frozenset({str, int, bool, type(None)})  # Reported as they are.
_EQUAL_JSON_HINT = "no rule shows that the service parses it as JSON"
_format_path = lru_cache(maxsize=4096)(format_path)  # Not for an ignore path, whose `MapKey` equals a plain step.


@lru_cache(maxsize=1024)
def _list_rule_ids(rules: tuple[Rule, ...]) -> tuple[str, ...]:
    return tuple(rule.id for rule in rules)


def get_status(difference: Difference, waiver: Waiver | None) -> Status:
    if difference.rules:
        return "equivalent"
    if waiver:
        return "folded" if waiver.mode == "fold" else "ignored"
    return "recomputed" if difference.after is RECOMPUTED else "unknown" if difference.after is UNKNOWN else "real"


def _list_prefixes(path: Path) -> list[Pattern]:
    """Return every prefix of `path`, without the indexes and letter case that a normalizer may change."""
    names = tuple(name.lower() for name in strip_indexes(path))
    return [names[:length] for length in range(len(names) + 1)]


def _build_prefix_matcher(prefix_lists: list[list[Pattern]]) -> Callable[[list[Pattern]], bool]:
    """Return a predicate for whether a path, given as its prefixes, overlaps a path of `prefix_lists`."""
    paths = {prefixes[-1] for prefixes in prefix_lists}
    ancestors = {prefix for prefixes in prefix_lists for prefix in prefixes}
    return lambda prefixes: prefixes[-1] in ancestors or not paths.isdisjoint(prefixes)


def _drop_equivalent_nodes(node: DiffNode, canonical_documents: tuple[Value, Value] | None) -> DiffNode:
    """Remove the children of `node` whose paths do not differ between the two `canonical_documents`."""
    if not canonical_documents or node.syntax != "JSON" or len(node.children) < 2:
        return node
    canonical = [_list_prefixes(difference.path) for difference in diff_without_rules(*canonical_documents)]
    written = [_list_prefixes(child.path) for child in node.children]
    if not all(map(_build_prefix_matcher(written), canonical)):  # The canonical form has another structure.
        return node
    children = tuple(compress(node.children, map(_build_prefix_matcher(canonical), written)))
    return structs.replace(node, children=children or node.children)


def _iter_document_leaves(node: DiffNode) -> Iterator[Leaf]:
    if node.syntax not in ("JSON", "YAML") or ABSENT in (node.before, node.after):
        return
    for child in node.children:
        before, after = to_report_value(child.before), to_report_value(child.after)
        if child.moved_from is None:
            yield Leaf(format_path(child.path), before, after)
        else:
            yield Leaf(format_path((*child.path[:-1], child.moved_from)), before=before)
            yield Leaf(format_path(child.path), after=after)


def _prune_member(path: Path, value: Value) -> Value:
    """Return `value` without unset members. A map of only unset keys stays whole, since its keys are the change."""
    return prune_unset(value) if path and type(path[-1]) is int else prune_unset(value) or value


def report_difference(
    difference: Difference, masked: MaskedChange, waiver: Waiver | None, forces_replacement: bool
) -> ReportedDifference:
    """Return the fields of `difference`, a part of `masked`, that every output has."""
    sides, rules = masked.get_sides(difference), difference.rules
    before, after = sides.before, sides.after
    reported = ReportedDifference(
        _format_path(sides.path),
        get_status(difference, waiver),
        before if type(before) in _PLAIN_TYPES else to_report_value(before),
        after if type(after) in _PLAIN_TYPES else to_report_value(after),
        sides.is_sensitive,
        forces_replacement,
        _list_rule_ids(rules) if rules else (),
    )
    if difference.witnesses:
        witnesses = tuple(text for text in difference.witnesses if masked.mask_copies(text) is text)
        reported = structs.replace(reported, witnesses=witnesses)
    if rules or not (difference.attempts or difference.unprovable or waiver):
        return reported
    hints = (str(error) for _, error in difference.attempts if isinstance(error, MissingEvidenceError))
    attempts = (Attempt(rule.id, str(error or "the two sides still differ")) for rule, error in difference.attempts)
    return structs.replace(
        reported,
        tried=tuple(dict.fromkeys(attempts)),
        hint=next(hints, None),
        unprovable=difference.unprovable.id if difference.unprovable else None,
        waiver=waiver.reason if waiver else None,
        baseline=bool(waiver and waiver.from_baseline),
    )


class MaskedDifference(Struct, gc=False):
    """Builds the diff within the two values of one `difference` of `masked`."""

    difference: Difference
    masked: DiffableChange
    names_members: bool = True  # A list member is labelled with its `name`.

    def add_diff_tree(self, reported: ReportedDifference) -> ReportedDifference:
        nodes = self._build_nodes(*self._get_diff_inputs())
        return structs.replace(reported, edits=nodes, hint=self._choose_hint(reported, nodes))

    def add_leaves(self, reported: ReportedDifference) -> ReportedDifference:
        """Return `reported` with the differing leaves, if it is a difference between two documents."""
        path, before, after = self._get_diff_inputs()
        if type(before) is not str or type(after) is not str:
            return reported
        nodes = self._build_nodes(path, before, after)
        leaves = tuple(leaf for node in nodes for leaf in _iter_document_leaves(node))
        return structs.replace(reported, leaves=leaves, hint=self._choose_hint(reported, nodes))

    def _choose_hint(self, reported: ReportedDifference, nodes: tuple[DiffNode, ...]) -> str | None:
        is_equal_json = any(node.syntax == "JSON" and not node.children for node in nodes)
        return _EQUAL_JSON_HINT if is_equal_json and not (reported.rules or reported.tried) else reported.hint

    def _get_diff_inputs(self) -> tuple[Path, Value, Value]:
        if (sides := self.masked.get_sides(self.difference)).is_sensitive:
            sides = self.masked.get_diff_inputs(self.difference)
        return sides.path, sides.before, sides.after

    def _name_indexes(self, path: Path, old_path: Path) -> Path:
        steps, before, after = list(path), self.masked.before, self.masked.after
        for length, (old_step, step) in enumerate(zip(old_path, path[:-1], strict=False)):
            before, after = get_child(before, old_step), get_child(after, step)
            if self.names_members and type(step) is int and len(get_value_at(self.masked.after, path[:length])) > 1:
                steps[length] = to_named_index(step, before, after)
        return tuple(steps)

    def _build_nodes(self, path: Path, before: Value, after: Value) -> tuple[DiffNode, ...]:
        differ, documents = self.masked.differ, self.difference.documents
        path = self._name_indexes(path, self.difference.old_path or path)
        if is_unknown(after) or (is_empty(before) and is_empty(after) and ABSENT not in (before, after)):
            return (differ.mask_diff(DiffNode(path, before, after)),)
        if before is ABSENT or (after is not ABSENT and is_empty(before) and before != {}):
            return (differ.expand_value(path, _prune_member(path, after), added=True),)
        if after is ABSENT or after is None:
            return (differ.expand_value(path, _prune_member(path, before), added=False),)
        nodes = tuple(_drop_equivalent_nodes(node, documents) for node in differ.diff_values(path, before, after))
        return nodes or (differ.mask_diff(DiffNode(path, before, after)),)


def _replaces_objects(members: list[Difference]) -> bool:
    """Return whether `members` remove and add objects in a list. Terraform pairs those, and hides what they share."""
    members = [member for member in members if "set" not in member.attribute.traits]
    has_removal = any(member.after is ABSENT and type(member.before) is dict for member in members)
    return has_removal and any(member.before is ABSENT and type(member.after) is dict for member in members)


def realign_lists(
    masked: DiffableChange, differences: list[Difference], reported: list[ReportedDifference]
) -> list[ReportedDifference]:
    """Return `reported` with one new diff tree for each list whose pairs in `differences` would display too much.

    The comparison pairs lists of equal length by index, and does not pair dissimilar objects.
    """
    indexes_by_list = defaultdict[Path, list[int]](list)
    for index, difference in enumerate(differences):
        for length, step in enumerate(difference.path):
            if type(step) is int:
                indexes_by_list[difference.path[:length]].append(index)
    reported, realigned_indexes = list(reported), set[int]()
    for path, indexes in indexes_by_list.items():
        before, after = (get_value_at(side, path) for side in (masked.before, masked.after))
        if type(before) is not list or type(after) is not list or max(len(before), len(after)) < 2:
            continue
        members = [differences[index] for index in indexes]
        is_shifted = len(before) == len(after) and len(indexes) >= MIN_SHIFTED_DIFFERENCES
        is_replaced = _replaces_objects([member for member in members if len(member.path) == len(path) + 1])
        if not (is_shifted or is_replaced) or not realigned_indexes.isdisjoint(indexes):
            continue
        if any(reported[index].status != "real" or reported[index].sensitive for index in indexes):
            continue
        if any((member.old_path or path)[: len(path)] != path for member in members):  # The list itself has moved.
            continue
        if not is_replaced and any(is_empty(member.before) and is_empty(member.after) for member in members):
            continue  # `prune_unset` would remove that difference.
        if not is_replaced and len({reported[index].forces_replacement for index in indexes}) > 1:
            continue  # All nodes go to the first difference, and would take its `forces_replacement`.
        nodes = tuple(masked.differ.diff_values(path, prune_unset(before), prune_unset(after)))
        if nodes and (is_replaced or len(nodes) < len(indexes)):
            realigned_indexes.update(indexes)
            for index in indexes:
                reported[index] = structs.replace(reported[index], edits=nodes if index == indexes[0] else ())
    return reported


def omit_values(difference: ReportedDifference) -> ReportedDifference:
    return structs.replace(difference, before=UNSET, after=UNSET, edits=(), hint=None, withheld=True)
