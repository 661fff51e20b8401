"""Equivalent AWS and Azure updates that fail, rebuild something or interrupt a service."""

import base64
import gzip

import pytest

from planfilter.catalog.model import Case, Hazard
from tests.catalog.azure_update_cases import AZURE_UPDATES
from tests.support.rule_cases import build_case_plan, classify_first_change, load_bindings

SUBNET_ID = "/subscriptions/s/resourceGroups/rg/providers/Microsoft.Network/virtualNetworks/v/subnets/a"
RESOURCE_ID = SUBNET_ID, SUBNET_ID.replace("/rg/", "/RG/")
IPV6_RANGE = "2001:db8::/64", "2001:DB8:0::/64"
ORDER = ["a", "b"], ["b", "a"]
NAME_ORDER = [{"name": "a"}, {"name": "b"}], [{"name": "b"}, {"name": "a"}]
EXPLICIT_SUBNET = {"name": "a", "properties": {"networkSecurityGroup": {"id": "a"}, "routeTable": None}}
DISABLED_BLOCK_REMOVAL = [{"enabled": False}], []
TIMESTAMP = "2030-01-01T01:00:00Z", "2030-01-01T02:00:00+01:00"
LIFECYCLE_DATE = "2030-01-01T00:00:00Z", "2030-01-01T01:00:00+01:00"
OIDC_ACTIONS = [{"order": 1, "authenticate_oidc": [{"client_secret": "a"}]}, {"order": 2, "type": "forward"}]
JSON_TEXT = '{"a":1}', '{ "a": 1 }'
POLICY = tuple(f'{{"Statement":{{"Effect":"Allow","Action":"{action}"}}}}' for action in ("s3:Get*", "S3:get*"))
USER_DATA_UPDATE = (
    "aws_instance.user_data_base64",
    tuple(base64.b64encode(gzip.compress(b"#!/bin/sh\n", level, mtime=0)).decode() for level in (0, 9)),
)
REPLICATION_UPDATE = "aws_dms_replication_task.table_mappings", JSON_TEXT
CANARY_UPDATE = "aws_synthetics_canary.artifact_s3_location", ("bucket/a", "s3://bucket/a")
FLEET_UPDATE = "aws_appstream_fleet.vpc_config.subnet_ids", ORDER
SCHEDULE_UPDATE = "aws_scheduler_schedule.target.sqs_parameters", ([], [{"message_group_id": None}])
REVOCATION_UPDATE = (
    "aws_acmpca_certificate_authority.revocation_configuration.crl_configuration",
    DISABLED_BLOCK_REMOVAL,
)
SERVICES = [{"port_name": "a"}, {"port_name": "b"}]
SPOT_PRICE = "aws_autoscaling_group.mixed_instances_policy.instances_distribution.spot_max_price"
TIME_BUDGET = "azurerm_linux_virtual_machine_scale_set.extensions_time_budget"
COSMOS_UPDATE = (
    "azurerm_cosmosdb_sql_container.indexing_policy.included_path",
    ([{"path": "/a/?"}, {"path": "/*"}], [{"path": "/*"}, {"path": "/a/?"}]),
)
SCVMM = "azurerm_system_center_virtual_machine_manager_virtual_machine_instance"

