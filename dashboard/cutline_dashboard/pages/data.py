"""What came in, how fast, what was set aside, and whether alerts got out."""

import numpy as np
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
        Lead(
            f"{capital(data_facts(model, as_of, scope.units) or 'no scores yet')}.",
            "\n".join(model.notes),
        ),
        Stats(
            [
                Stat("Latest scores", str(model.last_day or "None")),
                Stat(f"Latest settled {scope.units.period}", str(model.last_settled_day or "None")),
                Stat("Rows set aside", f"{model.rows_rejected:,}"),
                Stat("Outcomes with no score", f"{model.outcomes_waiting:,}"),
            ]
        ),
    ]
    if model.last_day and scope.daily.height:
        mean = float(scope.daily["rows"].sum()) / scope.daily.height
        title = f"Volume averages {amount(mean)} rows{scope.units.per}"
        page += [
            Chart(title, f"Rows scored{scope.units.per}.", timeline.volume(scope.daily)),
            *_arrivals(scope),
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


def _arrivals(scope: Scope) -> list[Block]:
    curves, colours = delays(scope), {"positives": style.POSITIVE, "negatives": style.NEGATIVE}
    if "positives" not in curves:
        fix = "It shows once the job has watched some arrive, or at once if you set outcomes.time."
        return [Notice("How fast outcomes arrive is not known yet", fix)]
    lines = [(name.capitalize(), each.arrived, colours[name]) for name, each in curves.items()]
    age = curves["positives"].settling_age
    when = f"within {count(age, 'day')}" if age else "on the day"
    delay = Chart(
        f"95% of positives arrive {when}",
        "For the whole model, allowing for days that are still young.",
        timeline.by_age(lines, {"tickformat": ".0%", "range": [0, 1.03]}),
    )
    return [delay, *_pace(scope)]


def _pace(scope: Scope) -> list[Block]:
    stored = dict(scope.frame("SELECT class, arrived FROM delays WHERE model = $model").rows())
    recent, usual = (np.array(stored.get(name, []), float) for name in ("recent", "usual"))
    both = np.isfinite(recent + usual)
    if not usual[both].sum():
        return []
    lines = [("Usual", usual, style.NAIVE), ("Last two weeks", recent, style.POSITIVE)]
    return [
        Chart(
            f"Positives arrive at {recent[both].sum() / usual[both].sum():.2g} times the usual",
            "Reports for each 1,000 rows, against the twelve weeks before. A change in the "
            "outcomes shows at young ages first, and a change in the feed at all ages.",
            timeline.by_age(lines, {"rangemode": "tozero", "hoverformat": ".3g"}),
            wide=True,
        )
    ]
