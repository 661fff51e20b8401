"""The verdicts on everything in a plan, including the work that is not in `actions`."""

import re
from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec import Raw

from planfilter.catalog.attributes import Catalog
from planfilter.classify.model import Change, ClassifiedPlan
from planfilter.classify.plan_waivers import IgnoredPathLookup, apply_plan_waivers
from planfilter.classify.resource import ResourceClassifier, get_kinds
from planfilter.evidence.digests import DigestCache, DigestSource
from planfilter.evidence.resolver import Evidence
from planfilter.plan.model import (
    NULL,
    Check,
    DeferredChange,
    DeferredInvocation,
    Invocation,
    ResourceChangeHeader,
    read_header,
    read_sliced_values,
)
from planfilter.plan.reader import Plan
from planfilter.plan.sections import KNOWN_SECTIONS
from planfilter.values import encode
from planfilter.waivers.index import WaiverIndex
from planfilter.waivers.matching import UnitBaseline
from planfilter.waivers.waiver import Waiver

_NON_EMPTY_COLLECTION = re.compile(rb"[\[{]\s*[^\]}\s]")  # A JSON array or object with a member.

type IndexedHeader = tuple[int, ResourceChangeHeader]


def release_values(change: Change) -> Change:
    """Remove the `decoded_values` of `change`, and return it."""
    change.decoded_values = None
    return change


def _iter_notices(plan: Plan) -> Iterator[str]:
    if plan.complete is False:
        yield "The plan is incomplete (-target or deferred changes), so it may leave real changes out."
    unmarked = (
        read_sliced_values(plan.entries[index]).before_sensitive == NULL for index, _ in plan.entry_index.active
    )
    if plan.read_section("format_version", str, "") == "0.1" and any(unmarked):
        yield (
            "The plan is too old to mark sensitive values (before Terraform 0.15), so what a known provider calls "
            "sensitive is masked, and every value of other resource types."
        )
    for check in plan.read_section("checks", list[Check], []):
        if check.status in ("fail", "error"):
            yield f"A check fails: {check.address.get('to_display', 'unnamed')}."


def _iter_deferred_changes(plan: Plan) -> Iterator[Change]:
    for index, item in enumerate(plan.read_section("deferred_changes", list[DeferredChange], [])):
        header = read_header(item.resource_change)
        remark = f"deferred to a later plan ({item.reason})", None
        kinds = get_kinds(header) or frozenset({"update"})
        yield Change(index, item.resource_change, header, kinds, remarks=(remark,), deferred=True)


def _iter_unknown_work(plan: Plan, has_known_work: bool) -> Iterator[Change]:
    """Yield a real change for work that the plan may hold outside the sections that planfilter reads.

    Terraform has added such sections without raising `format_version`.
    """
    if plan.applyable is False:
        return
    names = [
        name for name, text in plan.sections.items() if name not in KNOWN_SECTIONS and _NON_EMPTY_COLLECTION.match(text)
    ]
    remarks = {f"(section {name})": "planfilter does not know this section, which may hold work" for name in names}
    if plan.applyable and not has_known_work and not remarks:
        remarks["(plan)"] = "the plan is applyable, but no section that planfilter knows holds any work"
    for index, (address, remark) in enumerate(remarks.items()):
        entry = Raw(encode({"address": address, "change": {"actions": ["unknown"]}}))
        header = read_header(entry)
        yield Change(index, entry, header, get_kinds(header), remarks=((f"{remark}; upgrade planfilter", None),))


class PlanClassifier:
    """Classifies one plan. A caller may run `classify_entry` on `headers` in any process, and pass on the results."""

    def __init__(
        self,
        plan: Plan,
        catalog: Catalog,
        waivers: Sequence[Waiver],
        digest_sources: Sequence[DigestSource],
        baseline: UnitBaseline | None = None,
        find_ignored_paths: IgnoredPathLookup | None = None,
    ) -> None:
        self.plan, self._find_ignored_paths = plan, find_ignored_paths
        self.waiver_index = WaiverIndex(waivers, baseline or UnitBaseline())
        self._digests = DigestCache(digest_sources)
        self.needs_single_process = bool(digest_sources)  # A worker's digest requests would be lost.
        self._evidence = Evidence(plan, self._digests)
        self._invocations = plan.read_section("action_invocations", list[Invocation], [])
        deferred = plan.read_section("deferred_action_invocations", list[DeferredInvocation], [])
        self._invocations += [item.action_invocation for item in deferred]
        triggers = {invocation.trigger for invocation in self._invocations}
        self._resource_classifier = ResourceClassifier(plan, catalog, self._evidence, self.waiver_index, triggers)
        self.headers: list[IndexedHeader] = [
            item
            for item in plan.entry_index.active
            if item[1].mode != "ephemeral" or item[1].change.actions != ["open"]
        ]
        self.headers.sort(key=lambda item: item[1].type or "")  # Running the same rules in a row is up to 20% faster.

    def classify_entry(self, index: int, header: ResourceChangeHeader) -> Change:
        """Return the loaded `Change` for the entry of `resource_changes` at `index`."""
        return self._resource_classifier.classify(index, self.plan.entries[index], header)

    def load_differences(self, change: Change) -> Change:
        """Return `change` if it is loaded, and otherwise a loaded copy, which costs a second comparison."""
        return change if change.is_loaded else self.classify_entry(change.index, change.header)

    def create_empty_plan(self) -> ClassifiedPlan:
        """Return a classified plan with no results, for reporting a change before the others are classified."""
        return ClassifiedPlan(self.plan, [], [], [], {}, [], [], self._evidence)

    def classify_all(self) -> ClassifiedPlan:
        """Return the classified plan with every change loaded."""
        while True:
            classified_plan = self._assemble_plan([release_values(self.classify_entry(*item)) for item in self.headers])
            if not self._digests.fetch_pending():  # A comparison that lacks a digest only requests it.
                return self._apply_plan_waivers(classified_plan)

    def complete_plan(self, changes: list[Change]) -> ClassifiedPlan:
        """Return the classified plan, given `changes` for all of `headers`. Not valid with `needs_single_process`."""
        return self._apply_plan_waivers(self._assemble_plan(changes))

    def _assemble_plan(self, entry_changes: list[Change]) -> ClassifiedPlan:
        plan, invocations = self.plan, self._invocations
        entry_changes.sort(key=attrgetter("index"))
        changes = [change for change in entry_changes if change.kinds]
        reads = [
            change.header for change in entry_changes if not change.kinds and change.header.change.actions == ["read"]
        ]
        changes += _iter_deferred_changes(plan)

        drift = [
            release_values(self._resource_classifier.classify(index, plan.drift[index], header, drift=True))
            for index, header in plan.drift_index.active
        ]
        drift = [change for change in drift if change.kinds]
        for change in drift:
            change.kinds = change.kinds | {"drift"} if plan.is_refresh_only else frozenset({"drift"})

        outputs = {name: output for name, output in plan.outputs.items() if output.actions != ["no-op"]}
        has_known_work = bool(plan.entry_index.active or changes or outputs or invocations or plan.is_refresh_only)
        changes += _iter_unknown_work(plan, has_known_work)
        notices = list(_iter_notices(plan))
        return ClassifiedPlan(plan, changes, drift, reads, outputs, invocations, notices, self._evidence)

    def _apply_plan_waivers(self, classified_plan: ClassifiedPlan) -> ClassifiedPlan:
        apply_plan_waivers(classified_plan, self.waiver_index, self._find_ignored_paths)
        return classified_plan
