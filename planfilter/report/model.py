"""The report. Its JSON form is documented in docs/report.md, and versioned."""

from collections.abc import Iterable
from typing import Literal, Self

from msgspec import UNSET, Struct, json

from planfilter.diagnose.model import Advice, Cascade, Conflict, Record
from planfilter.paths import Path
from planfilter.report.counts import ChangeCounts, CountKey
from planfilter.values import ABSENT, RECOMPUTED, UNKNOWN, Value, decode, is_sensitive
from planfilter.verdicts import Kind, Verdict

VERSION = 1
KNOWN_AFTER_APPLY = "(known after apply)"

_encode_with_named_indexes = json.Encoder(enc_hook=int).encode

type Status = Literal["real", "equivalent", "unknown", "recomputed", "ignored", "folded"]


class NamedIndex(int):
    """A list index, with the name of the object there."""

    name: str

    def __new__(cls, index: int, name: str) -> Self:
        step = super().__new__(cls, index)
        step.name = name
        return step


class DiffLine(Record, frozen=True):
    """A line of a text. `sign` is "+", "-", or empty for context."""

    sign: str
    text: str
    number: int = 0
    after_gap: bool = False


class DiffNode(Record, frozen=True):
    """A node of the diff tree. Absent, unknown and sensitive values are sentinels, which no string can imitate."""

    path: Path
    before: Value = ABSENT
    after: Value = ABSENT
    syntax: str = ""  # How the strings were parsed.
    children: tuple[DiffNode, ...] = ()  # Their paths are relative to this node.
    rows: tuple[DiffLine, ...] = ()
    moved_from: int | None = None

    @property
    def is_expanded(self) -> bool:
        """Whether `children` and `rows` are displayed instead of the values."""
        return bool(self.syntax or self.children or self.rows)


class Leaf(Record, frozen=True):
    """A difference within an embedded document. A side that lacks the value is `UNSET`."""

    path: str
    before: Value = UNSET
    after: Value = UNSET


class Attempt(Record, frozen=True):
    rule: str
    outcome: str


class ReportedDifference(Record, frozen=True):
    path: str
    status: Status
    before: Value = UNSET
    after: Value = UNSET
    sensitive: bool = False
    forces_replacement: bool = False
    rules: tuple[str, ...] = ()
    leaves: tuple[Leaf, ...] = ()
    tried: tuple[Attempt, ...] = ()
    hint: str | None = None
    unprovable: str | None = None
    waiver: str | None = None
    baseline: bool = False
    witnesses: tuple[str, ...] = ()
    edits: tuple[DiffNode, ...] = ()  # Display only: the diff tree.
    withheld: bool = False  # A summary names it without its values.
    remedy: str | None = None  # Display only: the `fix` of the `unprovable` note, as far as it applies.
    unprovable_reason: str | None = None  # Display only: the reason of the `unprovable` note.


class Fix(Record, frozen=True):
    path: str
    advice: str
    ignore_changes: str
    would_hide: str
    write: str | None = None  # HCL for the value.
    remove: bool = False
    cannot_ignore: str | None = None  # Why `ignore_changes` would not work.
    in_module: str | None = None  # The call of the remote module that contains the block.
    input: str | None = None  # The input of that module from which the argument comes.
    jsonencode: str | None = None  # For an explanation: `write` as a call.
    jsonencode_is_exact: bool = False
    computed: bool = False  # The argument is not a plain constant, so there is no `write` or `remove`.
    references: tuple[str, ...] = ()  # Those of a `computed` argument.


class ReportedChange(Record, frozen=True):
    address: str
    actions: tuple[str, ...]
    verdict: Verdict
    kinds: tuple[Kind, ...]
    differences: tuple[ReportedDifference, ...]
    plan: str | None = None
    deposed: str | None = None
    previous_address: str | None = None
    action_reason: str | None = None
    deferred: bool = False
    apply_required: bool = False
    overwrites_preserved: bool = False
    remarks: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    likely_cause: tuple[str, ...] = ()
    fixes: tuple[Fix, ...] = ()
    cascade: Cascade | None = None
    rivals: tuple[Conflict, ...] = ()
    import_id: Value = None
    values: Value = None  # Of an object that is created, imported, deleted or forgotten.
    edits: tuple[DiffNode, ...] = ()  # Display only: `values` as a diff tree.
    advice: Advice | None = None


class RuleNote(Record, frozen=True):
    reason: str
    fix: str
    sources: tuple[str, ...]


type RuleNotes = dict[str, RuleNote]  # By id.


class Report(Struct, frozen=True):
    plans: tuple[str, ...]
    changes: tuple[ReportedChange, ...]
    outputs: tuple[ReportedChange, ...]
    actions: tuple[ReportedChange, ...]
    drift: tuple[ReportedChange, ...]
    notices: tuple[str, ...]
    rules: dict[str, RuleNote]

    @property
    def all_changes(self) -> tuple[ReportedChange, ...]:
        return *self.changes, *self.outputs, *self.actions, *self.drift

    @property
    def change_counts(self) -> ChangeCounts:
        return ChangeCounts(
            CountKey(change.verdict, frozenset(change.kinds), change.deferred, change.apply_required)
            for change in self.all_changes
        )

    @property
    def version(self) -> int:
        return VERSION

    @property
    def counts(self) -> dict[str, int]:
        return self.change_counts.counts

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return self.change_counts.kinds

    @property
    def apply_required(self) -> bool:
        return self.change_counts.apply_required

    @property
    def remaining(self) -> dict[str, int]:
        return self.change_counts.remaining


def to_report_value(value: Value) -> Value:
    """Return the masked `value` as the JSON report has it, with strings for its sentinels."""
    if value is None or type(value) is str:
        return value
    if value is UNKNOWN or value is RECOMPUTED:
        return KNOWN_AFTER_APPLY
    if type(value) is dict:
        return {name: to_report_value(item) for name, item in value.items()}
    if type(value) is list:
        return list(map(to_report_value, value))
    return UNSET if value is ABSENT else decode(value) if is_sensitive(value) else value


def deduplicate_masked(differences: Iterable[ReportedDifference]) -> tuple[ReportedDifference, ...]:
    """Return `differences` without those that are identical once masked, whose count would disclose a secret's size."""
    differences = tuple(differences)
    if not [difference for difference in differences if difference.sensitive]:
        return differences
    unique: dict[object, ReportedDifference] = {}
    for index, difference in enumerate(differences):
        key: object = index
        if difference.sensitive and type(difference.before) is str and type(difference.after) is str:
            details = _encode_with_named_indexes((difference.edits, difference.leaves))
            key = difference.path, difference.status, difference.before, difference.after, details
        unique.setdefault(key, difference)
    return tuple(unique.values())


def add_rule_note(rules: dict[str, RuleNote], name: str, note: RuleNote) -> None:
    """Add `note` to `rules` as `name`, merging its sources, which differ between the bindings of a rule."""
    existing = rules.setdefault(name, note)
    if existing is not note and not set(note.sources) <= set(existing.sources):
        rules[name] = RuleNote(existing.reason, existing.fix, tuple(dict.fromkeys(existing.sources + note.sources)))
