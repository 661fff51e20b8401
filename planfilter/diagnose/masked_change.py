"""The values of one change with secrets masked. Diagnoses and reports display values only from here."""

from functools import cached_property

from msgspec import Struct

from planfilter.catalog.attributes import Attribute
from planfilter.compare.difference import Difference
from planfilter.masking.masker import Masker, get_unmasked_length
from planfilter.paths import Path, format_path, get_value_at
from planfilter.values import (
    ABSENT,
    RECOMPUTED,
    SENSITIVE,
    SENSITIVE_CHANGED,
    UNKNOWN,
    Value,
    contains_sensitive,
    is_empty,
    is_sensitive,
    is_unknown,
    is_unset,
)


class MaskedSides(Struct, gc=False):
    """The path and the two values of a difference, as they may be displayed."""

    path: Path
    before: Value
    after: Value
    is_sensitive: bool  # Some part of them is masked.


def mask_by_schema(attribute: Attribute, value: Value) -> Value:
    """Return `value` with what the schema of `attribute` calls sensitive masked, since not every version marks it."""
    if not attribute.may_be_sensitive:
        return value
    if "sensitive" in attribute.traits:
        return value if is_empty(value) or is_unknown(value) or is_sensitive(value) else SENSITIVE
    if type(value) is list:
        return [mask_by_schema(attribute, item) for item in value]
    if type(value) is dict:
        return {name: item and mask_by_schema(attribute.get_child(name), item) for name, item in value.items()}
    return value


class MaskedChange:
    def __init__(self, before: Value, after: Value, masker: Masker) -> None:
        """`after` has a sentinel for each unknown value."""
        self.before, self.after = masker.mask_value(before), masker.mask_value(after, prior=before)
        self._is_masking = self.before is not before or self.after is not after
        self.masker, self._unmasked_sides = masker, (before, after)

    @cached_property
    def diff_inputs(self) -> tuple[Value, Value]:
        """`before` and `after` with the copies in strings not yet masked. Pass them only to `differ`."""
        before, after = self._unmasked_sides
        return self.masker.mask_value(before, keep_text=True), self.masker.mask_value(
            after, prior=before, keep_text=True
        )

    def mask_copies(self, value: Value, prior: Value = ABSENT) -> Value:
        """Return `value`, such as a decoded document, with copies of secrets masked. `prior` is its old value."""
        return Masker(None, self.masker.secrets, resource=False).mask_value(value, prior=prior)

    def get_visible_path(self, path: Path) -> Path:
        if not self._is_masking:
            return path
        return path[: min(get_unmasked_length(path, self.before), get_unmasked_length(path, self.after))]

    def format_visible_path(self, path: Path) -> str:
        return format_path(self.get_visible_path(path))

    def get_sides(self, difference: Difference) -> MaskedSides:
        """Return the path and the values of `difference` as they may be displayed."""
        after = difference.after
        if self._is_masking or difference.attribute.may_be_sensitive or type(after) is dict or type(after) is list:
            return self._select_sides(difference, self.before, self.after)
        return MaskedSides(difference.path, difference.before, UNKNOWN if after is RECOMPUTED else after, False)

    def get_diff_inputs(self, difference: Difference) -> MaskedSides:
        """Return the path and the two values of `difference` from `diff_inputs`."""
        return self._select_sides(difference, *self.diff_inputs)

    def _select_sides(self, difference: Difference, old_root: Value, new_root: Value) -> MaskedSides:
        old_path, path, attribute = difference.old_path or difference.path, difference.path, difference.attribute
        if self._is_masking:
            length = min(map(get_unmasked_length, (path, path, old_path), (old_root, new_root, old_root), strict=True))
            if length < len(path):
                return MaskedSides(path[:length], SENSITIVE, SENSITIVE_CHANGED, True)
        before = ABSENT if difference.before is ABSENT else mask_by_schema(attribute, get_value_at(old_root, old_path))
        after = ABSENT if difference.after is ABSENT else mask_by_schema(attribute, get_value_at(new_root, path))
        if not (contains_sensitive(before) or contains_sensitive(after)):
            return MaskedSides(path, before, UNKNOWN if difference.unknown else after, False)
        if is_sensitive(before) or is_sensitive(after):  # One side of a secret discloses something of the other.
            before = before if is_unset(difference.before) else SENSITIVE
            after = after if is_unset(difference.after) else SENSITIVE_CHANGED if before is SENSITIVE else SENSITIVE
        after = UNKNOWN if difference.unknown else after
        return MaskedSides(path, before, after, contains_sensitive([before, after]))
