"""References to Google Cloud resources. A missing project or location is filled in, and never dropped."""

import re
from functools import cache

from planfilter.normalizers.base import Context, NormalizationError, normalizer
from planfilter.normalizers.queries import ProjectId, ProviderArgument
from planfilter.values import ABSENT, RECOMPUTED, Value, is_empty

_API = re.compile(r"https://(?:www|compute)\.googleapis\.com/compute/(?:v1|beta)/(?=projects/)")
# Prefixes that some APIs return and few accept.
_RESPONSE_ONLY_API = re.compile(
    r"(?:https://www\.googleapis\.com/compute/alpha|//compute\.googleapis\.com)?/(?=projects/)"
)
_COLLECTION = re.compile(r"(?:projects/[^/]+/)?(?:global|(regions|zones)/[^/]+)/([^/]+)")
_NAME = re.compile(r"[A-Za-z0-9][\w.~+%-]*", re.ASCII)
_split_template = cache(re.compile(r"\{(\w+)\}").split)
_ZONE = re.compile(r"([a-z]+-[a-z]+[0-9]+)-[a-z]")
_SERVICE = re.compile(r"(https:)?//([a-z]+)\.googleapis\.com/(v[0-9][a-z0-9]*/)?(projects/.+)")
_ACCEPTED_FORMS = ((None, None), ("https:", "v1/"))  # Schemes and versions: a full resource name, and a v1 URL.
_NUMBER = re.compile(r"[1-9][0-9]*")
_NUMBERED_PATH = re.compile(r"((?:(?:https:)?//[a-z.]+/(?:\w+/){0,2}?)?projects/)([1-9][0-9]*)(/.*)?")
_KEY_VERSION = re.compile(r"(projects/.+/cryptoKeys/[^/]+)/cryptoKeyVersions/[0-9]+")


def _require_provider_default(context: Context, name: str, state_value: str) -> None:
    """Decline unless the provider's default for `name`, which a replacement would use, equals `state_value`."""
    if name in ("region", "location"):
        zone = context.query_evidence(ProviderArgument("zone"))
        zone_default = match[1] if name == "region" and (match := _ZONE.fullmatch(zone)) else zone
        default = context.query_evidence(ProviderArgument("region")) or zone_default
    else:
        default = context.query_evidence(ProviderArgument(name))
    if default != state_value:
        raise NormalizationError(f"the plan does not show that the provider's {name} is the one in the state")


def _get_resource_scope(context: Context, name: str) -> str | None:
    """Return the resource's project, region, zone or location (`name`), from that attribute or else its id."""
    if value := context.get_setting(name):
        if context.get_argument(name) is RECOMPUTED and context.get_sibling(name) != value:
            _require_provider_default(context, name, value.rpartition("/")[2])
        return value.rpartition("/")[2]
    identifier = context.get_argument("id")
    if type(identifier) is not str or f"{name}s/" not in identifier or not identifier.startswith("projects/"):
        return None
    parts = identifier.split("/")
    return dict(zip(parts[::2], parts[1::2], strict=False)).get(f"{name}s")


def _resolve_placeholder(context: Context, name: str) -> str:
    """Return the value of the placeholder `name` in a link template. Decline if the resource has none."""
    value = _get_resource_scope(context, name)
    if name == "subnetwork_project":
        value = value or _get_resource_scope(context, "project")
    elif name == "region" and not value:
        value = _get_resource_scope(context, "zone") or _get_resource_scope(context, "location")
        value = zone[1] if (zone := _ZONE.fullmatch(value or "")) else value
    if not value:
        raise NormalizationError(f"the resource has no {name.rpartition('_')[2]} with which to resolve a short name")
    return value


def _expand_template(context: Context, template: str) -> str:
    """Return `template` with each `{placeholder}` replaced by the resource's value."""
    parts = list(_split_template(template))
    for index in range(1, len(parts), 2):
        parts[index] = _resolve_placeholder(context, parts[index])
    return "".join(parts)


