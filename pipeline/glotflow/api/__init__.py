"""The implementation of the public API, which `glotflow` exports lazily and the commands wrap.

torch and pandas are imported inside functions, so that invalid arguments are reported before seconds of
imports. Each function that returns a DataFrame has a counterpart that returns rows, which the commands print
without importing pandas.
"""
