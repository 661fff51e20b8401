"""The parts in which two values differ. The unchanged parts of a document may hold unmarked secrets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
lazy import zlib
lazy from difflib import SequenceMatcher

from msgspec import Struct, structs

from planfilter.compare.list_matching import ListMatcher
from planfilter.limits import MAX_PLAN_DEPTH
from planfilter.normalizers.base import NormalizationError
from planfilter.normalizers.document.json_tree import may_be_json, parse_json
from planfilter.values import (
    ABSENT,
    RECOMPUTED,
    Value,
    contains_unknown,
    decode,
    encode_canonical,
    find_changed_keys,
    get_child,
    is_empty,
    is_equal,
    is_unknown,
    iter_children,
    iter_leaves,
)
from planfilter.waivers.entry import Leaf, encode_value
from planfilter.waivers.identity import Location, Locator, hash_context
lazy from planfilter.normalizers.document.yaml_tree import parse_yaml

_MAX_SCALAR_LENGTH = 200
_MAX_COMPARISONS = 250_000
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_TOKEN = re.compile(r"[\w+/.-]+|\W")
_WORD = re.compile(r"\w{4,}")
_ANY_WORD = re.compile(r"\w+")
_INLINE_STRUCTURE = re.compile(r"[{\[<]")
_JSON_SCALAR = re.compile(r'("(?:[^"\\]++|\\.)*+")(?=(\s*:)?)|[\w.+-]+')
_JSON_SPACING = re.compile(r"\S?\s+")


class ValuePin(Struct, frozen=True, gc=False):
    """The fields of an entry that pin a difference's values."""

    before: str | None = None
    after: str | None = None
    leaves: tuple[Leaf, ...] = ()
    context: tuple[str, ...] = ()  # Never written as it is; see `hash_context`.


class KeyRequiredError(Exception):
    """The differing parts cannot be pinned without disclosing unchanged ones. The message says why."""


def _parse_document(text: str) -> Value:
    if may_be_json(text):
        with suppress(NormalizationError):
            return parse_json(text)
    return ABSENT


def _parse_yaml_collection(text: str) -> Value:
    with suppress(NormalizationError):
        if type(document := parse_yaml(text)) in (dict, list):
            return document
    return ABSENT


def _extract_words(values: Iterable[Value], pattern: re.Pattern[str] = _WORD) -> set[str]:
    """Return the matches of `pattern` in the scalars of `values`."""
    scalars = (scalar for value in values for scalar in iter_leaves(value))
    return {
        word for item in scalars for word in pattern.findall(item if type(item) is str else encode_value(item) or "")
    }


def _extract_pinned_words(leaves: Sequence[Leaf], pattern: re.Pattern[str] = _WORD) -> set[str]:
    return _extract_words((decode(text) for leaf in leaves for text in (leaf.before, leaf.after) if text), pattern)


def _is_document(text: str) -> bool:
    return "\n" in text or len(text) > _MAX_SCALAR_LENGTH or text.lstrip().startswith(("{", "[", "<"))


def _has_parts(before: Value, after: Value) -> bool:
    if type(before) is not type(after) or is_empty(before) or is_empty(after):
        return False
    return type(before) in (dict, list) or (type(before) is str and (_is_document(before) or _is_document(after)))


def _iter_hunks(before: Sequence[str], after: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """Yield the 1-based index in `after`, the removed text and the added text of each differing run."""
    start, suffix_length, limit = 0, 0, min(len(before), len(after))
    while start < limit and before[start] == after[start]:
        start += 1
    while start + suffix_length < limit and before[-1 - suffix_length] == after[-1 - suffix_length]:
        suffix_length += 1
    before, after = before[start : len(before) - suffix_length], after[start : len(after) - suffix_length]
    if len(before) * len(after) > _MAX_COMPARISONS:
        raise KeyRequiredError("the two texts differ too widely to list the differing parts")
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after, False).get_opcodes():
        if tag != "equal":
            yield start + new_start + 1, "".join(before[old_start:old_end]), "".join(after[new_start:new_end])