@cache
def _parse_parent_template(template: str) -> tuple[tuple[str, ...] | None, bool]:
    """Return the scope and name of the Compute Engine collection in `template`, and whether it is only a project."""
    collection = _COLLECTION.match(template)
    return collection.groups() if collection else None, template.count("/") < 2


@normalizer("google_links.relative", str)
def strip_compute_prefix(text: str, context: Context) -> str:
    """Reduce a Compute Engine URL of any API version to its path from `projects/`."""
    match = _API.match(text) or (not context.planned and _RESPONSE_ONLY_API.match(text))
    return text[match.end() :] if match else text


@normalizer("google_links.resolve", str, argument=str)
def resolve_link(text: str, context: Context, template: str = "projects/{project}") -> str:
    """Expand a URL, partial path or bare name to its full path. The argument is a template for a name's parent."""
    template_collection, is_project = _parse_parent_template(template)
    is_compute = template_collection or is_project
    if is_compute:
        text = strip_compute_prefix(text, context)
    if (
        template_collection
        and context.planned
        and (collection := _COLLECTION.match(text))
        and collection.groups() != template_collection
    ):
        raise NormalizationError("the provider keeps only the last part of a path into another scope or collection")
    if is_compute and text.startswith(("global/", "regions/", "zones/")):
        template = "/".join(template.split("/")[:2])
    elif is_project or "/" in text or not _NAME.fullmatch(text):
        return text
    return f"{_expand_template(context, template)}/{text}"


@normalizer("google_links.provider_zone", str)
def require_provider_zone(text: str, context: Context) -> str:
    """Decline a planned bare name if the provider's default zone, which resolves it, differs from the block's."""
    if (
        context.planned
        and "/" not in text
        and context.query_evidence(ProviderArgument("zone")) not in ("", _get_resource_scope(context, "zone"))
    ):
        raise NormalizationError("the provider resolves a bare name in its default zone, which is not the block's")
    return text


@normalizer("google_links.service_path", str, argument=str)
def strip_service_prefix(text: str, context: Context, service: str) -> str:
    """Reduce a URL or full resource name of the service that the argument names to its path from `projects/`."""
    match = _SERVICE.fullmatch(text)
    if not match or match[2] != service or (context.planned and match.group(1, 3) not in _ACCEPTED_FORMS):
        return text
    return match[4]


@normalizer("google_links.project_number", str)
def resolve_project_number(text: str, context: Context) -> str:
    """Replace the project number at the start of a path with the project id that the plan shows for it."""
    match = _NUMBERED_PATH.fullmatch(text)
    return f"{match[1]}{context.query_evidence(ProjectId(match[2]))}{match[3] or ''}" if match else text


@normalizer("google_links.project", str)
def resolve_project(text: str, context: Context) -> str:
    """Like `project_number`, but the value may also be a bare project number."""
    return context.query_evidence(ProjectId(text)) if _NUMBER.fullmatch(text) else resolve_project_number(text, context)


@normalizer("google_links.key_in_use", str)
def strip_state_key_version(text: str, context: Context) -> str:
    """Treat a Cloud KMS key version in the state as its key."""
    match = _KEY_VERSION.fullmatch(text)
    return match[1] if match and not context.planned else text


@normalizer("google_links.own_project", whole=True)
def drop_resource_project(value: Value, context: Context) -> Value:
    """Treat the resource's own project as unset."""
    return ABSENT if is_empty(value) or value == _resolve_placeholder(context, "project") else value


@normalizer("google_links.default", argument=str, whole=True, defaults=True)
def drop_templated_default(value: Value, context: Context, template: str) -> Value:
    """Treat a value as unset if it equals the argument, a template filled in from the resource's attributes."""
    return ABSENT if is_empty(value) or value == _expand_template(context, template) else value


@normalizer("google_links.sql_instance", str)
def qualify_sql_instance(text: str, context: Context) -> str:
    """Expand a bare Cloud SQL instance name to `project:name`."""
    return f"{_resolve_placeholder(context, 'project')}:{text}" if _NAME.fullmatch(text) else text
