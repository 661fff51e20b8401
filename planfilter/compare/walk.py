"""One cursor that descends through both sides of a change."""

from collections.abc import Callable

from planfilter.catalog.attributes import Attribute, get_unbound_attribute
from planfilter.catalog.model import Rule
from planfilter.compare.difference import Difference
from planfilter.compare.equivalence import ContextPair, normalize_pair, prove_equivalent, prove_members
from planfilter.compare.list_matching import ListMatcher
from planfilter.limits import MAX_PLAN_DEPTH
from planfilter.normalizers.base import Context, StaticEvidence
from planfilter.normalizers.chain import canonicalize_members, canonicalize_value
from planfilter.normalizers.queries import EvidenceSource
from planfilter.paths import Path
from planfilter.values import (
    ABSENT,
    CONTAINER_TYPES,
    RECOMPUTED,
    Value,
    contains_unknown,
    encode_canonical,
    find_changed_keys,
    is_equal,
    is_unknown,
    iter_children,
)


def diff_values(
    attribute: Attribute, path: Path, before: Value, after: Value, contexts: ContextPair, is_element: bool = False
) -> list[Difference]:
    """Return the differences between the unequal values `before` and `after`, each with its proof if it has one."""
    if len(path) > MAX_PLAN_DEPTH:
        raise RecursionError
    if type(before) is dict and type(after) is dict:
        return _diff_objects(attribute, path, before, after, contexts, is_element)
    if type(before) is list and type(after) is list:
        differences = _diff_lists(attribute, path, before, after, contexts, is_element)
        if attribute.has_own_rules and not all(difference.rules for difference in differences):
            whole_difference = prove_equivalent(attribute, path, before, after, contexts, is_element)
            if whole_difference.rules:
                return [whole_difference]
            for difference in differences:
                difference.attempts = difference.attempts or whole_difference.attempts
        return differences
    whole_difference = prove_equivalent(attribute, path, before, after, contexts, is_element)
    if not whole_difference.rules and "map" in attribute.traits and {type(before), type(after)} == {dict, type(None)}:
        differences = _diff_objects(attribute, path, before or {}, after or {}, contexts, is_element)
        return differences or [whole_difference]
    return [whole_difference]


def _diff_objects(
    attribute: Attribute,
    path: Path,
    before: dict[str, Value],
    after: dict[str, Value],
    contexts: ContextPair,
    is_element: bool,
) -> list[Difference]:
    child_contexts = (contexts[0].enter_block(before), contexts[1].enter_block(after)) if path else contexts
    differences = []
    for name in find_changed_keys(before, after):
        child, child_path = attribute.get_child(name), path + (name,)  # noqa: RUF005 (unpacking is slower)
        old_value, new_value = before.get(name, ABSENT), after.get(name, ABSENT)
        if child.unprovable or type(new_value) in CONTAINER_TYPES or (new_value is None and old_value):
            child_differences = diff_values(child, child_path, old_value, new_value, child_contexts)
            if child.unprovable:
                _attach_unprovable_note(child, child_differences, child_contexts)
            differences += child_differences
        elif new_value is RECOMPUTED and not child.unknown_rules:  # Most differences of a replacement.
            differences.append(Difference(child_path, old_value, new_value, child))
        else:
            differences.append(prove_equivalent(child, child_path, old_value, new_value, child_contexts, False))
    if attribute.has_element_rules if is_element else attribute.has_own_rules:
        prove_members(attribute, path, before, after, contexts, is_element, differences)
    return differences


def _attach_unprovable_note(attribute: Attribute, differences: list[Difference], contexts: ContextPair) -> None:
    """Attach the catalog's note for `attribute` to those of `differences` that are unproven."""
    if unproven := [difference for difference in differences if not difference.rules and not difference.unprovable]:
        note = next((note for note in attribute.unprovable if any(map(note.is_applicable, contexts))), None)
        for difference in unproven:
            difference.unprovable = note


