"""NannyML and Evidently need older libraries than Cutline, so each gets its own environment."""

import subprocess
import venv
from pathlib import Path

REQUIREMENTS = {
    "nannyml": ["nannyml==0.13.1", "statsmodels", "pyarrow"],
    "evidently": ["evidently>=0.7,<0.8", "pandas<3", "pyarrow"],
}


def peer_python(name):
    """The peer's interpreter, installed on first use."""
    folder = Path(__file__).parents[2] / ".venv" / "peers" / name
    python, installed = folder / "bin" / "python", folder / "installed"
    if not installed.exists():
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS[name]], check=True)
        installed.touch()
    return python