# By hazard id: the attribute, its two equivalent values, and the arguments that the hazard's condition needs.
REBUILDS = {
    "aws-update-reassociates-ipv6-block": ("aws_subnet.ipv6_cidr_block", IPV6_RANGE, {}),
    "aws-update-refreshes-instances": (SPOT_PRICE, ("1.0", "1"), {"instance_refresh": [{"strategy": "Rolling"}]}),
    "aws-termination-policy-refreshes-instances": (
        "aws_autoscaling_group.termination_policies",
        ([], ["Default"]),
        {"instance_refresh": [{"triggers": ["termination_policies"]}]},
    ),
    "aws-update-switches-database": (
        "aws_db_instance.max_allocated_storage",
        (20, None),
        {"allocated_storage": 20, "blue_green_update": [{"enabled": True}]},
    ),
    "azure-pool-cycled": ("azurerm_kubernetes_cluster.default_node_pool.vnet_subnet_id", RESOURCE_ID, {}),
    "azure-scale-set-reimaged": (TIME_BUDGET, ("PT1H30M", "PT90M"), {}),
    "azure-pairing-broken": (
        "azurerm_servicebus_namespace_disaster_recovery_config.partner_namespace_id",
        RESOURCE_ID,
        {},
    ),
    "azure-snapshot-schedule-recreated": (
        "azurerm_data_share.snapshot_schedule.start_time",
        ("2030-01-01T00:00:00Z", "2030-01-01T01:00:00+01:00"),
        {},
    ),
}
TEMPLATE_UPDATE = "azurerm_resource_group_template_deployment.parameters_content", ("{}", "{ }")
INTERRUPTIONS = {
    "aws-update-deregisters-revision": (
        "aws_batch_job_definition.container_properties",
        JSON_TEXT,
        {"deregister_on_new_revision": True},
    ),
    "azure-template-redeployed": (*TEMPLATE_UPDATE, {}),
    "aws-update-interrupts-tunnel": ("aws_vpn_connection.tunnel2_replay_window_size", (1024, None), {}),
    "aws-update-interrupts-vpn": ("aws_vpn_connection.local_ipv6_network_cidr", IPV6_RANGE, {}),
    "aws-update-recreates-acl-entry": ("aws_network_acl.ingress.protocol", ("6", "tcp"), {}),
    "aws-update-revokes-range": ("aws_security_group.ingress.ipv6_cidr_blocks", [[text] for text in IPV6_RANGE], {}),
    "aws-ignored-ports-revoked": (
        "aws_security_group.ingress",
        [[{"protocol": "50", "from_port": 0, "to_port": port, "self": True}] for port in (0, 65535)],
        {},
    ),
    "aws-update-unassigns-address": ("aws_network_interface.ipv6_prefixes", [[text] for text in IPV6_RANGE], {}),
    "aws-update-stops-instance": (*USER_DATA_UPDATE, {}),
    "aws-update-stops-fleet": (*FLEET_UPDATE, {}),
    "aws-update-stops-replication": (*REPLICATION_UPDATE, {}),
    "aws-update-pauses-replication": (
        "aws_dms_endpoint.postgres_settings.heartbeat_schema",
        ("public", None),
        {"pause_replication_tasks": True},
    ),
    "aws-update-reboots-broker": (
        "aws_mq_broker.logs",
        ([{"general": False, "audit": "false"}], []),
        {"apply_immediately": True},
    ),
    "aws-update-stops-canary": (*CANARY_UPDATE, {"status": "RUNNING", "start_canary": True}),
    "aws-update-redeploys-apprunner-service": (
        "aws_apprunner_service.instance_configuration.memory",
        ("1024", "1 GB"),
        {},
    ),
    "aws-update-forces-deployment": ("aws_ecs_service.propagate_tags", ("NONE", None), {"force_new_deployment": True}),
    "aws-update-starts-deployment": (
        "aws_ecs_service.service_connect_configuration.service",
        (SERVICES, SERVICES[::-1]),
        {},
    ),
    "aws-update-needs-stopped-application": ("aws_emrserverless_application.type", ("Spark", "spark"), {}),
    "aws-update-redeploys-domain": (
        "aws_opensearch_domain.advanced_options",
        ({}, {"rest.action.multi.allow_explicit_index": "true"}),
        {},
    ),
    "aws-update-recreates-inline-policy": ("aws_iam_role.inline_policy.policy", POLICY, {}),
    "aws-update-runs-association": ("aws_ssm_association.sync_compliance", ("AUTO", None), {}),
    "aws-update-applies-pending-modifications": (
        "aws_db_instance.maintenance_window",
        ("mon:00:00-mon:03:00", "Mon:00:00-Mon:03:00"),
        {"apply_immediately": True},
    ),
    "aws-update-redeploys-express-service": (
        "aws_ecs_express_gateway_service.primary_container.environment",
        NAME_ORDER,
        {},
    ),
    "aws-update-replaces-compute-instances": (
        "aws_batch_compute_environment.compute_resources.instance_role",
        ("arn:aws:iam::111122223333:instance-profile/a", "a"),
        {"arn": "arn:aws:batch:us-east-1:111122223333:compute-environment/a"},
    ),
    "azure-machine-stopped": (
        "azurerm_linux_virtual_machine.additional_capabilities",
        ([{"ultra_ssd_enabled": False, "hibernation_enabled": False}], []),
        {},
    ),
    "azure-scale-set-upgraded": (TIME_BUDGET, ("PT1H30M", "PT90M"), {"upgrade_mode": "Rolling"}),
    "azure-gateway-stopped": ("azurerm_application_gateway.gateway_ip_configuration.subnet_id", RESOURCE_ID, {}),
    "azure-disk-machine-stopped": ("azurerm_managed_disk.disk_encryption_set_id", RESOURCE_ID, {}),
    "azure-scvmm-machine-stopped": (f"{SCVMM}.network_interface.virtual_network_id", RESOURCE_ID, {}),
    "azure-trigger-stopped": ("azurerm_data_factory_trigger_schedule.schedule.days_of_week", ORDER, {}),
    "azure-revision-created": ("azurerm_container_app.template.container.memory", ("1Gi", "1.0Gi"), {}),
}
# Without its arguments, each of these updates is harmless.
CONDITIONAL_AWS_FAILURES = {
    "aws-instance-restart-rejected": (*USER_DATA_UPDATE, {"disable_api_stop": True}),
    "aws-stopped-instance-started": (*USER_DATA_UPDATE, {"instance_state": "stopped"}),
    "aws-replication-status-overwritten": (*REPLICATION_UPDATE, {"status": "running"}),
    "aws-canary-status-overwritten": (*CANARY_UPDATE, {"status": "RUNNING"}),
    "aws-stopped-fleet-started": (*FLEET_UPDATE, {"state": "STOPPED"}),
    "aws-instance-store-erased": (*USER_DATA_UPDATE, {"ephemeral_block_device": [{"virtual_name": "ephemeral0"}]}),
    "aws-pending-authority-update-rejected": (*REVOCATION_UPDATE, {"enabled": True, "certificate": ""}),
    "aws-schedule-start-date-resent": (
        *SCHEDULE_UPDATE,
        {"start_date": "2020-01-01T00:00:00Z", "schedule_expression": "rate(1 hour)"},
    ),
    "aws-masked-parameter-sent": ("aws_cloudformation_stack.template_body", JSON_TEXT, {"parameters": {"Key": "****"}}),
    "aws-template-url-redeployed": (
        "aws_cloudformation_stack_set.managed_execution",
        ([{"active": False}], []),
        {"template_url": "https://example.com/a.json"},
    ),
    "aws-connection-secret-resent": (
        "aws_cloudwatch_event_connection.kms_key_identifier",
        ("arn:aws:kms:us-east-1:111122223333:key/12ab", "12ab"),
        {
            "arn": "arn:aws:events:us-east-1:111122223333:connection/a",
            "auth_parameters": [{"basic": [{"password": "a"}]}],
        },
    ),
    "aws-password-resent": ("aws_datasync_location_smb.subdirectory", ("/a/", "/a"), {"password": "a"}),
    "aws-destination-secret-resent": (
        "aws_kinesis_firehose_delivery_stream.server_side_encryption",
        DISABLED_BLOCK_REMOVAL,
        {"http_endpoint_configuration": [{"access_key": "a"}]},
    ),
    "aws-pipeline-token-resent": (
        "aws_codepipeline.variable",
        NAME_ORDER,
        {"stage": [{"action": [{"provider": "GitHub", "configuration": {"OAuthToken": "a"}}]}]},
    ),
    "aws-addon-conflicts-overwritten": (
        "aws_eks_addon.configuration_values",
        JSON_TEXT,
        {"resolve_conflicts_on_update": "OVERWRITE"},
    ),
    "aws-manual-compliance-reset": (
        "aws_ssm_association.targets.values",
        ORDER,
        {"sync_compliance": "MANUAL", "apply_only_at_cron_interval": True},
    ),
    "aws-catalog-permissions-overwritten": (
        "aws_glue_catalog.create_table_default_permissions.permissions",
        ORDER,
        {"overwrite_child_resource_permissions_with_default": "Accept"},
    ),
}
FAILURES = {
    **CONDITIONAL_AWS_FAILURES,
    "aws-saml-master-user-resent": (
        "aws_opensearch_domain_saml_options.saml_options",
        tuple([{"master_user_name": "a", "idp": [{"metadata_content": text}]}] for text in ("<a/>", "<a/>\n")),
        {},
    ),
    "aws-oidc-secret-resent": ("aws_lb_listener_rule.action", (OIDC_ACTIONS, OIDC_ACTIONS[::-1]), {}),
    "aws-template-parameter-resolved": (
        "aws_cloudformation_stack.template_body",
        ('{"a":"{{resolve:ssm:a}}"}', '{ "a": "{{resolve:ssm:a}}" }'),
        {},
    ),
    "aws-auto-mode-update-rejected": ("aws_eks_cluster.compute_config", DISABLED_BLOCK_REMOVAL, {}),
    "aws-msk-storage-update-rejected": (
        "aws_msk_cluster.broker_node_group_info.storage_info.ebs_storage_info.provisioned_throughput",
        DISABLED_BLOCK_REMOVAL,
        {},
    ),
    "aws-default-encryption-update-rejected": ("aws_dynamodb_table.server_side_encryption", DISABLED_BLOCK_REMOVAL, {}),
    "aws-global-primary-not-found": (
        "aws_elasticache_global_replication_group.primary_replication_group_id",
        ("main", "Main"),
        {},
    ),
    "aws-guardrail-order-inconsistent": ("aws_bedrock_guardrail.topic_policy_config.topics_config", NAME_ORDER, {}),
    "aws-empty-key-material-imported": ("aws_kms_external_key.valid_to", TIMESTAMP, {}),
    "aws-key-expiration-times-out": ("aws_kms_external_key.valid_to", TIMESTAMP, {"key_material_base64": "YQ=="}),
    "aws-lifecycle-date-times-out": ("aws_s3_bucket_lifecycle_configuration.rule.expiration.date", LIFECYCLE_DATE, {}),
    "aws-web-acl-data-protection-omitted": (
        "aws_wafv2_web_acl_rule.statement.geo_match_statement.country_codes",
        ORDER,
        {},
    ),
    "aws-respelled-cidr-block-deleted": (
        "aws_route53_cidr_location.cidr_blocks",
        tuple([text] for text in IPV6_RANGE),
        {},
    ),
    "aws-msk-empty-monitoring": ("aws_msk_cluster.logging_info", ([], [{"broker_logs": [{"s3": []}]}]), {}),
    "aws-document-version-name-reused": (
        "aws_ssm_document.content",
        JSON_TEXT,
        {"document_format": "JSON", "document_type": "Command", "version_name": "1.0"},
    ),
    "azapi-omitted-children-deleted": (
        "azapi_resource.location",
        ("westeurope", "West Europe"),
        {"type": "Microsoft.Network/routeTables@2025-01-01"},
    ),
    "azapi-subnet-associations-removed": (
        "azapi_resource.location",
        ("westeurope", "West Europe"),
        {"type": "Microsoft.Network/virtualNetworks/subnets@2024-05-01"},
    ),
    "azapi-secret-resent": (
        "azapi_resource.location",
        ("westeurope", "West Europe"),
        {"body": {"properties": {"configuration": {"secrets": [{"name": "a", "value": "b"}]}}}},
    ),
    "azapi-management-group-name-sent": (
        "azapi_resource.location",
        ("westeurope", "West Europe"),
        {
            "type": "Microsoft.Management/managementGroups/settings@2023-04-01",
            "body": {"properties": {"defaultManagementGroup": "a"}},
        },
    ),
    "azapi-site-config-resent": (
        "azapi_resource.location",
        ("westeurope", "West Europe"),
        {"body": {"properties": {"siteConfig": {"ipSecurityRestrictions": [{"ipAddress": "192.0.2.0/24"}]}}}},
    ),
    "azuread-authentication-strength-removed": (
        "azuread_conditional_access_policy.grant_controls",
        ([{"operator": "AND", "built_in_controls": []}], []),
        {"session_controls": [{"sign_in_frequency": 1}]},
    ),
    "azuread-assignment-policy-overwritten": (
        "azuread_access_package_assignment_policy.requestor_settings.requestor",
        ([{"object_id": "a"}, {"object_id": "b"}], [{"object_id": "b"}, {"object_id": "a"}]),
        {"question": [{"sequence": 1}]},
    ),
    "azapi-referenced-secret-overwritten": (
        "azapi_resource.location",
        ("westeurope", "West Europe"),
        {"body": {"properties": {"configuration": {"registries": [{"passwordSecretRef": "a"}]}}}},
    ),
    "azapi-versioned-secret-omitted": (
        "azapi_resource.location",
        ("westeurope", "West Europe"),
        {"type": "Microsoft.App/containerApps@2025-01-01", "sensitive_body_version": {"properties": "1"}},
    ),
    "azure-maintenance-start-date-omitted": (
        "azurerm_kubernetes_cluster.maintenance_window_auto_upgrade.utc_offset",
        ("+00:00", None),
        {"maintenance_window_node_os": [{"start_date": "2099-01-01T00:00:00Z"}]},
    ),
    "azure-peering-synchronized": ("azurerm_virtual_network_peering.local_subnet_names", ORDER, {}),
    "azure-conflict-policy-omitted": (*COSMOS_UPDATE, {"conflict_resolution_policy": [{"mode": "Custom"}]}),
    "azure-named-value-resent": ("azurerm_api_management_named_value.tags", (["a", "b"], ["b", "a"]), {"secret": True}),
    "azure-delivery-secret-resent": (
        "azurerm_eventgrid_event_subscription.advanced_filter.string_in.values",
        (["a", "b"], ["b", "a"]),
        {"delivery_property": [{"secret": True}]},
    ),
    "azure-template-not-idempotent": (*TEMPLATE_UPDATE, {"deployment_mode": "Complete"}),
    "azapi-revision-suffix-reused": (
        "azapi_resource.location",
        ("westeurope", "West Europe"),
        {"body": {"properties": {"template": {"revisionSuffix": "v1"}}}},
    ),
}
CASES = FAILURES | REBUILDS | INTERRUPTIONS


