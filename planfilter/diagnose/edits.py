"""The edits of the configuration that would end a difference, derived from the plan alone.

An edit holds unmasked values and map keys. It is a proposal: only a second plan shows that it works.
"""

from contextlib import suppress
from typing import Literal

from msgspec import Struct

from planfilter.catalog.attributes import Attribute
from planfilter.classify.hazards import is_safe
from planfilter.classify.model import Change
from planfilter.compare.difference import Difference
from planfilter.compare.walk import diff_without_rules
from planfilter.normalizers.base import NormalizationError
from planfilter.normalizers.document.json_tree import may_be_json, parse_json
from planfilter.paths import Path, build_overlap_predicate, matches_wildcard, strip_indexes
from planfilter.plan.reader import Plan
from planfilter.values import ABSENT, RECOMPUTED, Value, contains_unknown, is_empty, is_unset

type EditKind = Literal["replace", "insert", "remove", "ignore"]


class Edit(Struct, frozen=True):
    """`path` is an attribute path; for "ignore", the entry. `document_path` continues into the JSON at `path`."""

    kind: EditKind
    path: Path
    is_proven: bool
    value: Value = ABSENT  # What to write, for "replace" and "insert".
    planned_value: Value = ABSENT  # What the configuration gives now.
    document_path: Path = ()

    @property
    def requires_acceptance(self) -> bool:
        """True where the state may be wrong: a value that it lacks may be unread, and a switch may be unsent."""
        is_flip = _read_boolean(self.value) is not None and _read_boolean(self.planned_value) is not None
        is_flip = is_flip and _read_boolean(self.value) != _read_boolean(self.planned_value)
        return not self.is_proven and (self.kind == "remove" or is_flip)


def _read_boolean(value: Value) -> bool | None:
    """Return `value` as a boolean, which a string argument may also hold, or None."""
    if type(value) is str:
        return {"true": True, "false": False}.get(value.lower())
    return value if type(value) is bool else None


def is_zero_value(value: Value) -> bool:
    """Return whether `value` is what the plugin SDK stores for an unset argument."""
    return is_empty(value) or (type(value) in (int, bool) and not value)


def is_caused_by_values(change: Change) -> bool:
    """Return whether an edit of values could end `change`: it is not deposed, deferred, tainted or requested."""
    is_forced = change.header.action_reason not in (None, "", "replace_because_cannot_update")
    return not (is_forced or change.header.deposed or change.deferred)


def is_side_effect(change: Change, difference: Difference) -> bool:
    """Return whether `difference` appears only because of other differences of `change`, and so needs no edit.

    In a replacement that is every difference that does not force it, although some may remain as an update.
    """
    if difference.after is RECOMPUTED or difference.incidental:
        return True
    if change.replace_paths:
        return not build_overlap_predicate(change.replace_paths)(difference.path)
    return False


def is_sdk_artifact(difference: Difference) -> bool:
    """Return whether `difference` is null against a zero value, which the plugin SDK plans only beside another."""
    before, after, traits = difference.before, difference.after, difference.attribute.traits
    is_attribute = "scalar" in traits or "collection" in traits  # Not a key of a map.
    return not before and not after and is_attribute and "sdk" in traits  # `ABSENT` is true.


def strip_unwritable(attribute: Attribute, value: Value, *, keeps_defaults: bool = False) -> Value:
    """Return the state's `value` of `attribute` without the members of blocks that a configuration would omit.

    Those are the null and read-only ones and, unless `keeps_defaults`, the computed ones and the SDK's zero values.
    """
    if type(value) is list:
        return [strip_unwritable(attribute, element, keeps_defaults=keeps_defaults) for element in value]
    if type(value) is not dict or not attribute.has_members:
        return value
    members = {}
    for name, member in value.items():
        child = attribute.get_child(name)
        is_default = "computed" in child.traits or ("sdk" in child.traits and is_zero_value(member))
        is_omitted = member is None or "read-only" in child.traits or ("block" in child.traits and member == [])
        if not is_omitted and not (is_default and (not keeps_defaults or is_empty(member))):
            members[name] = strip_unwritable(child, member, keeps_defaults=keeps_defaults)
    return members


def parse_documents(difference: Difference) -> tuple[Value, Value] | None:
    """Return the JSON objects or arrays that the two strings of `difference` hold, or None."""
    sides = difference.before, difference.after
    if all(type(side) is str and may_be_json(side) for side in sides):
        with suppress(NormalizationError):
            return parse_json(difference.before), parse_json(difference.after)
    return None


def _choose_kind(before: Value, after: Value, traits: frozenset[str]) -> EditKind:
    if is_unset(before):
        return "remove"
    if is_unset(after):
        return "insert"
    # The SDK stores "" or 0 for an unset argument, though its validation may refuse them when written.
    if is_empty(before) or ("sdk" in traits and type(before) is int and before == 0):
        return "remove"
    return "insert" if is_empty(after) else "replace"


def derive_document_edit(leaf: Difference, path: Path = (), *, is_proven: bool = False) -> Edit:
    """Return the edit for `leaf`, a difference within the JSON string at `path`. There, null is a value."""
    kind: EditKind = "remove" if leaf.before is ABSENT else "insert" if leaf.after is ABSENT else "replace"
    return Edit(kind, path, is_proven, leaf.before, leaf.after, leaf.path)


def _list_document_edits(difference: Difference) -> list[Edit]:
    leaves = diff_without_rules(*documents) if (documents := parse_documents(difference)) else []
    return [
        derive_document_edit(leaf, difference.path, is_proven=bool(difference.rules)) for leaf in leaves if leaf.path
    ]


def derive_value_edits(difference: Difference) -> list[Edit]:
    """Return the edits that together give the configuration the state's value, one per leaf of a JSON document.

    The list is empty where no argument can: the value is unknown or read-only, or the catalog advises ignoring it.
    """
    attribute = difference.attribute
    if not difference.path or contains_unknown(difference.after) or "read-only" in attribute.traits:
        return []
    if any(rule.remedy == "ignore" for rule in difference.rules):
        return []
    if document_edits := _list_document_edits(difference):
        return document_edits
    kind = _choose_kind(difference.before, difference.after, attribute.traits)
    value = ABSENT if kind == "remove" else strip_unwritable(attribute, difference.before)
    return [Edit(kind, difference.path, bool(difference.rules), value, difference.after)]


def is_refilled(difference: Difference) -> bool:
    """Return whether the plugin framework would give an ignored null a default, as it does to computed arguments."""
    traits = difference.attribute.traits
    return difference.before is None and "computed" in traits and "sdk" not in traits


def derive_ignore_edit(difference: Difference, resource: Attribute) -> Edit | None:
    """Return the narrowest `ignore_changes` entry for `difference` of `resource`, or None if no entry has an effect.

    The last step of its path is a MapKey if it must be written in brackets. See also `resends_stale_value`.
    """
    path = difference.get_ignore_path(resource)
    if not path or is_refilled(difference) or "read-only" in difference.attribute.traits:
        return None
    return Edit("ignore", path, bool(difference.rules), planned_value=difference.after)


def resends_stale_value(plan: Plan, change: Change, path: Path) -> bool:
    """Return whether ignoring `path` would freeze a value that a hazard says every later update sends again."""
    resource, header = change.resource, change.header
    if resource is None or not resource.resend_hazards:
        return False
    return any(
        all(map(matches_wildcard, pattern, strip_indexes(path), strict=False))
        for hazard in resource.resend_hazards
        if not is_safe(hazard, plan.configuration.get_provider_block(header.address))
        for pattern in hazard.get_patterns(header.type or "")
    )
