import resource
import subprocess
import sys

from glotflow.data.tokenization.store import write_store

HOLD_STORES = """
from pathlib import Path

from glotflow.jobs import __main__ as job
from glotflow.data.tokenization.store import MemoryMappedSequences

job._call_function = lambda *_: print(len([MemoryMappedSequences(Path("store")) for _ in range(300)]))
job.run_job("", Path("job.log"))
"""


def test_a_job_opens_more_stores_than_the_shell_allows_files(tmp_path):
    write_store(tmp_path / "store", [[1, 2]])
    limits = 256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    printed = subprocess.check_output(
        [sys.executable, "-c", HOLD_STORES],
        input=b"",
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits),
    )
    assert printed == b"300\n"