def classify_update(at, values, arguments):
    """Return the verdict, and the ids of the hazards that fire, when the attribute `at` changes between `values`."""
    change = classify_first_change(
        build_case_plan(at.partition("_")[0], None, Case(*values, at=at, resource=arguments))
    )
    return change.verdict, {hazard.id for hazard, _ in change.hazards}


@pytest.mark.parametrize("hazard_id", CONDITIONAL_AWS_FAILURES)
def test_aws_update_is_noise_without_the_arguments_of_its_hazard(hazard_id):
    at, values, arguments = CONDITIONAL_AWS_FAILURES[hazard_id]
    verdict, hazard_ids = classify_update(at, values, {"arn": arguments.get("arn")})
    assert verdict == "noise" and hazard_id not in hazard_ids


@pytest.mark.parametrize(
    ("at", "values", "arguments"),
    [
        ("aws_lb_listener_rule.condition.host_header.values", (["a"], ["A"]), {"action": OIDC_ACTIONS}),
        (*REVOCATION_UPDATE, {"enabled": True, "certificate": "a"}),
        (*SCHEDULE_UPDATE, {"start_date": "", "schedule_expression": "rate(1 hour)"}),
        (*SCHEDULE_UPDATE, {"start_date": "2020-01-01T00:00:00Z", "schedule_expression": "at(2030-01-01T00:00:00)"}),
        ("aws_s3_bucket_lifecycle_configuration.rule.transition.date", LIFECYCLE_DATE[::-1], {}),
        ("aws_eks_addon.configuration_values", JSON_TEXT, {"resolve_conflicts_on_update": "PRESERVE"}),
        ("aws_opensearch_domain_saml_options.saml_options.idp.metadata_content", ("<a/>", "<a/>\n"), {}),
        ("aws_datasync_location_smb.tags", ({}, {"a": "b"}), {"tags_all": {"a": "b"}, "password": "a"}),
    ],
)
def test_aws_update_that_avoids_the_harmful_request_is_noise(at, values, arguments):
    assert classify_update(at, values, arguments) == ("noise", set())


