"""Joins the two halves of the compiler: `pir.compile`, the pipelines, the cache, the report."""
