"""Equivalent Google updates that are rejected, or that overwrite a value which the provider does not read back."""

import pytest

from planfilter.catalog.model import Case
from tests.support.rule_cases import build_case_plan, classify_first_change

REORDERED = ["a", "b"], ["b", "a"]
IAP_SECRET = {"iap": [{"oauth2_client_secret": "secret"}]}
AWS_SIGNING_KEY = {"security_settings": [{"aws_v4_authentication": [{"access_key": "secret"}]}]}
APP_ENGINE_TARGET = {"app_engine_http_target": [{"app_engine_routing": [{"version": "v1"}]}]}
RETRY_DEFAULTS = [{"min_backoff_duration": "5s", "max_backoff_duration": "3600s", "max_doublings": 5}]
DURATIONS = "60s", "60.0s"
TIMESTAMPS = "2030-01-01T01:00:00Z", "2030-01-01T02:00:00+01:00"
JSON_TEXTS = '{"a":1}', '{ "a": 1 }'
NETWORK_LINKS = "https://www.googleapis.com/compute/v1/projects/p/global/networks/n", "projects/p/global/networks/n"
ADDRESS_LINKS = (
    "https://www.googleapis.com/compute/v1/projects/p/regions/r/addresses/a",
    "projects/p/regions/r/addresses/a",
)
REORDERED_BLOCKS = [{"name": "a"}, {"name": "b"}], [{"name": "b"}, {"name": "a"}]
EXPIRATION = {"ttl": "60s", "expire_time": TIMESTAMPS[0]}
LOGGING_SETTINGS = {"logging_settings": [{"enable_interaction_logging": True}]}
MACHINE_FEATURES_UPDATE = "google_compute_instance.advanced_machine_features", ([{"threads_per_core": 0}], [])


def classify_update(at, values, arguments, siblings=None):
    """Return the verdict and the hazard ids when `at` changes between `values` on a resource with `arguments`.

    `siblings` are other arguments of the block that contains `at`.
    """
    case = Case(*values, at=at, resource=arguments, block=siblings or {})
    change = classify_first_change(build_case_plan("google", None, case))
    return change.verdict, {hazard.id for hazard, _ in change.hazards}


@pytest.mark.parametrize(
    ("at", "values", "arguments"),
    [
        ("google_network_connectivity_internal_range.overlaps", REORDERED, {"immutable": True}),
        ("google_network_connectivity_internal_range.exclude_cidr_ranges", REORDERED, {"immutable": True}),
        ("google_compute_backend_service.session_affinity", ("NONE", None), AWS_SIGNING_KEY),
        ("google_compute_region_backend_service.session_affinity", ("NONE", None), IAP_SECRET),
        ("google_cloud_scheduler_job.retry_config", (RETRY_DEFAULTS, []), APP_ENGINE_TARGET),
        ("google_cloud_run_v2_worker_pool.launch_stage", ("GA", None), {"scaling": [{"scaling_mode": "MANUAL"}]}),
    ],
)
def test_an_update_is_real_only_with_the_unsafe_arguments(at, values, arguments):
    assert classify_update(at, values, {}) == ("noise", set())
    assert classify_update(at, values, arguments)[0] == "real"


@pytest.mark.parametrize(
    ("at", "values", "arguments", "hazard_id"),
    [
        (
            "google_compute_backend_service.custom_request_headers",
            REORDERED,
            IAP_SECRET,
            "google-backend-credentials-resent",
        ),
        (
            "google_cloud_scheduler_job.time_zone",
            ("Etc/UTC", "UTC"),
            APP_ENGINE_TARGET,
            "google-scheduler-routing-resent",
        ),
    ],
)
def test_an_update_that_overwrites_an_unread_value_is_real(at, values, arguments, hazard_id):
    assert classify_update(at, values, arguments) == ("real", {hazard_id})


