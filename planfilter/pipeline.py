"""Runs the stages in order: classify, diagnose, report, render.

Only this module decides what runs in worker processes, and when the differences of a change are loaded.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from functools import partial
from itertools import chain

from msgspec import structs

from planfilter.classify.model import Change
from planfilter.classify.parallel import PackedChange, pack_change, unpack_change
from planfilter.classify.plan import IndexedHeader, PlanClassifier, release_values
from planfilter.classify.waiver_transfer import ExportedMatches, export_matches, import_matches
from planfilter.diagnose.model import Advice
from planfilter.diagnose.unknown_causes import UnknownSummary, summarize_unknowns
from planfilter.parallel import choose_process_count, parallel_map
from planfilter.plan.reader import translate_decode_errors
from planfilter.render.formats import MACHINE_FORMATS, Format, create_style, get_default_max_bytes
from planfilter.render.grouping import GroupedChanges
from planfilter.render.truncation import Truncator
from planfilter.report.builder import ChangeBuilder, DataBuilder, EncodedChange, ReportInput
from planfilter.report.citations import build_rule_notes
from planfilter.report.counts import ChangeCounts
from planfilter.report.display import ExplanationBuilder, SummaryBuilder
from planfilter.report.group_key import GroupKey, compute_group_key
from planfilter.report.groups import ChangeGroup
from planfilter.report.model import Report, ReportedChange, deduplicate_masked
from planfilter.report.outline import GroupSource, OutlineBuilder, has_fold_waiver, is_baselined
lazy from planfilter.diagnose.explanation import Explainer
lazy from planfilter.diagnose.suppression import SuppressionBuilder
lazy from planfilter.render.explanation import CommandArguments, render_explanation
lazy from planfilter.render.json_report import JsonReport, encode_change, render_gitlab

_MAX_LOADED_CHANGES = 50_000  # The differences of a change take about 1 kB.
_MIN_BYTES_PER_DESCRIPTION = 120

type AddressPredicate = Callable[[str], bool]
type _WorkerResult = tuple[
    PackedChange, ExportedMatches | None, GroupKey | None, UnknownSummary | None, EncodedChange | None
]


def _build_resource(builder: ChangeBuilder, change: Change) -> ReportedChange:
    reported = builder.build_resource(change)
    differences = deduplicate_masked(reported.differences)
    return reported if differences is reported.differences else structs.replace(reported, differences=differences)


def _encode_resource(builder: DataBuilder, change: Change) -> EncodedChange:
    return encode_change(_build_resource(builder, change)), builder.pop_citations()


def run_classifier(
    classifier: PlanClassifier,
    report_input: ReportInput,
    *,
    keep_differences: bool,
    formats: Collection[Format],
) -> ReportInput:
    """Classify a plan, and return `report_input`, which has no results yet, completed for the report stage.

    Changes are left unloaded if workers are used, and also in a very large plan unless `keep_differences`. What
    `formats` need of such a change is computed with its verdict. A human-readable summary needs one among them.
    """
    get_secret_index, processes = report_input.get_secret_index, report_input.processes
    plan, headers, waiver_index = classifier.plan, classifier.headers, classifier.waiver_index
    is_too_large = not keep_differences and len(headers) > _MAX_LOADED_CHANGES
    if classifier.needs_single_process or not (is_too_large or choose_process_count(processes, len(headers)) > 1):
        return structs.replace(report_input, classified_plan=classifier.classify_all())

    get_secret_index()  # Otherwise each worker would build its own.
    may_waive_outputs = bool(waiver_index) and any(output.after_unknown for output in plan.outputs.values())
    data_builder = DataBuilder(report_input) if "json" in formats else None
    has_groups = not set(formats) <= set(MACHINE_FORMATS)

    def process_entry(item: IndexedHeader) -> _WorkerResult | None:
        """Return all that later stages need of a change that is not displayed, or None if it must be loaded."""
        change = classifier.classify_entry(*item)
        unknowns = summarize_unknowns(change)
        if may_waive_outputs and unknowns and change.verdict in ("noise", "ignored"):
            return None  # An unknown output may inherit the waivers of its differences.
        if change.waivers and has_fold_waiver(change):
            return None  # Its section depends on its differences.
        group_key = compute_group_key(change, get_secret_index) if has_groups and not is_baselined(change) else None
        encoded = _encode_resource(data_builder, change) if data_builder else None
        return pack_change(change), export_matches(change, waiver_index), group_key, unknowns, encoded

    changes = []
    group_keys: list[GroupKey | None] = [None] * len(plan.entries)
    unknown_summaries: list[UnknownSummary | None] = [None] * len(plan.entries)
    encoded_changes: list[EncodedChange | None] = [None] * len(plan.entries)
    for (index, header), result in zip(headers, parallel_map(process_entry, headers, processes), strict=True):
        if result:
            packed, matches, group_keys[index], unknown_summaries[index], encoded_changes[index] = result
            changes.append(unpack_change(packed, index, plan.entries[index], header))
            if matches:
                import_matches(changes[-1], matches, waiver_index)
        else:
            changes.append(release_values(classifier.classify_entry(index, header)))
    return structs.replace(
        report_input,
        classified_plan=classifier.complete_plan(changes),
        group_keys=group_keys if has_groups else (),
        unknown_summaries=unknown_summaries,
        encoded_changes=encoded_changes if data_builder else (),
    )


class Reporter:
    """Passes the changes of one plan to the report stage. It loads them one at a time, and keeps none."""

    def __init__(self, classifier: PlanClassifier, report_input: ReportInput) -> None:
        self.load_differences, self.input = classifier.load_differences, report_input

    def build_report(self) -> Report:
        """Return the report for programs, with every change."""
        builder, classified_plan = DataBuilder(self.input), self.input.classified_plan

        def build_resources(changes: list[Change]) -> tuple[ReportedChange, ...]:
            return tuple(_build_resource(builder, self.load_differences(change)) for change in changes)

        with translate_decode_errors():
            return Report(
                plans=(self.input.name,) if self.input.name else (),
                changes=build_resources(classified_plan.changes),
                outputs=tuple(map(builder.build_output, classified_plan.changed_output_names)),
                actions=tuple(map(builder.build_action, classified_plan.invocations)),
                drift=build_resources(classified_plan.drift),
                notices=self.input.notices,
                rules=build_rule_notes(builder.pop_citations()),
            )

    def _map_changes[R](
        self,
        builder: ChangeBuilder,
        function: Callable[[Change], R],
        changes: list[Change],
        stored: Sequence[R | None] = (),
    ) -> list[R]:
        """Return `function` of each of `changes`, loaded. `stored` has the results of the classifier's workers."""

        def process_change(change: Change) -> R:
            return function(self.load_differences(change))

        # Traces share their intermediate results, so they are made in order, in this process.
        known = [
            process_change(change)
            if builder.is_traced(change)
            else (stored[change.index] if stored and not change.is_loaded else None)
            for change in changes
        ]
        missing = [change for change, result in zip(changes, known, strict=True) if not result]
        with closing(parallel_map(process_change, missing, self.input.processes)) as results:
            return [result or next(results) for result in known]

    def extend_json_report(self, report: JsonReport) -> None:
        """Add to `report` what `build_report` would return."""
        builder, classified_plan = DataBuilder(self.input), self.input.classified_plan
        encode_resource, stored = (
            partial(_encode_resource, builder),
            () if self.input.name else self.input.encoded_changes,
        )
        with translate_decode_errors():
            changes = self._map_changes(builder, encode_resource, classified_plan.changes, stored)
            drift = self._map_changes(builder, encode_resource, classified_plan.drift)
            outputs = map(builder.build_output, classified_plan.changed_output_names)
            report.sections["changes"] += (text for text, _ in changes)
            report.sections["outputs"] += map(encode_change, outputs)
            report.sections["actions"] += map(encode_change, map(builder.build_action, classified_plan.invocations))
            report.sections["drift"] += (text for text, _ in drift)
        report.plans += [self.input.name] if self.input.name else []
        report.notices += self.input.notices
        citation_lists = {id(cited): cited for _, cited in (*changes, *drift)}  # Shared, and expensive to hash.
        report.add_rule_notes(build_rule_notes(chain.from_iterable(citation_lists.values())))

    def render_explanations(
        self,
        is_selected: AddressPredicate = lambda _: True,
        suppression_builder: SuppressionBuilder | None = None,
        arguments: CommandArguments | None = None,
        *,
        colour: bool = False,
    ) -> list[str]:
        """Return the explanation of each change whose address `is_selected` accepts."""
        classified_plan = self.input.classified_plan
        builder, explainer = ExplanationBuilder(self.input), Explainer(classified_plan, self.input.source)

        def render_change(reported: ReportedChange, advice: Advice | None = None) -> str:
            rules = build_rule_notes(builder.pop_citations())
            return render_explanation(structs.replace(reported, advice=advice), rules, arguments, colour=colour)

        def explain_resource(change: Change) -> str:
            masked = self.input.mask_change(change)
            if "drift" in change.kinds:
                planned = explainer.get_planned_change(change.header.address)
                advice = explainer.explain_drift(change, masked, self.load_differences(planned) if planned else None)
            else:
                advice = explainer.explain_change(change, masked)
                if suppression_builder:
                    advice = structs.replace(advice, suppression=suppression_builder.build_suppression(change, masked))
            return render_change(_build_resource(builder, change), advice)

        def explain_resources(changes: list[Change]) -> list[str]:
            selected = [change for change in changes if is_selected(change.header.address)]
            return self._map_changes(builder, explain_resource, selected)

        with translate_decode_errors():
            texts = explain_resources(classified_plan.changes)
            for name in classified_plan.changed_output_names:
                if is_selected(address := f"output.{name}"):
                    texts.append(render_change(builder.build_output(name), explainer.explain_output(address)))
            for invocation in classified_plan.invocations:
                if is_selected(invocation.address):
                    texts.append(render_change(builder.build_action(invocation)))
            return texts + explain_resources(classified_plan.drift)


