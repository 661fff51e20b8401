"""Render an audit as text, Markdown or JSON."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import orjson
from msgspec import UNSET

from planfilter.audit.model import VERSION, Audit, AuditEntry, AuditFormat, HiddenDifference
from planfilter.render.change import render_difference
from planfilter.render.code_fence import CodeFenceStyle
from planfilter.render.diff_tree import Layout
from planfilter.render.escape import escape_json
from planfilter.render.formats import get_default_max_bytes
from planfilter.render.lines import Line, LineStyle, format_count, format_list, wrap_text
from planfilter.render.text import Text
from planfilter.values import Value, encode

_MAX_LINE_LENGTH = 1000
_MIN_DETAIL_LINES = 8  # For each entry. Below this, later entries are omitted instead.
_CAUSE_LABELS = {"drift": "drift", "edit": "configuration edit", None: ""}


class _SectionStyle(NamedTuple):
    title: str
    note: str
    count_label: str
    marker: str = "~"
    line_style: LineStyle = "edit"
    is_collapsed: bool = False


_SECTION_STYLES = {
    "real": _SectionStyle("Hidden changes", "What an apply would do without each entry.", "real"),
    "unknown": _SectionStyle("Unknown", "A plan cannot tell what these hide.", "unknown", "?", "warning"),
    "waived": _SectionStyle("Waived", "A waiver or the baseline covers what these hide.", "waived", is_collapsed=True),
    "noise": _SectionStyle(
        "Noise", "These hide only differences that are proven equivalent.", "noise", is_collapsed=True
    ),
    "unused": _SectionStyle(
        "Unused",
        "These hide nothing today. Remove your own, unless something changes the value from time to time.",
        "unused",
        "=",
        "quiet",
        is_collapsed=True,
    ),
    "idle": _SectionStyle(
        "Without instances",
        "These apply to no object that exists and is kept.",
        "without instances",
        "=",
        "quiet",
        is_collapsed=True,
    ),
}


class _Item(NamedTuple):
    """The lines of one entry, or of a block's entries that hide nothing."""

    section: str
    entry_count: int
    head: list[Line]
    details: list[Line]  # Only these are cut to fit.
    tail: list[Line]


def _get_section(entry: AuditEntry) -> str:
    if entry.status == "unused" and not entry.instance_count:
        return "idle"
    return "waived" if entry.is_waived and not entry.warnings else entry.status


def _format_label(difference: HiddenDifference) -> str:
    details = difference.details
    labels = [_CAUSE_LABELS[difference.cause], "forces replacement" if details.forces_replacement else ""]
    if details.rules:
        labels.append(f"equivalent ({', '.join(details.rules)})")
    if difference.is_waived:
        labels.append("in the baseline" if details.baseline else f"waived: {details.waiver}")
    return f"  # {label}" if (label := "; ".join(filter(None, labels))) else ""


def _iter_difference_lines(entry: AuditEntry) -> Iterator[Line]:
    """Yield the differences of `entry`, those that gate first. Instances with the same lines are shown once."""
    groups = defaultdict[tuple[Line, ...], list[str]](list)
    gating_addresses = set()
    for address, differences in groupby(entry.differences, attrgetter("address")):
        lines: list[Line] = []
        for difference in sorted(differences, key=lambda item: (item.status != "real", item.is_waived)):
            lines += render_difference(difference.details, Layout(), _format_label(difference))
            if difference.status == "real" and not difference.is_waived:
                gating_addresses.add(address)
        groups[tuple(lines)].append(address)
    for group_lines, addresses in sorted(groups.items(), key=lambda group: group[1][0] not in gating_addresses):
        if entry.instance_count > 1:
            yield from wrap_text(f"in {format_list(addresses)}:", "plain")
            yield from (line._replace(depth=line.depth + 1) for line in group_lines)
        else:
            yield from group_lines


def _build_item(section: str, entries: Sequence[AuditEntry]) -> _Item:
    entry, style = entries[0], _SECTION_STYLES[section]
    paths = ", ".join(other.path for other in entries)
    head = [Line(f"{entry.address}: {paths}", style.line_style, style.marker, role="head")]
    location = f"{entry.file}:{entry.line}"
    if entry.status == "unused":
        head = [head[0]._replace(text=f"{head[0].text}  ({location})")]
    else:
        changed_count = len({difference.address for difference in entry.differences})
        if changed_count and entry.instance_count > 1:
            location += f", {changed_count:,} of {entry.instance_count:,} instances"
        head.append(Line(location, "quiet"))
    details = [line for warning in entry.warnings for line in wrap_text(f"Warning: {warning}", "warning", "!")]
    details += _iter_difference_lines(entry)
    remarks = dict.fromkeys(remark for other in entries for remark in other.remarks)
    tail = [line for remark in remarks for line in wrap_text(remark)]
    if entry.suggested_paths and not entry.remote_module:
        tail += wrap_text(f"narrower: {format_list(entry.suggested_paths)}", "plain")
    if entry.next_step and entry.status != "unused":
        tail += wrap_text(f"next: {entry.next_step}", "plain")
    return _Item(section, len(entries), head, details, tail)


def _build_items(audit: Audit) -> list[_Item]:
    groups = defaultdict[tuple[str, object], list[AuditEntry]](list)
    for index, entry in enumerate(audit.entries):
        groups[_get_section(entry), (entry.address, entry.file) if entry.status == "unused" else index].append(entry)
    items = [_build_item(section, entries) for (section, _), entries in groups.items()]
    return sorted(items, key=lambda item: list(_SECTION_STYLES).index(item.section))


def _format_entry_count(count: int) -> str:
    return f"{count:,} ignore_changes {'entry' if count == 1 else 'entries'}"


