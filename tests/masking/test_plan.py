import base64
import hashlib
import json
from typing import get_args
from urllib.parse import quote

import pytest

from planfilter import PlanError, filter_plan
from planfilter.masking.components import extract_components
from planfilter.masking.decoding import decode_base64_spans
from planfilter.render.formats import Format
from tests.support.builders import (
    AWS,
    REPLACE,
    make_data_source,
    make_entry,
    make_noise_change,
    make_plan,
    make_policy,
    make_real_change,
)
from tests.support.workspace import run_cli

OLD, NEW = "CANARY-old", "CANARY-new"
AWKWARD = 'CANARY "<é>"\n'


def make_secret_change(before, after, marks, kind="terraform_data", **options):
    return make_entry(kind, before, after, before_sensitive=marks, after_sensitive=marks, **options)


def make_changed_secret(**options):
    return make_secret_change({"input": OLD}, {"input": NEW}, {"input": True}, **options)


def make_copy(copy, value=NEW):
    return make_secret_change({"input": OLD, "copy": "{}"}, {"input": value, "copy": copy}, {"input": True})


def make_literal(value=NEW):
    return {"constant_value": value}


def make_configuration(*entries, provider=None, variables=None, **module):
    providers = {"aws": {"name": "aws", "full_name": AWS, "expressions": provider or {}}}
    return make_plan(
        *entries, variables=variables or {}, configuration={"provider_config": providers, "root_module": module}
    )


def make_block(kind, **expressions):
    return [{"address": f"{kind}.this", "type": kind, "provider_config_key": "aws", "expressions": expressions}]


def make_state(**values):
    return {"format_version": "1.0", "values": {"root_module": {}, **values}}


def make_output(before, after, **marks):
    return {"o": {"actions": ["update"], "before": before, "after": after, **marks}}


