"""Equivalent PostgreSQL updates that lose privileges which the plan does not show."""

import pytest

from tests.support.builders import make_entry, make_plan
from tests.support.rule_cases import classify_first_change

GRANT_OPTION_HAZARD = "postgresql-grant-option-overwritten"
TABLE_PRIVILEGES = ["DELETE", "INSERT", "MAINTAIN", "REFERENCES", "SELECT", "TRIGGER", "TRUNCATE", "UPDATE"]


@pytest.mark.parametrize(
    ("object_type", "privileges", "expected_ids"),
    [
        ("table", TABLE_PRIVILEGES, {GRANT_OPTION_HAZARD, "postgresql-grant-revokes-column-privileges"}),
        ("sequence", ["SELECT", "UPDATE", "USAGE"], {GRANT_OPTION_HAZARD}),
    ],
)
def test_a_grant_update_is_real_and_names_what_it_revokes(object_type, privileges, expected_ids):
    grant = {"object_type": object_type, "objects": ["a"]}
    entry = make_entry("postgresql_grant", grant | {"privileges": privileges}, grant | {"privileges": ["ALL"]})
    change = classify_first_change(make_plan(entry))
    assert all(difference.rules for difference in change.differences)
    assert (change.verdict, {hazard.id for hazard, _ in change.hazards}) == ("real", expected_ids)


@pytest.mark.parametrize(("roles", "expected"), [(["reader"], "real"), ([], "noise")])
def test_a_role_update_is_real_if_it_revokes_memberships(roles, expected):
    before, after = ({"roles": roles, "valid_until": value} for value in ("infinity", "Infinity"))
    assert classify_first_change(make_plan(make_entry("postgresql_role", before, after))).verdict == expected
