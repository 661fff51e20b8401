"""Building the masked report of a classified plan, one loaded change at a time."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from operator import attrgetter

from msgspec import Struct, structs

from planfilter.catalog.attributes import Attribute
from planfilter.catalog.model import CatalogEntry, DifferenceEntry
from planfilter.catalog.providers import get_family
from planfilter.catalog.schema import get_resource_schema
from planfilter.classify.change_waivers import may_overwrite_preserved_value
from planfilter.classify.model import Change, ClassifiedPlan
from planfilter.classify.unknowns import UnknownClassifier
from planfilter.compare.difference import Difference
from planfilter.compare.marks import choose_unknown, insert_unknowns, read_unknown_tree
from planfilter.compare.walk import diff_without_rules
from planfilter.diagnose.conflicts import ConflictFinder
from planfilter.diagnose.fixes import FixAdvisor
from planfilter.diagnose.masked_change import MaskedChange, mask_by_schema
from planfilter.diagnose.source import SourceLocator
from planfilter.diagnose.unknown_causes import CauseTracer, UnknownSummary, has_only_unknowns, summarize_unknowns
from planfilter.masking.index import SecretIndex
from planfilter.paths import Path, Selector, get_overlap_predicate, get_value_at
from planfilter.plan.model import Invocation, read_values
from planfilter.report.citations import Citation
from planfilter.report.counts import ChangeCounts, CountKey
from planfilter.report.differences import MaskedDifference, report_difference
from planfilter.report.display_attributes import select_identifying_attributes, select_set_attributes
from planfilter.report.documents import may_share_syntax
from planfilter.report.fixes import build_fix
from planfilter.report.group_key import VALUE_PLACEHOLDER, GroupKey
from planfilter.report.masked_diff import DiffableChange
from planfilter.report.model import (
    DiffNode,
    Fix,
    ReportedChange,
    ReportedDifference,
    RuleNote,
    deduplicate_masked,
    to_report_value,
)
from planfilter.values import ABSENT, RECOMPUTED, Value, encode, get_child
from planfilter.verdicts import KINDS, Kind

REMOVING_ACTIONS = (("delete",), ("forget",))
_WHOLE_OBJECT_ACTIONS = (("create",), ("read",), *REMOVING_ACTIONS)


type EncodedChange = tuple[bytes, tuple[Citation, ...]]  # Its text in the JSON report, and what it cites.


class ReportInput(Struct):
    """What the report stage reads of one plan. `name` labels the plan among others."""

    classified_plan: ClassifiedPlan
    get_secret_index: Callable[[], SecretIndex]
    # For unloaded changes, by `Change.index`.
    group_keys: Sequence[GroupKey | None] = ()
    unknown_summaries: Sequence[UnknownSummary | None] = ()
    encoded_changes: Sequence[EncodedChange | None] = ()  # They have no plan name.
    name: str | None = None
    source: SourceLocator | None = None
    processes: int = 1

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(f"{self.name}: {notice}" if self.name else notice for notice in self.classified_plan.notices)

    def count_changes(self) -> ChangeCounts:
        classified_plan = self.classified_plan
        counts = Counter(map(attrgetter(*CountKey._fields), (*classified_plan.changes, *classified_plan.drift)))
        counts["real", frozenset({"output"}), False, False] = len(classified_plan.outputs)
        counts["ignored", frozenset({"output"}), False, False] = len(classified_plan.ignored_outputs)
        counts["real", frozenset({"action"}), False, False] = len(classified_plan.invocations)
        return ChangeCounts({CountKey(*key): count for key, count in counts.items() if count})

    def mask_change(self, change: Change) -> DiffableChange:
        values = change.read_values()
        unknown_tree = read_unknown_tree(bytes(values.after_unknown))
        after = unknown_tree.insert_sentinels(values.after, choose_unknown) if unknown_tree else values.after
        return DiffableChange(values.before, after, self.get_secret_index().get_masker(change.header.address))


@cache
def _load_schema_attribute(provider: str, resource_type: str) -> Attribute:
    """Return the root attribute of `resource_type` with its schema, without the cost of loading its rules."""
    return Attribute(get_resource_schema(get_family(provider), resource_type), Selector([]), Selector([]))


@cache
def _sort_kinds(kinds: frozenset[Kind]) -> tuple[Kind, ...]:
    return tuple(kind for kind in KINDS if kind in kinds)


def _build_citation(entry: CatalogEntry, resends_stale_value: bool) -> Citation:
    fix = entry.fix if resends_stale_value else entry.format_fix()
    return Citation(entry.id, RuleNote(entry.reason, fix, tuple(entry.sources)), resends_stale_value)


def _build_citations(
    entries: tuple[CatalogEntry, ...], stale_entries: tuple[CatalogEntry, ...]
) -> tuple[Citation, ...]:
    citations = [_build_citation(entry, False) for entry in dict.fromkeys(entries)]
    return *citations, *[_build_citation(entry, True) for entry in dict.fromkeys(stale_entries)]


def _list_reported_entries(difference: Difference) -> Sequence[DifferenceEntry]:
    """Return the rules that prove `difference`, or else those that were tried and the catalog's note."""
    if difference.rules or not (difference.attempts or difference.unprovable):
        return difference.rules
    tried_rules = [rule for rule, _ in difference.attempts]
    return [*tried_rules, difference.unprovable] if difference.unprovable else tried_rules


