"""Tracing unknown values to the data sources that are read during the apply, and to the changes that defer them.

The plan has references but no locals, so the result is a heuristic, and never changes a verdict.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from planfilter.classify.model import Change, ClassifiedPlan
from planfilter.diagnose.arguments import find_remote_module
from planfilter.diagnose.model import Cascade, CascadeRemedy
from planfilter.paths import strip_indexes, strip_instance_keys
from planfilter.plan.configuration import iter_attribute_children
from planfilter.plan.expressions import iter_traversals
from planfilter.values import RECOMPUTED, UNKNOWN, Value, contains_unknown, get_child

_BLOCK = re.compile(r"(?:data\.)?[\w-]+\.[\w-]+")
_MODULE = re.compile(r"module\.[\w-]+\.")
_MAX_NAMES = 8  # Per kind of result, or their number could be quadratic in the number of changes.

# Of ignored updates, `replan` omits the "omitted" ones. The "sent" ones need a preserve waiver, and for the
# "preservable only" ones `fix --baseline --ignore-changes` is no alternative.
type _ResultKind = Literal["read", "noise", "waited for", "through", "real", "omitted", "sent", "preservable only"]


class _Query(NamedTuple):
    """Asks what makes a value unknown, or what is pending in a block or module. `subject` is relative to `prefix`."""

    kind: Literal["value", "locals", "pending", "depends_on"]
    prefix: str
    subject: str = ""


type _Step = _Query | tuple[_ResultKind, str]


class UnknownSummary(NamedTuple):
    """All that tracing needs of the differences of a change that has unknown values."""

    is_only_difference: bool  # No unproven difference has a known value.
    arguments: tuple[str, ...] = ()  # If so, the top-level arguments that are unknown.


_BESIDE_KNOWN_DIFFERENCES = UnknownSummary(False)


def has_only_unknowns(change: Change) -> bool:
    """Return whether every unproven difference of `change` is unknown, and one is not merely recomputed."""
    has_unknown = False
    for difference in change.differences:
        if difference.after is not RECOMPUTED and not difference.rules:
            if not contains_unknown(difference.after):
                return False
            has_unknown = True
    return has_unknown


def _list_unknown_arguments(change: Change) -> tuple[str, ...]:
    paths = (
        difference.path
        for difference in change.differences
        if difference.after is UNKNOWN or not (difference.rules or difference.unknown)
    )
    return tuple(dict.fromkeys(name for path in paths for name in strip_indexes(path)[:1]))


def summarize_unknowns(change: Change) -> UnknownSummary | None:
    """Return the summary of the loaded `change`, or None if none of its differences has an unknown value."""
    for difference in change.differences:
        if contains_unknown(difference.after):
            if change.verdict == "real" and has_only_unknowns(change):
                return UnknownSummary(True, _list_unknown_arguments(change))
            return _BESIDE_KNOWN_DIFFERENCES
    return None


def _iter_value_queries(prefix: str, expression: Value) -> Iterator[_Query]:
    """Yield a query for each block, variable, local and module output to which `expression` refers."""
    for steps in iter_traversals(expression):
        length = 3 if steps[0] in ("data", "module") else 2
        yield _Query("value", prefix, ".".join(strip_indexes(steps)[:length]))


def _iter_module_prefixes(block: str) -> Iterator[str]:
    """Yield the prefixes of the modules around `block`, outermost first."""
    end = 0
    yield ""
    while match := _MODULE.match(block, end):
        yield block[: (end := match.end())]


class CauseTracer:
    def __init__(self, classified_plan: ClassifiedPlan, unknown_summaries: Sequence[UnknownSummary | None]) -> None:
        """`unknown_summaries` has those of the unloaded changes, by `Change.index`."""
        self._unknown_summaries = unknown_summaries
        self._plan, self._configuration = classified_plan.plan, classified_plan.plan.configuration
        self._changes = defaultdict[str, list[Change]](list)
        for change in classified_plan.changes:
            self._changes[strip_instance_keys(change.header.address)].append(change)
        self._reads = dict.fromkeys(strip_instance_keys(header.address) for header in classified_plan.reads)
        self._blocks_by_module, self._nested_blocks_by_module = (
            defaultdict[str, list[str]](list),
            defaultdict[str, list[str]](list),
        )
        for block in (*self._reads, *self._changes):
            for prefix in (prefixes := list(_iter_module_prefixes(block))):
                self._nested_blocks_by_module[prefix].append(block)
            self._blocks_by_module[prefixes[-1]].append(block.removeprefix(prefixes[-1]))
        self._results: dict[_Query, dict[_ResultKind, list[str]]] = {}

    def _iter_argument_queries(self, change: Change, arguments: tuple[str, ...]) -> Iterator[_Query]:
        prefix, body = self._configuration.get_block(change.header.address)
        for argument in arguments:
            expression = get_child(get_child(body, "expressions"), argument)
            yield from _iter_value_queries(prefix, expression)
            if any(steps[0] == "each" for steps in iter_traversals(expression)):
                yield from _iter_value_queries(prefix, get_child(body, "for_each_expression"))

    def _iter_read_steps(self, block: str) -> Iterator[_Step]:
        """Yield what defers the data source `block`: unknown arguments, resources that it names, and `depends_on`."""
        prefix, body = self._configuration.get_block(block)
        yield "read", block
        for query in _iter_value_queries(prefix, get_child(body, "expressions")):
            yield from (query, _Query("pending", "", prefix + query.subject))
        yield from (
            self._build_dependency_query(prefix, str(target))
            for _, target in iter_attribute_children(body, "depends_on")
        )
        yield from (_Query("depends_on", target) for target in _iter_module_prefixes(block) if target)

    def _build_dependency_query(self, prefix: str, reference: str) -> _Query:
        target = _BLOCK.match(strip_instance_keys(reference))
        block = prefix + (target[0] if target else "")
        return _Query("pending", f"{block}.") if reference.startswith("module.") else _Query("pending", "", block)

    def _classify_cause(self, change: Change) -> _ResultKind:
        if change.verdict in ("noise", "needless"):
            return "noise"
        if change.verdict == "real" or "replace" in change.kinds:
            return "real"
        waivers = (change.waivers or {}).values()
        is_baselined = all(waiver.from_baseline for waiver in waivers)
        if not change.apply_required and (is_baselined or all(waiver.mode == "preserve" for waiver in waivers)):
            return "omitted"
        is_editable = is_baselined and not find_remote_module(self._plan, change.header.address)
        return "sent" if is_editable else "preservable only"

    def _iter_change_steps(self, block: str, *, is_dependency: bool) -> Iterator[_Step]:
        """Yield the results for `block`. Any change defers a data source, but not all propagate unknowns."""
        for change in self._changes.get(block, ()):
            unknowns = summarize_unknowns(change) if change.is_loaded else self._unknown_summaries[change.index]
            if unknowns and unknowns.is_only_difference:
                yield from self._iter_argument_queries(change, unknowns.arguments)
            elif is_dependency or unknowns or "update" not in change.kinds:
                yield self._classify_cause(change), block
                if is_dependency:
                    yield "waited for", block

    def _iter_reference_steps(self, prefix: str, reference: str) -> Iterator[_Step]:
        kind, name, output, *_ = [*reference.split("."), "", ""]
        if kind == "var" and prefix:
            outer, call = self._configuration.get_module_call(prefix)
            yield from _iter_value_queries(outer, get_child(call.get("expressions"), name))
        elif kind == "module":
            outputs = self._configuration.get_module(inner := f"{prefix}module.{name}.").outputs
            for definition in [outputs[output]] if output in outputs else outputs.values():
                yield from _iter_value_queries(inner, get_child(definition, "expression"))
        elif kind == "local":
            yield _Query("locals", prefix)
        elif prefix + reference in self._reads:
            yield from self._iter_read_steps(prefix + reference)
        else:
            yield from self._iter_change_steps(prefix + reference, is_dependency=False)

    def _iter_steps(self, query: _Query) -> Iterator[_Step]:
        kind, prefix, subject = query
        if kind == "value":
            yield from self._iter_reference_steps(prefix, subject)
        elif kind == "locals":  # A local may refer to any block of its module.
            yield from (_Query("value", prefix, block) for block in self._blocks_by_module.get(prefix, ()))
        elif kind == "depends_on":
            outer, call = self._configuration.get_module_call(prefix)
            for _, target in iter_attribute_children(call, "depends_on"):
                dependency = self._build_dependency_query(outer, str(target))
                if (
                    dependency.prefix in self._nested_blocks_by_module
                    if dependency.prefix
                    else dependency.subject in self._changes
                ):
                    yield from (dependency, ("through", prefix[:-1]))
        elif prefix:
            yield from (_Query("pending", "", block) for block in self._nested_blocks_by_module.get(prefix, ()))
        else:
            yield from self._iter_change_steps(subject, is_dependency=True)

    def _resolve_queries(self, queries: Iterable[_Query]) -> None:
        """Expand each new one of `queries` once, then propagate the results to the queries that depend on it."""
        pending, dependents = list(queries), defaultdict[_Query, list[_Query]](list)
        updates: list[tuple[_Query, _ResultKind, str]] = []
        while pending:
            if (query := pending.pop()) in self._results:
                continue
            self._results[query] = {}
            for step in dict.fromkeys(self._iter_steps(query)):
                if not isinstance(step, _Query):
                    updates.append((query, *step))
                    continue
                dependents[step].append(query)
                pending.append(step)
                updates += [
                    (query, kind, name) for kind, names in self._results.get(step, {}).items() for name in names
                ]
        for query, kind, name in updates:  # The list grows during iteration, so the nearest results come first.
            names = self._results[query].setdefault(kind, [])
            if len(names) < _MAX_NAMES and name not in names:
                names.append(name)
                updates += [(dependent, kind, name) for dependent in dependents[query]]

    def trace_causes(self, change: Change) -> tuple[tuple[str, ...], Cascade | None]:
        """Return the noise that probably makes `change` unknown, unless a real change could, and the deferred reads."""
        queries = list(dict.fromkeys(self._iter_argument_queries(change, _list_unknown_arguments(change))))
        self._resolve_queries(queries)

        def collect_names(kind: _ResultKind) -> tuple[str, ...]:
            return tuple(dict.fromkeys(name for query in queries for name in self._results[query].get(kind, ())))

        noise, ignored = tuple(sorted(collect_names("noise"))), collect_names("omitted")
        remedies: tuple[CascadeRemedy, ...] = ("replan",) if ignored else ()
        if sent := tuple(dict.fromkeys(collect_names("sent") + collect_names("preservable only"))):
            ignored = sent
            remedies = ("preserve",) if collect_names("preservable only") else ("preserve", "ignore_changes")
        if collect_names("real"):
            noise, ignored, remedies = (), (), ()
        cascade = Cascade(
            collect_names("read"), collect_names("waited for"), collect_names("through"), ignored, remedies
        )
        return () if ignored else noise, cascade if cascade.reads else None
