"""The tree of a resource type's attributes, with the rules that are bound to each."""

from collections.abc import Collection, Sequence
from functools import cache

from planfilter.catalog.builtin import select_entries
from planfilter.catalog.mirror import Mirror
from planfilter.catalog.model import Action, CatalogEntry, Hazard, Rule, Unprovable
from planfilter.catalog.providers import get_family
from planfilter.catalog.schema import Schema, get_resource_schema
from planfilter.paths import Selector


def _get_rule_sort_key(rule: Rule) -> tuple[object, ...]:
    """Sort the simplest rule first. The key follows behaviour, so no verdict depends on a rule's file or position."""
    steps = len(rule.normalize), repr(rule.normalize)
    return rule.incidental, bool(rule.schema), rule.chain.parses, *steps, rule.when or "", rule.id


class Attribute:
    """One attribute of a resource type, with its schema and catalog entries. A list's elements share its node."""

    def __init__(self, schema: Schema, selected: Selector[CatalogEntry], excepted: Selector[CatalogEntry]) -> None:
        self.schema = schema
        self.traits = schema.traits
        self.has_members = bool(schema.attributes)  # The schema names the members of its objects.
        self.may_be_sensitive = "sensitive" in schema.traits or self.has_members  # Itself, or a member.
        self._selected, self._excepted = selected, excepted
        self._children: dict[str, Attribute] = {}
        self._distinct_children: dict[tuple[object, ...], Attribute] = {}  # Most keys of a map share one node.
        self._is_unbound = not selected and schema == Schema()  # No schema or rule applies at or below it.
        entries = [entry for entry in selected.matched_items if entry not in excepted.matched_items]
        rules = [entry for entry in entries if isinstance(entry, Rule) and entry.matches_traits(schema.traits)]
        rules.sort(key=_get_rule_sort_key)
        if any(rule.chain.defaults for rule in rules):
            # "Unset is empty" and "unset is the default" together would equate empty with the default.
            rules = [rule for rule in rules if not rule.schema or rule.chain.orders]
        self.rules = [rule for rule in rules if rule.normalize and not rule.only_moved]
        self.moved_rules = [rule for rule in rules if rule.normalize and rule.only_moved]
        self.normalizers = [rule for rule in self.rules if not rule.incidental and not rule.only_unsetting]
        self.order_rules = [rule for rule in self.rules if rule.chain.orders]
        self.unknown_rules = [rule for rule in rules if rule.harmless_unknown]
        self.has_own_rules = any(not rule.schema for rule in self.rules)
        self.has_element_rules = self.has_own_rules and any(rule.chain.accepts_list_objects for rule in self.rules)
        # Proofs between two of null, false, 0 and the empty values, by their types and whether they are list elements.
        self.zero_proofs: dict[tuple[type, type, bool], tuple[Rule, ...]] = {}
        self.unprovable = [entry for entry in entries if isinstance(entry, Unprovable)]
        self.mirror = next((entry for entry in entries if isinstance(entry, Mirror)), None)
        self.hazards: Sequence[Hazard] = ()  # Set only on a resource's root attribute.
        self.resend_hazards: Sequence[Hazard] = ()  # Those of `hazards` that fire on unchanged values.
        self.has_mirrors = False  # Set only on the root attribute.

    def get_child(self, name: str) -> Attribute:
        child = self._children.get(name)
        if child is None:
            if self._is_unbound:
                return self
            key = self.schema.get_child(name), self._selected.select_child(name), self._excepted.select_child(name)
            if key not in self._distinct_children:
                self._distinct_children[key] = Attribute(*key)
            child = self._children[name] = self._distinct_children[key]
        return child


@cache
def get_unbound_attribute() -> Attribute:
    """Return an attribute with no schema and no rules, for comparing values as written."""
    return Attribute(Schema(), Selector([]), Selector([]))


class Catalog:
    """The built-in rules without the ids in `disabled`, plus `user_entries`."""

    def __init__(self, user_entries: Sequence[CatalogEntry] = (), disabled: Collection[str] = ()) -> None:
        self.user_entries, self.disabled = user_entries, frozenset(disabled)
        self._entries: dict[tuple[str, str], list[CatalogEntry]] = {}
        self._resources: dict[tuple[str, str, Action], Attribute] = {}

    def get_entries(self, provider: str, resource_type: str) -> list[CatalogEntry]:
        key = provider, resource_type
        if key not in self._entries:
            self._entries[key] = select_entries(provider, resource_type, self.user_entries, self.disabled)
        return self._entries[key]

    def get_resource(self, provider: str, resource_type: str, action: Action) -> Attribute:
        root = self._resources.get((provider, resource_type, action))
        if root is None:
            entries = [
                entry
                for entry in self.get_entries(provider, resource_type)
                if not isinstance(entry, Rule) or action in entry.on
            ]
            selected, excepted = (
                Selector(
                    [
                        (path, entry)
                        for entry in entries
                        for path in entry.get_patterns(resource_type, excepted=is_excepted)
                    ]
                )
                for is_excepted in (False, True)
            )
            root = Attribute(get_resource_schema(get_family(provider), resource_type), selected, excepted)
            root.hazards = [entry for entry in entries if isinstance(entry, Hazard)]
            root.resend_hazards = [hazard for hazard in root.hazards if hazard.fires == "unchanged"]
            root.has_mirrors = any(isinstance(entry, Mirror) for entry in entries)
            self._resources[provider, resource_type, action] = root
        return root