def _iter_warnings(change: Change, masked: MaskedChange) -> Iterator[str]:
    for hazard, path in change.hazards:
        reason = hazard.reason
        if VALUE_PLACEHOLDER in reason:
            value = to_report_value(get_value_at(masked.after, masked.get_visible_path(path)))
            reason = reason.replace(VALUE_PLACEHOLDER, encode(value).decode())
        yield f"{reason} {hazard.fix}"


class ChangeBuilder(ABC):
    """Builds what every output has of a change. A subclass adds what one kind of output needs."""

    def __init__(self, report_input: ReportInput) -> None:
        self.input, self._classified_plan = report_input, report_input.classified_plan
        self._plan = report_input.classified_plan.plan
        self._conflict_finder = ConflictFinder(self._plan)
        self._cited_entries: list[CatalogEntry] = []
        self._stale_entries: list[CatalogEntry] = []  # Those whose advice to ignore would resend a stale value.
        self._build_citations = lru_cache(1024)(_build_citations)  # A shared object is pickled once per batch.

    @abstractmethod
    def _select_detailed(
        self, differences: list[Difference], reported: list[ReportedDifference], has_fixes: bool
    ) -> Iterable[int]:
        """Return the indexes of those `differences` for which the output has a diff within the two values."""

    @abstractmethod
    def _add_details(self, reported: ReportedDifference, difference: MaskedDifference) -> ReportedDifference:
        """Return `reported` with the diff within its two values."""

    @abstractmethod
    def _apply_catalog_advice(
        self, change: Change, reported: list[ReportedDifference], advisor: FixAdvisor
    ) -> list[ReportedDifference]:
        """Return `reported`, and limit the catalog's advice on the differences of `change` to what `advisor` allows."""

    def _align_lists(
        self, masked: DiffableChange, differences: list[Difference], reported: list[ReportedDifference]
    ) -> list[ReportedDifference]:
        """Return `reported`, one for each of `differences`, with the diff trees arranged for display."""
        return reported

    def _needs_fixes(self, change: Change) -> bool:
        """Return whether the output has fixes for the proven differences of the planned `change`."""
        return change.verdict in ("noise", "needless")

    def _complete_fix(self, fix: Fix, reported: ReportedDifference, masked: MaskedChange) -> Fix:
        return fix

    def _build_value_nodes(
        self, values: dict[str, Value], masked: DiffableChange, resource: Attribute, side_index: int | None
    ) -> tuple[DiffNode, ...]:
        """Return the diff trees of a whole object's `values`. `side_index` is None if the object is removed."""
        return ()

    @cached_property
    def _cause_tracer(self) -> CauseTracer | None:
        classified_plan = self._classified_plan
        if classified_plan.reads or any(change.verdict == "needless" for change in classified_plan.changes):
            return CauseTracer(classified_plan, self.input.unknown_summaries)
        return None

    def is_traced(self, change: Change) -> bool:
        """Return whether the report of `change`, which may be unloaded, depends on the other changes."""
        unknowns = summarize_unknowns(change) if change.is_loaded else self.input.unknown_summaries[change.index]
        return bool(unknowns and unknowns.is_only_difference and self._cause_tracer)

    def pop_citations(self) -> tuple[Citation, ...]:
        """Return the citations of the changes that were built since the last call."""
        citations = self._build_citations(tuple(self._cited_entries), tuple(self._stale_entries))
        self._cited_entries, self._stale_entries = [], []
        return citations

    def build_heading(self, change: Change) -> ReportedChange:
        """Return the fields that need no decoding. `change` may be unloaded."""
        header = change.header
        return ReportedChange(
            header.address,
            tuple(header.change.actions),
            change.verdict,
            _sort_kinds(change.kinds),
            (),
            plan=self.input.name,
            deposed=header.deposed or None,
            previous_address=header.previous_address if header.moved else None,
            action_reason=header.action_reason or None,
            deferred=change.deferred,
            apply_required=change.apply_required,
            overwrites_preserved=may_overwrite_preserved_value(change),
        )

    def build_resource(self, change: Change, *, is_alone: bool = True) -> ReportedChange:
        """Return `change` with each of its differences. Unless `is_alone`, it represents a group."""
        reported, waivers = self.build_heading(change), change.waivers or {}
        if change.resource:
            reported = self._add_comparison(reported, change, is_alone)
        else:
            reported = structs.replace(reported, remarks=tuple(text for text, _ in change.remarks))
        if None in waivers and not change.differences:
            reported = structs.replace(reported, remarks=(*reported.remarks, f"waived: {waivers[None].reason}"))
        return self._add_object_values(reported, change)

    def _build_differences(
        self, change: Change, masked: DiffableChange, is_alone: bool
    ) -> tuple[list[ReportedDifference], dict[str, Fix]]:
        """Return the reported form of each of `change.differences`, and the fixes by path."""
        waivers, forces_replacement = change.waivers or {}, get_overlap_predicate(change.replace_paths)
        advisor = FixAdvisor(self._plan, change, masked, self.input.source, self._conflict_finder)
        is_planned = "drift" not in change.kinds
        has_fixes = is_planned and self._needs_fixes(change)
        differences, fixes = [], {}
        for index, difference in enumerate(change.differences):
            reported = report_difference(difference, masked, waivers.get(index), forces_replacement(difference.path))
            if difference.rules:
                self._cited_entries += difference.rules
                if has_fixes and difference.is_cause and (fix := self._build_fix(difference, reported, advisor)):
                    fixes[fix.path] = fix
            elif difference.attempts or difference.unprovable:
                self._cited_entries += _list_reported_entries(difference)
                if not is_planned or difference.unknown:  # The notes concern known values that an apply would write.
                    reported = structs.replace(reported, unprovable=None)
            differences.append(reported)
        for index in self._select_detailed(change.differences, differences, has_fixes):
            masked_difference = MaskedDifference(change.differences[index], masked, is_alone)
            differences[index] = self._add_details(differences[index], masked_difference)
        return self._apply_catalog_advice(change, differences, advisor), fixes

    def _build_fix(self, difference: Difference, reported: ReportedDifference, advisor: FixAdvisor) -> Fix | None:
        if not (proposal := advisor.propose_fix(difference, reported.forces_replacement)):
            return None
        fix = build_fix(proposal, reported.path, str(difference.path[0]) if difference.path else "")
        return self._complete_fix(fix, reported, advisor.masked)

    def _add_comparison(self, reported: ReportedChange, change: Change, is_alone: bool) -> ReportedChange:
        masked, is_planned = self.input.mask_change(change), "drift" not in change.kinds
        differences, fixes = self._build_differences(change, masked, is_alone)
        if is_planned:
            differences = self._align_lists(masked, change.differences, differences)
        reported = structs.replace(reported, differences=tuple(differences), fixes=tuple(fixes.values()))
        if change.remarks or change.hazards:
            remarks = dict.fromkeys(
                text if path is None else f"{masked.format_visible_path(path)}: {text}" for text, path in change.remarks
            )
            warnings = dict.fromkeys(_iter_warnings(change, masked))
            reported = structs.replace(reported, remarks=tuple(remarks), warnings=tuple(warnings))
        if is_planned and change.verdict == "real":
            tracer = self._cause_tracer if has_only_unknowns(change) else None
            likely_cause, cascade = tracer.trace_causes(change) if tracer else ((), None)
            rivals = self._conflict_finder.find_conflicts(change)
            reported = structs.replace(reported, likely_cause=likely_cause, cascade=cascade, rivals=rivals)
        return reported

    def _add_object_values(self, reported: ReportedChange, change: Change) -> ReportedChange:
        """Return `reported` with the values of the object, if that is created, imported, read or removed."""
        if "import" not in change.kinds and reported.actions not in _WHOLE_OBJECT_ACTIONS:
            return reported
        header, change_values = change.header, read_values(change.entry)
        resource = _load_schema_attribute(header.provider_name or "", header.type or "")
        can_classify = resource.traits or self._plan.configuration.get_block(header.address)[1] is not ABSENT
        unknown_classifier = UnknownClassifier(self._plan, header.address, change_values, resource, True)

        def choose_sentinels(path: Path, steps: list[str | int]) -> dict[str | int, Value]:
            """A configured unknown is displayed, since it may be a policy that cannot be reviewed yet."""
            return (
                unknown_classifier.choose_sentinels(path, steps) if can_classify else dict.fromkeys(steps, RECOMPUTED)
            )

        masker = self.input.get_secret_index().get_masker(header.address)
        after = insert_unknowns(change_values.after, change_values.after_unknown, choose_sentinels)
        masked = DiffableChange(change_values.before, after, masker)
        is_removed = reported.actions in REMOVING_ACTIONS
        side_index = 0 if is_removed or "import" in change.kinds else 1
        side = mask_by_schema(resource, (masked.before, masked.after)[side_index])
        if type(side) is not dict:
            return reported
        if is_removed:
            values = select_identifying_attributes(side, is_destroyed=reported.actions == ("delete",))
        else:  # For an import that is also updated, the differences have the other attributes.
            changed_names = {name for difference in change.differences for name in difference.path[:1]}
            values = select_set_attributes({name: item for name, item in side.items() if name not in changed_names})
        import_id = get_child(header.change.importing, "id")
        return structs.replace(
            reported,
            import_id=None if import_id is ABSENT else to_report_value(masked.mask_copies(import_id)),
            values=to_report_value(values) or None,
            edits=self._build_value_nodes(values, masked, resource, None if is_removed else side_index),
        )

    def build_output_heading(self, name: str) -> ReportedChange:
        actions, is_ignored = tuple(self._plan.outputs[name].actions), name in self._classified_plan.ignored_outputs
        return ReportedChange(
            f"output.{name}", actions, "ignored" if is_ignored else "real", ("output",), (), self.input.name
        )

    def build_output(self, name: str) -> ReportedChange:
        """Return the change of the root output `name`."""
        heading, values = self.build_output_heading(name), self._plan.outputs[name]
        if values.actions not in (["update"], ["create"]):
            return heading
        after = insert_unknowns(values.after, values.after_unknown)
        masked = DiffableChange(values.before, after, self.input.get_secret_index().get_output_masker(name))
        before = values.before if values.actions == ["update"] else ABSENT
        differences = diff_without_rules(before, after)
        waiver = self._classified_plan.output_waivers.get(name)
        reported = [report_difference(difference, masked, waiver, False) for difference in differences]
        for index in self._select_detailed(differences, reported, False):
            reported[index] = self._add_details(reported[index], MaskedDifference(differences[index], masked))
        return structs.replace(
            heading,
            differences=deduplicate_masked(self._align_lists(masked, differences, reported)),
            remarks=() if differences else ("its sensitivity or type changes",),
        )

    def build_action(self, invocation: Invocation) -> ReportedChange:
        remarks = (f"triggered by {invocation.trigger}",) if invocation.trigger else ()
        address, name = invocation.address, self.input.name
        return ReportedChange(address, ("invoke",), "real", ("action",), (), name, remarks=remarks)


class DataBuilder(ChangeBuilder):
    """Builds changes for programs: values and document leaves, with the catalog's advice in citations."""

    def _select_detailed(
        self, differences: list[Difference], reported: list[ReportedDifference], has_fixes: bool
    ) -> Iterable[int]:
        return [
            index
            for index, difference in enumerate(differences)
            if not difference.rules
            and type(difference.after) is str
            and may_share_syntax(difference.before, difference.after)
        ]

    def _add_details(self, reported: ReportedDifference, difference: MaskedDifference) -> ReportedDifference:
        return difference.add_leaves(reported)

    def _apply_catalog_advice(
        self, change: Change, reported: list[ReportedDifference], advisor: FixAdvisor
    ) -> list[ReportedDifference]:
        if change.resource and change.resource.resend_hazards:
            for difference in change.differences:
                entries = [entry for entry in _list_reported_entries(difference) if entry.ignore_fix]
                if entries and advisor.is_stale_value_resent(difference.path):
                    self._stale_entries += entries
        return reported
