"""The plan's summary of the configuration: its blocks, and what they refer to.

In plans of real modules it is over half of the bytes, so a module's parts are decoded only when asked for. A module
is known by the prefix of its addresses, without instance keys: "" or "module.a.module.b.".
"""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from msgspec import Raw, Struct

from planfilter.paths import strip_instance_keys
from planfilter.plan.model import NULL
from planfilter.values import ABSENT, Value, decode, get_child, iter_children

_IN_MODULES = re.compile(r"(?:module\.[^.]+\.)*")


class _SlicedModule(Struct, gc=False):
    outputs: Raw = NULL
    resources: Raw = NULL
    variables: Raw = NULL
    module_calls: dict[str, _SlicedCall] | None = None


class _SlicedCall(Struct, gc=False):
    source: Raw = NULL
    expressions: Raw = NULL
    count_expression: Raw = NULL
    for_each_expression: Raw = NULL
    depends_on: Raw = NULL
    module: _SlicedModule | None = None


class SlicedConfiguration(Struct, gc=False):
    provider_config: Raw = NULL
    root_module: _SlicedModule | None = None


_NO_MODULE, _NO_CALL = _SlicedModule(), _SlicedCall()


def iter_attribute_children(value: Value, name: str) -> Iterator[tuple[Value, Value]]:
    """Yield the children of `value[name]`, whatever its type."""
    return iter_children(get_child(value, name))


def iter_references(expression: Value) -> Iterator[str]:
    """Yield every reference in `expression`, which may be a block of expressions."""
    for name, item in iter_children(expression):
        if (
            name in ("references", "depends_on")
            and type(item) is list
            and all(type(element) is str for element in item)
        ):
            yield from item
        elif name != "constant_value":
            yield from iter_references(item)


def _decode_object(text: Raw) -> dict[str, Value]:
    return value if type(value := decode(text)) is dict else {}


class Module:
    """What a module declares. All calls of one module repeat its text, and share this."""

    def __init__(self, sliced: _SlicedModule) -> None:
        self._sliced = sliced
        self.texts = sliced.resources, sliced.outputs, sliced.variables

    @cached_property
    def blocks(self) -> dict[str, Value]:
        """Resources and data sources, by their address within the module."""
        return {str(get_child(block, "address")): block for _, block in iter_children(decode(self._sliced.resources))}

    @cached_property
    def outputs(self) -> dict[str, Value]:
        return _decode_object(self._sliced.outputs)

    @cached_property
    def variables(self) -> dict[str, Value]:
        return _decode_object(self._sliced.variables)


class Configuration:
    def __init__(self, sliced: SlicedConfiguration) -> None:
        self._sliced = sliced
        self._by_size: dict[tuple[int, ...], Module] = {}  # Comparing texts is much faster than hashing them.
        self._modules: dict[str, Module] = {}
        self._calls: dict[str, tuple[str, dict[str, Value]]] = {}

    def _find_sliced_call(self, prefix: str) -> _SlicedCall:
        call = _SlicedCall(module=self._sliced.root_module)
        for name in prefix.split(".")[1::2]:
            call = ((call.module or _NO_MODULE).module_calls or {}).get(name, _NO_CALL)
        return call

    def get_module(self, prefix: str) -> Module:
        """Return the module at `prefix`. One that the plan omits is empty."""
        if prefix not in self._modules:
            sliced = self._find_sliced_call(prefix).module or _NO_MODULE
            module = Module(sliced)
            size = tuple(map(len, module.texts))
            if size not in self._by_size or self._by_size[size].texts != module.texts:
                self._by_size[size] = module
            self._modules[prefix] = self._by_size[size]
        return self._modules[prefix]

    def get_module_call(self, prefix: str) -> tuple[str, dict[str, Value]]:
        """Return the prefix of the parent of the module `prefix`, and the block that calls that module."""
        if prefix not in self._calls:
            sliced = self._find_sliced_call(prefix)
            parts = {name: getattr(sliced, name) for name in sliced.__struct_fields__ if name != "module"}
            parent_prefix = "".join(f"{part}." for part in prefix.split(".")[:-3])
            self._calls[prefix] = parent_prefix, {name: decode(text) for name, text in parts.items() if text != NULL}
        return self._calls[prefix]

    def get_block(self, address: str) -> tuple[str, Value]:
        """Return the module prefix and the block of the instance `address`, or `ABSENT` if the plan omits it."""
        prefix, name = split_address(address)
        return prefix, self.get_module(prefix).blocks.get(name, ABSENT)

    @cached_property
    def _providers(self) -> dict[str, Value]:
        return _decode_object(self._sliced.provider_config)

    def get_provider_block(self, address: str) -> dict[str, Value]:
        """Return the block that configures the provider of the instance `address`."""
        block = self._providers.get(str(get_child(self.get_block(address)[1], "provider_config_key")))
        return block if type(block) is dict else {}


@lru_cache(maxsize=16)  # Each stage asks for the address of the current change.
def split_address(address: str) -> tuple[str, str]:
    """Return the module prefix and the block name: `module.a[0].x.y["k"]` gives `module.a.` and `x.y`."""
    block = strip_instance_keys(address)
    end = match.end() if (match := _IN_MODULES.match(block)) else 0
    return block[:end], block[end:]
