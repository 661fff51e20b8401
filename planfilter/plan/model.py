"""The parts of the plan format that planfilter reads. Everything else passes through as bytes."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypedDict

import msgspec
from msgspec import Raw, Struct

from planfilter.values import Value, decode

NULL = Raw(b"null")

_find_mark = re.compile(b"true").search  # A key that contains the word only costs a needless decode.


def build_decoder[T](value_type: type[T]) -> Callable[[Raw], T]:
    return msgspec.json.Decoder(value_type, float_hook=Raw).decode


@lru_cache(maxsize=256)
def build_member_decoder(names: tuple[str | int, ...]) -> Callable[[Raw], Value]:
    """Return a decoder that skips the members of a top-level object other than `names`, which is twice as fast."""
    if not all(str(name).isascii() for name in names):  # msgspec would skip such a member too.
        return decode
    members: Any = TypedDict("Members", dict.fromkeys(map(str, names), Any), total=False)  # type: ignore[misc]
    return build_decoder(members | list | str | float | bool | None)  # type: ignore[arg-type]


class ChangeHeader(Struct, gc=False):
    actions: list[str]
    importing: Any = None


class SensitivityMarks(Struct, gc=False):
    before_sensitive: Raw = NULL
    after_sensitive: Raw = NULL

    def has_marks(self) -> bool:
        before_marks, after_marks = self.before_sensitive, self.after_sensitive
        return _find_mark(before_marks) is not None or (
            after_marks != before_marks and _find_mark(after_marks) is not None
        )


class ResourceChangeHeader(Struct, gc=False):
    """An entry of `resource_changes` or `resource_drift`, with its values still undecoded."""

    address: str
    change: ChangeHeader
    mode: str | None = None
    type: str | None = None
    provider_name: str | None = None
    deposed: str | None = None
    previous_address: str | None = None
    action_reason: str | None = None

    @property
    def moved(self) -> bool:
        return bool(self.previous_address) and self.previous_address != self.address


class _MarkedChangeHeader(SensitivityMarks, kw_only=True):
    actions: list[str]
    importing: Any = None


class MarkedHeader(ResourceChangeHeader):
    change: _MarkedChangeHeader  # type: ignore[assignment]


class ChangeValues(Struct, gc=False):
    """The `change` of an entry, or an entry of `output_changes`."""

    actions: list[str] = []
    before: Value = None
    after: Value = None
    after_unknown: Value = None
    before_sensitive: Value = None
    after_sensitive: Value = None
    replace_paths: list[list[str | int]] | None = None
    before_identity: Value = None
    after_identity: Value = None


class _Body(Struct, gc=False):
    change: ChangeValues


class ComparedValues(SensitivityMarks):
    """What a comparison needs of a `change`. Its marks and identities seldom matter, so they are left undecoded."""

    before: Value = None
    after: Value = None
    after_unknown: Raw = NULL
    replace_paths: list[tuple[str | int, ...]] | None = None
    before_identity: Raw = NULL
    after_identity: Raw = NULL


class _ComparedBody(Struct, gc=False):
    change: ComparedValues


class SlicedValues(SensitivityMarks):
    """The sides of a `change` and their sensitivity marks, undecoded."""

    before: Raw = NULL
    after: Raw = NULL


class _SlicedBody(Struct, gc=False):
    change: SlicedValues


class StateResource(Struct, gc=False):
    """A resource of `prior_state`, with its values left undecoded."""

    address: str = ""
    mode: str | None = None
    type: str | None = None
    provider_name: str | None = None
    values: Raw = NULL
    sensitive_values: Raw = NULL
    tainted: bool | None = None
    deposed_key: str | None = None

    def has_marks(self) -> bool:
        return bool(_find_mark(self.sensitive_values))


class DeferredChange(Struct):
    resource_change: Raw
    reason: str = "unknown"


class _Trigger(Struct):
    triggering_resource_address: str | None = None


class Invocation(Struct):
    address: str = "action"
    lifecycle_action_trigger: _Trigger | None = None

    @property
    def trigger(self) -> str | None:
        return self.lifecycle_action_trigger.triggering_resource_address if self.lifecycle_action_trigger else None


class DeferredInvocation(Struct):
    action_invocation: Invocation = msgspec.field(default_factory=Invocation)


class Check(Struct):
    address: dict[str, Any] = {}
    status: str = "unknown"


read_header = build_decoder(ResourceChangeHeader)
read_marked_header = build_decoder(MarkedHeader)
read_members = build_decoder(dict[str, Raw])
_read_body, _read_compared_body = build_decoder(_Body), build_decoder(_ComparedBody)


_read_sliced_body = build_decoder(_SlicedBody)


def read_sliced_values(entry: Raw) -> SlicedValues:
    return _read_sliced_body(entry).change


def read_values(entry: Raw) -> ChangeValues:
    return _read_body(entry).change


def read_compared_values(entry: Raw) -> ComparedValues:
    return _read_compared_body(entry).change
