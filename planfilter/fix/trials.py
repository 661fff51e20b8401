"""Plan edited sources in the sandbox. Only the first successful plan refreshes."""

from collections.abc import Sequence
from functools import cached_property

from planfilter.errors import StalePlanError
from planfilter.fix.sources import Sources
from planfilter.fix.targets import Target
from planfilter.fix.tracing import Tracer
from planfilter.fix.variable_overrides import find_variable_overrides
from planfilter.paths import get_value_at
from planfilter.plan.model import read_header, read_sliced_values
from planfilter.values import Value, decode, is_equal
from planfilter.verify.planner import Planner
from planfilter.verify.saved_plan import SavedPlan
from planfilter.verify.staleness import check_same_inputs


def _read_prior_objects(plan: SavedPlan) -> dict[str, bytes]:
    return {
        header.address: bytes(read_sliced_values(entry).before)
        for entry in plan.classified_plan.plan.entries
        if not (header := read_header(entry)).deposed
    }


class TrialRunner:
    """Makes plans like `first`, whose sources `original` traces."""

    def __init__(self, first: SavedPlan, planner: Planner, original: Tracer) -> None:
        self.planner, self._first, self._original = planner, first, original
        self.has_planned = False

    @cached_property
    def can_reuse_state(self) -> bool:
        """A plan of the refreshed state would lack the moves and imports."""
        return all(change.kinds.isdisjoint(("move", "import")) for change in self._first.classified_plan.changes)

    def find_variable_overrides(self, sources: Sources) -> tuple[dict[str, Value], list[str]]:
        return find_variable_overrides(self._first, self._original, Tracer(sources, self.planner.arguments, {}))

    def make_plan(self, sources: Sources, purpose: str) -> SavedPlan:
        """Return the plan of `sources`. Raise PlanFailedError, or StalePlanError if another input has changed."""
        variables, edited_names = self.find_variable_overrides(sources)
        unit = sources.project.unit
        # Terraform does not read the unit's file, and its edits arrive as `variables`.
        unit_name = sources.project.get_name(unit.configuration_path) if unit else None
        plan = self.planner.make_plan(
            {name: data for name, data in sources.edited.items() if name != unit_name},
            purpose,
            variables=variables,
            dropped_variables=edited_names,
            refreshed_plan=self._first if self.has_planned and self.can_reuse_state else None,
        )
        self.has_planned = True
        check_same_inputs(self._first, plan, self.planner.arguments.root)
        return plan

    def find_drifted_addresses(self, trial: SavedPlan, adopted: Sequence[Target]) -> set[str]:
        """Return the objects that changed since the first plan. Raise StalePlanError if a value of `adopted` did."""
        earlier, later = _read_prior_objects(self._first), _read_prior_objects(trial)
        addresses = {address for address, text in later.items() if earlier.get(address, text) != text}
        for target in adopted:
            if (address := target.subject.address) in addresses:
                sides = target.subject.values.before, decode(later[address])
                for path in (difference.old_path or difference.path for difference in target.differences):
                    if not is_equal(*(get_value_at(side, path) for side in sides)):
                        raise StalePlanError(
                            f"{path[0]} of {address} has changed since {self._first.path} was made; "
                            "make a new plan, or repeat its -refresh=false after `--`"
                        )
        return addresses
