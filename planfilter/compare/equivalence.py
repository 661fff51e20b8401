"""Applying an attribute's rules to two values, to prove them equivalent."""

from planfilter.catalog.attributes import Attribute
from planfilter.catalog.model import Rule
from planfilter.compare.difference import Difference
from planfilter.normalizers.base import Context, NormalizationError
from planfilter.normalizers.chain import Document, apply_normalizers, canonicalize_members
from planfilter.paths import Path
from planfilter.values import (
    CONTAINER_TYPES,
    RECOMPUTED,
    UNKNOWN,
    Value,
    contains_unknown,
    get_child,
    is_equal,
    is_unset,
)

type ContextPair = tuple[Context, Context]
type AttemptList = list[tuple[Rule, NormalizationError | None]]


def normalize_pair(
    rule: Rule, before: Value, after: Value, contexts: ContextPair, is_element: bool, attempts: AttemptList
) -> tuple[Value, Value] | None:
    """Return the keys of `before` and `after` under `rule`, or None. If the rule declines, add that to `attempts`."""
    if rule.only_unsetting and not is_unset(after):
        return None
    compute_key = rule.chain.compute_key if rule.when is None else rule.compute_key
    try:
        return compute_key(before, contexts[0], is_element), compute_key(after, contexts[1], is_element)
    except NormalizationError as error:
        attempts.append((rule, type(error)(*error.args)))  # A copy, since the traceback would keep the resource alive.
        return None


def _prove_with_all_rules(
    difference: Difference, before: Value, after: Value, contexts: ContextPair, is_element: bool
) -> tuple[Rule, ...]:
    """Return the rules whose composition makes `before` and `after` equal, or an empty tuple."""
    rules = [
        rule for rule in difference.attribute.normalizers if rule.when is None or all(map(rule.is_applicable, contexts))
    ]
    only_first_parses = [rule.chain.parses for rule in rules] == [True] + [False] * (len(rules) - 1)
    if difference.documents and only_first_parses and all(rule.schema for rule in rules[1:]):
        return ()  # The other rules would see only its document, and parsing is expensive.
    for guards_keys in (False, True):  # The guard runs each rule twice more, and matters only if the keys are equal.
        before_key, before_rules = apply_normalizers(rules, before, contexts[0], is_element, guards_keys)
        after_key, after_rules = apply_normalizers(rules, after, contexts[1], is_element, guards_keys)
        if not is_equal(before_key, after_key):
            return ()
    return tuple(rule for rule in rules if rule in before_rules or rule in after_rules)


def _pop_witnesses(contexts: ContextPair) -> tuple[str, ...]:
    """Return and clear the evidence sources recorded in `contexts`."""
    witnesses = tuple(dict.fromkeys(contexts[0].witnesses))
    contexts[0].witnesses.clear()
    return witnesses


def _apply_rules(difference: Difference, contexts: ContextPair, is_element: bool) -> Difference:
    """Set the proof or the attempts of `difference`, and return it."""
    attribute, before, after = difference.attribute, difference.before, difference.after
    contexts[0].witnesses.clear()
    if type(before) in CONTAINER_TYPES or type(after) in CONTAINER_TYPES:
        if contains_unknown(after):
            return difference
        before = before and canonicalize_members(attribute, before, contexts[0])
        after = after and canonicalize_members(attribute, after, contexts[1])
    attempts: AttemptList = []
    for rule in attribute.rules:
        if not (keys := normalize_pair(rule, before, after, contexts, is_element, attempts)):
            continue
        before_key, after_key = keys
        if is_equal(before_key, after_key):
            difference.rules, difference.documents = (rule,), None
            break
        if type(before_key) is Document and type(after_key) is Document:
            difference.documents = before_key.tree, after_key.tree
        if before_key is not before or after_key is not after or not rule.schema:
            attempts.append((rule, None))
    else:
        if len(attribute.normalizers) > 1:
            difference.rules = _prove_with_all_rules(difference, before, after, contexts, is_element)
        difference.attempts = tuple(attempts)
    if difference.rules and contexts[0].witnesses:
        difference.witnesses = _pop_witnesses(contexts)
    return difference


def prove_equivalent(
    attribute: Attribute, path: Path, before: Value, after: Value, contexts: ContextPair, is_element: bool
) -> Difference:
    """Return the difference between `before` and `after`, proven by one rule or else by all composed, if possible."""
    difference = Difference(path, before, after, attribute)
    if after is RECOMPUTED:
        for rule in attribute.unknown_rules:
            if rule.is_applicable(contexts[1]):
                return Difference(path, before, after, attribute, (rule,))
        return difference
    if after is UNKNOWN or not attribute.rules:
        return difference
    if before or after:
        return _apply_rules(difference, contexts, is_element)
    # Here the types determine the values. A replacement has many such pairs.
    key = type(before), type(after), is_element
    if rules := attribute.zero_proofs.get(key):
        difference.rules = rules
        return difference
    _apply_rules(difference, contexts, is_element)
    if rules is None:
        reads_context = any(rule.may_read_context({type(before), type(after)}) for rule in attribute.rules)
        attribute.zero_proofs[key] = () if reads_context or len(difference.rules) > 1 else difference.rules
    return difference


def prove_members(
    attribute: Attribute,
    path: Path,
    before: Value,
    after: Value,
    contexts: ContextPair,
    is_element: bool,
    differences: list[Difference],
) -> None:
    """Prove `differences` between the objects `before` and `after` by rules that read the whole object.

    A rule proves the members that it rewrites, and only if all of those are then equal.
    """
    if all(difference.rules for difference in differences):
        return
    before, after = (
        canonicalize_members(attribute, before, contexts[0]),
        canonicalize_members(attribute, after, contexts[1]),
    )
    contexts[0].witnesses.clear()
    attempts: AttemptList = []
    for rule in attribute.normalizers:
        if not (keys := normalize_pair(rule, before, after, contexts, is_element, attempts)):
            continue
        before_key, after_key = keys
        covered_names, witnesses = before.keys() | after.keys(), _pop_witnesses(contexts)
        if type(before_key) is dict and type(after_key) is dict:
            covered_names = {
                name
                for name in covered_names | before_key.keys() | after_key.keys()
                if not (
                    is_equal(get_child(before_key, name), get_child(before, name))
                    and is_equal(get_child(after_key, name), get_child(after, name))
                )
            }
            before_key, after_key = (
                [get_child(side, name) for name in covered_names] for side in (before_key, after_key)
            )
        if not is_equal(before_key, after_key):
            attempts.append((rule, None))
            continue
        for difference in differences:
            if (
                not difference.rules
                and difference.path[len(path)] in covered_names
                and not contains_unknown(difference.after)
            ):
                difference.rules, difference.joint_path, difference.witnesses = (rule,), path, witnesses
    for difference in differences:
        difference.attempts = difference.attempts or tuple(attempts)
