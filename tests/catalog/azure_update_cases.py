"""Equivalent azurerm updates that trigger a hazard, by hazard id.

Each case has the attribute, its two values, the arguments that make the update harmful, and similar arguments that do
not. The last is None if the hazard has no condition.
"""

RESOURCE_ID = "/subscriptions/s/resourceGroups/rg", "/subscriptions/s/resourceGroups/RG"
RESOURCE_IDS = tuple([resource_id] for resource_id in RESOURCE_ID)
GUID = "0a1b2c3d-0000-4000-8000-00000000000f", "0A1B2C3D-0000-4000-8000-00000000000F"
VAULT_URL = "https://vault.vault.azure.net/secrets/Cert", "https://vault.vault.azure.net/secrets/cert"
HOST_NAME = "app.example.com", "App.Example.com"
JSON_TEXT = '{"a":1}', '{ "a": 1 }'
ORDER = ["a", "b"], ["b", "a"]
REGISTRY_ORDER = tuple([{"server": server} for server in servers] for servers in ORDER)
IDENTITY_TYPE = "SystemAssigned,UserAssigned", "SystemAssigned, UserAssigned"


def make_secret_case(at, values, name):
    """Return a case that is harmful only if the top-level argument `name` is not empty."""
    return at, values, {name: "secret"}, {name: ""}


def make_block_case(at, values, block_name, name):
    """Return a case that is harmful only if `name` is not empty in a block called `block_name`."""
    return at, values, {block_name: [{name: "secret"}]}, {block_name: [{name: ""}]}


