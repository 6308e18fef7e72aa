"""A pytest plugin: where `pytest.importorskip` would skip, it fails in CI."""

import pytest

from support import in_ci


def _fail_missing_import(report):
    skipped = report.skipped and isinstance(report.longrepr, tuple)
    if in_ci() and skipped and "could not import" in (reason := report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"{reason} (required in CI)"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_missing_import((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_missing_import((yield))
