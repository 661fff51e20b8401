"""Classifying one entry of `resource_changes` or `resource_drift`."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Raw, structs

from planfilter.catalog.attributes import Catalog
from planfilter.catalog.model import Action
from planfilter.catalog.vendors.attributes import HASHED_WRITE_ONLY_ARGUMENT, describe_recomputed_effect
from planfilter.classify import hazards
from planfilter.classify.change_waivers import apply_change_waivers, mark_preserved_differences
from planfilter.classify.model import Change
from planfilter.classify.unknowns import UnknownClassifier, may_hide_write
from planfilter.compare.difference import Difference
from planfilter.compare.marks import (
    find_sensitivity_changes,
    is_placeholder,
    list_marked_paths,
    read_unknown_tree,
)
from planfilter.compare.walk import diff_resource
from planfilter.evidence.resolver import Evidence, ScopedEvidence
from planfilter.normalizers.base import Context
from planfilter.paths import Path, build_overlap_predicate, get_value_at
from planfilter.plan.model import ComparedValues, ResourceChangeHeader, read_compared_values
from planfilter.plan.reader import Plan
from planfilter.values import RECOMPUTED, decode, is_equal
from planfilter.verdicts import Kind, Verdict
from planfilter.waivers.index import WaiverIndex
lazy from planfilter.classify.mirrors import MirrorProver

_KINDS: dict[tuple[str, ...], frozenset[Kind]] = {
    ("no-op",): frozenset(),
    ("read",): frozenset(),
    ("create",): frozenset({"create"}),
    ("update",): frozenset({"update"}),
    ("delete",): frozenset({"delete"}),
    ("forget",): frozenset({"forget"}),
    ("delete", "create"): frozenset({"replace"}),
    ("create", "delete"): frozenset({"replace"}),
    ("create", "forget"): frozenset({"replace", "forget"}),
    ("forget", "create"): frozenset({"replace", "forget"}),
}
_UNRECOGNIZED_KINDS: frozenset[Kind] = frozenset({"create", "update", "replace", "delete"})
_UPDATE, _REPLACE = _KINDS["update",], _KINDS["delete", "create"]
_NEEDLESS: dict[frozenset[Kind], frozenset[Kind]] = {kinds: kinds | {"needless"} for kinds in (_UPDATE, _REPLACE)}
_VALUE_REPLACE_REASONS = (None, "", "replace_because_cannot_update")


def get_kinds(header: ResourceChangeHeader) -> frozenset[Kind]:
    kinds = _KINDS.get(tuple(header.change.actions), _UNRECOGNIZED_KINDS)
    if header.change.importing is not None:
        kinds |= {"import"}
    return kinds | {"move"} if header.moved else kinds


def _find_moved_lists(differences: list[Difference]) -> set[Path]:
    """Return the paths of the lists whose members may have other indexes after `differences`."""
    paths = set()
    for difference in differences:
        if difference.old_path and difference.old_path != difference.path:
            paths.add(difference.path[: difference.addressable_length])
        if type(difference.after) is list:
            paths.add(difference.path)
    return paths


def _iter_sensitivity_remarks(change: Change, values: ComparedValues) -> Iterator[tuple[str, Path | None]]:
    old_marks, new_marks = values.before_sensitive, values.after_sensitive
    marked_paths = list_marked_paths(bytes(old_marks))
    if marked_paths != list_marked_paths(bytes(new_marks)):
        for path in find_sensitivity_changes(values.before, values.after, decode(old_marks), decode(new_marks)):
            yield "its sensitivity changes", path
    moved_paths = _find_moved_lists(change.differences)
    for path in marked_paths:
        if is_placeholder(get_value_at(values.before, path), get_value_at(values.after, path)):
            yield "both sides are masked, so a changed secret would not show", path
        elif moved_paths and any(path[:length] in moved_paths for length in range(1, len(path))):
            yield "a sensitive member may have moved in its list", path


def _has_identity_change(values: ComparedValues) -> bool:
    old, new = decode(values.before_identity), decode(values.after_identity)
    return bool(old and new) and not is_equal(old, new)


def _are_replace_paths_equivalent(equivalent_paths: list[Path], replace_paths: tuple[Path, ...]) -> bool:
    """Return whether each of `replace_paths` is at, above or beneath one of `equivalent_paths`."""
    return set(replace_paths) <= set(equivalent_paths) or all(
        map(build_overlap_predicate(equivalent_paths), replace_paths)
    )


class ResourceClassifier:
    def __init__(
        self, plan: Plan, catalog: Catalog, evidence: Evidence, waivers: WaiverIndex, triggers: set[str | None]
    ) -> None:
        self._plan, self._catalog, self._evidence = plan, catalog, evidence
        self._waivers, self._has_waivers, self._triggers = waivers, bool(waivers), triggers

    @cached_property
    def _mirror_prover(self) -> MirrorProver:
        return MirrorProver(self._plan)

    def classify(self, index: int, entry: Raw, header: ResourceChangeHeader, *, drift: bool = False) -> Change:
        """Return the classified `entry`, which is at `index` in its section. This modifies no shared state."""
        change = Change(index, entry, header, get_kinds(header))
        if "update" not in change.kinds and "replace" not in change.kinds:
            return change
        values = read_compared_values(entry)
        if type(values.before) is not dict or type(values.after) is not dict:
            return change
        change.decoded_values = structs.replace(values)  # Without the sentinels for unknown values.
        self._compare_values(change, values, "drift" if drift else "replace" if "replace" in change.kinds else "update")
        if self._has_waivers and not drift:
            change.baseline_match = self._waivers.baseline.match(header, values, change.differences)
        if values.has_marks():
            change.remarks = tuple(_iter_sensitivity_remarks(change, values))
        if values.before_identity != values.after_identity and _has_identity_change(values):
            change.remarks += (("its identity changes", None),)
        if "replace" in change.kinds:
            change.replace_paths = tuple(values.replace_paths or ())
        if not change.remarks and not header.deposed and change.kinds in (_UPDATE, _REPLACE):
            change.verdict = self._choose_verdict(change, drift)
            has_hashed_argument = not drift and change.verdict != "real" and HASHED_WRITE_ONLY_ARGUMENT in values.before
            if has_hashed_argument and may_hide_write(change, self._plan):
                change.verdict, change.remarks = (
                    "real",
                    ((f"a change to {HASHED_WRITE_ONLY_ARGUMENT} would not show", None),),
                )
            if change.verdict == "needless" and (effect := describe_recomputed_effect(values.before, values.after)):
                change.verdict, change.remarks = "real", ((effect, None),)
            change.waivable = change.kinds == _UPDATE
            if self._has_waivers:
                is_trigger = header.address in self._triggers
                apply_change_waivers(change, self._waivers, self._plan, is_drift=drift, is_trigger=is_trigger)
            if change.verdict == "needless":
                change.kinds = _NEEDLESS[change.kinds]
        if self._waivers.has_preserve_waivers and not drift and not header.deposed:
            mark_preserved_differences(change, self._waivers)
        return change

    def _compare_values(self, change: Change, values: ComparedValues, action: Action) -> None:
        address, provider, resource_type = (
            change.header.address,
            change.header.provider_name or "",
            change.header.type or "",
        )
        resource = self._catalog.get_resource(provider, resource_type, action)
        if unknown_tree := read_unknown_tree(bytes(values.after_unknown)):
            unknowns = UnknownClassifier(self._plan, address, values, resource, action == "replace")
            values.after = unknown_tree.insert_sentinels(values.after, unknowns.choose_sentinels)
        before, after, evidence = values.before, values.after, ScopedEvidence(self._evidence, address)
        differences = diff_resource(resource, before, after, action != "drift", evidence)
        change.resource, change.differences = resource, differences
        if action == "drift" and resource.has_mirrors:
            self._mirror_prover.prove(change.header, resource, before, after, differences)
        if resource.hazards and action == "update":
            planned = Context(after, after, before, True, evidence)
            for hazard in hazards.select_candidates(resource, resource_type, differences):
                if hazard.safe_versions and hazards.is_safe(
                    hazard, self._plan.configuration.get_provider_block(address)
                ):
                    continue
                for path in hazards.find_hazard_paths(hazard, resource_type, planned, differences):
                    change.hazards += ((hazard, path),)

    def _choose_verdict(self, change: Change, drift: bool) -> Verdict:
        equivalent_paths, has_recomputed_value = [], False
        for difference in change.differences:
            if difference.after is RECOMPUTED:
                has_recomputed_value = has_recomputed_value or not difference.rules
            elif not difference.rules:
                return "real"
            elif drift or not difference.incidental:
                equivalent_paths.append(difference.path)
        if change.kinds == _REPLACE and change.header.action_reason not in _VALUE_REPLACE_REASONS:
            return "real"
        if not equivalent_paths:
            change.remarks = (("nothing in the plan shows why the provider wants this", None),)
            return "real"
        if change.kinds == _REPLACE:
            if change.replace_paths and _are_replace_paths_equivalent(equivalent_paths, change.replace_paths):
                return "needless"
            change.remarks = (("nothing shows that only the equivalent differences force the replacement", None),)
            return "real"
        if any(hazard.fails for hazard, _ in change.hazards):
            change.remarks = (("the apply would fail", None),)
            return "real"
        if any(hazard.overwrites for hazard, _ in change.hazards):
            change.remarks = (("the update also overwrites values that the plan does not show", None),)
            return "real"
        if not drift and change.header.address in self._triggers:
            change.remarks = (("the update fires an action", None),)
            return "needless"
        rebuilds = any(hazard.rebuilds for hazard, _ in change.hazards)
        return "needless" if has_recomputed_value or rebuilds else "noise"
