"""The plan as Terraform would have written it, had the provider suppressed the noise."""

from msgspec import Raw

from planfilter.classify.model import ClassifiedPlan
from planfilter.plan.editor import PlanEditor
from planfilter.plan.model import NULL, read_members, read_sliced_values
from planfilter.plan.sections import Tree
from planfilter.plan.writer import LazyRewrite
from planfilter.values import encode

_NO_OP, _EMPTY_OBJECT, _FALSE = Raw(b'["no-op"]'), Raw(b"{}"), Raw(b"false")


def _rewrite_as_no_op(text: Raw, _: None) -> bytes:
    entry: Tree = read_members(text)
    values = entry["change"] = read_members(entry["change"])
    values["actions"], values["after"] = _NO_OP, values["before"]
    if "after_unknown" in values:
        values["after_unknown"] = _EMPTY_OBJECT
    if "after_sensitive" in values:
        values["after_sensitive"] = values.get("before_sensitive", _EMPTY_OBJECT)
    return encode(entry)


def _restore_prior_values(text: Raw, entry: Raw) -> bytes:
    resource, change = read_members(text), read_sliced_values(entry)
    resource["values"] = change.before
    if "sensitive_values" in resource:
        resource["sensitive_values"] = _EMPTY_OBJECT if change.before_sensitive == NULL else change.before_sensitive
    return encode(resource)


def _has_work_left(classified_plan: ClassifiedPlan) -> bool:
    kept_changes = [
        change for change in (*classified_plan.changes, *classified_plan.drift) if change.verdict != "noise"
    ]
    has_actions = any(change.kinds != {"drift"} for change in kept_changes)
    return has_actions or bool(
        classified_plan.outputs
        or classified_plan.ignored_outputs
        or classified_plan.invocations
        or classified_plan.reads
    )


def drop_noise(editor: PlanEditor, classified_plan: ClassifiedPlan) -> bool:
    """Drop the noise of `classified_plan` in `editor`, and return whether there was any."""
    noise_changes = [change for change in classified_plan.changes if change.verdict == "noise"]
    noise_drift_indexes = {change.index for change in classified_plan.drift if change.verdict == "noise"}
    if noise_changes:
        entries = editor.open_entries("resource_changes")
        for change in noise_changes:
            entries[change.index] = LazyRewrite(change.entry, _rewrite_as_no_op)
        dropped = {change.header.address: change.entry for change in noise_changes}
        editor.add_planned_revision(
            lambda address, item: (
                LazyRewrite(item, _restore_prior_values, dropped[address]) if address in dropped else item
            )
        )
    if noise_drift_indexes:
        drift = editor.open_entries("resource_drift")
        drift[:] = [entry for index, entry in enumerate(drift) if index not in noise_drift_indexes]
        if not drift:
            del editor.sections["resource_drift"]  # Terraform leaves empty collections out.
    if (
        (noise_changes or noise_drift_indexes)
        and classified_plan.plan.applyable
        and not _has_work_left(classified_plan)
    ):
        editor.sections["applyable"] = _FALSE
    return bool(noise_changes or noise_drift_indexes)
