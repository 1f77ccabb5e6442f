"""Commands that run until stopped, and the report. Only these import the dashboard."""

from pathlib import Path
from typing import Annotated

import typer

from cutline.cli.options import DEFAULT_CONFIG, Config, ModelName, show
lazy from cutline.commands.schedule import Scheduler, stop_signal
lazy from cutline_dashboard.report import history_report
lazy from cutline_dashboard.server import serving

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8050

Host = Annotated[str, typer.Option(metavar="H", help="Any but loopback needs a login.")]
Port = Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="The port.")]


def dashboard(
    config: Config = DEFAULT_CONFIG, host: Host = DEFAULT_HOST, port: Port = DEFAULT_PORT
) -> None:
    """Serve the dashboard until stopped."""
    stopped = stop_signal()
    with serving(config, host, port):
        stopped.wait()


def schedule(config: Config = DEFAULT_CONFIG) -> None:
    """Run the job on its cron schedule until stopped. A missed run is caught up first."""
    stopped, scheduler = stop_signal(), Scheduler(config)
    scheduler.start()
    stopped.wait()
    scheduler.stop()


def serve(
    config: Config = DEFAULT_CONFIG, host: Host = DEFAULT_HOST, port: Port = DEFAULT_PORT
) -> None:
    """Run the scheduler and the dashboard together until stopped."""
    with serving(config, host, port):
        schedule(config)


def report(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path("report.html"),
    model: ModelName = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Write the dashboard's findings as one HTML file that needs no server."""
    output.write_text(history_report(config, model), encoding="utf-8")
    show(f"Wrote {output}")
