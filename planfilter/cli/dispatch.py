"""Choosing the command, and turning every failure into one line and exit code 1."""

import gc
import os
import re
import sys
from collections import Counter
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn
lazy import traceback

import msgspec
import typer
from typer.completion import get_completion_inspect_parameters
from typer.core import TyperCommand, TyperGroup, TyperOption

from planfilter.cli import signals
from planfilter.cli.options import SUBCOMMANDS, flatten_option_groups
from planfilter.cli.outputs import write_stderr
from planfilter.errors import PlanfilterError
from planfilter.render.escape import escape_text

_DEFAULT_COMMAND = ""  # The filter's name in the group.
_ARGUMENT_TYPE = re.compile(r"(?<=[A-Z]) <[\w\[\]]+>(?=  )")
_OUT_OF_MEMORY_MESSAGE = b"planfilter: out of memory; raise the limit, or split the workspace\n"
_SUBCOMMAND_HELP = "\b\nOther commands, each with its own --help:" + "".join(
    f"\n  planfilter {name:<10}{description}" for name, description in SUBCOMMANDS.items()
)


def _process_value(parameter: Any, ctx: Any, value: Any) -> Any:
    """Return `value` converted for `parameter`: here if it is a default, name, path or choice, and otherwise by typer.

    typer converts with pydantic, and importing that is a third of the start-up time.
    """
    if value in (None, ()) or value is parameter.default:
        if not parameter.required:
            return parameter.default
    elif not (parameter.callback or parameter.type_descriptor.parameter_info.exists):
        with suppress(ValueError):  # Numbers and invalid choices are rejected here.
            return msgspec.convert(value, parameter.type_descriptor.annotation, dec_hook=lambda _, text: Path(text))
    return type(parameter).process_value(parameter, ctx, value)


class _StrictCommand(TyperCommand):
    """Rejects a repeated single-valued option (typer would keep the last), and keeps Python types out of the help."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        # typer puts a required argument in braces, and follows a list with dots even where its name says so.
        return [piece.strip("{}").replace("ARGS]...", "ARGS]") for piece in super().collect_usage_pieces(ctx)]

    def get_help(self, ctx: Any) -> str:
        text = _ARGUMENT_TYPE.sub(lambda match: " " * len(match[0]), super().get_help(ctx))
        return text.replace("planfilter  [", "planfilter [", 1)  # The filter's own name is empty.

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(occurrences).items():
            is_single_valued = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if count > 1 and is_single_valued and not ctx.resilient_parsing:
                ctx.fail(f"{max(option.opts, key=len)} takes one value, but was given {count} times")
        for parameter in self.get_params(ctx):
            vars(parameter)["process_value"] = partial(_process_value, parameter)
        return super().parse_args(ctx, args)


class _LazyCommandGroup(TyperGroup):
    """Runs the filter unless the first argument names another command, and imports only the one that runs."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if args and args[0] in SUBCOMMANDS else [_DEFAULT_COMMAND, *args])

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        app = typer.Typer(add_completion=cmd_name == _DEFAULT_COMMAND, rich_markup_mode=None)
        command = import_module(f"planfilter.cli.{cmd_name or 'filter'}").run_command
        app.command(cmd_name, cls=_StrictCommand, epilog=None if cmd_name else _SUBCOMMAND_HELP)(
            flatten_option_groups(command)
        )
        signals.install_interrupt_handler()
        return typer.main.get_command(app)


def _run_command(arguments: list[str]) -> int:
    """Run the command that `arguments` name, and return its exit code."""
    get_completion_inspect_parameters()  # Registers the shells, as building a whole `Typer` would.
    commands = _LazyCommandGroup(
        add_help_option=False, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
    )
    try:
        return int(commands.main(arguments, "planfilter", standalone_mode=False))
    except SystemExit as exit_request:  # Shell completion ends this way.
        return 1 if exit_request.code else 0
    except typer.TyperException as error:  # typer would exit 2, which here means real changes.
        command = " ".join(["planfilter", *SUBCOMMANDS.keys() & arguments[:1]])
        message = error.format_message().replace(": Value error, ", ": ").rstrip(".")  # pydantic adds that prefix.
        raise PlanfilterError(f"{message}; see `{command} --help`") from None


def _describe_error(error: BaseException) -> str:
    if isinstance(error, PlanfilterError):
        return str(error)
    if isinstance(error, signals.Interrupted):
        return signals.MESSAGE
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else f"{error.strerror or error}"
    # The error's own text might quote a secret.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"internal error ({type(error).__name__} in {frame.name}, line {frame.lineno}); please report it"


def _report_error(error: BaseException) -> None:
    if not isinstance(error, MemoryError):
        with suppress(MemoryError):
            write_stderr(f"planfilter: {escape_text(_describe_error(error))}\n")
            return
    os.write(2, _OUT_OF_MEMORY_MESSAGE)  # This allocates nothing.


def run_and_exit() -> NoReturn:
    gc.freeze()
    try:
        exit_code = _run_command(sys.argv[1:])
        if sys.stdout:
            sys.stdout.flush()
    except (Exception, signals.Interrupted) as error:
        exit_code = 1
        with suppress(Exception, signals.Interrupted):
            _report_error(error)
    # A normal exit would free every object one by one, and retry a failed write to stdout with a traceback.
    os._exit(exit_code)
