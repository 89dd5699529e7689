"""Conformance checks for plugin authors. Each raises AssertionError with what is wrong; any test runner will do."""

from detbench.api.conformance.metric import check_metric
from detbench.api.conformance.reader import ExpectedBox as ExpectedBox
from detbench.api.conformance.reader import check_reader
from detbench.api.conformance.writer import check_writer

__all__ = ["check_metric", "check_reader", "check_writer"]