REAL_UPDATES = {
    "azure-protected-settings-resent": [
        make_secret_case("virtual_machine_extension.settings", JSON_TEXT, "protected_settings"),
        make_block_case("virtual_machine_scale_set.health_probe_id", RESOURCE_ID, "extension", "protected_settings"),
        *(
            make_block_case(
                f"{kind}_virtual_machine_scale_set.extensions_time_budget",
                ("PT1H30M", "PT90M"),
                "extension",
                "protected_settings",
            )
            for kind in ("linux", "windows", "orchestrated")
        ),
    ],
    "azure-listener-certificate-resent": [
        make_block_case("application_gateway.ssl_certificate.key_vault_secret_id", VAULT_URL, "ssl_certificate", "data")
    ],
    "azure-backend-certificate-resent": [
        make_block_case(
            "application_gateway.trusted_root_certificate.key_vault_secret_id",
            VAULT_URL,
            "trusted_root_certificate",
            "data",
        )
    ],
    "azure-host-certificate-resent": [
        make_block_case("api_management_custom_domain.gateway.host_name", HOST_NAME, "portal", "certificate"),
        (
            "api_management.hostname_configuration.proxy.host_name",
            HOST_NAME,
            {"hostname_configuration": [{"scm": [{"certificate": "secret"}]}]},
            {"certificate": [{"encoded_certificate": "secret"}]},
        ),
    ],
    "azure-storage-key-resent": [
        make_block_case(
            "mssql_database.elastic_pool_id", RESOURCE_ID, "threat_detection_policy", "storage_account_access_key"
        ),
        make_secret_case(
            "mssql_server_extended_auditing_policy.storage_account_subscription_id", GUID, "storage_account_access_key"
        ),
        make_secret_case(
            "mssql_server_vulnerability_assessment.recurring_scans.emails", ORDER, "storage_container_sas_key"
        ),
        make_secret_case("log_analytics_storage_insights.storage_account_id", RESOURCE_ID, "storage_account_key"),
        make_block_case(
            "iothub_device_update_instance.diagnostic_storage_account.id",
            RESOURCE_ID,
            "diagnostic_storage_account",
            "connection_string",
        ),
    ],
    "azure-service-key-resent": [
        make_secret_case("api_management_redis_cache.redis_cache_id", RESOURCE_ID, "connection_string"),
        make_secret_case("iothub_endpoint_cosmosdb_account.subscription_id", GUID, "primary_key"),
        make_secret_case("cognitive_account.fqdns", ORDER, "custom_question_answering_search_service_key"),
        make_secret_case("bot_channels_registration.cmk_key_vault_url", VAULT_URL, "developer_app_insights_api_key"),
        make_block_case("security_center_automation.action.resource_id", RESOURCE_ID, "action", "trigger_url"),
    ],
    "azure-sql-password-resent": [
        make_secret_case(
            "synapse_workspace.customer_managed_key.user_assigned_identity_id",
            RESOURCE_ID,
            "sql_administrator_login_password",
        ),
        make_secret_case(
            "mssql_virtual_machine.sql_virtual_machine_group_id", RESOURCE_ID, "sql_connectivity_update_password"
        ),
    ],
    "azure-batch-credentials-resent": [
        (
            "batch_pool.identity.identity_ids",
            RESOURCE_IDS,
            arguments,
            {"mount": [{"azure_blob_file_system": [{"account_key": ""}], "cifs_mount": []}]},
        )
        for arguments in (
            {"user_accounts": [{"password": "secret"}]},
            {"start_task": [{"container": [{"registry": [{"password": "secret"}]}]}]},
            {"mount": [{"azure_file_share": [{"account_key": "secret"}]}]},
        )
    ],
    "azure-container-group-keys-resent": [
        (
            "container_group.identity.identity_ids",
            RESOURCE_IDS,
            {"container": [{"volume": [{"storage_account_key": "secret"}]}]},
            {"container": [{"volume": [{"empty_dir": True}]}]},
        )
    ],
    "azure-task-credentials-resent": [
        (
            "container_registry_task.identity.identity_ids",
            RESOURCE_IDS,
            {"registry_credential": [{"custom": [{"password": "secret"}]}]},
            {"registry_credential": [{"custom": [{"identity": "[system]"}]}]},
        )
    ],
    "azure-persistence-key-resent": [
        (
            "redis_cache.redis_configuration.storage_account_subscription_id",
            GUID,
            {"redis_configuration": [{"rdb_storage_connection_string": "AccountName=a;AccountKey=secret"}]},
            {"redis_configuration": [{"rdb_storage_connection_string": "https://a.blob.core.windows.net"}]},
        )
    ],
    "azure-git-credentials-resent": [
        make_block_case(
            "spring_cloud_configuration_service.repository.ca_certificate_id", RESOURCE_ID, "repository", "password"
        )
    ],
    "azure-secure-parameter-resent": [
        (
            "logic_app_workflow.identity.identity_ids",
            RESOURCE_IDS,
            {"parameters": {"a": "b"}, "workflow_parameters": {"a": '{"type":"SecureString"}'}},
            {"parameters": {"a": "b"}, "workflow_parameters": {"a": '{"type":"String"}'}},
        )
    ],
    "azure-empty-storage-key-sent": [
        (
            "function_app_flex_consumption.sticky_settings.app_setting_names",
            ORDER,
            {"storage_container_endpoint": "https://a.example.com/b"},
            {"storage_container_endpoint": "https://a.example.com/b", "storage_access_key": "secret"},
        )
    ],
    "azure-trigger-pipelines-dropped": [
        (
            "data_factory_trigger_schedule.schedule.days_of_week",
            ORDER,
            {"pipeline": [{"name": "a"}, {"name": "b"}]},
            {"pipeline": [{"name": "a"}]},
        )
    ],
    "azure-interface-associations-merged": [
        (
            "network_interface.ip_configuration.subnet_id",
            RESOURCE_ID,
            {"ip_configuration": [{"name": "a"}, {"name": "b"}]},
            {"ip_configuration": [{"name": "a"}]},
        )
    ],
    "azure-primary-identity-reassigned": [
        (
            "mssql_managed_instance.identity.type",
            IDENTITY_TYPE,
            {"identity": [{"identity_ids": ["a", "b"]}]},
            {"identity": [{"identity_ids": ["a"]}]},
        )
    ],
    "azure-conflict-policy-omitted": [
        (
            "cosmosdb_gremlin_graph.index_policy.indexing_mode",
            ("Consistent", "consistent"),
            {"conflict_resolution_policy": [{"mode": "Custom"}]},
            {"conflict_resolution_policy": [{"mode": "LastWriterWins", "conflict_resolution_path": "/_ts"}]},
        )
    ],
    "azure-event-retention-omitted": [
        (
            "eventhub.capture_description",
            ([{"enabled": False}], []),
            {"retention_description": [retention]},
            {"retention_description": [{"cleanup_policy": "Delete", "retention_time_in_hours": 48}]},
        )
        for retention in (
            {"cleanup_policy": "Delete", "retention_time_in_hours": 36},
            {"cleanup_policy": "Compact", "retention_time_in_hours": 24},
        )
    ],
    "azure-instant-restore-retention-omitted": [
        (
            "backup_policy_vm.backup.frequency",
            ("daily", "Daily"),
            {"instant_restore_retention_days": 5},
            {"instant_restore_retention_days": 2},
        )
    ],
    "azure-zero-sampling-omitted": [
        (
            "api_management_diagnostic.operation_name_format",
            ("", "Name"),
            {"sampling_percentage": 0},
            {"sampling_percentage": 5},
        )
    ],
    "azure-package-setting-deleted": [
        (
            f"{resource_type}.auth_settings",
            ([{"enabled": False}], []),
            {"builtin_logging_enabled": False},
            {"builtin_logging_enabled": False} | safe_arguments,
        )
        for resource_type, safe_arguments in (
            ("linux_function_app", {"vnet_image_pull_enabled": False}),
            ("linux_function_app_slot", {"app_settings": {"WEBSITE_RUN_FROM_PACKAGE": "1"}}),
        )
    ],
    "azure-internet-security-disabled": [
        (
            "express_route_connection.routing.associated_route_table_id",
            RESOURCE_ID,
            {"enable_internet_security": True, "internet_security_enabled": True},
            {"internet_security_enabled": True},
        )
    ],
    "azure-issuer-verification-disabled": [
        (
            "application_gateway.ssl_profile.trusted_client_certificate_names",
            ORDER,
            {"ssl_profile": [{"verify_client_cert_issuer_dn": True, "verify_client_certificate_issuer_dn": True}]},
            {"ssl_profile": [{"verify_client_certificate_issuer_dn": True}]},
        )
    ],
    "azure-insights-tags-omitted": [
        ("application_insights.workspace_id", RESOURCE_ID, {"tags": {"a": "b"}}, safe_arguments)
        for safe_arguments in ({"tags": {}}, {"tags": {"a": "b"}, "ip_masking_enabled": True})
    ],
    "azure-search-bypass-reset": [
        (
            "search_service.allowed_ips",
            (["192.0.2.1"], ["192.0.2.1/32"]),
            {"network_rule_bypass_option": "AzureServices"},
            safe_arguments,
        )
        for safe_arguments in (
            {"network_rule_bypass_option": "None"},
            {"network_rule_bypass_option": "AzureServices", "endpoint": "https://a.search.windows.net"},
        )
    ],
    "azure-pool-addresses-omitted": [("lb_backend_address_pool.virtual_network_id", RESOURCE_ID, {}, None)],
    "azure-lock-duration-timeout": [("servicebus_queue.lock_duration", ("PT1M", "PT60S"), {}, None)],
}
NEEDLESS_UPDATES = {
    "azure-cosmos-identity-recreated": [("cosmosdb_account.identity.type", IDENTITY_TYPE, {}, None)],
    "azure-dns-zone-group-recreated": [
        ("private_endpoint.private_dns_zone_group.private_dns_zone_ids", RESOURCE_IDS, {}, None)
    ],
    "azure-subscription-reassociated": [("management_group.subscription_ids", ([GUID[0]], [GUID[1]]), {}, None)],
}
WARNED_UPDATES = {
    "azure-app-restarted": [("linux_web_app.site_config.health_check_eviction_time_in_min", (10, None), {}, None)],
    "azure-address-space-truncated": [("local_network_gateway.address_space", ORDER, {}, None)],
    "azure-revision-suffix-omitted": [
        make_block_case("container_app.registry", REGISTRY_ORDER, "template", "revision_suffix")
    ],
}
AZURE_UPDATES = REAL_UPDATES | NEEDLESS_UPDATES | WARNED_UPDATES