@pytest.mark.parametrize("acl", ["ACL_UNSPECIFIED", "ACL_DESTINATION_BUCKET_DEFAULT"])
@pytest.mark.parametrize(
    ("data_source", "expected"),
    [
        ({"aws_s3_data_source": [{"aws_access_key": [{"secret_access_key": "secret"}]}]}, "real"),
        ({"azure_blob_storage_data_source": [{"azure_credentials": [{"sas_token": "secret"}]}]}, "real"),
        ({"azure_blob_storage_data_source": [{"federated_identity_config": [{"client_id": "a"}]}]}, "real"),
        ({"aws_s3_data_source": [{"aws_access_key": [], "role_arn": "arn"}]}, "noise"),
    ],
)
def test_a_transfer_option_is_real_with_inline_credentials(acl, data_source, expected):
    specs = [[data_source | {"transfer_options": [{"metadata_options": [{"acl": value}]}]}] for value in (acl, None)]
    assert classify_update("google_storage_transfer_job.transfer_spec", specs, {})[0] == expected


@pytest.mark.parametrize(
    ("hazard_id", "at", "values", "arguments"),
    [
        (
            "router-key-resent",
            "compute_router.bgp.advertised_groups",
            REORDERED,
            {"md5_authentication_keys": [{"key": "k"}]},
        ),
        (
            "router-key-resent",
            "compute_router_peer.advertised_groups",
            REORDERED,
            {"md5_authentication_key": [{"key": "k"}]},
        ),
        (
            "backend-credentials-resent",
            "compute_backend_service.tls_settings.subject_alt_names",
            tuple([{"dns_name": name} for name in names] for names in REORDERED),
            {"iap": [{"oauth2_client_secret_wo_version": "1"}]},
        ),
        (
            "backend-credentials-resent",
            "compute_backend_service.session_affinity",
            ("NONE", None),
            {"iap": [{"oauth2_client_id_wo_version": "1"}]},
        ),
        ("nat-tier-resent", "compute_router_nat.udp_idle_timeout_sec", (30, None), {"auto_network_tier": "STANDARD"}),
        (
            "client-certificate-resent",
            "integrations_auth_config.override_valid_time",
            TIMESTAMPS,
            {"client_certificate": [{"ssl_certificate": "c"}]},
        ),
        ("apigee-key-generated", "apigee_developer_app.attributes", REORDERED_BLOCKS, {"api_products": ["a"]}),
        ("secret-expiration-conflict", "secret_manager_secret.topics", REORDERED_BLOCKS, EXPIRATION),
        ("secret-expiration-conflict", "secret_manager_regional_secret.version_destroy_ttl", DURATIONS, EXPIRATION),
        (
            "bigquery-transfer-secret-resent",
            "bigquery_data_transfer_config.params.query",
            ("SELECT 1", "SELECT 1\n"),
            {"data_source_id": "scheduled_query", "sensitive_params": [{"secret_access_key": "k"}]},
        ),
        (
            "desired-state-enforced",
            "colab_schedule.end_time",
            TIMESTAMPS,
            {"desired_state": "ACTIVE", "state": "PAUSED"},
        ),
        (
            "desired-state-enforced",
            "workbench_instance.labels",
            ({"a": "1"}, {}),
            {"effective_labels": {"a": "1"}, "desired_state": "ACTIVE", "state": "STOPPED"},
        ),
    ],
)
def test_an_update_is_noise_until_the_last_argument_is_set(hazard_id, at, values, arguments):
    safe_arguments = dict(list(arguments.items())[:-1])
    assert classify_update(f"google_{at}", values, safe_arguments) == ("noise", set())
    assert classify_update(f"google_{at}", values, arguments) == ("real", {f"google-{hazard_id}"})