@pytest.mark.parametrize(
    ("arguments", "expected_verdict"),
    [
        ({"instance_lifecycle": "spot"}, "real"),
        ({"instance_lifecycle": "", "instance_state": "running", "disable_api_stop": False}, "noise"),
        ({"ephemeral_block_device": [{"virtual_name": "ephemeral0", "no_device": True}]}, "noise"),
    ],
)
def test_user_data_update_is_noise_only_if_the_instance_restarts_safely(arguments, expected_verdict):
    assert classify_update(*USER_DATA_UPDATE, arguments)[0] == expected_verdict


@pytest.mark.parametrize(
    ("update", "start_argument", "statuses"),
    [
        (REPLICATION_UPDATE, "start_replication_task", ("running", "stopped")),
        (CANARY_UPDATE, "start_canary", ("RUNNING", "STOPPED")),
    ],
)
def test_update_is_real_if_status_differs_from_the_start_argument(update, start_argument, statuses):
    verdicts = [
        classify_update(*update, {"status": status, start_argument: should_start})[0]
        for status in statuses
        for should_start in (True, False)
    ]
    assert verdicts == ["noise", "real", "real", "noise"]


@pytest.mark.parametrize("hazard_id", CASES)
def test_a_hazard_fires_and_decides_the_verdict(hazard_id):
    expected = "real" if hazard_id in FAILURES else "needless" if hazard_id in REBUILDS else "noise"
    implied_ids = {
        "azure-template-not-idempotent": {"azure-template-redeployed"},
        "aws-replication-status-overwritten": {"aws-update-stops-replication"},
        "aws-canary-status-overwritten": {"aws-update-stops-canary"},
        "aws-stopped-fleet-started": {"aws-update-stops-fleet"},
    }.get(hazard_id, set())
    if CASES[hazard_id][:2] == USER_DATA_UPDATE:
        implied_ids = {"aws-update-stops-instance"}
    assert classify_update(*CASES[hazard_id]) == (expected, {hazard_id} | implied_ids)


