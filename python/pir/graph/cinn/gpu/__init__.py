"""Algorithms for the opaque primitives that keep thousands of threads busy.

Each outermost `parallel` loop becomes a launch. If it holds further ones, a block of threads runs
each of its iterations and shares out those of the inner loops.
"""
