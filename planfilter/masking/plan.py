"""The plan with its secrets replaced, for output that may end up in a log."""

from collections.abc import Callable
from itertools import product, repeat

from msgspec import Raw

from planfilter.masking.blanks import BlankMembers
from planfilter.masking.index import SecretIndex
from planfilter.masking.masker import Masker, find_masked_collections, get_unmasked_length
from planfilter.parallel import parallel_map
from planfilter.paths import get_value_at
from planfilter.plan.editor import PlanEditor
from planfilter.plan.model import NULL, read_header
from planfilter.plan.sections import Tree
from planfilter.plan.writer import LazyRewrite, RewriteFunction, WriteFunction
from planfilter.values import SENSITIVE, Value, decode, encode, get_child, has_any_mark, iter_children

# The keys of an entry, change or resource that are structural or masked separately. Any other may hold a copy.
_KEYS_WITHOUT_COPIES = {
    *("address", "previous_address", "module_address", "mode", "type", "name", "index", "index_unknown", "deposed"),
    *("provider_name", "schema_version", "identity_schema_version", "action_reason", "depends_on", "deposed_key"),
    *("change", "actions", "before", "after", "before_sensitive", "after_sensitive", "after_unknown"),
    *("replace_paths", "values", "sensitive_values"),
}
_SECTIONS_WITHOUT_VALUES = {"format_version", "terraform_version", "timestamp", "applyable", "complete", "errored"}


def _mask_copied_keys(parent: Value, masker: Masker) -> None:
    if masker.secrets:
        for name in parent.keys() - _KEYS_WITHOUT_COPIES:
            parent[name] = Masker(None, masker.secrets).mask_value(parent[name])


def _mask_member(
    parent: dict[str, Value], name: str, mark_names: tuple[str, ...], masker: Masker, prior: Value = None
) -> None:
    """Mask `parent[name]`. Its trees of marks at `mark_names` repeat its keys, so they are cut at each placeholder."""
    if name not in parent:
        return
    unmasked, parent[name] = parent[name], masker.mask_value(parent[name], prior=prior)
    for mark_name, path in product(mark_names, find_masked_collections(parent[name], unmasked)):
        *ancestors, step = mark_name, *path
        container = get_value_at(parent, tuple(ancestors))
        if type(marks := get_child(container, step)) in (dict, list):
            container[step] = has_any_mark(marks)


def _mask_change(change: Value, masker: Masker) -> None:
    prior = change.get("before")
    _mask_member(change, "before", ("before_sensitive",), masker)
    _mask_member(change, "after", ("after_sensitive", "after_unknown"), masker, prior)
    for _, path in iter_children(change.get("replace_paths")):
        del path[min(get_unmasked_length(path, change.get("before")), get_unmasked_length(path, change.get("after"))) :]
    _mask_copied_keys(change, masker)


def _get_original_text(item: Raw | LazyRewrite) -> Raw:
    return _get_original_text(item.source) if isinstance(item, LazyRewrite) else item


def _omit_repeated_values(text: Raw) -> bytes:
    """Return `text` without an `after` object that repeats the `before` ahead of it, as in a no-op."""
    head, separator, tail = bytes(text).partition(b',"after":{')
    before = head.partition(b'"before":{')[2]  # A quote in a string is escaped, so these are outside strings.
    return head + separator + (tail.removeprefix(before) if before.endswith(b"}") else tail)


def _schedule_rewrite(item: Raw | LazyRewrite, rewrite: RewriteFunction, address: str) -> LazyRewrite:
    str(_get_original_text(item), "utf-8")  # Raises for invalid text before anything is written.
    return LazyRewrite(item, rewrite, address)


