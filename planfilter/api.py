"""The Python API, on which the command is built."""

import io
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import IO, Any

from msgspec import structs

from planfilter.classify.model import Change
from planfilter.classify.plan import PlanClassifier
from planfilter.classify.unused_waivers import list_unused_notices
from planfilter.clean import drop_noise
from planfilter.diagnose.masked_change import MaskedChange
from planfilter.diagnose.source import SourceLocator
from planfilter.errors import PlanError
from planfilter.masking.index import SecretIndex
from planfilter.masking.plan import escape_log_commands, mask_plan
from planfilter.pipeline import Reporter, Summary, run_classifier
from planfilter.plan.buffer import load_buffer
from planfilter.plan.editor import PlanEditor
from planfilter.plan.reader import read_plans, translate_decode_errors
from planfilter.render.formats import Format
from planfilter.report.builder import ReportInput
from planfilter.report.display import ExplanationBuilder, SummaryBuilder
from planfilter.report.model import Report, ReportedChange, ReportedDifference
from planfilter.settings import Settings
from planfilter.verdicts import DEFAULT_GATE, KINDS, Kind

type Source = bytes | str | PathLike[str] | IO[bytes]

_get_default_settings = cache(Settings)


class Result:
    """One classified plan."""

    def __init__(self, classifier: PlanClassifier, report_input: ReportInput, name: str, unit: str) -> None:
        self._classifier, self._input = classifier, report_input
        self.classified_plan = report_input.classified_plan
        self.unit = unit  # The plan's name in a baseline.
        self.name = name  # `unit`, with the plan's number if the input has several.

    def exit_code(self, fail_on: Collection[Kind] = DEFAULT_GATE) -> int:
        """Return 2 if a change of a kind in `fail_on` remains, otherwise 0."""
        if not set(fail_on) <= set(KINDS):  # A misspelled kind would let its changes pass.
            raise ValueError(f"fail_on must be a collection of these: {', '.join(KINDS)}")
        gated_kinds = {*fail_on, "replace"} if "delete" in fail_on else fail_on  # A replacement deletes the object.
        return 0 if self.classified_plan.kinds.isdisjoint(gated_kinds) else 2

    def create_reporter(self, name: str | None = None) -> Reporter:
        """Return a reporter that labels the plan `name`."""
        return Reporter(self._classifier, structs.replace(self._input, name=name))

    def report(self, *, name: str | None = None) -> Report:
        """Return the verdicts, with secrets masked. `name` labels the plan among others."""
        return self.create_reporter(name).build_report()

    def summary(self, format: Format = "text", *, max_bytes: int | None = None) -> str:
        """Return the summary in `format`. A human-readable one is truncated to `max_bytes`."""
        summary = Summary(format, max_bytes)
        summary.add(self.create_reporter())
        return summary.render()

    def mask_change(self, change: Change) -> MaskedChange:
        """Return both sides of `change` with secrets masked."""
        with translate_decode_errors():
            return self._input.mask_change(change)

    def describe_change(self, change: Change) -> ReportedChange:
        """Return `change` as a summary displays it."""
        with translate_decode_errors():
            return SummaryBuilder(self._input, all_drift=True).build_resource(self._classifier.load_differences(change))

    def describe_differences(self, change: Change) -> tuple[ReportedDifference, ...]:
        """Return the masked form of each of `change.differences`, in order, each with its own diff tree."""
        with translate_decode_errors():
            return ExplanationBuilder(self._input).build_differences(self._classifier.load_differences(change))

    def write(self, write: Callable[[Any], object], *, mask: bool = True) -> bool:
        """Pass the cleaned plan to `write` in chunks, and return whether anything in it was masked or omitted."""
        plan = self.classified_plan.plan
        editor = PlanEditor(plan, self._input.processes)
        with translate_decode_errors():
            has_noise = drop_noise(editor, self.classified_plan)
            if mask:
                is_masked = mask_plan(editor, self._input.get_secret_index(), plan.entry_index.addresses)
                editor.write(escape_log_commands(write))
                return is_masked or plan.has_private_sections
            if has_noise:
                editor.restore_private_sections()
                editor.write(write)
            else:
                write(plan.text)
        return False

    def cleaned(self, *, mask: bool = True) -> bytes:
        """Return the cleaned plan, which is exact unless `mask`."""
        buffer = io.BytesIO()
        self.write(buffer.write, mask=mask)
        return buffer.getvalue()


def filter_plans(
    source: Source,
    settings: Settings | None = None,
    *,
    name: str = "",
    processes: int = 1,
    keep_differences: bool = False,
    locator: SourceLocator | None = None,
    formats: Sequence[Format] = ("text",),
) -> Iterator[Result]:
    """Yield a result for each plan in `source`: bytes, a file name or a binary stream. Raise `PlanError` if invalid.

    Without `keep_differences`, a very large plan saves memory by comparing again each change that is reported.
    `locator` reads the source files of a saved plan. `formats` are the summaries that the caller will request.
    """
    if isinstance(source, str) and source.lstrip().startswith("{"):  # The OSError would quote the plan's secrets.
        raise PlanError("a str is taken as a file name; give the plan's JSON as bytes")
    if isinstance(source, str | PathLike):
        with Path(source).open("rb") as file:
            text = load_buffer(file)
    else:
        text = load_buffer(source)
    settings = settings or _get_default_settings()
    find_ignored_paths = locator.list_ignored_paths if locator else None
    for number, plan in enumerate(read_plans(text, processes), 1):
        plan_name = f"{name} #{number}".lstrip() if plan.plan_count > 1 else name
        baseline = settings.baseline.select_unit(name, in_stream=plan.plan_count > 1)
        get_secret_index = cache(partial(SecretIndex, plan, processes))
        with translate_decode_errors():
            classifier = PlanClassifier(
                plan, settings.catalog, settings.waivers, settings.digest_sources, baseline, find_ignored_paths
            )
            report_input = run_classifier(
                classifier,
                ReportInput(classifier.create_empty_plan(), get_secret_index, source=locator, processes=processes),
                keep_differences=keep_differences,
                formats=formats,
            )
        result = Result(classifier, report_input, plan_name, name)
        if not plan_name:  # Among several plans, a waiver may be meant for another.
            result.classified_plan.notices += list_unused_notices(result.classified_plan.unused_waivers)
        yield result


def filter_plan(
    source: Source,
    settings: Settings | None = None,
    *,
    name: str = "",
    processes: int = 1,
    keep_differences: bool = False,
    locator: SourceLocator | None = None,
) -> Result:
    """Return the result for the one plan in `source`. `name` is the unit whose baseline entries apply."""
    result, *others = filter_plans(
        source, settings, name=name, processes=processes, keep_differences=keep_differences, locator=locator
    )
    if others:
        raise PlanError(f"the input holds {len(others) + 1} plans where one was expected; give them one at a time")
    return result