MARKED_SOURCE = make_data_source("aws_ssm_parameter", {"value": NEW}) | {"sensitive_values": {"value": True}}
UNTARGETED = {"root_module": {"child_modules": [{"resources": [MARKED_SOURCE | {"mode": "managed"}]}]}}
ACTION = {"address": "action.a.b", "config_values": {"m": {NEW: OLD}}, "config_sensitive": {"m": True}}
ACTION["config_unknown"] = {"m": {NEW: False}}
SECRET_VARIABLE = {"v": {"sensitive": True, "default": OLD}}
PLANS = {
    "update": make_plan(make_changed_secret()),
    "replacement": make_plan(make_changed_secret(actions=REPLACE, replace_paths=[["input"]])),
    "create": make_plan(make_secret_change(None, {"input": NEW}, {"input": True}, actions=["create"])),
    "delete": make_plan(make_secret_change({"input": OLD}, None, {"input": True}, actions=["delete"])),
    "no-op": make_plan(make_secret_change({"input": OLD}, {"input": OLD}, {"input": True}, actions=["no-op"])),
    "whole object": make_plan(make_secret_change({"input": OLD}, {"input": NEW}, True)),
    "mark lost": make_plan(
        make_entry("terraform_data", {"input": OLD}, {"input": NEW}, before_sensitive={"input": True})
    ),
    "mark gained": make_plan(
        make_entry("terraform_data", {"input": OLD}, {"input": NEW}, after_sensitive={"input": True})
    ),
    "list member": make_plan(make_secret_change({"l": ["a", OLD]}, {"l": ["a", NEW]}, {"l": [False, True]})),
    "moved member": make_plan(
        make_entry(
            "a_b", {"l": [OLD]}, {"l": ["a", OLD]}, before_sensitive={"l": [True]}, after_sensitive={"l": [0, True]}
        )
    ),
    "added block": make_plan(make_secret_change({"l": []}, {"l": [{"a": 1, "key": NEW}]}, {"l": [{"key": True}]})),
    "map keys": make_plan(
        make_secret_change(
            {"m": {OLD: "a"}},
            {"m": {}},
            {"m": True},
            actions=REPLACE,
            replace_paths=[["m", OLD]],
            after_unknown={"m": {NEW: True}},
        )
    ),
    "noise": make_plan(
        make_secret_change(
            {"policy": make_policy(f"s3:{OLD}")},
            {"policy": make_policy([f"s3:{OLD}"])},
            {"policy": True},
            "aws_iam_policy",
        )
    ),
    "hazard": make_plan(
        make_secret_change(
            {"deployment": [{"container": [{"image": OLD}]}], "runtime": "a"},
            {"deployment": [{"container": [{"image": OLD}]}], "runtime": "b"},
            {"deployment": [{"container": [{"image": True}]}]},
            "google_app_engine_flexible_app_version",
        )
    ),
    "copy": make_plan(make_copy(NEW)),
    "copy within text": make_plan(make_copy(f"db://user:{NEW}@host")),
    "copy as a key": make_plan(make_copy({NEW: 1})),
    "copy within JSON": make_plan(make_copy(json.dumps({"a": AWKWARD}, ensure_ascii=False), AWKWARD)),
    "copy within ASCII JSON": make_plan(make_copy(json.dumps({"a": AWKWARD}), AWKWARD)),
    "import": make_plan(
        make_changed_secret(importing={"id": OLD}, generated_config=f'input = "{OLD}"', after_identity={"a": NEW})
    ),
    "drift": make_plan(make_real_change(), resource_drift=[make_changed_secret()]),
    "deferred": make_plan(deferred_changes=[{"reason": "unknown", "resource_change": make_changed_secret()}]),
    "data source": make_plan(make_real_change(), data=[MARKED_SOURCE]),
    "outside the target": make_plan(make_real_change(), prior_state=make_state(**UNTARGETED)),
    "output": make_plan(output_changes=make_output({OLD: 1}, {NEW: 1}, before_sensitive=True, after_sensitive=True)),
    "output made public": make_plan(output_changes=make_output(OLD, NEW, before_sensitive=True, after_sensitive=False)),
    "output copy": make_plan(make_changed_secret(), output_changes=make_output("a", NEW)),
    "state output": make_plan(
        prior_state=make_state(
            outputs={"o": {"sensitive": True, "value": {OLD: "a"}, "type": ["object", {OLD: "string"}]}}
        )
    ),
    "action": make_plan(action_invocations=[ACTION]),
    "deferred action": make_plan(deferred_action_invocations=[{"action_invocation": ACTION}]),
    "section of a later format": make_plan(make_changed_secret(), novel={"a": [NEW]}),
    "relevant key": make_plan(
        make_secret_change({"m": {OLD: "a"}}, {"m": {}}, {"m": True}),
        relevant_attributes=[{"resource": "terraform_data.this", "attribute": ["m", OLD]}],
    ),
    "remote state": make_plan(data=[make_data_source("terraform_remote_state", {"outputs": {"unused": NEW}})]),
    "unmarked variable": make_plan(variables={"v": {"value": NEW}}),
    "check": make_plan(
        make_changed_secret(), checks=[{"status": "fail", "instances": [{"problems": [{"message": f"bad {NEW}"}]}]}]
    ),
    "variable": make_plan(
        variables={"v": {"value": NEW}}, configuration={"root_module": {"variables": SECRET_VARIABLE}}
    ),
    "variable in default tags": make_plan(
        make_entry("aws_vpc", {"tags_all": {}}, {"tags_all": {"owner": NEW}}),
        variables={"v": {"value": NEW}},
        configuration={"root_module": {"variables": SECRET_VARIABLE}},
    ),
    "variable behind a mark": make_plan(make_changed_secret(), variables={"v": {"value": NEW}}),
    "variable for a write-only argument": make_configuration(
        variables={"v": {"value": NEW}}, resources=make_block("aws_ssm_parameter", value_wo={"references": ["var.v"]})
    ),
    "literal": make_configuration(make_changed_secret(), resources=make_block("terraform_data", input=make_literal())),
    "literal in ignore_changes": make_configuration(resources=make_block("aws_db_instance", password=make_literal())),
    "write-only literal": make_configuration(resources=make_block("aws_ssm_parameter", value_wo=make_literal())),
    "provider literal": make_configuration(
        provider={"token": make_literal(), "assume_role": [{"external_id": make_literal()}]}
    ),
    "output literal": make_configuration(outputs={"o": {"sensitive": True, "expression": make_literal()}}),
    "module input": make_configuration(
        module_calls={"m": {"expressions": {"v": make_literal()}, "module": {"variables": SECRET_VARIABLE}}}
    ),
}


