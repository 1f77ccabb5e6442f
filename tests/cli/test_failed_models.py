"""A model that fails among others is named at the end, and its error is the reason given."""

from tests.project import day, simulated_days


def test_a_failed_model_is_named_last_and_blames_nothing_else(project):
    project.write("scores/a.parquet", simulated_days(2, 500))
    lost = '[models.lost]\ncost_fn = 10\ncost_fp = 1\nscores.path = "nowhere"\n'
    project.config.write_text(f"{lost}\n{project.config.read_text()}")
    ran = project.cli("run", "--as-of", day(1))
    assert ran.stdout.splitlines()[-1] == "1 of 2 models had errors: lost."
    assert "no new rows" not in ran.stderr
    applied = project.cli("apply", "lost")
    assert applied.returncode == 2
    assert "No file matches" in applied.stderr
    assert "settled" not in applied.stderr