@pytest.mark.parametrize(
    ("hazard_id", "at", "values", "siblings"),
    [
        (
            "uptime-credentials-resent",
            "monitoring_uptime_check_config.http_check.request_method",
            ("GET", None),
            {"auth_info": [{"password": "p"}]},
        ),
        (
            "uptime-credentials-resent",
            "monitoring_uptime_check_config.http_check.request_method",
            ("GET", None),
            {"mask_headers": True, "headers": {"a": "******"}},
        ),
        (
            "iap-secret-resent",
            "iap_settings.access_settings.oauth_settings.programmatic_clients",
            REORDERED,
            {"client_secret": "s"},
        ),
        (
            "iap-secret-resent",
            "iap_settings.access_settings.reauth_settings",
            tuple([{"max_age": age}] for age in DURATIONS),
            {"workforce_identity_settings": [{"oauth2": [{"client_secret": "s"}]}]},
        ),
        (
            "reasoning-engine-source-resent",
            "vertex_ai_reasoning_engine.spec.class_methods",
            JSON_TEXTS,
            {"source_code_spec": [{"inline_source": [{"source_archive": "a"}]}]},
        ),
        (
            "dialogflow-logging-resent",
            "dialogflow_cx_agent.advanced_settings.speech_settings",
            tuple([{"no_speech_timeout": timeout}] for timeout in DURATIONS),
            LOGGING_SETTINGS,
        ),
        (
            "dialogflow-connector-logging-resent",
            "dialogflow_cx_page.knowledge_connector_settings.trigger_fulfillment.messages",
            tuple([{"payload": text}] for text in JSON_TEXTS),
            {"advanced_settings": [LOGGING_SETTINGS]},
        ),
    ],
)
def test_an_update_is_real_if_its_block_has_an_unread_value(hazard_id, at, values, siblings):
    assert classify_update(f"google_{at}", values, {}, {}) == ("noise", set())
    assert classify_update(f"google_{at}", values, {}, siblings) == ("real", {f"google-{hazard_id}"})


def test_an_unread_value_outside_the_update_mask_is_harmless():
    arguments = {"http_check": [{"auth_info": [{"password": "p"}]}]}
    assert classify_update("google_monitoring_uptime_check_config.selected_regions", REORDERED, arguments) == (
        "noise",
        set(),
    )


@pytest.mark.parametrize(
    ("arguments", "expected_verdict"),
    [
        ({"current_status": "RUNNING"}, "real"),
        ({"current_status": "RUNNING", "allow_stopping_for_update": True}, "noise"),
        ({"current_status": "RUNNING", "desired_status": "TERMINATED"}, "noise"),
        ({"current_status": "TERMINATED"}, "noise"),
    ],
)
def test_an_update_is_real_if_it_may_not_stop_a_running_instance(arguments, expected_verdict):
    assert classify_update(*MACHINE_FEATURES_UPDATE, arguments)[0] == expected_verdict


@pytest.mark.parametrize(
    "resource_type", ["google_compute_per_instance_config", "google_compute_region_per_instance_config"]
)
@pytest.mark.parametrize(
    ("minimal_action", "expected"),
    [
        ("REPLACE", ("needless", {"google-managed-instance-recreated"})),
        ("NONE", ("noise", {"google-managed-instance-updated"})),
    ],
)
def test_minimal_action_decides_whether_a_managed_instance_is_rebuilt(resource_type, minimal_action, expected):
    at = f"{resource_type}.preserved_state.internal_ip.ip_address.address"
    assert classify_update(at, ADDRESS_LINKS, {"minimal_action": minimal_action}) == expected


@pytest.mark.parametrize("environment", ["flexible", "standard"])
@pytest.mark.parametrize(
    ("deployment", "expected_verdict"),
    [
        ({"zip": [{"source_url": "a"}]}, "real"),
        ({"files": [{"name": "a"}]}, "real"),
        ({"zip": [], "files": []}, "noise"),
    ],
)
def test_an_app_engine_update_is_real_if_it_deploys_unread_source(environment, deployment, expected_verdict):
    at = f"google_app_engine_{environment}_app_version.automatic_scaling.max_pending_latency"
    assert classify_update(at, DURATIONS, {"deployment": [deployment]})[0] == expected_verdict


