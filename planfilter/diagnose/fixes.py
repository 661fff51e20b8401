"""The permanent fix for a proven difference: a typed edit, or the reason why none is known to work."""

import re
from enum import Enum, auto
from functools import cached_property

from msgspec import Struct, structs

from planfilter.catalog.attributes import Attribute
from planfilter.catalog.model import Rule
from planfilter.classify.model import Change
from planfilter.compare.difference import Difference
from planfilter.diagnose.arguments import Argument, RemoteModule, find_argument, find_module_input, find_remote_module
from planfilter.diagnose.conflicts import ConflictFinder
from planfilter.diagnose.edits import Edit, derive_value_edits, is_refilled, is_sdk_artifact, resends_stale_value
from planfilter.diagnose.json_document import read_json
from planfilter.diagnose.masked_change import MaskedChange, MaskedSides
from planfilter.diagnose.source import SourceLocator
from planfilter.hcl.literals import is_jsonencoded
from planfilter.paths import Path
from planfilter.plan.reader import Plan
from planfilter.values import ABSENT, Value, get_child, is_empty, iter_children

_JSON_WHITESPACE = re.compile(r'^\s*[\[{]+\s|^[\[{]+"[^"]*":\s')


class EditBlocker(Enum):
    """Why no edit of the value is proposed."""

    READ_ONLY = auto()
    SET_BY_PROVIDER = auto()
    SET_ELSEWHERE = auto()
    MANAGED_BY_SIBLING = auto()
    COMPUTED_EXPRESSION = auto()
    COMPACTED_BY_PROVIDER = auto()
    MAY_HAVE_DEFAULT = auto()
    MAY_BE_REQUIRED = auto()


class IgnoreBlocker(Enum):
    """Why `ignore_changes` is not proposed. The value is the text for reports."""

    READ_ONLY = "it is read-only"
    REFILLED_BY_PROVIDER = "the provider would fill it in again"
    RESENDS_STALE_VALUE = "the next update would send a stale value again"
    ALREADY_IGNORED = "it is already there"
    REMOTE_MODULE = "the block is in a remote module"


class FixProposal(Struct, gc=False):
    """Paths and values are masked. With neither `edit` nor `edit_blocker`, only the advice of `rule` applies."""

    rule: Rule
    argument: Argument
    ignore_path: Path
    ignore_blocker: IgnoreBlocker | None = None
    edit: Edit | None = None
    edit_blocker: EditBlocker | None = None
    manager: str | None = None  # The address for `MANAGED_BY_SIBLING`.
    remote_module: RemoteModule | None = None
    module_input: str | None = None


def _has_read_only_member(attribute: Attribute, value: Value) -> bool:
    if value is None or "read-only" in attribute.traits:
        return value is not None
    return attribute.has_members and any(
        _has_read_only_member(attribute.get_child(key) if type(key) is str else attribute, item)
        for key, item in iter_children(value)
    )


def _may_have_default(difference: Difference) -> bool:
    """Schemas omit defaults. The plugin SDK has them only for scalars that are not computed."""
    traits, after = difference.attribute.traits, difference.after
    if traits and "sdk" not in traits:
        return "computed" in traits
    is_member = difference.before is ABSENT
    return not (is_member or "computed" in traits or type(after) in (list, dict) or is_empty(after))


def _would_be_compacted(difference: Difference, argument: Argument) -> bool:
    """Return whether the provider strips white space from the JSON of `argument`, while the state's text has some."""
    written, before, after = get_child(argument.expression, "constant_value"), difference.before, difference.after
    if not (
        type(written) is type(before) is type(after) is str and written != after and _JSON_WHITESPACE.match(before)
    ):
        return False
    old, new = read_json(before), read_json(after)
    return ABSENT not in (old, new) and is_jsonencoded(after, new)


def _derive_whole_edit(difference: Difference, sides: MaskedSides) -> Edit | None:
    """Return the one edit that gives the argument of `difference` the masked state value in `sides`."""
    if sides.before and type(sides.before) is str and type(sides.after) is str:  # A document is not split into leaves.
        return Edit("replace", sides.path, True, sides.before, sides.after)
    masked = structs.replace(difference, path=sides.path, before=sides.before, after=sides.after)
    edit = next(iter(derive_value_edits(masked)), None)
    # The edit omits default members, but an object that is written as an attribute must have all of them.
    return structs.replace(edit, value=sides.before) if edit and edit.kind != "remove" else edit


