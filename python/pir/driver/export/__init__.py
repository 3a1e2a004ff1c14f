"""A program as one function of upstream's dialects, with its weights as constants."""

from pir.driver.export.exporting import to_upstream

__all__ = ["to_upstream"]
