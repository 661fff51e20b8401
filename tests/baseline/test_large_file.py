"""A large baseline is parsed in pieces, and by the command in a child process."""

import pytest

from planfilter.baseline.file import parse_entries
from tests.baseline.recording import make_update
from tests.support.builders import make_plan
from tests.support.workspace import run_cli

ENTRY_COUNT = 6000
TABLE = '\n[[difference]]\naddress = "{}"\nidentity = {{ id = "one" }}\npath = "x"\nbefore = "1"\nafter = "2"\n'
ADDRESSES = [*(f"acme_thing.other_{number}" for number in range(ENTRY_COUNT - 1)), "acme_thing.this"]
TEXT = "version = 2\n" + "".join(map(TABLE.format, ADDRESSES))


def test_every_entry_is_read_in_order():
    assert [entry.address for entry in parse_entries(TEXT)] == ADDRESSES


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_header_within_a_long_note_starts_no_entry(newline):
    note = "[[difference]]\n" * 5000
    entries = parse_entries(f'{TEXT}note = """\n{note}"""\n{TABLE.format("a_b.last")}'.replace("\n", newline))
    assert [(entry.address, entry.note) for entry in entries[-2:]] == [("acme_thing.this", note), ("a_b.last", None)]
    assert len(entries) == ENTRY_COUNT + 1


@pytest.mark.parametrize(
    ("suffix", "message"),
    [
        ("note = ?\n", f"line {TEXT.count('\n') + 1} "),
        ("[other]\n", "unknown field `other`"),
        ("[version]\n", r"\$\.version"),
        ("recomputed = true\n", f"difference {ENTRY_COUNT} "),
        ("note = " + "[" * 100_000, "recursion"),
    ],
    ids=["syntax", "table", "version", "entry", "depth"],
)
def test_an_error_in_a_late_piece_is_located(suffix, message):
    with pytest.raises(ValueError, match=message):
        parse_entries(TEXT + suffix)


def test_the_command_applies_the_last_entry(tmp_path):
    (tmp_path / "baseline.toml").write_text(TEXT)
    exit_codes = [
        run_cli("--baseline", tmp_path / "baseline.toml", stdin=make_plan(make_update(1, after))).returncode
        for after in (2, 3)
    ]
    assert exit_codes == [0, 2]


def test_the_command_rejects_an_invalid_file_and_writes_no_plan(tmp_path):
    (tmp_path / "baseline.toml").write_text(TEXT + "recomputed = true\n")
    process = run_cli("--baseline", tmp_path / "baseline.toml", stdin=make_plan(make_update(1, 2)))
    assert (process.returncode, process.stdout) == (1, b"")
    assert f"baseline.toml: difference {ENTRY_COUNT} ".encode() in process.stderr
