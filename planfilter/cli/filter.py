"""`planfilter [PLAN...]`"""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import IO, Annotated, Any
lazy import tempfile

from typer import Argument, Context, Exit, Option

from planfilter import parallel
from planfilter.api import Result
from planfilter.classify.unused_waivers import list_unused_notices
from planfilter.cli import inputs, options, outputs
from planfilter.cli.plan_file import STDIN
from planfilter.errors import PlanfilterError
from planfilter.render.formats import MACHINE_FORMATS, Format
from planfilter.version import __version__
from planfilter.waivers.waiver import Waiver
lazy from planfilter.replan.notices import restrict_unused_entries
lazy from planfilter.terraform.diagnostics import format_warning_notices, mask_diagnostics

_MASKED_NOTICE = (
    "planfilter: the plan on stdout has its sensitive values masked, and no variables, configuration or prior_state; "
    "--out FILE or --show-sensitive gives all of it\n"
)
_BLOCK_BYTES = 1 << 20
_RETAINED_OBJECTS: list[object] = []  # Freeing a large plan just before exit would add 5% to the run.

type _NamedResults = Iterator[tuple[str | None, Result]]


def _build_single_line_writer(file: IO[bytes]) -> Callable[[Any], None]:
    """Return a function that writes to `file` without line breaks, which in JSON are only layout."""

    def write_piece(piece: Any) -> None:
        view = memoryview(piece)
        for start in range(0, len(view), _BLOCK_BYTES):
            file.write(bytes(view[start : start + _BLOCK_BYTES]).translate(None, b"\r\n"))

    return write_piece


class _PlanWriter:
    """Buffers the cleaned plans until every plan has been classified."""

    def __init__(self, stack: ExitStack, mask: bool) -> None:
        self._stack, self._mask = stack, mask
        self._single_result: Result | None = None
        self._spool: IO[bytes] | None = None
        self.masked = False

    def add(self, name: str | None, result: Result) -> None:
        if name is None:
            self._single_result = result
            return
        self._spool = self._spool or self._stack.enter_context(tempfile.SpooledTemporaryFile(8 * _BLOCK_BYTES))  # noqa: SIM115
        self.masked |= result.write(_build_single_line_writer(self._spool), mask=self._mask)
        self._spool.write(b"\n")

    def finish(self, file: IO[bytes]) -> None:
        if self._single_result:
            self.masked = self._single_result.write(file.write, mask=self._mask)
        elif self._spool:
            self._spool.seek(0)
            file.writelines(iter(partial(self._spool.read, _BLOCK_BYTES), b""))
        file.flush()


def _restrict_to_first_plans(results: _NamedResults, first_results: _NamedResults) -> _NamedResults:
    """Yield `results` without the stale entries and unused waivers that their `first_results` use."""
    for (name, result), (_, first) in zip_longest(results, first_results, fillvalue=(None, None)):
        if first is None or result is None or first.name != result.name:
            raise PlanfilterError("--replanned-from must hold the same units as PLAN")
        restrict_unused_entries(first, result)
        yield name, result


def _show_version(is_requested: bool) -> None:
    if is_requested:
        outputs.write_stdout(f"planfilter {__version__}\n")
        raise Exit


def _complete_subcommands(context: Context, incomplete: str) -> list[tuple[str, str]]:
    """Return the subcommands that start with `incomplete`. If there are none, the shell completes file names."""
    candidates = options.SUBCOMMANDS.items() if incomplete and not context.params.get("plans") else ()
    return [(name, description) for name, description in candidates if name.startswith(incomplete)]


