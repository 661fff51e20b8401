"""The command line: files, flags and exit codes."""

import gc

from planfilter.cli import signals
lazy from planfilter.cli.dispatch import run_and_exit


def main() -> None:
    signals.install_exit_handler()  # Before the imports, which are most of a short run.
    gc.set_threshold(200_000)  # Imports and plans make many objects and few cycles.
    run_and_exit()
