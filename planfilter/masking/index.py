"""Everything that a plan marks as sensitive."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache, reduce

from msgspec import Raw, Struct

from planfilter.catalog.providers import get_family
from planfilter.catalog.schema import Schema, get_resource_schema
from planfilter.masking.blanks import BlankMembers, find_blank_members, list_blank_patterns
from planfilter.masking.masker import Masker, list_marked_values, merge_marks
from planfilter.masking.matcher import SecretMatcher, iter_secret_parts
from planfilter.masking.prefilter import MIN_SECRET_LENGTH
from planfilter.parallel import parallel_map
from planfilter.plan.model import (
    NULL,
    DeferredChange,
    ResourceChangeHeader,
    StateResource,
    build_member_decoder,
    read_header,
    read_sliced_values,
)
from planfilter.plan.reader import Plan
from planfilter.values import Value, decode, get_child, iter_children


class _MarkedValues(Struct, gc=False):
    marks: Value = None
    secret_parts: frozenset[str | bytes | tuple[str, str]] = frozenset()  # From `iter_secret_parts`.
    has_secrets: bool = False
    blank_members: BlankMembers | None = None  # Set only if one entry of `resource_changes` is all that was added.

    def add_values(self, values: Sequence[Value], marks: Sequence[Value]) -> None:
        self.marks = reduce(merge_marks, marks, self.marks)
        self.add_secrets([secret for value in values for secret in list_marked_values(value, self.marks)])

    def add_secrets(self, secrets: list[Value]) -> None:
        self.blank_members = None
        if secrets:
            self.has_secrets = True
            self.secret_parts |= {part for secret in secrets if secret != "" for part in iter_secret_parts(secret)}


@lru_cache(maxsize=256)
def _decode_merged_marks(before_text: bytes, after_text: bytes) -> tuple[Value, tuple[bytes, ...]]:
    """Return the union of the marks in the two texts, which resources of one type mostly share, and its patterns."""
    marks = merge_marks(merge_marks(None, decode(before_text)), decode(after_text))
    return marks, list_blank_patterns(marks)


def _is_distinctive(part: object) -> bool:
    return isinstance(part, str) and len(part) >= MIN_SECRET_LENGTH


def _derive_schema_marks(schema: Schema, value: Value) -> Value:
    if "sensitive" in schema.traits:
        return True
    items = iter_children(value) if schema.attributes else ()
    return {
        step: _derive_schema_marks(schema if type(step) is int else schema.get_child(step), item)
        for step, item in items
    }


def _get_schema(resource: ResourceChangeHeader | StateResource) -> Schema:
    name = resource.provider_name or ""  # Terraform 0.12 wrote only the local name and alias.
    provider = name if "/" in name else f"registry.terraform.io/hashicorp/{name.partition('.')[0]}"
    return get_resource_schema(get_family(provider), resource.type or "")


class SecretIndex:
    """The secrets of `plan`. Those too short to be in `secrets` match only in their resource."""

    def __init__(self, plan: Plan, processes: int = 1) -> None:
        self._resources: dict[str, _MarkedValues] = defaultdict(_MarkedValues)
        self._outputs: dict[str, _MarkedValues] = defaultdict(_MarkedValues)
        self._actions: dict[str, _MarkedValues] = defaultdict(_MarkedValues)
        self._build_local_matcher = lru_cache(maxsize=1024)(SecretMatcher)
        self._lacks_marks = plan.read_section("format_version", str, "") == "0.1"
        self._index_resources(plan, processes)
        self._index_outputs(plan)
        deferred = [
            get_child(item, "action_invocation") for item in plan.read_section("deferred_action_invocations", list, [])
        ]
        for action in plan.read_section("action_invocations", list, []) + deferred:
            marked = self._actions[str(get_child(action, "address"))]
            marked.add_values([get_child(action, "config_values")], [get_child(action, "config_sensitive")])
        variables = _MarkedValues()
        for name, variable in plan.configuration.get_module("").variables.items():
            if get_child(variable, "sensitive") is True:
                variables.add_values(
                    [get_child(plan.variables.get(name), "value"), get_child(variable, "default")], [True]
                )
        all_marked_values = [variables, *self._resources.values(), *self._outputs.values(), *self._actions.values()]
        self.secrets = SecretMatcher(
            part for item in all_marked_values for part in item.secret_parts if _is_distinctive(part)
        )
        self.text_masker = Masker(None, [self.secrets], resource=False)  # For values that have no marks of their own.
        self._default_masker = Masker(None, [self.secrets])

    def _index_resources(self, plan: Plan, processes: int) -> None:
        indexes = range(len(plan.entries)) if self._lacks_marks else plan.entry_index.marked
        results = parallel_map(self._read_marked_values, [plan.entries[index] for index in indexes], processes)
        for index, marked in zip(indexes, results, strict=True):
            if self._resources.setdefault(plan.entry_index.addresses[index], marked) is not marked:
                self._index_entry(plan.entries[index])  # A deposed object shares the marks of its address.
        indexed_addresses = set(self._resources)
        for address, entry_count in Counter(filter(indexed_addresses.__contains__, plan.entry_index.addresses)).items():
            if entry_count > 1:  # The other entry may have other values at the same marks.
                self._resources[address].blank_members = None
        for index in range(len(plan.drift)) if self._lacks_marks else plan.drift_index.marked:
            self._index_entry(plan.drift[index])
        for deferred in plan.read_section("deferred_changes", list[DeferredChange], []):
            self._index_entry(deferred.resource_change)
        for resource in plan.marked_in_state + (plan.data_sources if self._lacks_marks else []):
            if (
                resource.address not in indexed_addresses or resource.mode == "data"
            ):  # An entry repeats the state's marks.
                values, marks = decode(resource.values), [decode(resource.sensitive_values)]
                marks += [_derive_schema_marks(_get_schema(resource), values)] if self._lacks_marks else []
                self._resources[resource.address].add_values([values], marks)

    def _index_entry(self, entry: Raw) -> None:
        self._add_entry(marked := self._resources[read_header(entry).address], entry)
        marked.blank_members = None

    def _read_marked_values(self, entry: Raw) -> _MarkedValues:
        self._add_entry(marked := _MarkedValues(), entry)
        return marked

    def _add_entry(self, marked: _MarkedValues, entry: Raw) -> None:
        change = read_sliced_values(entry)
        marks, blank_patterns = _decode_merged_marks(bytes(change.before_sensitive), bytes(change.after_sensitive))
        marked.marks = merge_marks(marked.marks, marks) if marked.marks else marks
        read_side = build_member_decoder(tuple(marked.marks)) if type(marked.marks) is dict else decode
        old_secrets = new_secrets = list_marked_values(read_side(change.before), marked.marks)
        if change.after != change.before:
            new_secrets = list_marked_values(read_side(change.after), marked.marks)
        if secrets := old_secrets + new_secrets:
            marked.add_secrets(old_secrets if new_secrets is old_secrets else secrets)
            marked.blank_members = find_blank_members(entry, change.after, blank_patterns, secrets)
        if self._lacks_marks and change.before_sensitive == NULL:
            schema, sides = _get_schema(read_header(entry)), [decode(change.before), decode(change.after)]
            marked.add_values(sides, [_derive_schema_marks(schema, side) for side in sides])
            if (
                not schema.traits
            ):  # Any value may be a secret, so all are masked here, but none is searched for elsewhere.
                unverified_marks = {
                    name: True for side in sides for name, item in iter_children(side) if item and item is not True
                }
                marked.marks, marked.has_secrets = merge_marks(marked.marks, unverified_marks), True

    def _index_outputs(self, plan: Plan) -> None:
        for section in (plan.state_outputs, plan.planned_outputs):
            for name, output in iter_children(decode(section)):
                self._outputs[name].add_values([get_child(output, "value")], [get_child(output, "sensitive")])
        for name, output in plan.outputs.items():
            self._outputs[name].add_values(
                [output.before, output.after], [output.before_sensitive, output.after_sensitive]
            )

    def _build_masker(self, marked: _MarkedValues, *, resource: bool = True) -> Masker:
        if not marked.secret_parts:
            return Masker(marked.marks, self._default_masker.secrets, resource=resource)
        local_parts = frozenset(part for part in marked.secret_parts if not _is_distinctive(part))
        return Masker(marked.marks, [self.secrets, self._build_local_matcher(local_parts)], resource=resource)

    @property
    def addresses_with_secrets(self) -> list[str]:
        """The resources with a marked value. Often the only mark is on an unset argument."""
        return [address for address, marked in self._resources.items() if marked.has_secrets]

    def get_blank_members(self, address: str) -> BlankMembers | None:
        return self._resources[address].blank_members if address in self._resources else None

    def get_masker(self, address: str) -> Masker:
        return self._build_masker(self._resources[address]) if address in self._resources else self._default_masker

    def get_output_masker(self, name: str) -> Masker:
        return self._build_masker(self._outputs[name], resource=False)

    def get_action_masker(self, address: str) -> Masker:
        return self._build_masker(self._actions[address])
