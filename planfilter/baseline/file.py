"""The baseline file. Entries that stay keep their text, and with it the user's comments."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct, structs
lazy import rtoml  # Several times as fast as tomllib.

from planfilter.baseline.toml import format_assignments
from planfilter.waivers.entry import KEYED_PREFIX, PLAIN_PREFIX, BaselineEntry

_NEW_FILE = """\
# Differences that come back after every apply. They do not gate while both values stay exactly as recorded.
# `planfilter baseline` updates this file, and keeps your comments and each entry's `note`.

version = 2
"""
_PIECE_CHARACTERS = 1 << 14
_COMMENT = re.compile(r"^[ \t]*#.*\n", re.MULTILINE)
# Strings are matched too, so that a `#` within one is not taken for a comment.
_STRING_OR_COMMENT = re.compile(
    r""""{3}(?:[^\\]|\\.)*?"{3,5}|'{3}.*?'{3,5}|"(?:[^"\\]|\\.)*+"|'[^']*+'|(#[^\n]*+)""", re.DOTALL
)
_HEADER = re.compile(r"^[ \t]*\[\[[ \t]*difference[ \t]*\]\]", re.MULTILINE)
_VERSION_1 = re.compile(r"""^([ \t]*["']?version["']?[ \t]*=[ \t]*)1\b""", re.MULTILINE)
_DIGEST = re.compile(f"(?:{PLAIN_PREFIX}|{KEYED_PREFIX})[0-9a-f]{{64}}")


class _File(Struct, forbid_unknown_fields=True):
    version: Literal[1, 2]
    difference: list[dict[str, Any]] = []


class Addition(NamedTuple):
    entry: BaselineEntry
    predecessors: Sequence[BaselineEntry] = ()  # Removed entries, whose notes and comments `entry` inherits.


def _validate_entry(entry: BaselineEntry) -> None:
    has_values = entry.before is not None or entry.after is not None or bool(entry.leaves)
    if [has_values, entry.digest is not None, entry.recomputed].count(True) != 1:
        raise ValueError("give either `before` and `after`, or `leaves`, or `digest`, or `recomputed = true`")
    for name, digest in (("digest", entry.digest), ("context", entry.context)):
        if digest is not None and not _DIGEST.fullmatch(digest):
            raise ValueError(f"`{name}` is damaged; record the difference again")
    if entry.is_format_1 and (entry.members or entry.leaves or entry.context or entry.recomputes or entry.outputs):
        raise ValueError("`identity` is missing; record the difference again")
    if (entry.digest and entry.members) or (entry.differs_at and not (entry.digest and entry.is_format_1)):
        raise ValueError("`members` or `differs_at` would have no effect; record the difference again")
    try:
        entry.build_match_key()
    except msgspec.DecodeError:
        raise ValueError("`before` and `after` are JSON, so text is quoted twice: '\"text\"'") from None


def _iter_pieces(text: str) -> Iterator[dict[str, Any]]:
    """Yield the TOML `text` parsed some tables at a time, since rtoml needs 25 times its input in memory."""
    start = 0
    with suppress(rtoml.TomlParsingError):  # The rest has the error, or else a header within a note.
        while header := _HEADER.search(text, start + _PIECE_CHARACTERS):
            yield rtoml.loads(text[start : header.start()])
            start = header.start()
    yield rtoml.loads("\n" * text.count("\n", 0, start) + text[start:])  # An error has its line number in `text`.


def _iter_tables(text: str) -> Iterator[dict[str, Any]]:
    preamble: dict[str, Any] = {}
    for piece in _iter_pieces(text.replace("\r\n", "\n")):
        file = msgspec.convert(preamble | piece, _File)
        preamble = {"version": file.version}
        yield from file.difference


def parse_entries(text: str) -> list[BaselineEntry]:
    """Return the entries of the baseline `text`. Raises `ValueError`, naming the invalid entry."""
    entries = []
    for number, table in enumerate(_iter_tables(text), 1):
        try:
            entries.append(msgspec.convert(table, BaselineEntry))
            _validate_entry(entries[-1])
        except ValueError as error:
            label = ": ".join(str(table[key]) for key in ("address", "path") if key in table)
            raise ValueError(f"difference {number}{f' ({label})' if label else ''}: {error}") from None
    return entries


class _Table(NamedTuple):
    entry: BaselineEntry
    text: str


def _extract_comments(table_text: str) -> str:
    """Return the whole-line and trailing comments of `table_text`, one on each line."""
    return "".join(f"{comment}\n" for comment in _STRING_OR_COMMENT.findall(table_text) if comment)


def _format_table(entry: BaselineEntry, sources: Sequence[_Table]) -> _Table:
    """Return the table of `entry`, with the notes and comments of `sources`."""
    notes = dict.fromkeys(source.entry.note for source in sources if source.entry.note)
    entry = structs.replace(entry, note="\n".join(notes) or None)
    comments = "".join(dict.fromkeys(_extract_comments(source.text) for source in sources))
    return _Table(entry, "\n".join([f"{comments}[[difference]]", *format_assignments(msgspec.to_builtins(entry)), ""]))


def _is_toml(text: str) -> bool:
    try:
        rtoml.loads(text)
    except rtoml.TomlParsingError:
        return False
    return True


def _split_tables(text: str) -> tuple[str, list[_Table]]:
    """Return the text before the first entry, and each entry with the comments above it."""
    chunks: list[str] = []
    start = 0
    may_quote_header = '"""' in text or "'''" in text
    for header in _HEADER.finditer(text):
        if not may_quote_header or _is_toml(text[start : header.start()]):  # Otherwise the header is part of a note.
            lines = text[start : header.start()].splitlines(keepends=True)
            # Comments at the top of the file belong to it, unless they touch the first entry.
            while lines and (_COMMENT.match(lines[-1]) or (chunks and not lines[-1].strip())):
                lines.pop()
            chunks.append("".join(lines))
            start += len(chunks[-1])
    preamble, *texts = [*chunks, text[start:]]
    entries = parse_entries(text)
    if len(entries) != len(texts):
        raise ValueError("write each entry as a [[difference]] table")
    return preamble, [_Table(entry, table.strip("\n") + "\n") for entry, table in zip(entries, texts, strict=True)]


def update_text(text: str | None, removed: Iterable[BaselineEntry], additions: Iterable[Addition]) -> tuple[str, int]:
    """Return the updated `text` and its entry count.

    Entries are compared by content, because another process may have rewritten `text` since they were loaded.
    """
    preamble, tables = _split_tables((text or _NEW_FILE).replace("\r\n", "\n"))
    removed_keys = {entry.encode_content() for entry in removed}
    by_content: dict[bytes, list[_Table]] = {}
    for table in tables:
        by_content.setdefault(table.entry.encode_content(), []).append(table)
    updated = {key: group for key, group in by_content.items() if key not in removed_keys}
    for entry, predecessors in additions:
        sources = [table for old in predecessors for table in by_content.get(old.encode_content(), ())]
        if sources or entry.encode_content() not in updated:
            existing = updated.get(entry.encode_content(), [])
            updated[entry.encode_content()] = [_format_table(entry, [*existing, *sources])]
    tables = [table for group in updated.values() for table in group]
    tables.sort(key=lambda table: (*_get_sort_key(table.entry), table.entry.encode_content()))
    preamble = _VERSION_1.sub(r"\g<1>2", preamble).rstrip("\n") + "\n"
    return "\n".join([preamble, *(table.text for table in tables)]), len(tables)


def _get_sort_key(entry: BaselineEntry) -> tuple[str, str, str, tuple[str, ...]]:
    return entry.plan, entry.address, entry.path, entry.members
