"""Turn the observation of an entry into its status, its masked differences and the next step."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from planfilter.audit.attribution import HiddenChange, Observation, has_persistent_object
from planfilter.audit.entries import BlockEntry
from planfilter.audit.masking import CombinedSecrets
from planfilter.audit.model import STATUSES, AuditEntry, Cause, HiddenDifference, Status
from planfilter.audit.next_steps import choose_next_step, suggest_paths
from planfilter.audit.plans import IndexedPlan, Instance
from planfilter.audit.unread import StaleValue, has_unread_value, is_state_value_unread, iter_stale_values
from planfilter.audit.waivers import WaiverMatcher
from planfilter.catalog.attributes import Attribute
from planfilter.catalog.vendors.unread import BUILT_IN_PROVIDER
from planfilter.compare.difference import Difference
from planfilter.compare.marks import insert_unknowns
from planfilter.paths import Path, build_overlap_predicate, get_value_at, overlaps_path
from planfilter.plan.model import read_values
from planfilter.render.lines import format_list
from planfilter.report.differences import MaskedDifference, report_difference
from planfilter.report.group_key import VALUE_PLACEHOLDER
from planfilter.report.masked_diff import DiffableChange
from planfilter.report.model import deduplicate_masked, to_report_value
from planfilter.settings import Settings
from planfilter.values import ABSENT, encode, get_child, is_equal


def _iter_statuses(differences: Sequence[Difference]) -> Iterator[Status]:
    """Yield the status of each of `differences`, which belong to one instance."""
    unknown_parents = {difference.path[:-1] for difference in differences if difference.unknown}
    for difference in differences:
        # An unknown element of the same list may turn out to be the removed one.
        is_removed_element = difference.after is ABSENT and type(difference.path[-1]) is int
        may_be_kept = is_removed_element and difference.path[:-1] in unknown_parents
        is_unknown = difference.unknown or may_be_kept or is_state_value_unread(difference)
        yield "noise" if difference.rules else "unknown" if is_unknown else "real"


def _iter_observation_remarks(observation: Observation) -> Iterator[str]:
    if observation.is_unplanned:
        yield "The plan fails before it reaches this resource once entries are lifted."
    if observation.has_unexplained_change:
        yield "Lifting this resource's entries plans a change, although no ignored value differs."
    if observation.cascade_sources and observation.hidden_changes:
        sources = format_list(sorted(observation.cascade_sources))
        yield f"Entries of {sources} were lifted in the same plan, and may cause this. Resolve those first."
    if observation.has_foreign_replacement:
        yield "This was seen in a replacement, which also shows differences that the provider otherwise suppresses."
    for hidden in observation.hidden_changes:
        for difference in hidden.differences:
            if difference.unprovable and not difference.rules and not difference.unknown:
                yield difference.unprovable.reason


def _iter_source_remarks(entry: BlockEntry) -> Iterator[str]:
    source = entry.source
    for sibling in entry.siblings:
        if len(sibling.path) < len(source.path) and overlaps_path(sibling.path, source.path):
            yield f"{source.text} is also covered by {sibling.text}."
    for replaced_list in entry.lifecycle.ignore_lists:
        if source.path and replaced_list.members and replaced_list.file.path != source.member.file.path:
            yield f"This list overrides the one at {replaced_list.location}, which applies again if it is emptied."


class EntryReporter:
    """Reports the entries of the configuration that `control` planned."""

    def __init__(self, control: IndexedPlan, secrets: CombinedSecrets, settings: Settings, unit: str) -> None:
        self._control, self._secrets, self._catalog = control, secrets, settings.catalog
        self._waiver_matcher = WaiverMatcher(settings, unit)

    def _get_resource(self, instance: Instance) -> Attribute:
        return self._catalog.get_resource(instance.header.provider_name or "", instance.header.type or "", "update")

    def _mask_instance(self, instance: Instance) -> DiffableChange:
        before, after = instance.values.before, insert_unknowns(instance.values.after, instance.values.after_unknown)
        return DiffableChange(before, after, self._secrets.get_masker(instance.header.address))

    def _find_remote_module(self, block_address: str) -> str | None:
        """Return the outermost module call around `block_address` whose source is not a local path."""
        prefix = ""
        for name in block_address.split(".")[1:-2:2]:
            prefix += f"module.{name}."
            source = get_child(self._control.plan.configuration.get_module_call(prefix)[1], "source")
            if type(source) is str and source and not source.replace("\\", "/").startswith(("./", "../")):
                return prefix.removesuffix(".")
        return None

    def _find_cause(self, instance: Instance, difference: Difference, stale_paths: Sequence[Path]) -> Cause | None:
        """Return why the sides of `difference` differ. Drift that an apply has recorded looks like an edit."""
        if drift := self._control.drift.get(instance.header.address):
            values, path = read_values(drift.entry), difference.path[: difference.addressable_length]
            drift_paths = (other.path for other in drift.differences if not other.rules)
            is_changed = not is_equal(get_value_at(values.before, path), get_value_at(values.after, path))
            if is_changed and build_overlap_predicate(drift_paths)(path):
                return "drift"
        is_unread = any(overlaps_path(path, difference.path) for path in stale_paths)
        return "edit" if is_unread or instance.header.provider_name == BUILT_IN_PROVIDER else None

    def _report_differences(
        self, hidden: HiddenChange, view: DiffableChange, stale_paths: Sequence[Path]
    ) -> list[HiddenDifference]:
        forces_replacement = build_overlap_predicate(hidden.change.replace_paths)
        reported = {}
        waivers, statuses = self._waiver_matcher.find_waivers(hidden), _iter_statuses(hidden.differences)
        for difference, waiver, status in zip(hidden.differences, waivers, statuses, strict=True):
            details = report_difference(difference, view, waiver, forces_replacement(difference.path))
            details = MaskedDifference(difference, view).add_diff_tree(details)
            cause = self._find_cause(hidden.instance, difference, stale_paths) if status == "real" else None
            is_cascade = status == "real" and cause != "drift" and difference.path in hidden.copied_paths
            item = HiddenDifference(hidden.instance.header.address, status, details, cause)
            reported[id(details)] = structs.replace(item, status="unknown", cause=None) if is_cascade else item
        return [reported[id(details)] for details in deduplicate_masked(item.details for item in reported.values())]

    def _format_warning(self, stale: StaleValue) -> str:
        view = self._mask_instance(stale.instance)
        value = encode(to_report_value(get_value_at(view.after, view.get_visible_path(stale.path)))).decode()
        reason = stale.hazard.reason.replace(VALUE_PLACEHOLDER, value)
        return f"Any update of {stale.instance.header.address} is affected. {reason} {stale.hazard.fix}"

    def report_entry(self, entry: BlockEntry, observation: Observation | None) -> AuditEntry:
        """Return the result for `entry`. `observation` is None if the entry was not lifted."""
        control, path = self._control, entry.source.path
        all_instances = list(
            filter(None, map(control.read_instance, control.addresses_by_block.get(entry.address, ())))
        )
        instances = list(filter(has_persistent_object, all_instances))
        stale_values = [
            stale
            for instance in instances
            for stale in iter_stale_values(control, instance, self._get_resource(instance), path)
        ]
        hidden_changes = observation.hidden_changes if observation else []
        views = [self._mask_instance(hidden.instance) for hidden in hidden_changes]
        stale_paths = list({stale.path for stale in stale_values})
        differences = tuple(
            difference
            for hidden, view in zip(hidden_changes, views, strict=True)
            for difference in self._report_differences(hidden, view, stale_paths)
        )

        caveats = []  # Reasons why the differences may be incomplete.
        if entry.address in control.unplanned_blocks:
            caveats.append("The plan omits instances of this resource, as it does under -target or -exclude.")
        if instances and observation is None:
            caveats.append("The sandbox cannot edit a module that is loaded by an absolute path.")
        has_unread = any(has_unread_value(control, instance, self._catalog, path) for instance in instances)
        is_incomplete = observation is not None and (observation.is_unplanned or observation.has_unexplained_change)
        statuses = {difference.status for difference in differences} | {"unused"}
        if caveats or has_unread or stale_values or is_incomplete:
            statuses.add("unknown")

        remarks = [*caveats, *(_iter_observation_remarks(observation) if observation else ())]
        if has_unread:
            remarks.append("The entry covers a value that the provider does not read back, so drift would not show.")
        remarks += _iter_source_remarks(entry)
        if all_instances and not instances:
            remarks.append("Every instance is to be created, replaced or destroyed, so the entry has no effect yet.")
        reported = AuditEntry(
            entry.address,
            entry.source.text,
            entry.source.member.file.path,
            entry.source.member.line,
            next(status for status in STATUSES if status in statuses),
            differences,
            len(instances),
            () if caveats or is_incomplete else suggest_paths(path, zip(hidden_changes, views, strict=True)),
            self._find_remote_module(entry.address),
            tuple(map(self._format_warning, stale_values)),
            tuple(dict.fromkeys(remarks)),
        )
        return structs.replace(reported, next_step=choose_next_step(reported, hidden_changes))
