"""Write values as source text."""

import re
from dataclasses import dataclass

from planfilter.paths import Path
from planfilter.values import Value, encode, encode_canonical, escape_templates, is_decimal, iter_leaves
lazy from planfilter.hcl.nodes import Syntax

INDENT = "  "
_MAX_INLINE_WIDTH = 80
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_BARE_KEY = re.compile(r"(?!(?:for|null|true|false)\Z)[A-Za-z_][A-Za-z0-9_]*")
_ESCAPE = re.compile(r"\\.")
_JSON_ONLY_ESCAPES = {r"\b": r"\u0008", r"\f": r"\u000c"}
_JSON_ONLY_ESCAPE = re.compile(r"\\[bf]")
_JSONENCODE_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}
_SHORTEST_DECIMAL = re.compile(rb"-?\d+\.\d*[1-9]")


@dataclass(frozen=True, slots=True)
class BlockValue:
    """The content of a nested block. A member is a value, a BlockValue, or a list of them for repeated blocks."""

    members: dict[str, Value]


@dataclass(frozen=True, slots=True)
class Traversal:
    """An attribute path in native syntax, as `ignore_changes` takes it."""

    text: str


def is_identifier(text: str) -> bool:
    return _IDENTIFIER.fullmatch(text) is not None


def format_scalar(value: Value) -> str:
    """Return `value` as a native literal, with `${` and `%{` escaped."""
    text = encode(value).decode()
    if "\\" in text and _JSON_ONLY_ESCAPE.search(text):
        text = _ESCAPE.sub(lambda escape: _JSON_ONLY_ESCAPES.get(escape[0], escape[0]), text)
    return escape_templates(text)


def format_traversal(path: Path, *, ends_with_map_key: bool = False) -> str:
    """Return `path` in native syntax. `ends_with_map_key` writes the last step as `["key"]` even if it is a name."""
    steps = [f".{step}" if type(step) is str and is_identifier(step) else f"[{format_scalar(step)}]" for step in path]
    if ends_with_map_key:
        steps[-1] = f"[{format_scalar(path[-1])}]"
    return "".join(steps).removeprefix(".")


def _wrap_lines(opener: str, items: list[str], closer: str, indent_unit: str = INDENT) -> str:
    lines = [line for item in items for line in item.split("\n")]
    return "\n".join([opener, *(indent_unit + line if line else "" for line in lines), closer])


def format_object_item(key: str, value: Value, *, is_multiline: bool, quotes_key: bool = False) -> str:
    written_key = key if _BARE_KEY.fullmatch(key) and not quotes_key else format_scalar(key)
    return f"{written_key} = {format_literal(value, is_multiline=is_multiline)}"


def format_literal(value: Value, *, is_multiline: bool = False) -> str:
    """Return `value` in native syntax. `is_multiline` writes objects and long tuples with one member per line."""
    if isinstance(value, Traversal):
        return value.text
    if type(value) is dict and value:
        items = [format_object_item(key, item, is_multiline=is_multiline) for key, item in value.items()]
        return _wrap_lines("{", items, "}") if is_multiline else f"{{ {', '.join(items)} }}"
    if type(value) is not list:
        return format_scalar(value)
    items = [format_literal(item, is_multiline=is_multiline) for item in value]
    line = ", ".join(items)
    if is_multiline and ("\n" in line or len(line) > _MAX_INLINE_WIDTH):
        return _wrap_lines("[", [f"{item}," for item in items], "]")
    return f"[{line}]"


def is_block_value(value: Value) -> bool:
    """Return whether `value` is a BlockValue or a non-empty list of them."""
    return isinstance(value[0] if type(value) is list and value else value, BlockValue)


def format_body_item(name: str, value: Value) -> str:
    """Return the argument `name`, or the blocks of type `name` if `value` is one or more BlockValues."""
    if not is_block_value(value):
        return f"{name} = {format_literal(value, is_multiline=True)}"
    if type(value) is list:
        return "\n\n".join(format_body_item(name, block) for block in value)
    items: list[str] = []
    for key, item in sorted(value.members.items(), key=lambda pair: is_block_value(pair[1])):
        if items and is_block_value(item):
            items.append("")
        items.append(format_body_item(key, item))
    return _wrap_lines(f"{name} {{", items, "}") if items else f"{name} {{}}"


@dataclass(frozen=True, slots=True)
class JsonWriter:
    """Writes JSON for a position of `syntax`: on one line if `indent_unit` is empty, without spaces if `is_compact`."""

    syntax: Syntax
    indent_unit: str = ""
    is_compact: bool = False

    @property
    def separator(self) -> str:
        return "," if self.is_compact else ", "

    def _format_scalar(self, value: Value) -> str:
        text = encode(value).decode()
        if self.syntax is Syntax.JSON_IN_STRING:
            return format_scalar(text)[1:-1]
        if self.syntax in (Syntax.JSON_IN_JSON, Syntax.JSON_IN_JSON_TEMPLATE):
            text = encode(text).decode()[1:-1]
        return text if self.syntax in (Syntax.JSON, Syntax.JSON_IN_JSON) else escape_templates(text)

    def format_item(self, key: str, value: Value) -> str:
        colon = ":" if self.is_compact else ": "
        return self._format_scalar(key) + colon + self.format_value(value)

    def format_value(self, value: Value) -> str:
        if isinstance(value, Traversal):
            return encode(value.text).decode()  # Terraform parses this string as an expression, not as a template.
        if isinstance(value, BlockValue):
            value = value.members
        if type(value) is dict:
            opener, closer, items = "{", "}", [self.format_item(key, item) for key, item in value.items()]
        elif type(value) is list:
            opener, closer, items = "[", "]", [self.format_value(item) for item in value]
        else:
            return self._format_scalar(value)
        if self.indent_unit and items:
            return _wrap_lines(opener, [",\n".join(items)], closer, self.indent_unit)
        return opener + self.separator.join(items) + closer


def format_jsonencode(document: Value) -> str:
    return f"jsonencode({format_literal(document, is_multiline=True)})"


def is_jsonencoded(text: str, document: Value) -> bool:
    """Return whether `jsonencode(document)` is exactly `text`: compact, with sorted keys and `<>&` escaped."""
    if not all(_SHORTEST_DECIMAL.fullmatch(bytes(leaf)) for leaf in iter_leaves(document) if is_decimal(leaf)):
        return False
    return encode_canonical(document).decode().translate(_JSONENCODE_ESCAPES) == text