def _iter_text_leaves(location: Location, before: str, after: str) -> Iterator[Leaf]:
    for line_number, removed, added in _iter_hunks(_LINE.findall(before), _LINE.findall(after)):
        path = f"{location.format()} line {line_number}".lstrip()
        hunks = [(path, removed, added)]
        if _INLINE_STRUCTURE.search(removed + added) or max(len(removed), len(added)) > _MAX_SCALAR_LENGTH:
            token_hunks = _iter_hunks(_TOKEN.findall(removed), _TOKEN.findall(added))
            hunks = [(f"{path}, token {token_number}", old, new) for token_number, old, new in token_hunks]
        for hunk_path, old, new in hunks:
            yield Leaf(hunk_path, location.members, encode_value(old or ABSENT), encode_value(new or ABSENT))


def _strip_values(text: str) -> str:
    """Return the JSON `text` with each value replaced by `_`, and each key by its rank among the keys."""
    keys = sorted({match[1] for match in _JSON_SCALAR.finditer(text) if match[2]})
    ranks = {key: str(rank) for rank, key in enumerate(keys)}
    return _JSON_SCALAR.sub(lambda match: ranks[match[1]] if match[2] else "_", text)


def _iter_layout_leaves(location: Location, before: str, after: str, has_same_content: bool) -> Iterator[Leaf]:
    """Yield a leaf if the JSON texts are formatted differently, so that reformatting one is a new difference."""
    old_spacing, new_spacing = (set(_JSON_SPACING.findall(_JSON_SCALAR.sub("_", text))) for text in (before, after))
    if has_same_content or old_spacing != new_spacing:
        checksum = zlib.crc32(encode_canonical([_strip_values(before), _strip_values(after)]))
        yield Leaf(location.format(), location.members, layout=f"{checksum:08x}")


def _replace_unknowns(value: Value) -> Value:
    if type(value) is dict:
        return {name: _replace_unknowns(item) for name, item in value.items()}
    if type(value) is list:
        return list(map(_replace_unknowns, value))
    return None if is_unknown(value) else value


def _iter_recomputed_leaves(location: Location, value: Value) -> Iterator[Leaf]:
    if value is RECOMPUTED:
        yield Leaf(location.format(), location.members, recomputed=True)
    elif contains_unknown(value):
        for step, item in sorted(iter_children(value)):
            yield from _iter_recomputed_leaves(location.append_step(step), item)


def _encode_name(list_member: Value) -> bytes:
    name = get_child(list_member, "name")
    return encode_canonical(list_member if is_empty(name) else {"name": name})


