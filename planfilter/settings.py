"""What the user adds to the built-in catalog: rules, waivers and sources of evidence."""

import os
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from planfilter.catalog import builtin
from planfilter.catalog.attributes import Catalog
from planfilter.catalog.model import CatalogEntry, Hazard, Rule, Unprovable
from planfilter.errors import ConfigError
from planfilter.evidence.digests import DigestSource
from planfilter.parallel import start_in_child
from planfilter.values import decode_text
from planfilter.waivers.entry import KEY_VARIABLE, BaselineEntry
from planfilter.waivers.matching import Baseline
from planfilter.waivers.waiver import Waiver
lazy from planfilter.baseline.file import parse_entries
lazy from planfilter.evidence.digest_file import DigestPins
lazy from planfilter.evidence.registry import RegistryClient

type FileName = str | PathLike[str]

_MIN_PARALLEL_CHARACTERS = 1 << 19  # A smaller baseline is parsed in about the time of a fork.


class Settings(Struct, frozen=True):
    """The result of `load_settings`. Reuse it across plans, because it caches the rules that it loads."""

    catalog: Catalog = msgspec.field(default_factory=Catalog)
    waivers: Sequence[Waiver] = ()
    digest_sources: Sequence[DigestSource] = ()
    baseline: Baseline = msgspec.field(default_factory=Baseline)


class _UserFile(Struct, forbid_unknown_fields=True):
    version: Literal[1] = 1
    disable: list[str] = []
    rule: list[dict[str, Any]] = []
    hazard: list[dict[str, Any]] = []
    unprovable: list[dict[str, Any]] = []
    waiver: list[dict[str, Any]] = []


class _DigestFile(Struct, forbid_unknown_fields=True):
    digests: dict[str, str]
    version: Literal[1] = 1


@contextmanager
def _translate_config_errors(path: FileName) -> Iterator[None]:
    """Convert errors in reading or parsing the file at `path` to `ConfigError`."""
    try:
        yield
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: {error}") from None


def read_text(path: FileName) -> str:
    with _translate_config_errors(path):
        return decode_text(Path(path).read_bytes())


def _read_toml[T](path: FileName, struct_type: type[T]) -> T:
    with _translate_config_errors(path):
        return msgspec.convert(tomllib.loads(read_text(path)), struct_type)


def _load_baseline(path: FileName | None, processes: int) -> Baseline:
    key = os.fsencode(os.environ.get(KEY_VARIABLE, "")) or None
    if path is None:
        return Baseline(key=key)
    text = read_text(path)

    def parse_text() -> list[BaselineEntry]:
        with _translate_config_errors(path):
            return parse_entries(text)

    if processes == 1 or len(text) < _MIN_PARALLEL_CHARACTERS:
        return Baseline(parse_text(), key)
    wait_for_data = start_in_child(lambda: msgspec.msgpack.encode(parse_text()))  # Pickling is seven times as slow.
    return Baseline(lambda: msgspec.msgpack.decode(wait_for_data(), type=list[BaselineEntry]), key)


def _parse_tables[Entry: (Rule, Hazard, Unprovable, Waiver)](
    path: FileName, tables: list[dict[str, Any]], struct_type: type[Entry]
) -> list[Entry]:
    entries = []
    for number, table in enumerate(tables, 1):
        try:
            entry = msgspec.convert(table, struct_type)
            entry.check()
            if isinstance(entry, CatalogEntry) and "/" not in entry.provider:
                raise ValueError('`provider` must be a source address, such as "hashicorp/aws"')
        except ValueError as error:
            label = next((f" ({table[key]})" for key in ("id", "reason", "address") if key in table), "")
            raise ConfigError(f"{path}: {struct_type.__name__.lower()} {number}{label}: {error}") from None
        entries.append(entry)
    return entries


def _build_catalog(path: FileName, file: _UserFile) -> Catalog:
    user_entries: list[CatalogEntry] = [
        *_parse_tables(path, file.rule, Rule),
        *_parse_tables(path, file.hazard, Hazard),
        *_parse_tables(path, file.unprovable, Unprovable),
    ]
    known_ids = builtin.read_released_ids()
    for entry in user_entries:
        if entry.id in known_ids:
            raise ConfigError(f"{path}: {entry.id}: that id is taken; choose another")
        known_ids.add(entry.id)
    for name in file.disable:
        if name not in known_ids and name not in builtin.list_unreserved_ids():
            raise ConfigError(f"{path}: disable: there is no rule {name!r}; `planfilter rules` lists them")
    return Catalog(user_entries, file.disable)


def load_settings(
    config: FileName | None = None,
    *,
    baseline: FileName | None = None,
    digests: FileName | None = None,
    registries: Sequence[str] = (),
    registry_timeout: float = 10,
    processes: int = 1,
) -> Settings:
    """Return the settings in the `config`, `baseline` and `digests` files. Only `registries` may be queried.

    With several `processes`, a large baseline is parsed while the first plan is read, which then raises its errors.
    """
    sources: list[DigestSource] = []
    if digests is not None:
        with _translate_config_errors(digests):
            sources.append(DigestPins(_read_toml(digests, _DigestFile).digests))
    if registries:
        sources.append(RegistryClient(registries, registry_timeout))
    if config is None:
        return Settings(digest_sources=sources, baseline=_load_baseline(baseline, processes))
    file = _read_toml(config, _UserFile)
    return Settings(
        _build_catalog(config, file),
        _parse_tables(config, file.waiver, Waiver),
        sources,
        _load_baseline(baseline, processes),
    )