def _format_headline(audit: Audit) -> str:
    if not audit.entries:
        return "The configuration has no ignore_changes entries"
    sections = list(map(_get_section, audit.entries))
    counts = [
        f"{sections.count(name):,} {style.count_label}" for name, style in _SECTION_STYLES.items() if name in sections
    ]
    return f"{_format_entry_count(len(sections))}: {', '.join(counts)}"


def _iter_item_lines(item: _Item, max_details: int) -> Iterator[Line]:
    lines = [*item.head, *item.details[:max_details]]
    if (omitted_count := len(item.details) - max_details) > 0:
        lines.append(Line(f"... and {format_count(omitted_count, 'more line')}, which --format json has", "quiet"))
    for line in (*lines, *item.tail):
        cut_length = len(line.text) - _MAX_LINE_LENGTH
        yield (
            line._replace(text=f"{line.text[:_MAX_LINE_LENGTH]} [{cut_length:,} characters cut]")
            if cut_length > 0
            else line
        )


class _PageRenderer:
    def __init__(self, audit: Audit, *, is_markdown: bool, colour: bool) -> None:
        self._audit, self._is_markdown, self._colour = audit, is_markdown, colour
        self._style = CodeFenceStyle() if is_markdown else Text(colour)
        self._headline, self.items = _format_headline(audit), _build_items(audit)

    def _format_title(self, title: str, level: int) -> str:
        if self._is_markdown:
            return f"{'#' * level} {title.replace('ignore_changes', '`ignore_changes`')}"
        return f"\x1b[1m{title}\x1b[0m" if self._colour else title

    def _format_section(self, title: str, note: str, rows: list[str], *, is_collapsed: bool = False) -> str:
        if not self._is_markdown:
            return "\n".join(filter(None, [self._format_title(title, 4), note, *rows]))
        fence = "\n".join(["```diff", *rows, "```"])
        if is_collapsed:
            return f"<details><summary><b>{title}</b>: {note}</summary>\n\n{fence}\n\n</details>"
        return "\n\n".join(filter(None, [self._format_title(title, 4), note, fence]))

    def render_page(self, item_count: int, max_details: int) -> str:
        """Return the page with the first `item_count` items, and at most `max_details` detail lines of each."""
        parts = [self._format_title(self._headline, 3)]
        for section, items in groupby(self.items[:item_count], attrgetter("section")):
            rows = [self._style.format_line(line) for item in items for line in _iter_item_lines(item, max_details)]
            style = _SECTION_STYLES[section]
            parts.append(self._format_section(style.title, style.note, rows, is_collapsed=style.is_collapsed))
        if item_count and self._audit.notices:
            parts.append(self._format_section("Notes", "", list(map(self._style.format_note, self._audit.notices))))
        if omitted_count := sum(item.entry_count for item in self.items[item_count:]):
            parts.append(f"Cut to fit: {omitted_count:,} of the entries. `--format json` has all of them.")
        return "\n\n".join(parts) + "\n"

    def render_within_limit(self, max_bytes: int) -> str:
        """Return the page in at most `max_bytes`. Minor items are cut first, then long details, then other items."""

        def is_too_long(item_count: int, max_details: int) -> bool:
            return len(self.render_page(item_count, max_details).encode()) > max_bytes

        max_detail_count = max((len(item.details) for item in self.items), default=0)
        if not is_too_long(len(self.items), max_detail_count):
            return self.render_page(len(self.items), max_detail_count)
        major_count = sum(not _SECTION_STYLES[item.section].is_collapsed for item in self.items)
        detail_counts = range(_MIN_DETAIL_LINES + 1, max_detail_count + 1)
        max_details = _MIN_DETAIL_LINES + bisect_left(detail_counts, True, key=partial(is_too_long, major_count))
        item_counts = range(1, len(self.items) + 1)
        item_count = bisect_left(item_counts, True, key=lambda count: is_too_long(count, max_details))
        return self.render_page(item_count, max_details)


def _drop_empty_members(members: dict[str, Value]) -> dict[str, Value]:
    return {name: value for name, value in members.items() if value}


def _build_difference_json(difference: HiddenDifference) -> dict[str, Value]:
    details = difference.details
    sides = {"before": details.before, "after": details.after}
    optional_names = ("sensitive", "forces_replacement", "rules", "unprovable", "waiver", "baseline")
    return {
        "address": difference.address,
        "path": details.path,
        "status": difference.status,
        # orjson cannot write every number exactly.
        **{name: orjson.Fragment(encode(value)) for name, value in sides.items() if value is not UNSET},
        **_drop_empty_members({"cause": difference.cause} | {name: getattr(details, name) for name in optional_names}),
    }


def _build_entry_json(entry: AuditEntry) -> dict[str, Value]:
    optional_names = ("suggested_paths", "remote_module", "warnings", "remarks", "next_step")
    return {
        **{name: getattr(entry, name) for name in ("address", "path", "file", "line", "status", "instance_count")},
        "differences": list(map(_build_difference_json, entry.differences)),
        **_drop_empty_members({"waived": entry.is_waived} | {name: getattr(entry, name) for name in optional_names}),
    }


def render_audit(
    audit: Audit, format: AuditFormat = "text", *, max_bytes: int | None = None, colour: bool = False
) -> str:
    """Return `audit` in `format`. Text and Markdown fit in `max_bytes`, by default in a log and in a comment."""
    if format == "json":
        document = {"version": VERSION, "entries": list(map(_build_entry_json, audit.entries))}
        document |= _drop_empty_members({"notices": audit.notices})
        return escape_json(orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)).decode()
    renderer = _PageRenderer(audit, is_markdown=format == "markdown", colour=colour)
    return renderer.render_within_limit(max_bytes or get_default_max_bytes(format))
