"""Make the control plan: a plan with no edits, which shows that the first plan can be reproduced."""

from collections.abc import Callable
from pathlib import Path

from planfilter.errors import NotRepeatableError, StalePlanError
from planfilter.plan.model import read_header, read_sliced_values
from planfilter.verify.plan_diff import find_added_operations, find_removed_operations
from planfilter.verify.planner import Planner
from planfilter.verify.saved_plan import SavedPlan
from planfilter.verify.staleness import check_same_inputs


def _diagnose_mismatch(first: SavedPlan, control: SavedPlan, address: str) -> str:
    """Return the probable cause and the remedy of a difference between `first` and `control` at `address`."""
    if set(first.snapshot.target_flags) != set(control.snapshot.target_flags):
        return f"{first.path} was made with other -target or -exclude flags; omit them after `--`"
    first_objects, control_objects = (
        {read_header(entry).address: read_sliced_values(entry).before for entry in plan.classified_plan.plan.entries}
        for plan in (first, control)
    )
    if first.format == "encrypted" and address in control_objects.keys() - first_objects.keys():
        return f"repeat the -target or -exclude of {first.path} after `--`, or make a new plan if it is stale"
    if address in first_objects and first_objects[address] != control_objects.get(address, first_objects[address]):
        return "the remote object has changed; make a new plan, or repeat its -refresh=false after `--`"
    default_cause = "a file or data source that the configuration reads has changed, so make a new plan"
    if first.snapshot.contains_text("path.cwd"):
        return (
            f"the configuration reads path.cwd: if {first.path} was made with -chdir, run planfilter where Terraform "
            f"ran and repeat that flag after `--`; otherwise {default_cause}"
        )
    return default_cause


def _check_same_operations(first: SavedPlan, control: SavedPlan) -> None:
    for verb, find_operations in (("adds", find_added_operations), ("removes", find_removed_operations)):
        for operation in find_operations(first.classified_plan, control.classified_plan):
            cause = _diagnose_mismatch(first, control, operation.address)
            raise StalePlanError(f"planning again {verb} {operation}; {cause}")


def _find_volatile_input(first: SavedPlan, root: Path) -> str | None:
    """Describe an input of `first` that differs in a later plan, although two consecutive plans may agree."""
    contains_text = first.snapshot.contains_text
    if contains_text("plantimestamp("):
        return "a value derived from plantimestamp() differs in every plan"
    if first.path.resolve().is_relative_to(root) and any(map(contains_text, ("fileset(", "source_dir"))):
        return f"the configuration may read the directory that contains {first.path}"
    return None


def make_control_plan(
    planner: Planner, first: SavedPlan, check_control: Callable[[SavedPlan], None] = lambda _: None
) -> SavedPlan:
    """Return a plan with no edits that has the inputs and operations of `first`.

    `check_control` may raise StalePlanError for a further mismatch. A mismatch is raised as StalePlanError if it is
    reproducible. Every other reason why `first` cannot be reproduced is a NotRepeatableError.
    """
    root = planner.arguments.root
    if "generate-config-out" in planner.arguments.flag_values:
        raise NotRepeatableError(f"{first.path} was made with -generate-config-out")
    control = planner.make_plan({}, f"again to check that {first.path} is current")
    check_same_inputs(first, control, root)
    if control.contains_text(planner.scratch_directory.name):
        raise NotRepeatableError("the configuration reads its own absolute path, which differs in the sandbox's copy")
    try:
        check_control(control)
        _check_same_operations(first, control)
    except StalePlanError:
        if volatile_input := _find_volatile_input(first, root):
            raise NotRepeatableError(volatile_input) from None
        second_control = planner.make_plan({}, "again to find values that differ in every plan")
        for operation in find_added_operations(control.classified_plan, second_control.classified_plan):
            raise NotRepeatableError(f"a value at {operation.address} differs in every plan") from None
        raise
    return control