class _DetailLoader:
    """Builds the details of the groups of one plan."""

    def __init__(self, reporter: Reporter, builder: SummaryBuilder, sources: list[GroupSource]) -> None:
        self._reporter, self._builder, self._sources = reporter, builder, sources

    def load_details(self, source_index: int, *, is_alone: bool) -> ReportedChange:
        source = self._sources[source_index]
        if isinstance(source, Change):
            return self._builder.build_resource(self._reporter.load_differences(source), is_alone=is_alone)
        return self._builder.build_output(source)


class Summary:
    """The summary of the plans that are added, of which it builds only what `summary_format` displays.

    With `all_drift`, it displays the values of drift that Terraform's plan text omits.
    """

    def __init__(self, summary_format: Format, max_bytes: int | None = None, *, all_drift: bool = False) -> None:
        self._format, self._all_drift = summary_format, all_drift
        self._max_bytes = max_bytes or get_default_max_bytes(summary_format)
        self._json_report = JsonReport() if summary_format == "json" else None
        self._counts = ChangeCounts()
        self._grouped = GroupedChanges(all_drift=all_drift)
        self._loader: _DetailLoader | None = None  # For the last plan; earlier ones are released.

    def add(self, reporter: Reporter) -> None:
        if self._json_report:
            reporter.extend_json_report(self._json_report)
        if self._format in MACHINE_FORMATS:
            self._counts.update(reporter.input.count_changes())
        else:
            with translate_decode_errors():
                self._release_last_plan()
                builder = SummaryBuilder(reporter.input, all_drift=self._all_drift)
                outline, sources = OutlineBuilder(builder).build_outline()
            self._grouped.add_plan(outline)
            self._loader = _DetailLoader(reporter, builder, sources)

    def add_notices(self, notices: Iterable[str]) -> None:
        (self._json_report or self._grouped).notices.extend(notices)

    def _release_last_plan(self) -> None:
        """Store the details that may be displayed of the last plan, so that many plans are never held at once."""
        max_described = self._max_bytes // _MIN_BYTES_PER_DESCRIPTION
        for index_in_section, group in self._grouped.iter_latest_groups():
            if index_in_section < max_described or group.has_warnings:
                group.details = self._load_details(group, is_alone=False)  # A later plan may add to the group.
            group.source_index = None

    def _load_details(self, group: ChangeGroup, *, is_alone: bool) -> ReportedChange | None:
        if self._loader is None or group.source_index is None:
            return group.details
        return self._loader.load_details(group.source_index, is_alone=is_alone)

    def render_chunks(self, *, colour: bool = False) -> list[bytes]:
        """Return the summary in UTF-8. A large JSON report is not copied into one buffer."""
        if self._json_report:
            return list(self._json_report.iter_chunks(self._counts))
        return [self.render(colour=colour).encode()]

    def render(self, *, colour: bool = False) -> str:
        with translate_decode_errors():
            if self._json_report:
                return b"".join(self.render_chunks()).decode()
            if self._format == "gitlab":
                return render_gitlab(self._counts)
            truncator = Truncator(self._grouped, create_style(self._format, colour=colour), self._max_bytes)
            for group in truncator.select_rows():
                truncator.supply_details(self._load_details(group, is_alone=len(group.addresses) == 1))
            return truncator.render_page()
