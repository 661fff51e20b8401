"""Editing the text of marked empty strings gives what decoding and masking the entry gives."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from planfilter import filter_plan
from planfilter.masking.index import SecretIndex
from tests.support.builders import make_entry, make_noise_change, make_plan, make_plan_document

MARKS = {"block": [{"password": True}]}
LEAVES = st.tuples(st.sampled_from(["", "", "", None, "open", [], False]), st.booleans())
KEYS = st.sampled_from(["password", "key", 'a"password', "<é>"])


def split_members(pairs):
    if isinstance(pairs, dict):
        return tuple({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    return tuple([pair[side] for pair in pairs] for side in (0, 1))


def build_objects(members):
    return st.dictionaries(KEYS, members, max_size=3).map(split_members)


SIDES = build_objects(
    st.recursive(
        LEAVES, lambda inner: build_objects(inner) | st.lists(inner, max_size=2).map(split_members), max_leaves=4
    )
)


def make_blank_change(password="", marks=MARKS, **options):
    before, after = ({"block": [{"password": password}], "size": size} for size in (1, 2))
    return make_entry("acme_thing", before, after, before_sensitive=marks, after_sensitive=marks, **options)


def get_blank_members(text):
    return SecretIndex(filter_plan(text).classified_plan.plan).get_blank_members("acme_thing.this")


def assert_masked_as_if_decoded(*entries, **sections):
    indented_text = json.dumps(make_plan_document(*entries, **sections), indent=1).encode()
    assert not get_blank_members(indented_text)
    cleaned = json.loads(filter_plan(make_plan(*entries, **sections)).cleaned())
    assert cleaned == json.loads(filter_plan(indented_text).cleaned())
    return cleaned


def test_a_marked_empty_string_is_masked_without_decoding():
    assert get_blank_members(make_plan(make_blank_change())).patterns == (b'"password":""',)
    cleaned = assert_masked_as_if_decoded(make_blank_change())
    assert cleaned["planned_values"]["root_module"]["resources"][0]["values"]["block"] == [{"password": "(sensitive)"}]


@given(SIDES, SIDES)
@example(({}, {}), ({"key": "", "a": {"key": "", "<é>": ""}}, {"key": True, "a": {"<é>": True}}))
def test_any_values_and_marks_are_masked_as_if_decoded(before, after):
    assert_masked_as_if_decoded(
        make_entry("acme_thing", before[0], after[0], before_sensitive=before[1], after_sensitive=after[1])
    )


def test_dropped_noise_keeps_its_empty_string_masked():
    entry = make_noise_change(before_sensitive={"description": True}, after_sensitive={"description": True})
    entry["change"]["before"]["description"] = entry["change"]["after"]["description"] = ""
    (change,) = [entry["change"] for entry in assert_masked_as_if_decoded(entry)["resource_changes"]]
    assert (change["actions"], change["after"]["description"]) == (["no-op"], "(sensitive)")


def make_copy_in_blank_change():
    entry = make_blank_change()
    entry["change"]["after"]["note"] = "a CANARY-value"
    secret = {"input": "CANARY-value"}
    return [entry, make_entry("terraform_data", None, secret, actions=["create"], after_sensitive={"input": True})]


@pytest.mark.parametrize(
    ("entries", "sections"),
    [
        (make_copy_in_blank_change(), {}),
        ([make_blank_change()], {"planned_values": make_plan_document(make_blank_change("CANARY"))["planned_values"]}),
        ([make_blank_change()], {"resource_drift": [make_blank_change("CANARY", {})]}),
        ([make_blank_change("CANARY", {})], {"resource_drift": [make_blank_change()]}),
        ([make_blank_change("CANARY", {}), make_blank_change(actions=["delete"], top={"deposed": "0a"})], {}),
    ],
    ids=["copy", "planned value", "unmarked drift", "marked drift", "deposed"],
)
def test_an_empty_string_does_not_leave_another_value_of_its_address_unmasked(entries, sections):
    assert "CANARY" not in json.dumps(assert_masked_as_if_decoded(*entries, **sections))