def _find_removal_blocker(difference: Difference, argument: Argument) -> EditBlocker | None:
    if argument.setting in ("unset", "null"):
        return EditBlocker.SET_BY_PROVIDER
    if argument.is_computed:
        return EditBlocker.COMPUTED_EXPRESSION
    if _may_have_default(difference) or (argument.setting == "dynamic" and is_empty(difference.after)):
        return EditBlocker.MAY_HAVE_DEFAULT
    return EditBlocker.MAY_BE_REQUIRED if argument.is_alone else None


def _find_write_blocker(difference: Difference, argument: Argument) -> EditBlocker | None:
    if argument.setting in ("unset", "null") and "computed" in difference.attribute.traits:
        return EditBlocker.SET_ELSEWHERE  # The planned value comes from the state.
    if _would_be_compacted(difference, argument):
        return EditBlocker.COMPACTED_BY_PROVIDER
    return EditBlocker.COMPUTED_EXPRESSION if argument.is_computed else None


class FixAdvisor:
    """Proposes the fixes for one loaded change."""

    def __init__(
        self, plan: Plan, change: Change, masked: MaskedChange, source: SourceLocator | None, conflicts: ConflictFinder
    ) -> None:
        self._plan, self._change, self.masked, self._source, self._conflicts = plan, change, masked, source, conflicts
        self._address = change.header.address

    @cached_property
    def _remote_module(self) -> RemoteModule | None:
        return find_remote_module(self._plan, self._address)

    @cached_property
    def _has_other_cause(self) -> bool:
        """Whether a difference besides the plugin SDK's artifacts explains the change."""
        return any(difference.is_cause and not is_sdk_artifact(difference) for difference in self._change.differences)

    def find_argument(self, path: Path) -> Argument:
        return find_argument(self._plan, self._address, path, self.masked.after)

    def is_stale_value_resent(self, path: Path) -> bool:
        return resends_stale_value(self._plan, self._change, path)

    def find_ignore_blocker(self, path: Path) -> IgnoreBlocker | None:
        """Return why `path` should not be added to `ignore_changes`, or None."""
        if self.is_stale_value_resent(path):
            return IgnoreBlocker.RESENDS_STALE_VALUE
        if self._source and self._source.is_ignored(self._address, path):
            return IgnoreBlocker.ALREADY_IGNORED
        return IgnoreBlocker.REMOTE_MODULE if self._remote_module else None

    def _add_edit(self, proposal: FixProposal, difference: Difference) -> None:
        sides = self.masked.get_sides(difference)
        edit, attribute = _derive_whole_edit(difference, sides), difference.attribute
        if edit and edit.kind == "remove":
            proposal.edit_blocker = _find_removal_blocker(difference, proposal.argument)
        elif managers := self._conflicts.find_managers(self._change, str(difference.path[0])):
            proposal.edit_blocker, proposal.manager = EditBlocker.MANAGED_BY_SIBLING, managers[0]
        else:
            proposal.edit_blocker = _find_write_blocker(difference, proposal.argument)
            if "block" in attribute.traits or sides.is_sensitive or _has_read_only_member(attribute, difference.before):
                return  # No literal can be displayed.
        if not proposal.edit_blocker:
            proposal.edit = edit

    def propose_fix(self, difference: Difference, forces_replacement: bool) -> FixProposal | None:
        """Return the fix for the proven `difference`, or None if it needs none."""
        traits, resource = difference.attribute.traits, self._change.resource
        is_secondary = "replace" in self._change.kinds and not forces_replacement
        if resource is None or (
            is_secondary and "sdk" in traits and is_empty(difference.before) and is_empty(difference.after)
        ):
            return None  # The plugin SDK plans it only because of the replacement.
        if self._change.verdict in ("real", "ignored") and is_secondary:
            return None
        if not forces_replacement and is_sdk_artifact(difference) and self._has_other_cause:
            return None
        rule = ([rule for rule in difference.rules if rule.remedy == "ignore"] or difference.rules)[0]
        argument = self.find_argument(self.masked.get_visible_path(difference.path))
        proposal = FixProposal(rule, argument, self.masked.get_visible_path(difference.get_ignore_path(resource)))
        if "read-only" in traits:
            proposal.edit_blocker, proposal.ignore_blocker = EditBlocker.READ_ONLY, IgnoreBlocker.READ_ONLY
            return proposal
        if rule.remedy == "respell" and difference.path:
            self._add_edit(proposal, difference)
        if module := self._remote_module:
            proposal.remote_module = module
            proposal.module_input = find_module_input(self._plan, argument, module.prefix)
        proposal.ignore_blocker = self.find_ignore_blocker(proposal.ignore_path)
        if is_refilled(difference) and proposal.ignore_blocker is not IgnoreBlocker.RESENDS_STALE_VALUE:
            proposal.ignore_blocker = IgnoreBlocker.REFILLED_BY_PROVIDER
        return proposal