@pytest.mark.parametrize(
    ("resource_type", "properties", "expected_verdict"),
    [
        ("virtualNetworks@2023-06-01", {}, "real"),
        ("virtualNetworks@2023-06-01", {"subnets": [EXPLICIT_SUBNET]}, "noise"),
        ("virtualNetworks@2024-05-01", {"subnets": [EXPLICIT_SUBNET, {"name": "b"}]}, "real"),
        ("virtualNetworks@2024-05-01", {"subnets": [{"properties": {"routeTable": {"id": "a"}}}]}, "real"),
        ("virtualNetworks@2023-09-01", {}, "noise"),
        ("virtualNetworks/subnets@2023-06-01", {"networkSecurityGroup": {"id": "a"}}, "real"),
        ("virtualNetworks/subnets@2023-06-01", {"networkSecurityGroup": {"id": "a"}, "routeTable": None}, "noise"),
        ("routeTables@2025-01-01", {"routes": [{"name": "a"}]}, "noise"),
        ("networkSecurityGroups@2025-01-01", {}, "real"),
        ("networkSecurityGroups@2025-01-01", {"securityRules": [{"name": "a"}]}, "noise"),
    ],
)
def test_azapi_update_is_real_if_it_deletes_omitted_child_resources(resource_type, properties, expected_verdict):
    arguments = {"type": f"Microsoft.Network/{resource_type}", "body": {"properties": properties}}
    verdict, _ = classify_update("azapi_resource.location", ("westeurope", "West Europe"), arguments)
    assert verdict == expected_verdict


