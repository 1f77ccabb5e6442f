"""What came in, how fast, what was set aside, and whether alerts got out."""

from cutline.core.delay import Delay
from cutline.text.advice import capital
from cutline.text.format import amount, count
from cutline.text.status import data_facts
from cutline_dashboard.blocks import Block, Chart, Lead, Notice, Stat, Stats, Table
from cutline_dashboard.figures import style, timeline
from cutline_dashboard.scope import Scope

_RUNS = (
    "SELECT run, command, strftime(started_at, '%Y-%m-%d %H:%M') AS started_utc, as_of, status, "
    "seconds, files_read, rows_read, errors FROM runs ORDER BY run DESC LIMIT 1000"
)
_REJECTED = "SELECT file, line, reason FROM rejected WHERE model = $model LIMIT 1000"
_DELIVERIES = (
    "SELECT destination, incident, event, strftime(sent_at, '%Y-%m-%d %H:%M') AS sent_utc, failure "
    "FROM deliveries ORDER BY run DESC LIMIT 1000"
)


def blocks(scope: Scope) -> list[Block]:
    model, as_of = scope.status, scope.snapshot.status.as_of
    page: list[Block] = [
        Lead(
            f"{capital(data_facts(model, as_of) or 'no scores yet')}.",
            " ".join([*model.notes, *model.warnings]),
        ),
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
        title = f"Volume averages {amount(mean)}{scope.per}"
        page += [
            Chart(title, "Rows scored, on days that have any.", timeline.volume(scope.daily)),
            _arrivals(scope),
        ]
    formats = {"rows_read": ",", "seconds": ".1f"}
    page.append(Table("runs", "Runs, of all models", scope.snapshot.frame(_RUNS), formats))
    if model.rows_rejected:
        note = (
            "The first 1,000; `cutline export rejected` has them all."
            if model.rows_rejected > 1000
            else ""
        )
        page.append(Table("rejected", "Rows set aside", scope.frame(_REJECTED), note=note))
    deliveries = scope.snapshot.frame(_DELIVERIES)
    if deliveries.height:
        return [*page, Table("deliveries", "Alerts sent and waiting", deliveries)]
    if scope.snapshot.settings.notify_for(scope.name).urls:
        return [
            *page,
            Notice(
                "No alert has been needed yet", "`cutline test-alert` checks that one would arrive."
            ),
        ]
    return [
        *page,
        Notice(
            "Alerts go nowhere yet",
            "Add urls under [notify] in cutline.toml to get them by chat or email.",
        ),
    ]


def _arrivals(scope: Scope) -> Block:
    stored = scope.frame("SELECT class, arrived FROM delays WHERE model = $model").rows()
    delays = {name: Delay(tuple(arrived)) for name, arrived in stored if arrived}
    if "positives" not in delays:
        return Notice(
            "How fast outcomes arrive is not known yet",
            "It shows once the job has watched some arrive, or at once if you set time under "
            "outcomes.",
        )
    traces = [
        style.line(name.capitalize(), list(range(len(shares))), shares, colour, shape="hv")
        for name, colour in (("positives", style.POSITIVE), ("negatives", style.NEGATIVE))
        if (shares := list(delays.get(name, Delay()).arrived))
    ]
    x, y = (
        style.titled("Days after scoring", rangemode="tozero"),
        {"tickformat": ".0%", "range": [0, 1.03]},
    )
    title = f"95% of positives arrive within {count(delays['positives'].age_by(), 'day')}"
    return Chart(
        title,
        "For the whole model, allowing for days that are still young.",
        style.figure(traces, x=x, y=y, showlegend=True),
    )
