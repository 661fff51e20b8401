"""One difference between the two sides of a change, with its proof if it has one."""

from msgspec import Struct

from planfilter.catalog.attributes import Attribute
from planfilter.catalog.model import Rule, Unprovable
from planfilter.normalizers.base import NormalizationError
from planfilter.paths import Path
from planfilter.values import RECOMPUTED, Value, is_unknown


class MapKey(str):
    """A path step that `ignore_changes` must write in brackets."""


class Difference(Struct, gc=False):
    path: Path
    before: Value
    after: Value
    attribute: Attribute
    rules: tuple[Rule, ...] = ()  # The proof, if there is one.
    attempts: tuple[
        tuple[Rule, NormalizationError | None], ...
    ] = ()  # Rules that declined, or returned different keys.
    old_path: Path | None = None  # Where `before` is, if a list member has moved.
    addressable_length: int | None = None  # How many steps of `path` are valid on both sides, if not all.
    joint_path: Path | None = None  # The block whose members were proven equivalent only as a whole.
    documents: tuple[Value, Value] | None = None  # Canonical forms, where a rule parsed both sides.
    unprovable: Unprovable | None = None
    witnesses: tuple[str, ...] = ()  # The data sources, resources, pins or registries on which the proof rests.

    @property
    def unknown(self) -> bool:
        return is_unknown(self.after)

    @property
    def incidental(self) -> bool:
        """Whether it is proven, but only by a rule that cannot explain why the provider planned a change."""
        return bool(self.rules) and self.rules[0].incidental  # An incidental rule only ever proves alone.

    @property
    def is_cause(self) -> bool:
        """Whether it may be the cause of the update, rather than a side effect of it."""
        return self.after is not RECOMPUTED and not self.incidental

    def get_ignore_path(self, resource: Attribute) -> Path:
        """Return the longest prefix of `path` that `ignore_changes` can name in the schema of `resource`."""
        ignore_path: list[str | int] = []
        attribute = resource
        for step in self.path[: self.addressable_length]:
            if isinstance(step, int):
                if "list" not in attribute.traits:
                    break
                ignore_path.append(step)
            elif "map" in attribute.traits:
                return (*ignore_path, MapKey(step))
            elif not ignore_path or attribute.has_members:
                ignore_path.append(step)
                attribute = attribute.get_child(step)
            else:
                break
        return tuple(ignore_path)