@pytest.mark.parametrize(
    ("properties", "expected_verdict"),
    [
        ({"configuration": {"secrets": [{"name": "a", "keyVaultUrl": "b"}]}}, "noise"),
        ({"sslCertificates": [{"properties": {"keyVaultSecretId": "a"}}]}, "noise"),
        ({"sslCertificates": [{"properties": {"data": "a"}}]}, "real"),
        ({"trustedRootCertificates": [{"properties": {"keyVaultSecretId": "a"}}]}, "noise"),
        ({"trustedRootCertificates": [{"properties": {"data": "a"}}]}, "real"),
        ({"authenticationCertificates": [{"properties": {"data": "a"}}]}, "real"),
        ({"siteConfig": {"appSettings": []}}, "real"),
        ({"servicePrincipalProfile": {"secret": "a"}}, "real"),
        ({"windowsProfile": {"adminPassword": "a"}}, "real"),
        ({"administratorLoginPassword": "a"}, "real"),
        ({"protectedSettings": {"a": "b"}}, "real"),
    ],
)
def test_azapi_update_is_real_if_it_sends_an_inline_secret(properties, expected_verdict):
    arguments = {"body": {"properties": properties}}
    assert classify_update("azapi_resource.location", ("westeurope", "West Europe"), arguments)[0] == expected_verdict


