"""The machine-readable formats. The JSON report is encoded one change at a time, so workers can share the work."""

from collections.abc import Iterator
from itertools import compress
from operator import is_not
from typing import Any

import orjson
from msgspec import structs

from planfilter.render.escape import escape_json
from planfilter.report.counts import ChangeCounts
from planfilter.report.model import VERSION, ReportedChange, RuleNote, add_rule_note
from planfilter.values import Value, encode

_MAX_GITLAB_COUNT = 999_999
_CHANGE_SECTIONS = ("changes", "outputs", "actions", "drift")
_CHANGE_DEFAULTS = [field.default for field in structs.fields(ReportedChange)]


def _encode_exactly(value: Value) -> orjson.Fragment:
    """Return `value` on one line, without the default fields of its structs. orjson would alter some numbers."""
    return orjson.Fragment(encode(value))


def _encode_indented(value: Any) -> bytes:
    return escape_json(orjson.dumps(value, _encode_exactly, orjson.OPT_INDENT_2))


def _encode_lines(items: tuple[Any, ...]) -> orjson.Fragment:
    """Return a member of a change as orjson would indent it, with each of `items` on one line."""
    return orjson.Fragment(b"[\n        %b\n      ]" % b",\n        ".join(map(encode, items)) if items else b"[]")


def encode_change(change: ReportedChange) -> bytes:
    """Return `change`, from `DataBuilder`, as an element of a section, with its leading line break and indentation.

    Each member starts a line, since recipes without `jq` search for one.
    """
    values = structs.astuple(change)
    selectors = map(is_not, values, _CHANGE_DEFAULTS, strict=True)
    members = dict(compress(zip(change.__struct_fields__, values, strict=True), selectors))
    members["differences"] = _encode_lines(change.differences)
    if change.fixes:
        members["fixes"] = _encode_lines(change.fixes)
    if change.values is not None:
        members["values"] = _encode_exactly(change.values)
    if change.import_id is not None:
        members["import_id"] = _encode_exactly(change.import_id)
    return _encode_indented([[members]])[len(b"[\n  [") : -len(b"\n  ]\n]")]


def _encode_members(members: dict[str, Any]) -> bytes:
    """Return `members` as members of the report, without the braces."""
    return _encode_indented(members)[len(b"{") : -len(b"\n}")]


class JsonReport:
    """The JSON form of a `Report`. `sections` holds the results of `encode_change`."""

    def __init__(self) -> None:
        self.plans: list[str] = []
        self.sections: dict[str, list[bytes]] = {name: [] for name in _CHANGE_SECTIONS}
        self.notices: list[str] = []
        self._rules: dict[str, RuleNote] = {}

    def add_rule_notes(self, notes: dict[str, RuleNote]) -> None:
        for rule_id, note in notes.items():
            add_rule_note(self._rules, rule_id, note)

    def iter_chunks(self, change_counts: ChangeCounts) -> Iterator[bytes]:
        """Yield the text of the report, with the totals of `change_counts`."""
        totals = {name: getattr(change_counts, name) for name in ("counts", "kinds", "remaining", "apply_required")}
        yield b"{" + _encode_members({"version": VERSION, **totals, "plans": self.plans})
        for name, changes in self.sections.items():
            yield f',\n  "{name}": ['.encode()
            for index, change in enumerate(changes):
                yield b"," if index else b""
                yield change
            yield b"\n  ]" if changes else b"]"
        rules = {rule_id: structs.asdict(note) for rule_id, note in self._rules.items()}
        yield b"," + _encode_members({"notices": self.notices, "rules": rules}) + b"\n}\n"


def render_gitlab(change_counts: ChangeCounts) -> str:
    counts = {action: min(count, _MAX_GITLAB_COUNT) for action, count in change_counts.applied_counts.items()}
    return orjson.dumps(counts, option=orjson.OPT_APPEND_NEWLINE).decode()
