"""The page that `pir-run --report` writes."""

from pir.driver.report.graph import Graph
from pir.driver.report.limits import Peaks
from pir.driver.report.page import render

__all__ = ["Graph", "Peaks", "render"]
