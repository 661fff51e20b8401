"""The queries that a normalizer may send to the evidence, and the type of the answers."""

from collections.abc import Mapping
from typing import Any, Protocol

from msgspec import Struct


class Query[T](Struct, frozen=True):
    """A query whose answer is a `T`."""


class ImageDigest(Query[str], frozen=True):
    """The digest that a tagged container image has now, or that one platform's image within its index has."""

    image: str
    platform: str = ""


class ImageFamily(Query[str], frozen=True):
    """The family of a Compute Engine image."""

    project: str
    image: str


class ProjectImages(Query[Mapping[str, str]], frozen=True):
    """Every Compute Engine image of a project that the plan mentions, with its family if the plan gives that."""

    project: str


class ProjectId(Query[str], frozen=True):
    number: str


class ProviderArgument(Query[str], frozen=True):
    """An argument in the querying resource's provider block; empty if the block omits it."""

    name: str


class ZoneName(Query[str], frozen=True):
    zone_id: str


class AliasedKey(Query[str], frozen=True):
    """The ARN of the KMS key that an alias points to."""

    alias: str


class Fact[T](Struct, frozen=True, gc=False):
    answer: T
    witnesses: tuple[str, ...]  # The data sources, resources, pins or registries that confirm it.


class EvidenceSource(Protocol):
    def get_fact(self, query: Query[Any]) -> Fact[Any]:
        """Return the answer to `query`. Raise `MissingEvidenceError` if the evidence is absent or contradictory."""
