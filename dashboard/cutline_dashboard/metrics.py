"""The history's headline figures in Prometheus's text format."""

from datetime import UTC

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from cutline.incidents.episode import KINDS
from cutline_dashboard.snapshot import Snapshot

_LAST_SUCCESS = "SELECT max(started_at) FROM runs WHERE command = 'run' AND status = 'ok'"


def metrics(snapshot: Snapshot | None) -> bytes:
    registry = CollectorRegistry()

    def gauge(name: str, help_text: str, *labels: str) -> Gauge:
        return Gauge(f"cutline_{name}", help_text, labels, registry=registry)

    success = gauge("last_success_timestamp_seconds", "When the last run with no error began.")
    threshold = gauge("threshold", "The cut in use.", "model")
    recommended = gauge("recommended_threshold", "The advised cut.", "model")
    excess = gauge("excess_cost_per_day", "What the advised cut would save a day.", "model")
    incidents = gauge("open_incidents", "Incidents that are open.", "model", "kind")
    if snapshot is None:
        return generate_latest(registry)
    if started := snapshot.frame(_LAST_SUCCESS).item():
        success.set(started.replace(tzinfo=UTC).timestamp())
    for model in snapshot.status.models:
        advice = model.recommended
        for metric, value in [
            (threshold, model.threshold),
            (recommended, advice.threshold),
            (excess, advice.saving),
        ]:
            if value is not None:
                metric.labels(model.model).set(value)
        for kind in sorted(set(KINDS.values())):
            incidents.labels(model.model, kind).set(sum(i.kind == kind for i in model.incidents))
    return generate_latest(registry)
