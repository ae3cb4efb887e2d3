import os
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from hypothesis import settings

from tests.helpers import run_cli_subprocess
from tests.slurm import start_cluster

# Results are compared bit for bit, and tests fork, so only `make test-gpu` lets them see a GPU.
if os.environ.get("GLOTFLOW_TEST_DEVICE") != "cuda":
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")
torch.set_num_threads(1)  # The models here are tiny.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that use a fixture which runs the workflow."""
    for item in items:
        if {"demo", "project"} & set(item.fixturenames):
            item.add_marker("integration")


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The results of a complete demo run. Test sessions can share one in the directory GLOTFLOW_TEST_DEMO."""
    directory = Path(os.environ.get("GLOTFLOW_TEST_DEMO") or tmp_path_factory.mktemp("demo"))
    with FileLock(directory / "demo.lock"):
        run = run_cli_subprocess("run", cwd=directory, env=os.environ | {"HF_HUB_OFFLINE": "1"})
    assert run.returncode == 0, run.stderr
    return directory / "results" / "demo"


@pytest.fixture
def slurm():
    with start_cluster() as environment:
        yield environment


@pytest.fixture(scope="session")
def find_mirror_files():
    """A function that returns the files of the public dataset mirror that match a pattern."""
    if not (mirror := os.environ.get("GLOTFLOW_MIRROR")):
        pytest.skip("GLOTFLOW_MIRROR is not set")

    def find_files(pattern):
        paths = sorted(Path(mirror).glob(pattern))
        assert paths, pattern
        return paths

    return find_files
