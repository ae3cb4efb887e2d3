import os

import pytest

from tests.helpers import run_cli_subprocess, write_file

# Every Python process of the run loads this.
NO_NETWORK = """
import os, sys

def exit_on_network_access(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        os._exit(99)

sys.addaudithook(exit_on_network_access)
"""
CONFIG = """
threads: 1
treebank: generated:en.mrg
parser:
  encoder: &model sentence-transformers/all-MiniLM-L6-v2
  model: {size: 64, layers: 0}
  training: {steps: 2}
corpora:
  text: {train: {en: {url: "https://raw.githubusercontent.com/en.txt"}}}
  pairs: {test: {en de: "generated:{language}.gold"}}
silver: {corpus: text, shards: 1}
encoders: [*model]
retrieval: {pairs: [pairs]}
"""


@pytest.mark.full
def test_nothing_after_fetch_uses_the_network_or_a_cache(tmp_path):
    config = write_file(tmp_path / "own.yaml", CONFIG)
    write_file(tmp_path / "en.txt", "".join(f"The dog sees {count} cats.\n" for count in range(30)))
    run = run_cli_subprocess(
        "run",
        "fetch",
        "--configfile",
        config,
        cwd=tmp_path,
        env=os.environ | {"GLOTFLOW_MIRROR": str(tmp_path)},
    )
    assert run.returncode == 0, run.stderr
    write_file(tmp_path / "sitecustomize.py", NO_NETWORK)
    offline_environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path / "home"),
        "PYTHONPATH": str(tmp_path),
    }
    run = run_cli_subprocess("run", "--configfile", config, cwd=tmp_path, env=offline_environment)
    assert run.returncode == 0, run.stderr
    assert (tmp_path / "results/own/tables/laser-pairs.md").exists()
    # The guard works: fetching under it fails, before any name is looked up.
    assert (
        "exit status 99"
        in run_cli_subprocess(
            "run", "fetch", "-F", "--configfile", config, "--verbose", cwd=tmp_path, env=offline_environment
        ).stderr
    )
