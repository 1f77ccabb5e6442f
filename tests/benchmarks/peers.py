"""NannyML and Evidently need an older Python and libraries, so each gets its own environment."""

import os
import subprocess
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
        older = os.environ.get("CUTLINE_PEER_PYTHON", "python3.11")
        subprocess.run([older, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS[name]], check=True)
        installed.touch()
    return python
