"""The trees of unknown and sensitive marks that accompany a change's values."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from msgspec import Struct

from planfilter.paths import Path
from planfilter.values import (
    ABSENT,
    UNKNOWN,
    Value,
    decode,
    get_child,
    has_any_mark,
    is_equal,
    is_unknown,
    iter_children,
    iter_leaves,
)

_PLACEHOLDER = re.compile(
    r"redact|sensitive|masked|sanitized|scrubbed|^\W*(hidden|removed|secret|omitted)\W*$|^[*x#•]{3,}$", re.IGNORECASE
)


type SentinelChooser = Callable[[Path, list[Any]], dict[Any, Value]]  # From a container's path and its unknown steps.


def choose_unknown(path: Path, steps: list[Any]) -> dict[Any, Value]:
    return dict.fromkeys(steps, UNKNOWN)


class UnknownTree(Struct, gc=False):
    """The branches of a tree of unknown marks that lead to a true."""

    container_type: type | None  # None if the whole value is unknown.
    steps: list[Any] = []  # The children that are unknown.
    subtrees: dict[Any, UnknownTree] = {}  # The children that contain an unknown value.

    def insert_sentinels(self, after: Value, choose_sentinels: SentinelChooser, path: Path = ()) -> Value:
        """Return a copy of `after` with a sentinel at each unknown path."""
        if type(after) is not self.container_type:
            return UNKNOWN
        mismatched_steps, changed_children = [], {}
        for step, subtree in self.subtrees.items():
            if type(child := get_child(after, step)) is subtree.container_type:
                changed_children[step] = subtree.insert_sentinels(child, choose_sentinels, (*path, step))
            else:
                mismatched_steps.append(step)
        if unknown_steps := sorted(self.steps + mismatched_steps) if mismatched_steps else self.steps:
            changed_children |= choose_sentinels(path, unknown_steps)
        if type(after) is dict:
            return after | changed_children
        return list((dict(iter_children(after)) | changed_children).values())


def build_unknown_tree(marks: Value) -> UnknownTree | None:
    """Return the tree of `marks`, or None if they contain no true."""
    if marks is True:
        return UnknownTree(None)
    tree = UnknownTree(type(marks))
    for step, child_marks in iter_children(marks):
        if child_marks is True:
            tree.steps.append(step)
        elif child_marks and (subtree := build_unknown_tree(child_marks)):
            tree.subtrees[step] = subtree
    return tree if tree.steps or tree.subtrees else None


@lru_cache(maxsize=32)
def read_unknown_tree(marks_text: bytes) -> UnknownTree | None:
    """Return the tree of the JSON `marks_text`, which resources of one type mostly share."""
    return build_unknown_tree(decode(marks_text))


def insert_unknowns(after: Value, marks: Value, choose_sentinels: SentinelChooser = choose_unknown) -> Value:
    """Return `after` with a sentinel at each path that `marks` says is unknown."""
    return tree.insert_sentinels(after, choose_sentinels) if (tree := build_unknown_tree(marks)) else after


def find_sensitivity_changes(
    before: Value, after: Value, before_marks: Value, after_marks: Value, path: Path = ()
) -> Iterator[Path]:
    """Yield the paths that exist in both `before` and `after`, and gain or lose their sensitivity mark."""
    if before is ABSENT or after is ABSENT or is_unknown(after) or is_equal(before_marks, after_marks):
        return
    if before_marks is True or after_marks is True:
        yield path
        return
    for step in dict.fromkeys(
        step
        for marks in (before_marks, after_marks)
        for step, child_marks in iter_children(marks)
        if has_any_mark(child_marks)
    ):
        yield from find_sensitivity_changes(
            get_child(before, step),
            get_child(after, step),
            get_child(before_marks, step),
            get_child(after_marks, step),
            (*path, step),
        )


def iter_marked_paths(marks: Value, path: Path = ()) -> Iterator[Path]:
    if marks is True:
        yield path
    for step, child_marks in iter_children(marks):
        if child_marks:
            yield from iter_marked_paths(child_marks, (*path, step))


@lru_cache(maxsize=256)
def list_marked_paths(marks_text: bytes) -> tuple[Path, ...]:
    """Return the paths that the JSON `marks_text` marks. Resources of one type mostly share the text."""
    return tuple(iter_marked_paths(decode(marks_text)))


def is_placeholder(before: Value, after: Value) -> bool:
    """Return whether `before` and `after` may be equal only because some tool has masked them."""
    return (
        bool(before)
        and is_equal(before, after)
        and any(type(leaf) is str and len(leaf) < 80 and _PLACEHOLDER.search(leaf) for leaf in iter_leaves(before))
    )
