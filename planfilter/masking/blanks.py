"""Entries whose only marked values are empty strings, which the plugin SDK stores for unset sensitive arguments.

They are common and have no copies, so their text is edited without being decoded, which is several times as fast.
"""

from itertools import compress

from msgspec import Raw, Struct

from planfilter.plan.model import NULL, build_decoder
from planfilter.values import SENSITIVE, Value, encode

_BLANK = b'""'
_MAX_PATTERNS = 8  # Each costs a pass over the entry.


class _PlannedResource(Struct, gc=False):
    values: Raw = NULL


_read_planned_resource = build_decoder(_PlannedResource)


class BlankMembers(Struct, gc=False):
    """The `patterns` whose occurrences in one entry are exactly its marked values."""

    patterns: tuple[bytes, ...]
    after_hash: int

    def matches_resource(self, text: Raw) -> bool:
        """Return whether the resource `text` of `planned_values` repeats the `after` of the entry."""
        return hash(bytes(_read_planned_resource(text).values)) == self.after_hash

    def mask_text(self, text: Raw) -> bytes:
        masked = bytes(text)
        for pattern in self.patterns:
            masked = masked.replace(pattern, pattern.removesuffix(_BLANK) + SENSITIVE)
        return masked


def list_blank_patterns(marks: Value) -> tuple[bytes, ...]:
    """Return the text of a blank member for each key that the merged `marks` select.

    Return () if they select an index, or a key that JSON encoders escape differently.
    """
    keys: set[str | int] = set()
    trees = [marks] if type(marks) is dict else []
    for tree in trees:
        keys.update(step for step, child_marks in tree.items() if child_marks is True)
        trees += (child_marks for child_marks in tree.values() if child_marks is not True)
    if not all(type(key) is str and key.isascii() and key.isidentifier() for key in keys):
        return ()
    return tuple(encode(key) + b":" + _BLANK for key in keys)


def find_blank_members(
    entry: Raw, after: Raw, patterns: tuple[bytes, ...], marked_values: list[Value]
) -> BlankMembers | None:
    """Return those `patterns` that occur in `entry` if they match all of its `marked_values` and nothing else."""
    if len(patterns) > _MAX_PATTERNS or marked_values.count("") != len(marked_values):
        return None
    counts = list(map(bytes(entry).count, patterns))
    if sum(counts) != len(marked_values):
        return None
    return BlankMembers(tuple(compress(patterns, counts)), hash(bytes(after)))
