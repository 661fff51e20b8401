"""The entries of a baseline, and the keyed digests that replace secrets in them."""

import re
from collections.abc import Hashable, Sequence
lazy import hmac

from msgspec import Struct, structs

from planfilter.values import ABSENT, Value, decode, encode_canonical

KEY_VARIABLE = "PLANFILTER_BASELINE_KEY"
MIN_KEY_LENGTH = 16
PLAIN_PREFIX, KEYED_PREFIX = "sha256:", "hmac-sha256:"
_POSITIONAL_UNIT = re.compile(r"(?:^| )#\d+$")


def encode_value(value: Value) -> str | None:
    """Return `value` as canonical JSON, or None if it is `ABSENT`."""
    return None if value is ABSENT else encode_canonical(value).decode()


def _canonicalize_json(text: str | None) -> str | None:
    return None if text is None else encode_value(decode(text))


def compute_keyed_digest(key: bytes, message: Value) -> str:
    return KEYED_PREFIX + hmac.digest(key, encode_canonical(message), "sha256").hex()


def compute_context_digest(key: bytes, address: str, context: Sequence[str]) -> str:
    """Return an entry's `context`. It includes `address`, so that equal contexts of two resources look unrelated."""
    return compute_keyed_digest(key, ["context", address, context])


def matches_text(recorded: str, actual: str, key: bytes | None) -> bool:
    """Return whether `recorded` is `actual`, or its digest under `key`."""
    if key and recorded.startswith(KEYED_PREFIX):
        return recorded == compute_keyed_digest(key, actual)
    return recorded == actual


def is_positional_unit(unit: str) -> bool:
    """Return whether `unit` is a plan's position in a stream, which format 1 used as its name."""
    return "#" in unit and _POSITIONAL_UNIT.search(unit) is not None


class Leaf(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One differing part of a document or collection. Values are JSON text; None is an absent value."""

    path: str
    members: tuple[str, ...] = ()
    before: str | None = None
    after: str | None = None
    recomputed: bool = False
    moved_from: int | None = None  # The former index of a reordered list member.
    layout: str | None = None  # A checksum of the whitespace and key order of a JSON document, without its values.


class BaselineEntry(
    Struct, frozen=True, forbid_unknown_fields=True, kw_only=True, omit_defaults=True, eq=False, gc=False
):
    """One `[[difference]]` table. docs/baseline.md describes the fields."""

    plan: str = ""
    address: str
    moved_from: str | None = None
    identity: dict[str, str] | None = None
    path: str
    members: tuple[str, ...] = ()
    before: str | None = None
    after: str | None = None
    leaves: tuple[Leaf, ...] = ()
    recomputed: bool = False
    context: str | None = None
    digest: str | None = None
    differs_at: tuple[str, ...] = ()
    recomputes: tuple[str, ...] = ()
    outputs: dict[str, tuple[str, ...]] = {}
    note: str | None = None

    @property
    def is_format_1(self) -> bool:
        return self.identity is None

    @property
    def needs_key(self) -> bool:
        for text in (self.digest, self.context, *(self.identity or {}).values()):
            if text and text.startswith(KEYED_PREFIX):
                return True
        return False

    def build_match_key(self) -> Hashable:
        """Return what a difference must equal. Raises `DecodeError` if `before` or `after` is not JSON."""
        if self.digest is not None:
            return self.path, self.digest
        return (
            self.path,
            self.members,
            _canonicalize_json(self.before),
            _canonicalize_json(self.after),
            self.leaves,
            self.context,
        )

    def encode_content(self) -> bytes:
        """Return a key that is equal for entries that differ at most in `note`."""
        return encode_canonical(structs.replace(self, note=None))

    def move_to(self, address: str) -> BaselineEntry:
        """Return a copy at `address`. A digest includes the first address, so `moved_from` retains that."""
        moved_from = (self.moved_from or self.address) if self.digest or self.context else None
        return structs.replace(self, address=address, moved_from=moved_from)

    def __str__(self) -> str:
        return ": ".join([*filter(None, [self.plan]), self.address, " ".join([self.path, *self.members])])
