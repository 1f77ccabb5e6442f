"""What a run has to say shows in the status until the next run."""

from tests.project import day, simulated_days


def test_notes_and_warnings_show_in_the_status_of_their_own_run(project):
    project.write("scores/a.parquet", simulated_days(6, 100))
    project.configure(threshold=0.1)
    project.run(5)
    project.configure(threshold=0.2, keep_rows_days=3)
    status = project.run(5)
    assert any("keep_rows_days" in note for note in status.notes)
    assert any("History is restated" in warning for warning in status.warnings)
    shown = project.verdict()
    assert "Note: " in shown
    assert f"from = {day(6)}" in [line.strip() for line in shown.splitlines()]

    status = project.run(5)
    assert (status.notes, status.warnings) == ([], [])


def test_a_model_that_has_left_the_settings_is_warned_about(project):
    project.write("scores/a.parquet", simulated_days(2, 100))
    project.run(1)
    project.config.write_text(project.config.read_text().replace("models.m", "models.n"))
    project.run(1)
    [warning] = project.last.warnings
    assert warning.startswith("m: ")
    assert "Warning: m: " in project.verdict()
