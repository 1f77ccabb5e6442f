import os
import shutil

import pytest


@pytest.fixture(autouse=True, scope="package")
def java():
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Java is not installed")