def run_command(
    plans: Annotated[
        list[Path] | None,
        Argument(
            metavar="PLAN",
            help="JSON plans, saved plans or Terragrunt directories; stdin by default.",
            autocompletion=_complete_subcommands,
        ),
    ] = None,
    *,
    out: Annotated[
        Path | None, Option("-o", "--out", metavar="FILE", help="Write the exact cleaned plan here, not to stdout.")
    ] = None,
    show_sensitive: Annotated[bool, Option("--show-sensitive", help="Do not mask the plan on stdout.")] = False,
    replanned_from: Annotated[
        Path | None, Option(metavar="PATH", help="The plan or directory from which `replan` made PLAN.")
    ] = None,
    summary_options: options.SummaryOptions,
    filter_options: options.FilterOptions,
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> int:
    """Drop the changes in a Terraform or OpenTofu plan that provably change nothing.

    \b
      terraform show -json PLAN | planfilter

    The cleaned plan goes to stdout and a summary to stderr. The exit code is 0 if nothing real is left, 2 if something
    is, and 1 on any error.
    """
    summary, summary_format, gated_kinds = (
        summary_options.summary,
        summary_options.format,
        summary_options.parse_gated_kinds(),
    )
    if out == STDIN:
        raise PlanfilterError("--out takes a file; for the exact plan on stdout, use --show-sensitive")
    processes = parallel.get_max_processes()
    settings = filter_options.load_settings(processes)
    sources = inputs.expand_paths(plans)
    first_sources = inputs.expand_paths([replanned_from]) if replanned_from else []
    outputs.reject_overwritten_inputs(
        [out, *summary_options.get_output_paths()],
        [
            summary_options.warnings,
            *filter_options.list_input_files(),
            *(source.path for source in sources + first_sources),
        ],
    )
    to_stdout = out is None and summary != "-" and not (sys.stdout and sys.stdout.isatty())
    formats: list[Format] = [summary_format, "json"] if summary_options.report else [summary_format]
    load_results = partial(inputs.load_results, processes=processes, keep_differences=False)
    results = load_results(sources, settings, filter_options, formats=formats)
    if first_sources:
        results = _restrict_to_first_plans(results, load_results(first_sources, settings, filter_options, formats=()))

    with ExitStack() as stack:
        writer = _PlanWriter(stack, mask=to_stdout and not show_sensitive)
        summaries, warnings = summary_options.create_summary(), summary_options.read_warnings()
        _RETAINED_OBJECTS.extend((writer, summaries))
        exit_code, unused_waivers, used_waivers = 0, set[Waiver](), set[Waiver]()
        try:
            outputs.show_progress("Reading the plan")
            for number, (name, result) in enumerate(results, 1):
                outputs.show_progress(
                    f"Classified {number} of {max(len(sources), result.classified_plan.plan.plan_count)}"
                )
                summaries.add(result.create_reporter(name))
                exit_code = max(exit_code, result.exit_code(gated_kinds))
                if result.name:  # An unnamed plan has this notice among its own.
                    unused_in_plan = set(result.classified_plan.unused_waivers)
                    applicable = {waiver for waiver in settings.waivers if waiver.matches_unit(result.unit)}
                    unused_waivers |= unused_in_plan
                    used_waivers |= applicable - unused_in_plan
                if warnings:
                    warnings = mask_diagnostics(warnings, result.classified_plan.plan)
                if out or to_stdout:
                    writer.add(name, result)
        finally:
            outputs.show_progress("")
        if out:  # Entered first, so that the file is renamed only after the summary is written.
            writer.finish(stack.enter_context(outputs.open_atomic(out, outputs.PRIVATE_MODE)))
        unused_waivers -= used_waivers
        summaries.add_notices(list_unused_notices([waiver for waiver in settings.waivers if waiver in unused_waivers]))
        if warnings:
            summaries.add_notices(format_warning_notices(warnings))
        outputs.stage_summary(stack, summaries, summary_options)
        if to_stdout:
            writer.finish(stack.enter_context(outputs.open_stdout()))
    if writer.masked and (
        summary or summary_format not in MACHINE_FORMATS
    ):  # Otherwise stderr must stay one JSON document.
        outputs.write_stderr(_MASKED_NOTICE)
    return exit_code
