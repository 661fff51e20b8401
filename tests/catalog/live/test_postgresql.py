"""PostgreSQL's rules, decided by a real server."""

import json
import subprocess

from planfilter import filter_plan
from tests.catalog.live.harness import NAME, LiveCase, assign_names, check_cases, check_coverage
from tests.support.workspace import require_program

FUNCTION_TYPES = {
    "bigint": "INT8",
    "bit varying": "varbit(3)",
    "boolean": "bool",
    "character": "char(2)",
    "character varying[]": "VARCHAR(20) [3][]",
    "double precision": "float",
    "integer": "int",
    "numeric": "decimal(10, 2)",
    "real": "float4",
    "smallint": "int2",
    "text": "TEXT",
    "time with time zone": "timetz",
    "time without time zone": "time",
    "timestamp with time zone": "timestamptz(3)",
    "timestamp without time zone": "timestamp",
}
BASES = {
    "postgresql_database": {"name": NAME},
    "postgresql_default_privileges": {"role": NAME, "owner": "postgres", "database": "postgres", "schema": NAME},
    "postgresql_function": {"name": NAME, "returns": "integer", "body": "BEGIN RAISE 'unused'; END"},
    "postgresql_grant": {"role": NAME, "database": "postgres", "schema": NAME},
    "postgresql_publication": {"name": NAME},
    "postgresql_role": {"name": NAME},
}


def make_argument_case(rule_id, attribute, before, after, argument_type="text"):
    arguments = {"arg.name": "a", "arg.type": argument_type}
    return LiveCase(rule_id, f"postgresql_function.arg.{attribute}", before, after, arguments)


def make_privileges_case(resource_type, object_type, privileges, **arguments):
    rule_id = (
        "postgresql-all-privileges" if resource_type == "postgresql_grant" else "postgresql-all-default-privileges"
    )
    return LiveCase(
        rule_id, f"{resource_type}.privileges", privileges, ["ALL"], arguments | {"object_type": object_type}
    )


CASES = [
    LiveCase("postgresql-encoding-name", "postgresql_database.encoding", "UTF8", "utf-8"),
    LiveCase("postgresql-encoding-name", "postgresql_database.encoding", "UTF8", "Unicode"),
    LiveCase("postgresql-encoding-name", "postgresql_database.encoding", "LATIN9", "ISO_8859-15"),
    LiveCase("postgresql-encoding-name", "postgresql_database.encoding", "WIN1252", "Windows-1252"),
    *(make_argument_case("postgresql-type-name", "type", *names) for names in FUNCTION_TYPES.items()),
    LiveCase("postgresql-type-name", "postgresql_function.returns", "SETOF integer", "setof int4"),
    LiveCase("postgresql-type-name", "postgresql_function.returns", "trigger", "TRIGGER"),
    LiveCase(
        "postgresql-type-name", "postgresql_function.returns", "TABLE(a integer, b numeric)", "table (A int,b dec(5,2))"
    ),
    LiveCase("postgresql-identifier-case", "postgresql_function.language", "plpgsql", "PLPGSQL"),
    make_argument_case("postgresql-identifier-case", "name", "userid", "userId"),
    make_argument_case("postgresql-argument-mode", "mode", "IN", "in"),
    make_argument_case("postgresql-argument-mode", "mode", "INOUT", "inout", "integer"),
    make_argument_case("postgresql-argument-mode", "mode", "VARIADIC", "variadic", "text[]"),
    make_argument_case("postgresql-argument-default", "default", "'a'::text", "'a'"),
    make_argument_case("postgresql-argument-default", "default", "'{}'::jsonb", "'{}'", "jsonb"),
    make_argument_case("postgresql-argument-default", "default", "NULL::integer", "null", "integer"),
    make_argument_case("postgresql-argument-default", "default", "true", "TRUE", "boolean"),
    LiveCase(
        "postgresql-publication-order",
        "postgresql_publication.publish_param",
        ["insert", "update"],
        ["update", "insert"],
    ),
    *(
        LiveCase("postgresql-valid-until", "postgresql_role.valid_until", before, after)
        for before, after in [
            ("2099-01-02 03:00:00+00", "2099-01-02T04:00:00+01:00"),
            ("2099-01-02 03:00:00.5+00", "2099-01-02T03:00:00.500Z"),
            ("2099-01-02 03:00:00+00", "2099-01-02 03:00 UTC"),
            ("2099-01-02 00:00:00+00", "2099-01-02"),
            ("infinity", "Infinity"),
        ]
    ),
    make_privileges_case("postgresql_grant", "schema", ["CREATE", "USAGE"]),
    make_privileges_case("postgresql_grant", "database", ["CONNECT", "CREATE", "TEMPORARY"], schema=None),
    make_privileges_case("postgresql_grant", "sequence", ["SELECT", "UPDATE", "USAGE"], objects=["a_sequence"]),
    make_privileges_case("postgresql_grant", "table", ["ALL"], objects=["a_table"]),
    make_privileges_case("postgresql_default_privileges", "sequence", ["SELECT", "UPDATE", "USAGE"]),
    make_privileges_case("postgresql_default_privileges", "table", ["ALL"]),
]