def test_a_function_build_update_is_real_with_unread_source():
    at = "google_cloudfunctions2_function.build_config.docker_repository"
    values = "projects/p/locations/us-east1/repositories/gcf-artifacts", None
    arguments = {"project": "p", "location": "us-east1"}
    siblings = {"source": [{"storage_source": [{"bucket": "b", "object": "o"}]}]}
    assert classify_update(at, values, arguments, {}) == ("noise", {"google-function-redeployed"})
    expected_hazard_ids = {"google-function-redeployed", "google-function-source-resent"}
    assert classify_update(at, values, arguments, siblings) == ("real", expected_hazard_ids)


@pytest.mark.parametrize(
    ("revision_argument", "expected_verdict"), [("branch_name", "real"), ("tag_name", "real"), ("commit_sha", "noise")]
)
def test_function_build_update_is_real_if_the_source_revision_is_mutable(revision_argument, expected_verdict):
    at = "google_cloudfunctions2_function.build_config.docker_repository"
    values = "projects/p/locations/us-east1/repositories/gcf-artifacts", None
    siblings = {"source": [{"repo_source": [{revision_argument: "a"}]}]}
    assert classify_update(at, values, {"project": "p", "location": "us-east1"}, siblings)[0] == expected_verdict


@pytest.mark.parametrize(
    ("hazard_id", "at", "values", "arguments"),
    [
        ("composer-network-reattached", "composer_environment.config.node_config.network", NETWORK_LINKS, {}),
        ("schema-revision-committed", "pubsub_schema.definition", JSON_TEXTS, {"type": "AVRO"}),
    ],
)
def test_an_update_with_a_side_effect_is_noise_with_a_warning(hazard_id, at, values, arguments):
    assert classify_update(f"google_{at}", values, arguments) == ("noise", {f"google-{hazard_id}"})


@pytest.mark.parametrize("cluster_dns", ["PLATFORM_DEFAULT", "PROVIDER_UNSPECIFIED"])
def test_an_update_may_add_a_default_dns_config_but_not_remove_it(cluster_dns):
    at, default_blocks = "google_container_cluster.dns_config", [{"cluster_dns": cluster_dns}]
    assert classify_update(at, ([], default_blocks), {}) == ("noise", set())
    assert classify_update(at, (default_blocks, []), {}) == ("real", {"google-dns-config-removal-rejected"})


@pytest.mark.parametrize(
    ("default_options", "unset_options"),
    [
        ({"compression": "NONE"}, {"compression": ""}),
        ({"csv_options": [{"encoding": "UTF-8"}]}, {"csv_options": [{"encoding": ""}]}),
        ({"csv_options": [{"field_delimiter": ","}]}, {"csv_options": [{"field_delimiter": ""}]}),
    ],
)
@pytest.mark.parametrize(("autodetect", "expected_verdict"), [(False, "noise"), (True, "real")])
def test_setting_a_default_format_option_is_real_with_autodetect(
    default_options, unset_options, autodetect, expected_verdict
):
    blocks = [[options | {"autodetect": autodetect}] for options in (unset_options, default_options)]
    assert classify_update("google_bigquery_table.external_data_configuration", blocks, {})[0] == expected_verdict


def test_an_equivalent_update_that_sends_an_unread_container_image_is_real():
    at, values = "google_app_engine_flexible_app_version.handlers.login", ("LOGIN_OPTIONAL", None)
    deployment = {"deployment": [{"container": [{"image": "gcr.io/p/app:v1"}]}]}
    assert classify_update(at, values, {})[0] == "noise"
    verdict, hazard_ids = classify_update(at, values, deployment)
    assert verdict == "real"
    assert "google-app-engine-stale-image" in hazard_ids


@pytest.mark.parametrize("parent_type", ["folders", "organizations", "projects"])
@pytest.mark.parametrize(("planned_length", "expected_verdict"), [(250, "noise"), (251, "real")])
def test_padding_a_policy_binding_condition_beyond_250_characters_is_real(
    parent_type, planned_length, expected_verdict
):
    expression = "principal.subject == 'a@example.com'"
    values = expression, expression.ljust(planned_length)
    at = f"google_iam_{parent_type}_policy_binding.condition.expression"
    assert classify_update(at, values, {})[0] == expected_verdict