def _diff_lists(
    attribute: Attribute, path: Path, before: list[Value], after: list[Value], contexts: ContextPair, is_element: bool
) -> list[Difference]:
    if len(before) == len(after) == 1:  # Most nested blocks.
        return diff_values(attribute, (*path, 0), before[0], after[0], contexts, True)
    order_rule = None if is_element else _find_order_rule(attribute, before, after, contexts)
    differences = []
    if len(before) == len(after) and order_rule is None:
        for index, (old_value, new_value) in enumerate(zip(before, after, strict=True)):
            if not is_equal(old_value, new_value):
                differences += diff_values(attribute, (*path, index), old_value, new_value, contexts, is_element=True)
        return differences

    matcher = ListMatcher(before, after)
    matcher.match(encode_canonical, encode_canonical)
    if matcher.added and matcher.removed:
        unknown_names = {
            name
            for new_index in matcher.added
            for name, item in iter_children(after[new_index])
            if contains_unknown(item)
        }
        matcher.match(
            _build_match_key_function(attribute, contexts[0], unknown_names),
            _build_match_key_function(attribute, contexts[1], unknown_names),
        )
        matcher.match_similar()
    reordered = matcher.reordered
    if reordered and order_rule and not order_rule.schema:  # Two sort keys may be representations of one.
        old_members, new_members = map(
            canonicalize_members, (attribute, attribute), (before, after), contexts, strict=False
        )
        order_rule = _find_order_rule(attribute, old_members, new_members, contexts)
    if reordered and order_rule is None:
        return [Difference(path, before, after, attribute)]

    for old_index, new_index in sorted(matcher.pairs):
        if not is_equal(before[old_index], after[new_index]):
            for difference in diff_values(
                attribute, (*path, new_index), before[old_index], after[new_index], contexts, is_element=True
            ):
                difference.old_path = (*path, old_index, *(difference.old_path or difference.path)[len(path) + 1 :])
                if order_rule and old_index != new_index and not difference.rules:
                    _prove_in_moved_block(difference, contexts)
                differences.append(difference)
    differences += [
        Difference((*path, old_index), before[old_index], ABSENT, attribute) for old_index in matcher.removed
    ]
    differences += [Difference((*path, new_index), ABSENT, after[new_index], attribute) for new_index in matcher.added]
    for difference in differences:
        difference.addressable_length = len(path)
    if order_rule and reordered and not (differences and "set" in attribute.traits):
        differences.append(Difference(path, before, after, attribute, (order_rule,)))
    return differences


def _prove_in_moved_block(difference: Difference, contexts: ContextPair) -> None:
    """Set the proof of `difference` if one of its attribute's `only_moved` rules holds."""
    for rule in difference.attribute.moved_rules:
        keys = normalize_pair(rule, difference.before, difference.after, contexts, False, [])
        if keys and is_equal(*keys):
            difference.rules = (rule,)
            return


def _find_order_rule(
    attribute: Attribute, before: list[Value], after: list[Value], contexts: ContextPair
) -> Rule | None:
    """Return a rule that allows `before` and `after` to be matched as multisets, or None."""
    for rule in attribute.order_rules:
        if normalize_pair(rule, before, after, contexts, False, []):
            return rule
    return None


def _remove_zero_members(value: Value) -> Value:
    """Return `value` without the null, empty, false and 0 members of its objects, at any depth."""
    if type(value) is dict:
        return {name: _remove_zero_members(item) for name, item in value.items() if item}
    return [_remove_zero_members(item) for item in value] if type(value) is list else value


def _build_match_key_function(
    attribute: Attribute, context: Context, unknown_names: set[str]
) -> Callable[[Value], bytes]:
    """Return a function that gives equal keys to equivalent elements, disregarding members in `unknown_names`."""

    def compute_key(value: Value) -> bytes:
        value = canonicalize_value(attribute, value, context, is_element=True)
        if type(value) is dict:
            value = _remove_zero_members({name: item for name, item in value.items() if name not in unknown_names})
        return b"" if is_unknown(value) else encode_canonical(value)

    return compute_key


def diff_resource(
    resource: Attribute, before: Value, after: Value, is_planned: bool, evidence: EvidenceSource
) -> list[Difference]:
    """Return the differences of a whole resource. `is_planned` is false for drift, where `after` is not configured."""
    before_context = Context(before, before, before, False, evidence)
    contexts = before_context, Context(after, after, before, is_planned, evidence, before_context.witnesses)
    return diff_values(resource, (), before, after, contexts)


def diff_without_rules(before: Value, after: Value) -> list[Difference]:
    """Return the differences between `before` and `after` as written."""
    context = Context(None, None, None, False, StaticEvidence())
    return (
        [] if is_equal(before, after) else diff_values(get_unbound_attribute(), (), before, after, (context, context))
    )
