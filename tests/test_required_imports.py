import os
import subprocess
import sys

import pytest

from support import REPOSITORY

TESTS = {
    "test_module.py": "import pytest\npytest.importorskip('not_installed')\n",
    "test_function.py": "import pytest\ndef test_it():\n    pytest.importorskip('not_installed')\n",
    "test_other.py": "import pytest\ndef test_it():\n    pytest.skip('for another reason')\n",
}


@pytest.mark.parametrize(
    ("ci", "summary"), [("", "3 skipped"), ("true", "1 failed, 1 skipped, 1 error")]
)
def test_a_missing_library_skips_except_in_ci(tmp_path, ci, summary):
    for name, text in TESTS.items():
        (tmp_path / name).write_text(text)
    options = ["-c", REPOSITORY / "pyproject.toml", "--continue-on-collection-errors"]
    command = [sys.executable, "-m", "pytest", *options, "--rootdir", tmp_path, tmp_path]
    result = subprocess.run(command, env=os.environ | {"CI": ci}, capture_output=True, text=True)
    assert summary in result.stdout, result.stdout + result.stderr
