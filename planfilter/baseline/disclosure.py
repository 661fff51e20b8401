"""Which values of a change a baseline may hold in clear text."""

import re
from base64 import b64decode

from planfilter.catalog.attributes import Attribute
from planfilter.compare.difference import Difference
from planfilter.masking.masker import Masker, get_unmasked_length
from planfilter.paths import Path, get_value_at, strip_indexes
from planfilter.plan.model import ChangeValues
from planfilter.values import RECOMPUTED, Value, encode_canonical, is_empty, iter_children

_BASE64_RUN = re.compile(r"[A-Za-z0-9+/]{20,}")
_GZIP_BASE64_PREFIX = b"H4sI"
_MAX_TOKEN_LENGTH = 200


def _has_sensitive_attribute(attribute: Attribute, value: Value) -> bool:
    """Return whether `value` sets an attribute that the schema calls sensitive, which not every version marks."""
    if is_empty(value):
        return False
    if "sensitive" in attribute.traits:
        return True
    return attribute.has_members and any(
        _has_sensitive_attribute(attribute if type(step) is int else attribute.get_child(step), item)
        for step, item in iter_children(value)
    )


def _is_encoded(run: str) -> bool:
    if len(run) > _MAX_TOKEN_LENGTH:
        return True
    try:
        return "".join(b64decode(run[: len(run) - len(run) % 4]).decode().split()).isprintable()
    except ValueError:
        return False


def has_encoded_text(pinned: Value, difference: Difference) -> bool:
    """Return whether `pinned` holds part of a base64 value, of which a summary shows only the decoded changes."""
    is_gzipped = _GZIP_BASE64_PREFIX in encode_canonical([difference.before, difference.after])
    return is_gzipped or any(map(_is_encoded, _BASE64_RUN.findall(encode_canonical(pinned).decode())))


class DisclosurePolicy:
    def __init__(self, resource: Attribute, values: ChangeValues, masker: Masker) -> None:
        self._resource, self._before, self._masker = resource, values.before, masker
        self._masked_sides = masker.mask_value(values.before), masker.mask_value(values.after)

    def is_secret(self, value: Value, path: Path) -> bool:
        attribute = self._resource
        for name in strip_indexes(path):
            attribute = attribute.get_child(name)
        return _has_sensitive_attribute(attribute, value) or self._masker.contains_secret(value, path)

    def is_secret_in_state(self, path: Path) -> bool:
        is_beneath_secret = get_unmasked_length(path, self._masked_sides[0]) < len(path)
        return is_beneath_secret or self.is_secret(get_value_at(self._before, path), path)

    def count_visible_steps(self, difference: Difference) -> int:
        """Return how many steps of the path of `difference` name no key beneath a mark, and no secret."""
        paths = difference.old_path or difference.path, difference.path
        lengths = map(get_unmasked_length, paths, self._masked_sides, strict=True)
        return min(self._masker.get_visible_length(difference.path), *lengths)

    def has_secret(self, difference: Difference) -> bool:
        if self.count_visible_steps(difference) < len(difference.path) or "sensitive" in difference.attribute.traits:
            return True
        return difference.after is not RECOMPUTED and (
            self.is_secret(difference.before, difference.old_path or difference.path)
            or self.is_secret(difference.after, difference.path)
        )
