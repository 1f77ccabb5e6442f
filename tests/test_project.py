"""The docs, the layout, the package and the deployment files."""

import ast
import json
import re
import shutil
import subprocess
import sys
import tomllib
import venv
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib import metadata
from pathlib import Path
from unittest.mock import patch

import pytest
from packaging.requirements import Requirement

import cutline
from cutline.cli import app
from cutline.settings import model, model_tables, schema, sources
from cutline.settings.fields import Table
from cutline.settings.load import parse_settings
from cutline.store.history import TABLES
from tests.project import day

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
DOCS = "\n".join(PAGES.values())


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", DOCS, re.DOTALL)


def test_every_command_setting_and_public_name_is_documented():
    commands = [each.callback.__name__.replace("_", "-") for each in app.registered_commands]
    assert [
        name for name in commands if f"`cutline {name}" not in PAGES[ROOT / "docs/commands.md"]
    ] == []
    tables = [
        each
        for module in (schema, model, model_tables, sources)
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, Table)
    ]
    names = [field.alias or name for table in tables for name, field in table.model_fields.items()]
    assert [
        name
        for name in [*names, *cutline.__all__]
        if not re.search(rf"`{name}\b", DOCS) and f"{name} =" not in DOCS
    ] == []


def test_every_exported_column_is_documented(project):
    project.write("scores/a.csv", time=[day(0)], score=0.5, label=1)
    project.run()
    names = [name for table in TABLES for name in (table, *project.table(table).columns)]
    assert [name for name in names if f"`{name}`" not in PAGES[ROOT / "docs/history.md"]] == []


def test_examples_run():
    a_model = '\n[models.m]\ncost_fn = 1\ncost_fp = 1\nscores.path = "a"\n'
    for text in examples("toml"):
        assert parse_settings(text + a_model, Path("cutline.toml")).models
    for code in examples("python"):
        exec(code, {})


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            linked = (page.parent / target).resolve() if target else page
            assert linked.exists(), target
            headings = re.findall(r"^#+ (.*)", PAGES.get(linked, ""), re.MULTILINE)
            assert not anchor or anchor in [each.lower().replace(" ", "-") for each in headings], (
                anchor
            )


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    package, uses = ROOT / "pipeline/cutline", defaultdict(set)
    for path in package.rglob("*.py"):
        part = path.relative_to(package).parts[0].removesuffix(".py")
        for top, *rest in (module.split(".") for module in imports_of(path)):
            assert top not in ("pandas", "pyarrow", "scipy"), path
            assert top != "cutline_dashboard" or part == "cli", path
            assert top != "pyspark" or part == "spark", path
            assert part != "core" or top in {*sys.stdlib_module_names, "numpy", "cutline"}, path
            uses[part] |= {*rest[:1]} - {part} if top == "cutline" else set()
    assert uses["core"] == set()
    TopologicalSorter(uses).prepare()  # Raises if two parts of the pipeline need each other.


def test_no_module_is_part_of_an_import_cycle():
    paths = {
        ".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__"): path
        for top in (ROOT / "pipeline", ROOT / "dashboard")
        for path in top.rglob("*.py")
    }
    uses = {
        module: {name if name in paths else name.rpartition(".")[0] for name in imports_of(path)}
        for module, path in paths.items()
    }
    assert len(list(TopologicalSorter(uses).static_order())) >= len(paths)


def needed_by(name, extra=""):
    """The installed distributions that pip would bring along with this one."""
    for each in map(Requirement, metadata.requires(name) or ()):
        if not each.marker or each.marker.evaluate({"extra": extra}):
            yield each.name
            for its_extra in ("", *each.extras):
                yield from needed_by(each.name, its_extra)


def install_alone(folder):
    """The package in an environment of its own, whose dependencies are links to those here."""
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", ROOT], check=True)
    [packages] = folder.glob("lib/*/site-packages")
    with patch.object(sys, "path", [str(packages), *sys.path]):
        needed = [metadata.distribution(name) for name in set(needed_by("cutline"))]
    tops = {file.parts[0]: each for each in needed for file in each.files}
    for name in tops.keys() - {"..", "__pycache__"}:
        (packages / name).symlink_to(tops[name].locate_file(name))
    return folder / "bin/cutline"


@pytest.mark.slow
def test_the_demo_runs_from_an_installed_package_with_no_extras(project, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    program = install_alone(tmp_path / "env")

    def printed(*arguments):
        return subprocess.check_output([program, *arguments], cwd=project.folder, text=True)

    config = "--config=cutline-demo/cutline.toml"
    assert "simulated" in printed("demo")
    status = json.loads(printed("status", "--json", config))
    advice = {model["model"]: model["recommended"]["advice"] for model in status["models"]}
    assert advice == {"card_fraud": "move", "churn": "keep", "screening": "move"}
    printed("report", config)
    assert "card_fraud" in (project.folder / "report.html").read_text()
    project.configure(top={"engine": "spark"})
    refused = subprocess.run([program, "run"], cwd=project.folder, capture_output=True)
    assert b"'.[spark]'" in refused.stderr


def test_the_lock_covers_every_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [
        *project["dependencies"],
        *(d for each in project["optional-dependencies"].values() for d in each),
    ]
    locked = set(re.findall(r"^[\w-]+", (ROOT / "requirements.lock").read_text(), re.MULTILINE))
    assert {re.match(r"[\w.-]+", each)[0].replace(".", "-") for each in wanted} - locked == {
        "cutline"
    }


def test_systemd_accepts_the_units(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed")
    for unit in (ROOT / "deploy/systemd").iterdir():
        text = unit.read_text().replace("/opt/cutline/bin", str(Path(sys.executable).parent))
        (tmp_path / unit.name).write_text(text)
    result = subprocess.run(
        ["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