@pytest.mark.parametrize("name", PLANS)
def test_no_secret_reaches_any_output(name):
    result = filter_plan(PLANS[name])
    for form in get_args(Format):
        assert "CANARY" not in result.summary(form)
    masked = result.cleaned()
    assert b"CANARY" not in masked
    assert b"CANARY" in result.cleaned(mask=False)
    assert filter_plan(masked).exit_code() == result.exit_code()


def get_masked_change(item):
    return json.loads(filter_plan(make_plan(item)).cleaned())["resource_changes"][0]["change"]


def test_a_changed_secret_still_reads_as_changed():
    change = get_masked_change(
        make_secret_change({"a": OLD, "b": "x", "c": 1}, {"a": NEW, "b": "x", "c": 2}, {"a": True, "b": True})
    )
    assert change["before"] == {"a": "(sensitive)", "b": "(sensitive)", "c": 1}
    assert change["after"] == {"a": "(sensitive, changed)", "b": "(sensitive)", "c": 2}


@pytest.mark.parametrize("value", ["abc", 1234, ["a"], {"k": "v"}], ids=str)
def test_short_secrets_are_masked_in_their_own_resource(value):
    assert get_masked_change(make_copy(value, value))["after"]["copy"] == "(sensitive, changed)"


def test_copies_are_found_among_many_secrets():
    many = [
        make_secret_change({"input": f"CANARY-{n}-x"}, {"input": None}, {"input": True}, name=f"n{n}")
        for n in range(50)
    ]
    assert (
        "CANARY" not in filter_plan(make_plan(*many, make_entry("a_b", {"x": ""}, {"x": "see CANARY-17-x!"}))).summary()
    )


def test_the_private_sections_are_left_out_unless_the_exact_plan_is_requested():
    text = make_configuration(make_noise_change(), variables={"v": {"value": "unmarked"}})
    result = filter_plan(text)
    assert json.loads(text).keys() - json.loads(result.cleaned()).keys() == {
        "variables",
        "configuration",
        "prior_state",
    }
    assert list(json.loads(result.cleaned(mask=False))) == list(json.loads(text))


@pytest.mark.parametrize("many", [0, 20, 200])
@pytest.mark.parametrize("value", ["CANARY1", "CANARY-of-middling-length", AWKWARD, "CANARY/é" * 20])
def test_copies_in_unchanged_resources_are_masked_at_any_offset(value, many):
    other_entries = [
        make_secret_change({"input": f"{n:0{6 + n % 20}}"}, None, {"input": True}, name=f"n{n}") for n in range(many)
    ]
    copies = [make_entry("a_b", *[{"x": "." * n + value}] * 2, name=f"c{n}", actions=["no-op"]) for n in range(9)]
    source = make_data_source("aws_ssm_parameter", {"value": value}) | {"sensitive_values": {"value": True}}
    assert b"CANARY" not in filter_plan(make_plan(*other_entries, *copies, data=[source])).cleaned()


@pytest.mark.parametrize("lead", ["", "a", "ab"])
def test_a_copy_is_masked_in_base64_and_in_a_url(lead):
    value = "CANARY/pass word"
    encoded = {"a": base64.b64encode(f"{lead}{value}!".encode()).decode(), "b": f"db://u:{quote(value, safe='')}@h"}
    text = make_plan(
        make_secret_change(None, {"input": value}, {"input": True}, actions=["create"]),
        make_entry("a_b", encoded, encoded),
    )
    assert json.loads(filter_plan(text).cleaned())["resource_changes"][1]["change"]["after"] == dict.fromkeys(
        "ab", "(sensitive)"
    )


