"""Replacing the secrets in one resource's values."""

from collections.abc import Sequence
from itertools import compress
from operator import is_not

from planfilter.masking.matcher import SecretMatcher
from planfilter.paths import Path
from planfilter.values import (
    ABSENT,
    CONTAINER_TYPES,
    SENSITIVE,
    SENSITIVE_CHANGED,
    Value,
    encode,
    get_child,
    is_equal,
    is_sensitive,
    is_unknown,
    is_unset,
    iter_children,
)


def merge_marks(merged_marks: Value, marks: Value) -> Value:
    """Return the union of `merged_marks` and `marks`: True, None, or a dict of the steps that lead to a True."""
    if merged_marks is True or marks is True:
        return True
    union = dict(merged_marks or {})
    for step, child_marks in iter_children(marks):
        if child_marks and (merged := merge_marks(union.get(step), child_marks)):
            union[step] = merged
    return union or None


def list_marked_values(value: Value, marks: Value) -> list[Value]:
    """Return the parts of `value` that are set, and that the merged `marks` select."""
    pairs, marked_values = [(value, marks)], []
    for value, marks in pairs:
        if marks is True:
            if not is_unset(value):
                marked_values.append(value)
        elif marks and value:
            for step, child_marks in marks.items():
                if (child := get_child(value, step)) is not None:
                    pairs.append((child, child_marks))
    return marked_values


def _choose_placeholder(value: Value, prior: Value) -> Value:
    if is_unset(value) or is_unknown(value) or is_sensitive(value):
        return value
    return SENSITIVE if is_unset(prior) or is_equal(value, prior) else SENSITIVE_CHANGED


def _mask_marked(value: Value, marks: Value, prior: Value) -> Value:
    """Return `value` with a placeholder at each path of the merged `marks`. An unchanged part is not copied."""
    if marks is True:
        return _choose_placeholder(value, prior)
    masked = value
    for step, child_marks in marks.items():
        if (child := get_child(value, step)) is None or child is ABSENT:
            continue
        if (masked_child := _mask_marked(child, child_marks, get_child(prior, step))) is not child:
            masked = value.copy() if masked is value else masked
            masked[step] = masked_child
    return masked


def _mask_copies(
    value: Value,
    marks: Value,
    secrets: Sequence[SecretMatcher],
    prior: Value,
    skip_root: bool = False,
    keep_text: bool = False,
) -> Value:
    """Return a copy of `value` with a placeholder at each path of `marks`, and for each match of `secrets`."""
    is_copy = SecretMatcher.is_non_text_copy if keep_text else SecretMatcher.contains_secret
    if marks is True or (not skip_root and any(is_copy(matcher, value) for matcher in secrets)):
        return _choose_placeholder(value, prior)
    if type(value) is not dict and type(value) is not list:
        return value
    value, marks = value.copy(), marks or {}
    for step in [step for step, item in iter_children(value) if item or type(item) is int or step in marks]:
        value[step] = _mask_copies(value[step], marks.get(step), secrets, get_child(prior, step), keep_text=keep_text)
    return value


class Masker:
    """Masks one resource or output: every path in `marks`, and every copy that one of `secrets` matches."""

    __slots__ = ("is_resource", "marks", "secrets")

    def __init__(self, marks: Value, secrets: Sequence[SecretMatcher], *, resource: bool = True) -> None:
        self.marks, self.secrets, self.is_resource = marks, [matcher for matcher in secrets if matcher], resource

    def __bool__(self) -> bool:
        """Return False if `mask_value` would change nothing."""
        return bool(self.marks or self.secrets)

    def get_marks_at(self, path: Path) -> Value:
        marks = self.marks
        for step in path:
            if type(marks) is not dict:
                break
            marks = marks.get(step)
        return marks

    def get_visible_length(self, path: Path) -> int:
        """Return how many steps of `path` can be shown without naming a key that is beneath a mark or is a secret."""
        marks = self.marks
        for length, step in enumerate(path):
            if marks is True or (
                length and type(step) is str and any(matcher.contains_secret(step) for matcher in self.secrets)
            ):
                return length
            marks = marks and marks.get(step)
        return len(path)

    def mask_value(self, value: Value, path: Path = (), prior: Value = ABSENT, *, keep_text: bool = False) -> Value:
        """Return `value`, located at `path`, masked. A secret that differs from `prior` gets `SENSITIVE_CHANGED`.

        `path` itself may pass beneath a mark or a copy; see `get_visible_length`. With `keep_text`, copies in
        unmarked strings and keys are left for the caller to mask.
        """
        marks = self.get_marks_at(path) if path else self.marks
        masked = _mask_marked(value, marks, prior) if marks else value
        if not self.secrets:
            return masked
        text = encode(masked)
        if candidate_matchers := [matcher for matcher in self.secrets if matcher.prefilter.may_contain_secret(text)]:
            is_resource = self.is_resource and not path and type(value) is dict
            return _mask_copies(value, marks, candidate_matchers, prior, is_resource, keep_text)
        return masked

    def contains_secret(self, value: Value, path: Path = ()) -> bool:
        """Return whether any part of `value`, located at `path`, is marked or contains a secret in any decoding."""
        return not is_equal(self.mask_value(value, path), value)

    def mask_message(self, message: str) -> str:
        """Return the free text `message`, or "(sensitive)" if it quotes a secret or a fragment of one."""
        text = message.replace("│", "")  # Terraform prefixes each line of a diagnostic with it.
        if any(matcher.contains_secret(text) or matcher.contains_fragment(text) for matcher in self.secrets):
            return "(sensitive)"
        return message


def find_masked_collections(masked: Value, unmasked: Value) -> list[Path]:
    """Return the paths at which `masked`, from `mask_value`, has a placeholder for a collection of `unmasked`."""
    paths: list[Path] = []
    queue: list[tuple[Value, Value, Path]] = [(masked, unmasked, ())]
    for masked, unmasked, path in queue:
        if masked is unmasked or type(unmasked) not in CONTAINER_TYPES:
            continue
        if type(masked) is dict:
            for step in compress(masked, map(is_not, masked.values(), unmasked.values(), strict=True)):
                queue.append((masked[step], unmasked[step], (*path, step)))
        elif type(masked) is list:
            for index, item in enumerate(masked):
                queue.append((item, unmasked[index], (*path, index)))
        else:
            paths.append(path)
    return paths


def get_unmasked_length(path: Sequence[str | int], masked: Value) -> int:
    """Return how many steps of `path` exist in `masked` before a placeholder."""
    for length, step in enumerate(path):
        if masked is SENSITIVE or masked is SENSITIVE_CHANGED:
            return length
        masked = get_child(masked, step)
    return len(path)
