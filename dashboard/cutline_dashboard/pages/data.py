"""What came in, how fast, what was set aside, and whether alerts got out."""

import polars as pl

from cutline.text.advice import capital
from cutline.text.format import amount, count
from cutline.text.status import data_facts
from cutline_dashboard.blocks import Block, Chart, Lead, Notice, Stat, Stats, Table
from cutline_dashboard.figures import style, timeline
from cutline_dashboard.pages.common import delays
from cutline_dashboard.scope import Scope

_RUNS = (
    "SELECT run, command, strftime(started_at, '%Y-%m-%d %H:%M') AS started_utc, as_of, status, "
    "seconds, files_read, rows_read FROM runs ORDER BY run DESC LIMIT 1000"
)
_ERRORS = (
    "SELECT max(run) AS last_run, message FROM notices WHERE level = 'error' AND model = $model "
    "GROUP BY message ORDER BY last_run DESC, message LIMIT 1000"
)
_REJECTED = (
    "SELECT batch, file, line, reason FROM rejected_rows WHERE model = $model "
    "ORDER BY batch DESC, line LIMIT 1000"
)
_DELIVERIES = (
    "SELECT destination, incident, event, strftime(sent_at, '%Y-%m-%d %H:%M') AS sent_utc, failure "
    "FROM deliveries ORDER BY run DESC LIMIT 1000"
)


def blocks(scope: Scope) -> list[Block]:
    model, as_of = scope.status, scope.snapshot.status.as_of
    page: list[Block] = [
        Lead(f"{capital(data_facts(model, as_of) or 'no scores yet')}.", "\n".join(model.notes)),
        Stats(
            [
                Stat("Latest scores", str(model.last_day or "None")),
                Stat("Latest settled day", str(model.last_settled_day or "None")),
                Stat("Rows set aside", f"{model.rows_rejected:,}"),
                Stat("Outcomes with no score", f"{model.outcomes_waiting:,}"),
            ]
        ),
    ]
    if model.last_day and scope.daily.height:
        mean = float(scope.daily["rows"].sum()) / scope.daily.height
        title = f"Volume averages {amount(mean)} rows{scope.units.per}"
        page += [
            Chart(title, "Rows scored, on days that have any.", timeline.volume(scope.daily)),
            _arrivals(scope),
        ]
    formats = {"rows_read": ",", "seconds": ".1f"}
    page.append(Table("runs", "Runs, of all models", scope.snapshot.frame(_RUNS), formats))
    if (errors := scope.frame(_ERRORS)).height:
        page.append(Table("errors", "Errors and refused files", errors))
    return [*page, *_set_aside(scope), _deliveries(scope)]


def _set_aside(scope: Scope) -> list[Block]:
    """Each bad row, under the name that its file has now."""
    if not scope.status.rows_rejected:
        return []
    names = {}
    for source in scope.snapshot.manifest(scope.name).sources.values():
        held = {sighting.digest: name for name, sighting in source.sightings.items()}
        present = source.present()
        for batch in (batch for batch in source.batches if batch.period is None):
            fate = "rewritten" if batch.paths[-1] in source.sightings else "gone"
            old = f"{batch.paths[-1]} ({fate} since)"
            names[batch.number] = held[batch.digest] if batch.number in present else old
    file = pl.col("batch").replace_strict(names, default=pl.col("file"), return_dtype=pl.String)
    rows = scope.frame(_REJECTED).select(file.alias("file"), "line", "reason")
    note = "Newest files first."
    if scope.status.rows_rejected > rows.height:
        note += f" These are {rows.height:,} of them; `cutline export rejected` has more."
    return [Table("rejected", "Rows set aside", rows, note=note)]


def _deliveries(scope: Scope) -> Block:
    if (deliveries := scope.snapshot.frame(_DELIVERIES)).height:
        return Table("deliveries", "Alerts sent and waiting", deliveries)
    if scope.snapshot.settings.notify_for(scope.name).urls:
        text = "`cutline test-alert` checks that one would arrive."
        return Notice("No alert has been needed yet", text)
    text = "Add urls under [notify] in cutline.toml to get them by chat or email."
    return Notice("Alerts go nowhere yet", text)


def _arrivals(scope: Scope) -> Block:
    curves = delays(scope)
    if "positives" not in curves:
        return Notice(
            "How fast outcomes arrive is not known yet",
            "It shows once the job has watched some arrive, or at once if you set time under "
            "outcomes.",
        )
    traces = [
        style.line(name.capitalize(), list(range(len(shares))), shares, colour, shape="hv")
        for name, colour in (("positives", style.POSITIVE), ("negatives", style.NEGATIVE))
        if (shares := list(curves[name].arrived) if name in curves else [])
    ]
    x, y = (
        style.titled("Days after scoring", rangemode="tozero"),
        {"tickformat": ".0%", "range": [0, 1.03]},
    )
    title = f"95% of positives arrive within {count(curves['positives'].age_by(0.95), 'day')}"
    return Chart(
        title,
        "For the whole model, allowing for days that are still young.",
        style.figure(traces, x=x, y=y, showlegend=True),
    )
