import itertools
import json
from types import SimpleNamespace

import promql_parser
from prometheus_client.parser import text_string_to_metric_families

from motionserve.deployments.metrics import Metrics
from support import REPOSITORY

PANELS = json.loads((REPOSITORY / "k8s/grafana-dashboard.json").read_text())["panels"]


def exported():
    """The labels of each series."""
    text = Metrics().render(SimpleNamespace()).decode()
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    return {sample.name: set(sample.labels) for sample in samples}


def reads(target):
    """The series that a query names, and the labels that it selects or groups by."""
    names, labels = set(), set()

    def visit(node):
        if isinstance(node, promql_parser.MatrixSelector):
            visit(node.vector_selector)
        elif isinstance(node, promql_parser.VectorSelector):
            names.add(node.name)
            labels.update(matcher.name for matcher in node.matchers.matchers)
        elif isinstance(node, promql_parser.AggregateExpr):
            labels.update(node.modifier.labels if node.modifier else [])
            visit(node.expr)
        elif isinstance(node, promql_parser.BinaryExpr):
            visit(node.lhs)
            visit(node.rhs)
        elif isinstance(node, promql_parser.Call):
            for argument in node.args:
                visit(argument)
        else:
            assert isinstance(node, promql_parser.NumberLiteral)

    visit(promql_parser.parse(target["expr"].replace("$__rate_interval", "1m")))
    return names, labels - {"job"}


def test_every_query_names_series_and_labels_that_exist():
    series = exported()
    for target in (target for panel in PANELS for target in panel["targets"]):
        names, labels = reads(target)
        assert names and all(labels <= series[name] for name in names), target["expr"]


def test_every_metric_is_shown():
    def families(names):
        return {
            n.removesuffix("_bucket").removesuffix("_sum").removesuffix("_count") for n in names
        }

    shown = {name for panel in PANELS for target in panel["targets"] for name in reads(target)[0]}
    assert families(shown) == families(exported())


def test_no_panels_overlap():
    cells = [
        cell
        for x, y, w, h in ([panel["gridPos"][key] for key in "xywh"] for panel in PANELS)
        for cell in itertools.product(range(x, x + w), range(y, y + h))
    ]
    assert len(cells) == len(set(cells))
    assert len({panel["id"] for panel in PANELS}) == len(PANELS)
