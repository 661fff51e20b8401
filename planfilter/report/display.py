"""Building changes for human-readable output, with diff trees."""

from collections.abc import Iterable
from functools import cached_property

from msgspec import structs

from planfilter.catalog.attributes import Attribute
from planfilter.classify.model import Change
from planfilter.compare.difference import Difference
from planfilter.diagnose.fixes import FixAdvisor
from planfilter.diagnose.masked_change import MaskedChange, mask_by_schema
from planfilter.diagnose.relevant_attributes import RelevantAttributes
from planfilter.report.builder import ChangeBuilder, ReportInput
from planfilter.report.differences import MaskedDifference, omit_values, realign_lists
from planfilter.report.display_attributes import drop_derived_attributes, select_set_attributes
from planfilter.report.fixes import add_jsonencode, format_remedy
from planfilter.report.masked_diff import DiffableChange
from planfilter.report.model import DiffNode, Fix, ReportedChange, ReportedDifference
from planfilter.values import UNKNOWN, Value


def _add_remedy(reported: ReportedDifference, difference: Difference, advisor: FixAdvisor) -> ReportedDifference:
    if not (reported.unprovable and (note := difference.unprovable)):
        return reported
    path = difference.path
    remedy = format_remedy(note, advisor.find_argument(path), advisor.find_ignore_blocker(path))
    return structs.replace(reported, remedy=remedy, unprovable_reason=note.reason)


class _DisplayBuilder(ChangeBuilder):
    def _add_details(self, reported: ReportedDifference, difference: MaskedDifference) -> ReportedDifference:
        return difference.add_diff_tree(reported)

    def _apply_catalog_advice(
        self, change: Change, reported: list[ReportedDifference], advisor: FixAdvisor
    ) -> list[ReportedDifference]:
        return [_add_remedy(*pair, advisor) for pair in zip(reported, change.differences, strict=True)]

    def _build_value_nodes(
        self, values: dict[str, Value], masked: DiffableChange, resource: Attribute, side_index: int | None
    ) -> tuple[DiffNode, ...]:
        values = drop_derived_attributes(values)
        if (
            values and side_index is not None
        ):  # The differ masks only the copies, where `values` has whole strings masked.
            diff_inputs = select_set_attributes(mask_by_schema(resource, masked.diff_inputs[side_index]))
            values = {name: diff_inputs.get(name, value) for name, value in values.items()}
        is_added = side_index is not None
        return tuple(masked.differ.expand_value((name,), value, added=is_added) for name, value in values.items())


class ExplanationBuilder(_DisplayBuilder):
    """Gives every difference its own diff tree."""

    def _select_detailed(
        self, differences: list[Difference], reported: list[ReportedDifference], has_fixes: bool
    ) -> Iterable[int]:
        return range(len(differences))

    def _needs_fixes(self, change: Change) -> bool:
        return True

    def _complete_fix(self, fix: Fix, reported: ReportedDifference, masked: MaskedChange) -> Fix:
        return add_jsonencode(fix, reported, masked)

    def build_differences(self, change: Change) -> tuple[ReportedDifference, ...]:
        """Return the reported form of each of `change.differences`, in order."""
        return tuple(self._build_differences(change, self.input.mask_change(change), True)[0])


class SummaryBuilder(_DisplayBuilder):
    """Builds only the diff trees that a summary displays. Unless `all_drift`, irrelevant drift has no values."""

    def __init__(self, report_input: ReportInput, *, all_drift: bool) -> None:
        super().__init__(report_input)
        self._all_drift = all_drift

    @cached_property
    def relevant_attributes(self) -> RelevantAttributes:
        return RelevantAttributes(self._plan)

    def _select_detailed(
        self, differences: list[Difference], reported: list[ReportedDifference], has_fixes: bool
    ) -> Iterable[int]:
        for index, (difference, item) in enumerate(zip(differences, reported, strict=True)):
            is_fixable = has_fixes and difference.is_cause and difference.after is not UNKNOWN
            if item.forces_replacement or item.status in ("real", "unknown") or is_fixable:
                yield index

    def _align_lists(
        self, masked: DiffableChange, differences: list[Difference], reported: list[ReportedDifference]
    ) -> list[ReportedDifference]:
        return realign_lists(masked, differences, reported)

    def _needs_fixes(self, change: Change) -> bool:
        return change.verdict == "needless" and "replace" in change.kinds

    def _is_restricted_drift(self, change: Change) -> bool:
        return not self._all_drift and change.kinds == {"drift"}

    def _add_object_values(self, reported: ReportedChange, change: Change) -> ReportedChange:
        return reported if self._is_restricted_drift(change) else super()._add_object_values(reported, change)

    def build_resource(self, change: Change, *, is_alone: bool = True) -> ReportedChange:
        reported_change = super().build_resource(change, is_alone=is_alone)
        if not self._is_restricted_drift(change):
            return reported_change
        differences = []
        for difference, reported in zip(change.differences, reported_change.differences, strict=True):
            is_relevant = self.relevant_attributes.contains_path(change.header.address, difference.path)
            differences.append(reported if is_relevant else omit_values(reported))
        return structs.replace(reported_change, differences=tuple(differences))