# Each query returns the name of a case and a row. Object identifiers change in a replacement.
QUERIES = """
SELECT datname::text, to_jsonb(d) - 'oid' - 'datfrozenxid' - 'datminmxid' FROM pg_database d
UNION ALL SELECT proname, to_jsonb(pg_get_functiondef(oid)) FROM pg_proc WHERE proname LIKE 'live%'
UNION ALL SELECT pubname, to_jsonb(p) FROM pg_publication p
UNION ALL SELECT rolname, to_jsonb(r) FROM pg_roles r
UNION ALL SELECT pg_get_userbyid(grantee), to_jsonb(a) FROM pg_database, aclexplode(datacl) a
UNION ALL SELECT pg_get_userbyid(grantee), to_jsonb(a) FROM pg_namespace, aclexplode(nspacl) a
UNION ALL SELECT pg_get_userbyid(grantee), to_jsonb(a) FROM pg_class, aclexplode(relacl) a
UNION ALL SELECT pg_get_userbyid(grantee), to_jsonb(a) FROM pg_default_acl, aclexplode(defaclacl) a
"""


def run_sql(workspace, statements):
    command = [require_program("psql"), "--no-psqlrc", "--no-align", "--tuples-only", "--command", statements]
    return subprocess.run(command, env=workspace.env, stdout=subprocess.PIPE, check=True).stdout


def test_every_rule_has_a_live_case():
    check_coverage("postgresql", CASES, {})


def test_equivalent_changes_leave_the_catalog_unchanged(postgresql):
    def dump_objects(cases):
        rows = f"SELECT name, jsonb_agg(row ORDER BY row) FROM ({QUERIES}) AS rows (name, row) GROUP BY name"
        return json.loads(
            run_sql(postgresql, f"SELECT json_object_agg(name, dump) FROM ({rows}) AS dumps (name, dump)")
        )

    cases = assign_names(CASES)
    setup = "CREATE ROLE {0}; CREATE SCHEMA {0} CREATE TABLE a_table () CREATE SEQUENCE a_sequence;"
    run_sql(postgresql, "".join(setup.format(name) for name, case in cases.items() if case.at.endswith(".privileges")))
    check_cases(postgresql, BASES, cases, dump_objects)


def test_an_update_that_revokes_a_grant_option_is_real(postgresql):
    def write_configuration(schema_privileges, type_privileges):
        grant = {"role": "grantor", "database": "postgres", "schema": "grantor"}
        resources = {
            "postgresql_grant": {"a": grant | {"object_type": "schema", "privileges": schema_privileges}},
            "postgresql_default_privileges": {
                "a": grant | {"object_type": "type", "owner": "postgres", "privileges": type_privileges}
            },
        }
        postgresql.write({"main.tf.json": json.dumps({"resource": resources})})

    def count_grant_options():
        condition = "name = 'grantor' AND row -> 'is_grantable' = 'true'"
        return int(run_sql(postgresql, f"SELECT count(*) FROM ({QUERIES}) AS rows (name, row) WHERE {condition}"))

    run_sql(postgresql, "CREATE ROLE grantor; CREATE SCHEMA grantor")
    write_configuration(["CREATE", "USAGE"], ["USAGE"])
    postgresql.init({})
    postgresql.apply()
    run_sql(postgresql, "GRANT USAGE ON SCHEMA grantor TO grantor WITH GRANT OPTION")
    run_sql(postgresql, "ALTER DEFAULT PRIVILEGES IN SCHEMA grantor GRANT USAGE ON TYPES TO grantor WITH GRANT OPTION")
    assert count_grant_options() == 2

    write_configuration(["ALL"], ["ALL"])
    postgresql.plan()
    verdicts = [change.verdict for change in filter_plan(postgresql.show()).report().changes]
    postgresql.apply("tfplan")
    assert count_grant_options() == 0
    assert verdicts == ["real", "real"]