def test_an_old_plan_of_an_unknown_provider_shows_no_text():
    item = make_entry("random_password", {"result": OLD}, {"result": NEW})
    text = make_plan(item, format_version="0.1").replace(b',"before_sensitive":{},"after_sensitive":{}', b"")
    assert b"CANARY" not in filter_plan(text).cleaned()


def test_the_masked_plan_carries_no_log_commands():
    text = "##[error]x ###[group] ##vso[task.complete] ##teamcity[x]"
    whole = make_plan(make_entry("a_b", {"x": ""}, {"x": text}), novel=text, checks=[{"address": {"to_display": text}}])
    masked = filter_plan(whole).cleaned()
    assert b"##" not in masked
    assert json.loads(masked) == {name: item for name, item in json.loads(whole).items() if name != "prior_state"}


def test_a_plan_without_marks_says_so_and_the_schema_guards_the_summary():
    item = make_entry("aws_db_instance", {"password": OLD}, {"password": NEW})
    text = make_plan(resource_changes=[item], format_version="0.1").replace(b',"before_sensitive":{}', b"")
    summary = filter_plan(text).summary()
    assert "too old to mark sensitive values" in summary
    assert "CANARY" not in summary


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"size": 1}, {"size": 1, "copy": "12345678"}),
        ({"size": 123, "after": {"size": 12345678}}, None),
    ],
)
def test_a_copy_is_found_in_an_object_that_only_starts_like_the_one_before_it(before, after):
    secret = make_secret_change({"input": "a"}, {"input": "12345678"}, {"input": True})
    plan = json.loads(make_plan(secret, make_entry("a_b", before, after)))
    assert b"45678" not in filter_plan(json.dumps(plan, separators=(",", ":")).encode()).cleaned()


def test_hex_secrets_that_are_base64_by_chance_add_no_binary_components():
    secrets = [hashlib.md5(str(number).encode()).hexdigest() for number in range(2000)]
    assert any(list(decode_base64_spans(secret.encode())) for secret in secrets)
    assert all(component.isascii() for secret in secrets for component in extract_components(secret))


def test_an_ascii_line_of_an_encoded_secret_that_is_not_utf8_is_masked():
    script = base64.b64encode("#!/bin/sh\n# пароль базы\nDB=CANARY-line\n".encode("cp1251")).decode()
    plan = make_plan(
        make_secret_change({"input": "a"}, {"input": script}, {"input": True}),
        make_entry("a_b", {}, {"x": "CANARY-line"}),
    )
    assert b"CANARY" not in filter_plan(plan).cleaned()


def test_a_secret_is_masked_whatever_its_attribute_is_named():
    entry = make_secret_change({"clé": OLD}, {"clé": NEW}, {"clé": True})
    assert b"CANARY" not in filter_plan(make_plan(entry)).cleaned()


def test_invalid_text_beside_a_secret_is_rejected_before_anything_is_written():
    values = {"input": "", "note": "INVALID"}
    entry = make_secret_change(values, values, {"input": True}, actions=["no-op"])
    text = make_plan(*(make_real_change(f"r{number}") for number in range(100)), entry).replace(b"INVALID", b"\xff")
    chunks = []
    with pytest.raises(PlanError):
        filter_plan(text).write(chunks.append)
    assert not chunks


def test_stdout_is_masked_and_stderr_says_so_once():
    process = run_cli(stdin=PLANS["update"])
    assert b"CANARY" not in process.stdout + process.stderr
    assert process.stderr.count(b"sensitive values masked, and no variables, configuration or prior_state") == 1


def test_out_and_show_sensitive_are_exact_but_the_summary_is_not(tmp_path):
    shown, saved = (run_cli(*args, stdin=PLANS["update"]) for args in (["--show-sensitive"], ["-o", tmp_path / "o"]))
    assert shown.stdout == (tmp_path / "o").read_bytes() == PLANS["update"]
    assert b"CANARY" not in shown.stderr + saved.stderr


def test_explain_shows_no_secret():
    process = run_cli("explain", "*", stdin=b"\n".join(PLANS.values()))
    assert b"(sensitive)" in process.stdout
    assert b"CANARY" not in process.stdout + process.stderr
