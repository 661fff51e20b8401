"""Parsing the YAML and base64 in a string, for display only. A successful parse proves nothing."""

import binascii
import re
import zlib

from planfilter.catalog.conventions import BASE64_ATTRIBUTE_PATTERN
from planfilter.normalizers.document.json_tree import may_be_json
from planfilter.paths import Path, strip_indexes
from planfilter.values import ABSENT, Value, iter_leaves
lazy from planfilter.report.yaml_parser import parse_yaml_as_written

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f]")
_GZIP_MAGIC = b"\x1f\x8b"
_MAX_DECOMPRESSED_BYTES = 1 << 18
_YAML_START = re.compile(r"(?:[ \t]*(?:#(?!!).*|---)?\r?\n)*+[ ]*(?:- )?[\w\"'./-]+:\s")
_YAML_COMMENT = re.compile(r"(?<!\S)#.*")


def _may_be_yaml(text: str) -> bool:
    return "\n" in text and _YAML_START.match(text) is not None


def may_share_syntax(before: Value, after: Value) -> bool:
    """Return whether `before` and `after` may both be JSON documents, or both YAML documents."""
    if type(before) is not str or type(after) is not str:
        return False
    return (may_be_json(before) and may_be_json(after)) or (_may_be_yaml(before) and _may_be_yaml(after))


def read_yaml(text: str) -> Value:
    """Return the multi-line YAML document in `text`, or `ABSENT`."""
    return parse_yaml_as_written(text) if _may_be_yaml(text) else ABSENT


def extract_yaml_comments(text: str, document: Value) -> str:
    """Return the comments of `text`, one per line, except those that are part of a string in `document`."""
    strings = (leaf for leaf in iter_leaves(document) if type(leaf) is str)
    embedded = {comment for string in strings for comment in _YAML_COMMENT.findall(string)}
    comments = _YAML_COMMENT.findall(text.replace("\r\n", "\n"))
    return "\n".join(comment for comment in comments if comment not in embedded)


def read_base64(path: Path, text: str) -> str | None:
    """Return `text` decoded and decompressed, or None. `path` must name base64 content: a private key looks alike."""
    if not any(map(BASE64_ATTRIBUTE_PATTERN.search, strip_indexes(path)[-1:])):
        return None
    try:
        data = binascii.a2b_base64(text, strict_mode=True)
        if data.startswith(_GZIP_MAGIC):
            decompressor = zlib.decompressobj(wbits=31)
            data = decompressor.decompress(data, _MAX_DECOMPRESSED_BYTES)
            if not decompressor.eof or decompressor.unused_data:
                return None
        decoded = data.decode()
    except ValueError, zlib.error:
        return None
    return decoded if decoded and not _CONTROL_CHARACTER.search(decoded) else None