@pytest.mark.parametrize(("function", "expected_verdict"), [("newGuid", "real"), ("utcNow", "real"), ("pi", "noise")])
def test_template_update_is_real_if_a_function_is_nondeterministic(function, expected_verdict):
    arguments = {"template_content": f'{{"parameters":{{"a":{{"defaultValue":"[{function}()]"}}}}}}'}
    assert classify_update(*TEMPLATE_UPDATE, arguments)[0] == expected_verdict


@pytest.mark.parametrize(
    ("at", "parent", "disabled_child"),
    [
        ("aws_msk_cluster.logging_info", "broker_logs", {"s3": [{"enabled": False}]}),
        ("aws_msk_cluster.open_monitoring", "prometheus", {"jmx_exporter": [{"enabled_in_broker": False}]}),
    ],
)
def test_an_empty_msk_monitoring_block_may_be_removed_but_not_sent(at, parent, disabled_child):
    empty, disabled = [{parent: [{name: [] for name in disabled_child}]}], [{parent: [disabled_child]}]
    updates = (empty, []), ([], disabled), ([], empty), (disabled, empty)
    assert [classify_update(at, values, {})[0] for values in updates] == ["noise", "noise", "real", "real"]


@pytest.mark.parametrize(
    ("name", "expected"), [("revisionSuffix", "real"), ("secrets", "real"), ("serviceBinds", "noise")]
)
def test_a_revision_suffix_or_secret_is_found_in_a_json_body(name, expected):
    assert classify_update("azapi_resource.body", (f'{{"{name}":"v1"}}', f'{{ "{name}": "v1" }}'), {})[0] == expected


@pytest.mark.parametrize("hazard_id", [hazard_id for hazard_id, case in CASES.items() if case[2]])
def test_a_conditional_hazard_does_not_fire_without_its_arguments(hazard_id):
    at, values, _ = CASES[hazard_id]
    assert hazard_id not in classify_update(at, values, {})[1]


def test_every_hazard_has_a_case():
    entries = (binding.entry for family in ("aws", "azurerm", "azuread", "azapi") for binding in load_bindings(family))
    tested_ids = CASES.keys() | AZURE_UPDATES.keys()
    assert {entry.id for entry in entries if isinstance(entry, Hazard)} - tested_ids == set()


@pytest.mark.parametrize("window_name", ["maintenance_window_auto_upgrade", "maintenance_window_node_os"])
@pytest.mark.parametrize(("start_date", "expected_verdict"), [("2099-01-01T00:00:00Z", "real"), ("", "noise")])
def test_maintenance_window_update_is_real_if_it_omits_start_date(window_name, start_date, expected_verdict):
    values = [[{"start_date": start_date, "utc_offset": utc_offset}] for utc_offset in ("+00:00", None)]
    verdict, _ = classify_update(f"azurerm_kubernetes_cluster.{window_name}", values, {})
    assert verdict == expected_verdict


@pytest.mark.parametrize("resource_type", ["azapi_resource", "azapi_update_resource"])
@pytest.mark.parametrize(
    ("versions", "revision_suffix", "expected_hazard_ids"),
    [
        ({"properties.configuration.secrets": "1"}, None, {"azapi-versioned-secret-omitted"}),
        (None, "v1", {"azapi-revision-suffix-reused"}),
        (None, None, set()),
    ],
)
def test_container_app_hazards_cover_both_azapi_types(resource_type, versions, revision_suffix, expected_hazard_ids):
    template = {"revisionSuffix": revision_suffix}
    bodies = [
        {"properties": {"configuration": {"ingress": {"transport": transport}}, "template": template}}
        for transport in ("Auto", "auto")
    ]
    arguments = {"type": "Microsoft.App/containerApps@2025-01-01", "sensitive_body_version": versions}
    expected_verdict = "real" if expected_hazard_ids else "noise"
    assert classify_update(f"{resource_type}.body", bodies, arguments) == (expected_verdict, expected_hazard_ids)


