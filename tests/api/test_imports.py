"""Lazy imports and side effects of the public API."""

import pkgutil
import subprocess
import sys

import pytest

import glotflow


def run_python(source):
    process = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize("module", ["glotflow", "glotflow.cli"])
def test_import_loads_no_large_library(module):
    source = f"import sys, {module}; print(*{{'torch', 'pandas', 'numpy', 'pyarrow'}} & set(sys.modules))"
    assert run_python(source) == "\n"


def test_public_names_resolve_and_are_listed():
    assert glotflow.__all__ == list(glotflow._MODULE_BY_NAME)
    assert set(glotflow.__all__) <= set(dir(glotflow))
    for name in glotflow.__all__:
        assert getattr(glotflow, name).__name__ == name
        assert getattr(glotflow, name).__doc__
    assert not hasattr(glotflow, "load_parsers")


def test_no_submodule_shadows_a_public_name():
    assert {module.name for module in pkgutil.iter_modules(glotflow.__path__)}.isdisjoint(glotflow.__all__)


def test_calls_neither_print_nor_configure_logging_or_gc():
    source = """
import gc, logging
threshold = gc.get_threshold()
from glotflow import *
rank_language_sets(["de", "en", "zh"], 2, "syntax")
assert gc.get_threshold() == threshold
assert not logging.getLogger().handlers and not logging.getLogger("glotflow").handlers
"""
    assert run_python(source) == ""
