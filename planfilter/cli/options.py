"""The options that several commands share."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args

from typer import BadParameter, Option

from planfilter.errors import PlanfilterError
from planfilter.pipeline import Reporter, Summary
from planfilter.render.formats import Format
from planfilter.render.truncation import MIN_SUMMARY_BYTES
from planfilter.settings import Settings, load_settings
from planfilter.verdicts import DEFAULT_GATE, KINDS, Kind
lazy from planfilter.terraform.diagnostics import Diagnostic
lazy from planfilter.terraform.plan_log import read_log_warnings

# Each is the function `command` in the module of that name. Its docstring is its help, and it returns the exit code.
SUBCOMMANDS = {
    "baseline": "record the differences that come back after every apply",
    "explain": "why a change got its verdict",
    "rules": "the catalog",
    "replan": "a saved plan without the noise",
    "fix": "a verified patch that ends perpetual diffs",
    "audit": "what each ignore_changes entry hides",
}


def _build_range_check(minimum: float, maximum: float) -> Callable[[float], float]:
    def check_range(number: float) -> float:
        if number is not None and not minimum <= number <= maximum:  # typer's own ranges let NaN through.
            raise BadParameter(f"expected a number from {minimum:,} to {maximum:,}")
        return number

    return check_range


Config = Annotated[
    Path | None, Option("--config", metavar="FILE", envvar="PLANFILTER_CONFIG", help="Your own rules and waivers.")
]


class FilterOptions(NamedTuple):
    config: Config = None
    baseline: Annotated[
        Path | None, Option(metavar="FILE", envvar="PLANFILTER_BASELINE", help="Known perpetual differences.")
    ] = None
    unit: Annotated[
        str | None, Option(metavar="NAME", help="The plan's name in a baseline, for one environment of several.")
    ] = None
    digests: Annotated[Path | None, Option(metavar="FILE", help="Image tags pinned to digests.")] = None
    registry: Annotated[
        list[str] | None, Option(metavar="HOST", help="A registry that may be queried for digests. Repeatable.")
    ] = None
    registry_timeout: Annotated[
        float,
        Option(metavar="SECONDS", callback=_build_range_check(0.1, 3600), help="The timeout of one registry look-up."),
    ] = 10
    binary: Annotated[str | None, Option(metavar="PROGRAM", help="The terraform or tofu for saved plans.")] = None
    var_file: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Variables needed to read a saved plan. Repeatable.")
    ] = None
    plan_arg: Annotated[
        list[str] | None,
        Option(metavar="ARG", help="An argument that `terraform plan` was given, such as -var=a=b. Repeatable."),
    ] = None

    def get_plan_arguments(self) -> list[str]:
        """Return --var-file and --plan-arg as arguments of `terraform plan`."""
        return [*(f"-var-file={path.absolute()}" for path in self.var_file or ()), *(self.plan_arg or ())]

    def list_input_files(self) -> list[Path | None]:
        """Return the files that these options read, which no output may replace."""
        return [self.config, self.baseline, self.digests, *(self.var_file or ())]

    def load_settings(self, processes: int = 1) -> Settings:
        return load_settings(
            self.config,
            baseline=self.baseline,
            digests=self.digests,
            registries=self.registry or (),
            registry_timeout=self.registry_timeout,
            processes=processes,
        )


class SummaryOutputs(NamedTuple):
    """The summary and, with --report, the JSON report. Both receive the same plans and notices."""

    summary: Summary
    report: Summary | None

    def add(self, reporter: Reporter) -> None:
        for output in filter(None, self):
            output.add(reporter)

    def add_notices(self, notices: Iterable[str]) -> None:
        notices = list(notices)
        for output in filter(None, self):
            output.add_notices(notices)


class SummaryOptions(NamedTuple):
    summary: Annotated[
        str | None, Option(metavar="FILE", help='Write the summary here instead of stderr; "-" is stdout.')
    ] = None
    format: Annotated[
        Format, Option("--format", metavar="FORMAT", help=f"The summary's format: {', '.join(get_args(Format))}.")
    ] = "text"
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write the JSON report here.")] = None
    max_bytes: Annotated[
        int | None,
        Option(
            metavar="N",
            callback=_build_range_check(MIN_SUMMARY_BYTES, 10**9),
            help="The maximum size of a human-readable summary.",
        ),
    ] = None
    fail_on: Annotated[
        list[str] | None,
        Option(metavar="KINDS", help=f"What gives exit code 2: none, or any of {', '.join(KINDS)} (all but drift)."),
    ] = None
    warnings: Annotated[
        Path | None,
        Option(
            metavar="FILE", exists=True, dir_okay=False, help="What `terraform plan` printed, to show its warnings."
        ),
    ] = None

    def get_output_paths(self) -> list[Path | None]:
        """Return the files that --summary and --report name."""
        if str(self.report) == "-":
            raise PlanfilterError("--report takes a file; for the report on stdout, use --format json --summary -")
        return [None if self.summary in (None, "-") else Path(str(self.summary)), self.report]

    def create_summary(self) -> SummaryOutputs:
        summary = Summary(self.format, self.max_bytes, all_drift="drift" in self.parse_gated_kinds())
        return SummaryOutputs(summary, Summary("json") if self.report else None)

    def read_warnings(self) -> list[Diagnostic]:
        """Return the warnings in the --warnings file. They are not masked yet."""
        return read_log_warnings(self.warnings) if self.warnings else []

    def parse_gated_kinds(self) -> frozenset[Kind]:
        if not self.fail_on:
            return DEFAULT_GATE
        requested_kinds = {word.strip() for text in self.fail_on for word in text.split(",")}
        if requested_kinds != {"none"} and (unknown_kinds := sorted(requested_kinds - set(KINDS))):
            raise PlanfilterError(
                f"--fail-on does not take {unknown_kinds[0]!r}; expected none alone, or any of {','.join(KINDS)}"
            )
        return frozenset(kind for kind in KINDS if kind in requested_kinds)


def flatten_option_groups(command: Callable[..., int]) -> Callable[..., int]:
    """Return `command` with each `FilterOptions` or `SummaryOptions` parameter replaced by that group's options."""
    groups, parameters = {}, []
    for name, parameter in inspect.signature(command).parameters.items():
        if parameter.annotation in (FilterOptions, SummaryOptions):
            groups[name] = parameter.annotation
        else:
            parameters.append(parameter)
    for group in groups.values():
        parameters += inspect.signature(group).parameters.values()

    def run_command(**arguments: Any) -> int:
        group_arguments = {name: group(*map(arguments.pop, group._fields)) for name, group in groups.items()}
        return command(**arguments, **group_arguments)

    keyword_parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(run_command)["__signature__"] = inspect.Signature(keyword_parameters)
    run_command.__doc__ = command.__doc__
    return run_command