class _PlanMasker:
    def __init__(self, editor: PlanEditor, secret_index: SecretIndex) -> None:
        self._editor, self._secret_index = editor, secret_index
        self._prefilter = secret_index.secrets.prefilter if secret_index.secrets else None
        self._addresses_to_mask = set(secret_index.addresses_with_secrets)
        self._addresses_to_decode: set[str] = set()  # They have drift, or may have a copy of a secret.
        self.masked = False

    def _get_blank_members(self, address: str) -> BlankMembers | None:
        return None if address in self._addresses_to_decode else self._secret_index.get_blank_members(address)

    def _mask_entry(self, text: Raw, address: str) -> bytes:
        if blank_members := self._get_blank_members(address):
            return blank_members.mask_text(text)
        entry, masker = decode(text), self._secret_index.get_masker(address)
        _mask_change(entry["change"], masker)
        _mask_copied_keys(entry, masker)
        return encode(entry)

    def _mask_resource(self, text: Raw, address: str) -> bytes:
        if (blank_members := self._get_blank_members(address)) and blank_members.matches_resource(text):
            return blank_members.mask_text(text)
        resource, masker = decode(text), self._secret_index.get_masker(address)
        _mask_member(resource, "values", ("sensitive_values",), masker)
        _mask_copied_keys(resource, masker)
        return encode(resource)

    def _may_contain_copy(self, item: Raw | LazyRewrite) -> bool:
        text = _get_original_text(item)
        if not self._prefilter or not self._prefilter.may_contain_secret(_omit_repeated_values(text)):
            return False
        decode(text)  # Raises for a malformed entry before anything is written.
        return True

    def mask_entries(self, section: str, addresses: list[str] | None = None) -> None:
        entries, rewrite = self._editor.open_entries(section), self._mask_entry
        addresses = addresses or [read_header(_get_original_text(entry)).address for entry in entries]
        copies = (
            parallel_map(self._may_contain_copy, entries, self._editor.processes) if self._prefilter else repeat(False)
        )
        for index, (address, has_copy) in enumerate(zip(addresses, copies, strict=False)):
            if has_copy or address in self._addresses_to_mask:
                self._addresses_to_mask.add(address)
                if has_copy or section != "resource_changes":
                    self._addresses_to_decode.add(address)
                entries[index], self.masked = _schedule_rewrite(entries[index], rewrite, address), True

    def mask_planned_resources(self, entry_addresses: list[str]) -> None:
        """Mask `planned_values`. A resource in `entry_addresses` repeats an `after` that was already searched."""
        searched_addresses, rewrite = set(entry_addresses) if self._prefilter else set(), self._mask_resource

        def mask_if_needed(address: str, item: Raw | LazyRewrite) -> Raw | LazyRewrite:
            if address in self._addresses_to_mask or (
                self._prefilter and address not in searched_addresses and self._may_contain_copy(item)
            ):
                self.masked = True
                return _schedule_rewrite(item, rewrite, address)
            return item

        if self._addresses_to_mask or self._prefilter:
            self._editor.add_planned_revision(mask_if_needed)
        self._editor.apply_revisions()

    def _rewrite_section(self, parent: dict[str, Tree], name: str, mask_section: Callable[[Value], Value]) -> None:
        section = decode(parent.get(name, NULL))
        original_text = encode(section)
        if (masked_text := encode(mask_section(section))) != original_text:
            parent[name], self.masked = Raw(masked_text), True

    def _mask_members(self, parent: dict[str, Tree], name: str, mask_member: Callable[[Value, Value], None]) -> None:
        """Call `mask_member(key, member)` on each object in the section `name` of `parent`."""

        def mask_section(section: Value) -> Value:
            for key, item in iter_children(section):
                if type(item) is dict:
                    mask_member(key, item)
            return section

        self._rewrite_section(parent, name, mask_section)

    def _mask_output(self, name: str, item: Value) -> None:
        value = item.get("value")
        if (masked := self._secret_index.get_output_masker(name).mask_value(value)) != value:
            item["value"] = masked
            if "type" in item:
                item["type"] = "string" if masked is SENSITIVE else "dynamic"  # An object's type lists its keys.

    def _mask_action(self, _: int, item: Value) -> None:
        item = item.get("action_invocation", item)
        masker = self._secret_index.get_action_masker(str(item.get("address")))
        _mask_member(item, "config_values", ("config_sensitive", "config_unknown"), masker)

    def _mask_deferred_change(self, _: int, item: Value) -> None:
        entry = item["resource_change"]
        _mask_change(entry["change"], self._secret_index.get_masker(entry["address"]))

    def _mask_check(self, _: int, item: Value) -> None:
        for _, instance in iter_children(item.get("instances")):
            if type(instance) is dict and "problems" in instance:
                instance["problems"] = self._secret_index.text_masker.mask_value(instance["problems"])

    def _mask_relevant_attribute(self, _: int, item: Value) -> None:
        if type(path := get_child(item, "attribute")) is list and all(type(step) in (str, int) for step in path):
            masker = self._secret_index.get_masker(str(item.get("resource")))
            del path[masker.get_visible_length(tuple(path)) :]

    def mask_small_sections(self) -> None:
        secret_index, sections = self._secret_index, self._editor.sections
        member_maskers: dict[str, Callable[[Value, Value], None]] = {
            "output_changes": lambda name, item: _mask_change(item, secret_index.get_output_masker(name)),
            "deferred_changes": self._mask_deferred_change,
            "action_invocations": self._mask_action,
            "deferred_action_invocations": self._mask_action,
            "checks": self._mask_check,
            "relevant_attributes": self._mask_relevant_attribute,
        }
        self._mask_members(self._editor.planned_values, "outputs", self._mask_output)
        for name in (
            sections.keys() - _SECTIONS_WITHOUT_VALUES - {"planned_values", "resource_changes", "resource_drift"}
        ):
            if name in member_maskers:
                self._mask_members(sections, name, member_maskers[name])
            elif self._prefilter:
                self._rewrite_section(sections, name, secret_index.text_masker.mask_value)


def mask_plan(editor: PlanEditor, secret_index: SecretIndex, addresses: list[str]) -> bool:
    """Mask the plan in `editor`, whose entries have `addresses`, and return whether anything was masked."""
    plan_masker = _PlanMasker(editor, secret_index)
    plan_masker.mask_entries("resource_changes", addresses)
    plan_masker.mask_entries("resource_drift")
    plan_masker.mask_planned_resources(addresses)
    plan_masker.mask_small_sections()
    return plan_masker.masked


def escape_log_commands(write: WriteFunction) -> WriteFunction:
    """Return `write` with every `#` escaped, since CI runners execute `##[name]` anywhere in a line."""

    return lambda piece: write(piece.replace(b"#", b"\\u0023"))
