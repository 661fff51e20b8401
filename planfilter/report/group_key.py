"""Digests that are equal for changes that are displayed identically, and small enough to keep for every change."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256
from itertools import compress, count
from operator import attrgetter
from typing import NamedTuple

from planfilter.classify.model import Change
from planfilter.compare.difference import Difference
from planfilter.masking.index import SecretIndex
from planfilter.masking.masker import Masker, get_unmasked_length
from planfilter.paths import Path, get_overlap_predicate, get_value_at
from planfilter.report.differences import MIN_SHIFTED_DIFFERENCES
from planfilter.values import ABSENT, RECOMPUTED, UNKNOWN, Value, decode, encode, get_child

VALUE_PLACEHOLDER = "{value}"  # In a hazard's reason.
_get_path = attrgetter("path")

# A digest that identically displayed changes share, and one for each difference that can be displayed separately.
type GroupKey = tuple[bytes, tuple[bytes | None, ...]]


def _get_local_name(change: Change) -> tuple[str | None, str]:
    """Return the type and name of `change`, which are the same in every instance of a module."""
    header = change.header
    return header.type, header.address[header.address.rfind(header.type or "") :].partition("[")[0]


def _build_value_key(value: Value, path: Path, masker: Masker) -> Value:
    """Return what decides how `value`, at `path`, is displayed under `masker`."""
    if (masked := masker.mask_value(value, path)) is value or masked == value:
        return (value,)
    # A masked value never joins an unmasked one, which would reveal it. The text around a copy of a secret may be
    # displayed, so it counts; a marked value does not, or the groups would tell which secrets are equal.
    return masked, Masker(masker.marks, []).mask_value(value, path)


def _compute_digest(difference: Difference, masker: Masker, resource_type: str | None) -> bytes:
    """Return a digest of all that the lines of `difference` are made from, unless its list is realigned."""
    path, attribute = difference.path, difference.attribute
    parts = (
        path,
        _build_value_key(difference.before, difference.old_path or path, masker),
        _build_value_key(difference.after, path, masker),
        "sensitive" in attribute.traits,
        resource_type if attribute.has_members else None,  # Its schema masks members of a block.
        # They select the leaves of a document that are displayed.
        difference.documents if difference.documents and masker.get_marks_at(path) is not True else None,
        difference.unprovable and difference.unprovable.id,
    )
    return sha256(encode(parts)).digest()


class _PathSummary(NamedTuple):
    """What the paths of a change's differences say about its display. Changes of one type mostly share them."""

    digest: bytes
    list_arguments: frozenset[Path]  # With differences after the first member of a list; they are displayed together.
    list_counts: dict[Path, int]  # The number of differences in each list.
    forcing_indexes: list[int]  # The differences that force the replacement.


@lru_cache(maxsize=64)
def _summarize_paths(paths: tuple[Path, ...], replace_paths: tuple[Path, ...]) -> _PathSummary:
    indexes = [(path, length) for path in paths for length, step in enumerate(path) if type(step) is int]
    return _PathSummary(
        sha256(encode((paths, replace_paths))).digest(),
        frozenset(path[:1] for path, length in indexes if path[length]),
        Counter(path[:length] for path, length in indexes),
        list(compress(count(), map(get_overlap_predicate(replace_paths), paths))),
    )


def _find_realignable_lists(change: Change, list_counts: dict[Path, int]) -> dict[Path, tuple[Value, ...]]:
    """Return the lists of `change` that may be displayed as one diff, by path, with their unchanged members too."""
    values = change.read_values()
    lists = {}
    for path in [path for path, difference_count in list_counts.items() if difference_count > 1]:
        before, after = get_value_at(values.before, path), get_value_at(values.after, path)
        if (type(before) is list and len(before) > 1) or (type(after) is list and len(after) > 1):
            lists[path] = before, after
    if not lists:
        return {}
    added = {difference.path[:-1] for difference in change.differences if difference.before is ABSENT}
    replaced = added & {difference.path[:-1] for difference in change.differences if difference.after is ABSENT}
    unknown_marks = decode(values.after_unknown)
    return {
        path: (*sides, get_value_at(unknown_marks, path))
        for path, sides in lists.items()
        if list_counts[path] >= MIN_SHIFTED_DIFFERENCES or path in replaced
    }


def _find_masked_parents(change: Change, masker: Masker) -> set[Path]:
    """Return the collections around differences of `change` that are masked whole, as for a secret among their keys."""
    paths = [difference.path for difference in change.differences if len(difference.path) > 1]
    if not paths or not any(secrets.prefilter.may_contain_secret(change.entry) for secrets in masker.secrets):
        return set()
    values, names = change.read_values(), {path[0] for path in paths}
    sides = [
        {name: masker.mask_value(get_child(side, name), (name,)) for name in names}
        for side in (values.before, values.after)
    ]
    return {
        path[:length] for path in paths for side in sides if (length := get_unmasked_length(path, side)) < len(path)
    }


def compute_group_key(change: Change, get_secret_index: Callable[[], SecretIndex]) -> GroupKey | None:
    """Return the key of the loaded `change`, or None if it cannot be grouped."""
    header, differences, waivers = change.header, change.differences, change.waivers or {}
    if not differences or header.previous_address or header.deposed or header.change.importing is not None:
        return None
    summary = _summarize_paths(tuple(map(_get_path, differences)), change.replace_paths)
    key_parts: list[object] = [change.verdict, sorted(change.kinds), header.change.actions, header.action_reason]
    key_parts += change.remarks, summary.digest, change.deferred, change.apply_required
    if change.hazards or waivers:
        if any(VALUE_PLACEHOLDER in hazard.reason for hazard, _ in change.hazards):
            return None
        key_parts.append(
            (
                [hazard.id for hazard, _ in change.hazards],
                [(index, waiver.reason, waiver.mode, waiver.from_baseline) for index, waiver in waivers.items()],
            )
        )
    if change.verdict in ("noise", "needless"):  # Their values are not displayed, and may vary.
        return sha256(encode((key_parts, _get_local_name(change)))).digest(), ()

    masker = get_secret_index().get_masker(header.address)
    unshared_arguments, has_known_difference = set(summary.list_arguments), False
    if len(differences) > 1 and summary.list_counts:
        for path, sides in _find_realignable_lists(change, summary.list_counts).items():
            unshared_arguments.add(path[:1])
            key_parts.append([_build_value_key(side, path, masker) for side in sides])
    if masker.secrets and (masked_paths := _find_masked_parents(change, masker)):
        unshared_arguments.update(path[:1] for path in masked_paths)
        key_parts.append(sorted(map(encode, masked_paths)))
    # The values of a proven or recomputed difference are displayed only if it forces a replacement.
    for index in summary.forcing_indexes:
        if differences[index].rules or differences[index].after is RECOMPUTED:
            key_parts += index, _compute_digest(differences[index], masker, header.type)
    digests: list[bytes | None] = [None] * len(differences)
    for index, difference in enumerate(differences):
        if difference.rules:
            key_parts.append((index, [rule.id for rule in difference.rules]))
            continue
        if difference.after is RECOMPUTED:
            continue
        key_parts += index, (digest := _compute_digest(difference, masker, header.type))
        if difference.after is not UNKNOWN and index not in waivers:
            has_known_difference = True
            digests[index] = None if difference.path[:1] in unshared_arguments else digest
    return sha256(encode((key_parts, has_known_difference or _get_local_name(change)))).digest(), tuple(digests)