@pytest.mark.parametrize(
    "references",
    [
        {"template": {"containers": [{"env": [{"secretRef": "a"}]}]}},
        {"template": {"initContainers": [{"env": [{"secretRef": "a"}]}]}},
        {"template": {"scale": {"rules": [{"name": "a", "custom": {"auth": [{"secretRef": "a"}]}}]}}},
        {"httpListeners": [{"properties": {"sslCertificate": {"id": "a"}}}]},
    ],
)
def test_azapi_update_is_real_if_body_does_not_define_a_referenced_secret(references):
    definitions = {
        "configuration": {"secrets": [{"keyVaultUrl": "a"}]},
        "sslCertificates": [{"properties": {"keyVaultSecretId": "a"}}],
    }
    update = "azapi_resource.location", ("westeurope", "West Europe")
    expected = "real", {"azapi-referenced-secret-overwritten"}
    assert classify_update(*update, {"body": {"properties": references}}) == expected
    assert classify_update(*update, {"body": {"properties": references | definitions}}) == ("noise", set())


@pytest.mark.parametrize(
    ("template_content", "expected_verdict"),
    [
        ('{"a":"[NewGuid()]"}', "real"),
        ('{"a":"[newguid()]"}', "real"),
        ('{"a":"[UtcNow()]"}', "real"),
        ('{"a":{"reference":{"secretName":"b"}}}', "real"),
        ('{"resources":[{"properties":{"templateLink":{"uri":"https://example.com/a.json"}}}]}', "real"),
        ('{"a":"[guid(resourceGroup().id)]"}', "noise"),
    ],
)
def test_template_update_is_real_if_the_template_is_not_idempotent(template_content, expected_verdict):
    at = "azurerm_resource_group_template_deployment.parameters_content"
    verdict, _ = classify_update(at, JSON_TEXT, {"template_content": template_content})
    assert verdict == expected_verdict


@pytest.mark.parametrize(("resolution_path", "expected_verdict"), [("/_ts", "noise"), ("/version", "real")])
def test_cosmos_update_is_real_with_a_non_default_conflict_path(resolution_path, expected_verdict):
    policy = {"mode": "LastWriterWins", "conflict_resolution_path": resolution_path}
    verdict, _ = classify_update(*COSMOS_UPDATE, {"conflict_resolution_policy": [policy]})
    assert verdict == expected_verdict


@pytest.mark.parametrize(("subject_type", "expected_verdict"), [("SingleUser", "noise"), ("RequestorManager", "real")])
def test_assignment_policy_update_is_real_if_a_manager_approves(subject_type, expected_verdict):
    at = "azuread_access_package_assignment_policy.requestor_settings.requestor"
    requestors = [{"object_id": "a"}, {"object_id": "b"}]
    stage = {"primary_approver": [], "alternative_approver": [{"subject_type": subject_type}]}
    verdict, _ = classify_update(
        at, (requestors, requestors[::-1]), {"approval_settings": [{"approval_stage": [stage]}]}
    )
    assert verdict == expected_verdict


@pytest.mark.parametrize(("ignore_null_property", "expected_verdict"), [(False, "noise"), (True, "real")])
def test_inline_subnet_update_is_real_if_a_null_association_is_not_read(ignore_null_property, expected_verdict):
    subnets = [EXPLICIT_SUBNET, EXPLICIT_SUBNET | {"name": "b"}]
    bodies = [{"properties": {"subnets": ordered_subnets}} for ordered_subnets in (subnets, subnets[::-1])]
    arguments = {"type": "Microsoft.Network/virtualNetworks@2024-05-01", "ignore_null_property": ignore_null_property}
    assert classify_update("azapi_resource.body", bodies, arguments)[0] == expected_verdict


def test_default_management_group_update_is_real_if_it_sends_the_bare_name():
    bodies = [
        {"properties": {"defaultManagementGroup": group}}
        for group in ("a", "/providers/Microsoft.Management/managementGroups/a")
    ]
    arguments = {"type": "Microsoft.Management/managementGroups/settings@2023-04-01"}
    verdicts = [classify_update("azapi_resource.body", values, arguments)[0] for values in (bodies, bodies[::-1])]
    assert verdicts == ["noise", "real"]