class _LeafFinder:
    def __init__(self, before: Value, after: Value) -> None:
        self._locator = Locator(before, after)
        self.has_anonymous_member = self.has_unchanged_value = False
        self.context: list[str] = []

    def _add_context(self, location: Location, unchanged: Value) -> None:
        if unchanged:
            self.context += hash_context([location.steps, location.members, unchanged])

    def iter_leaves(self, location: Location, before: Value, after: Value) -> Iterator[Leaf]:
        if len(location.steps) > MAX_PLAN_DEPTH:
            raise KeyRequiredError("the documents are nested too deeply")
        self._add_context(location, location.context)
        if not _has_parts(before, after):
            if after is not RECOMPUTED:
                values = encode_value(before), encode_value(_replace_unknowns(after))
                yield Leaf(location.format(), location.members, *values)
            yield from _iter_recomputed_leaves(location, after)
        elif type(before) is dict:
            for name in find_changed_keys(before, after):
                yield from self.iter_leaves(location.append_step(name), get_child(before, name), get_child(after, name))
        elif type(before) is list:
            yield from self._iter_list_leaves(location, before, after)
        elif (old := _parse_document(before)) is not ABSENT and (new := _parse_document(after)) is not ABSENT:
            location = structs.replace(location, steps=(*location.steps, "$"))
            has_same_content = is_equal(old, new)
            if not has_same_content:
                yield from self.iter_leaves(location, old, new)
            yield from _iter_layout_leaves(location, before, after, has_same_content)
        else:
            text_leaves = list(_iter_text_leaves(location, before, after))
            yield from text_leaves
            yield from self._iter_yaml_locations(location, before, after, text_leaves)

    def _iter_yaml_locations(
        self, location: Location, before: str, after: str, text_leaves: Sequence[Leaf]
    ) -> Iterator[Leaf]:
        """Yield the path and list member of each differing YAML value, which a line number does not identify."""
        if (old := _parse_yaml_collection(before)) is ABSENT or (new := _parse_yaml_collection(after)) is ABSENT:
            if before.strip() != after.strip():  # Other text has no structure, so all of it is context.
                self._add_context(location, before)
            return
        root = structs.replace(location, steps=(*location.steps, "$"))
        leaves = [] if is_equal(old, new) else list(self.iter_leaves(root, old, new))
        # Reformatted lines hold values that did not change, which a summary withholds.
        unchanged_words = (_extract_words([old]) & _extract_words([new])) - _extract_pinned_words(leaves)
        self.has_unchanged_value |= not unchanged_words.isdisjoint(_extract_pinned_words(text_leaves))
        # The differing lines may be only a part of a folded scalar.
        pinned_words = _extract_pinned_words(text_leaves, _ANY_WORD)
        changed_leaves = (leaf for leaf in leaves if leaf.before and leaf.after and leaf.before.startswith('"'))
        self._add_context(
            location,
            [leaf.before for leaf in changed_leaves if not _extract_pinned_words([leaf], _ANY_WORD) <= pinned_words],
        )
        yield from (structs.replace(leaf, before=None, after=None) for leaf in leaves)

    def _iter_list_leaves(self, location: Location, before: list[Value], after: list[Value]) -> Iterator[Leaf]:
        pairing = ListMatcher(before, after)
        pairing.match(encode_canonical, encode_canonical)
        pairing.match(_encode_name, _encode_name)
        pairing.match_similar()
        pairs = sorted(pairing.pairs)
        for (old, new), unmoved_index in zip(pairs, sorted(new for _, new in pairs), strict=True):
            is_moved, is_changed = new != unmoved_index, not is_equal(before[old], after[new])
            if not is_moved and not is_changed:
                continue
            if type(before[old]) in (dict, list):
                inner = self._locator.append_member(location, before, (old,), in_document=True)
                self.has_anonymous_member |= inner.has_anonymous_member
            elif is_moved:
                if type(before[old]) is str and _is_document(before[old]):
                    self.has_anonymous_member = True
                members = *location.members, encode_canonical(before[old]).decode()
                inner = structs.replace(location.append_step(new), members=members)
            else:
                inner = self._locator.append_index(location, new, before, after, is_replaced=True)
            if is_moved:
                yield Leaf(location.append_step(new).format(), inner.members, moved_from=old)
            if is_changed:
                yield from self.iter_leaves(inner, before[old], after[new])
        # A removal with an addition is a replacement of members that are not similar.
        is_replaced = bool(pairing.removed and pairing.added)
        for old in pairing.removed:
            inner = self._locator.append_index(location, old, before, after, is_replaced)
            yield from self.iter_leaves(inner, before[old], ABSENT)
        for new in pairing.added:
            inner = self._locator.append_index(location, new, before, after, is_replaced)
            yield from self.iter_leaves(inner, ABSENT, after[new])


def pin_values(before: Value, after: Value) -> ValuePin:
    """Return both values, or only their differing leaves if they have parts. Raises `KeyRequiredError`."""
    if after is RECOMPUTED:
        return ValuePin()
    if not _has_parts(before, after):
        if not contains_unknown(after):
            return ValuePin(encode_value(before), encode_value(after))
        recomputed_leaves = tuple(_iter_recomputed_leaves(Location(), after))
        return ValuePin(encode_value(before), encode_value(_replace_unknowns(after)), recomputed_leaves)
    finder = _LeafFinder(before, after)
    leaves = tuple(finder.iter_leaves(Location(), before, after))
    if finder.has_anonymous_member:
        raise KeyRequiredError("a list member within the value has no name")
    if finder.has_unchanged_value:
        raise KeyRequiredError("the differing lines also hold unchanged values")
    return ValuePin(leaves=leaves, context=tuple(finder.context))


def is_missing_from_state(before: Value, after: Value) -> bool:
    """Return whether `before` is absent, null or empty, as a whole or at a leaf that `after` has."""
    if not _has_parts(before, after):
        return is_empty(before)
    try:
        return any(
            leaf.after is not None and (leaf.before is None or is_empty(decode(leaf.before)))
            for leaf in _LeafFinder(before, after).iter_leaves(Location(), before, after)
        )
    except KeyRequiredError:
        return True  # The leaves are not known, and sending the update is the safe choice.
