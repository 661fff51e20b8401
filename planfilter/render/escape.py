"""Escaping text from a plan, so that no terminal, CI system or Markdown renderer interprets it.

An unsafe character is written as a `\\u` escape, which JSON and HCL strings both read back as the same text.
"""

import re

# Starting with one character class makes the search several times faster than a list of alternatives.
_UNSAFE_CHARACTER = re.compile(
    r"""
    [\[`:N\x00-\x1f\x7f-\x9f\u2028\u2029\u061c\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]
    (?: (?<![\[`:N])                                       # line breaks, terminal escapes, invisible characters
      | (?<=\#\#\[) | (?<=\#\#vso\[) | (?<=\#\#teamcity\[) # CI commands, active anywhere in a line
      | (?<=`)(?=`) | (?<=``)                              # code fences
      | (?<=Plan:) | (?<=Note:)(?=\ Objects) | (?<=N)(?=o\ changes.\ (?:Your|Infra))  # what Atlantis looks for
    )
    """,
    re.VERBOSE,
)
# In ASCII JSON, whose control characters are escaped already, every match is within one of these.
_UNSAFE_ASCII_PARTS = (b"\x7f", b"#", b"`", b"Plan:", b"Note:", b"No changes")
_COMMAND_AT_START = re.compile(r"^(\s*):(?=:)")


def _escape_match(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def escape_text(line: str) -> str:
    """Return `line` with unsafe characters escaped."""
    line = _UNSAFE_CHARACTER.sub(_escape_match, line)
    return _COMMAND_AT_START.sub(r"\1\\u003a", line) if "::" in line else line


def escape_json(text: bytes) -> bytes:
    """Return the JSON `text` with unsafe characters escaped. Those occur only in strings, so its value is the same."""
    # Searching for the first byte alone is several times as fast.
    if text.isascii() and not [part for part in _UNSAFE_ASCII_PARTS if part[0] in text and part in text]:
        return text
    escaped = _UNSAFE_CHARACTER.sub(lambda match: match[0] if match[0] == "\n" else _escape_match(match), text.decode())
    return escaped.encode()
