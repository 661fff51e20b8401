"""A plan, sliced into sections and entries."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, structs

from planfilter.errors import PlanError
from planfilter.parallel import parallel_map
from planfilter.plan import input_errors
from planfilter.plan.buffer import Buffer
from planfilter.plan.configuration import Configuration
from planfilter.plan.model import (
    NULL,
    ChangeHeader,
    ChangeValues,
    ResourceChangeHeader,
    StateResource,
    build_decoder,
    read_header,
    read_marked_header,
    read_members,
)
from planfilter.plan.sections import (
    PRIVATE_SECTIONS,
    Tree,
    open_object,
    slice_configuration,
    slice_documents,
    slice_state,
)

_NO_OP = ["no-op"]
_SCAN_BATCH_SIZE = 192  # Scanning an entry is much cheaper than classifying it.


@contextmanager
def translate_decode_errors() -> Iterator[None]:
    """Convert decoding errors to `PlanError`. Slices are decoded lazily, so any stage may find a malformed plan."""
    try:
        yield
    except (msgspec.DecodeError, UnicodeError) as error:
        raise PlanError(f"the plan is malformed ({error}); save `terraform show -json PLAN` again") from None
    except RecursionError:
        raise PlanError(input_errors.TOO_DEEP) from None


class EntryIndex(NamedTuple):
    """The result of one pass over a section's entries. `active` and `marked` hold their indexes."""

    active: list[tuple[int, ResourceChangeHeader]]
    marked: list[int]
    has_managed: bool
    addresses: list[str]


@lru_cache(maxsize=1024)  # Headers are a large part of the heap, and most repeat these fields.
def _get_header_template(
    mode: str | None, resource_type: str | None, provider_name: str | None, action_reason: str | None, *actions: str
) -> ResourceChangeHeader:
    change = ChangeHeader(list(actions))
    return ResourceChangeHeader("", change, mode, resource_type, provider_name, action_reason=action_reason)


def _scan_entry(entry: Raw) -> tuple[str, bool, bool, ResourceChangeHeader | None]:
    """Return the address of `entry`, whether it has marks and is managed, and any header but a plain no-op's."""
    header = read_marked_header(entry)
    change, template = header.change, None
    if change.importing is not None or header.previous_address or (header.deposed and change.actions != _NO_OP):
        template = read_header(entry)  # These are rare, and share no template.
    elif change.actions != _NO_OP:
        template = _get_header_template(
            header.mode, header.type, header.provider_name, header.action_reason, *change.actions
        )
    return header.address, change.has_marks(), header.mode not in ("data", "ephemeral"), template


def index_entries(entries: list[Raw], processes: int = 1) -> EntryIndex:
    active, marked, has_managed, addresses = [], [], False, []
    results = parallel_map(_scan_entry, entries, processes, batch_size=_SCAN_BATCH_SIZE)
    for index, (address, has_marks, is_managed, template) in enumerate(results):
        addresses.append(address)
        if template:
            active.append((index, structs.replace(template, address=address)))
        if has_marks:
            marked.append(index)
        has_managed = has_managed or is_managed
    return EntryIndex(active, marked, has_managed, addresses)


def _select_state_parts(section: Tree) -> tuple[Raw, list[StateResource], list[StateResource]]:
    """Return the outputs, marked resources and data sources of the state `section`. The rest repeats the entries."""
    outputs, resources = slice_state(section)
    return (
        outputs,
        [resource for resource in resources if resource.has_marks()],
        [resource for resource in resources if resource.mode == "data"],
    )


class Plan:
    def __init__(self, text: Buffer | Raw, sections: dict[str, Tree], plan_count: int, processes: int) -> None:
        self.text = text
        self.sections = sections  # The private sections are removed below.
        self.plan_count = plan_count  # In the whole input.
        if message := input_errors.describe_keys(sections):
            raise PlanError(message)
        major_version = self.read_section("format_version", str, "").partition(".")[0]
        if major_version not in ("0", "1"):
            raise PlanError("the plan's format_version is not 0.x or 1.x; upgrade planfilter")
        if self.read_section("errored", bool, False):
            raise PlanError("the plan failed (errored is true), so it is incomplete; fix the errors and plan again")
        self.has_private_sections = not sections.keys().isdisjoint(PRIVATE_SECTIONS)
        self._variables = sections.pop("variables", NULL)
        self.configuration = Configuration(slice_configuration(sections.pop("configuration", NULL)))
        self.state_outputs, self.marked_in_state, self.data_sources = _select_state_parts(
            sections.pop("prior_state", NULL)
        )
        self.entries: list[Raw] = self.read_section("resource_changes", list[Raw], [])
        self.drift: list[Raw] = self.read_section("resource_drift", list[Raw], [])
        self.outputs: dict[str, ChangeValues] = self.read_section("output_changes", dict[str, ChangeValues], {})
        self.complete: bool | None = self.read_section("complete", bool, None)
        self.applyable: bool | None = self.read_section("applyable", bool, None)
        self.entry_index, self.drift_index = index_entries(self.entries, processes), index_entries(self.drift)
        # The JSON never names the mode, but only a refresh-only plan has nothing planned for any resource.
        self.is_refresh_only = bool(self.drift) and not self.entry_index.has_managed and self.applyable is not False

    def read_section(self, name: str, section_type: Any, default: Any) -> Any:
        """Return the section `name` decoded as `section_type`, or `default` if it is missing or null."""
        raw = self.sections.get(name, NULL)
        if type(raw) is list:
            return raw
        try:
            return default if raw == NULL else build_decoder(section_type)(raw)
        except msgspec.ValidationError as error:
            raise msgspec.DecodeError(f"{name}: {error}") from None

    @property
    def planned_outputs(self) -> Raw:
        return open_object(self.sections.get("planned_values", NULL)).get("outputs", NULL)  # type: ignore[no-any-return]

    @cached_property
    def state(self) -> list[StateResource]:
        """Every resource of the prior state. Few runs need them, so they are sliced again on demand."""
        return slice_state(read_members(self.text).get("prior_state", NULL)).resources  # type: ignore[arg-type]

    @cached_property
    def variables(self) -> dict[str, Any]:
        return {} if self._variables == NULL else build_decoder(dict[str, Any])(self._variables)


def read_plans(text: Buffer, processes: int = 1) -> Iterator[Plan]:
    """Yield the plans in `text`: one in any layout, or one per line."""
    with translate_decode_errors():
        try:
            documents = slice_documents(text)
        except msgspec.DecodeError as error:
            raise PlanError(input_errors.describe_bytes(text[:4096], error)) from None
        if not documents:
            raise PlanError(input_errors.describe_empty())
        texts: list[Any] = [text] if len(documents) == 1 else msgspec.json.Decoder(Raw).decode_lines(text)
        for document_text, sections in zip(texts, documents, strict=True):
            yield Plan(document_text, sections, len(documents), processes)
