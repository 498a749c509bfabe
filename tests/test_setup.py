"""`scripts/setup` in a scratch copy, with shell scripts in place of Python and pip."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PYTHON = """#!/bin/sh
[ "$1" = -c ] && exec "{real}" -c "import sys; sys.version_info = {version}; $2"
mkdir -p "$3/bin" && cp "$0" "$3/bin/python"
echo '#!/bin/sh' >"$3/bin/pip" && chmod +x "$3/bin/pip"
"""


@pytest.fixture
def setup(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for name, version in {"old": (3, 13, 2), "new": (3, 14, 0)}.items():
        (tmp_path / name).write_text(PYTHON.format(real=sys.executable, version=version))
        (tmp_path / name).chmod(0o755)
    return lambda name: subprocess.run(
        [tmp_path / "scripts" / "setup"],
        env=os.environ | {"PYTHON": str(tmp_path / name)},
        capture_output=True,
        text=True,
    )


def test_an_old_python_is_refused_before_anything_is_made(setup, tmp_path):
    done = setup("old")
    assert done.returncode == 2 and "needs Python 3.14" in done.stderr
    assert not (tmp_path / ".venv").exists()


def test_an_old_pythons_venv_is_rebuilt_and_a_good_one_is_kept(setup, tmp_path):
    subprocess.run([tmp_path / "old", "-m", "venv", tmp_path / ".venv"], check=True)
    assert setup("new").returncode == setup("old").returncode == 0
    assert (tmp_path / ".venv/bin/python").read_text() == (tmp_path / "new").read_text()
