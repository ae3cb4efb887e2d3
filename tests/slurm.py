"""A real SLURM, whose two nodes are daemons on this machine's loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from glotflow.runtime.launch import find_free_port
from tests.helpers import write_file

CONFIG_PATH = Path("/etc/slurm/slurm.conf")  # The job-step plugin drops SLURM_CONF.
SITE_PROFILE = """
slurm-status-command: squeue
slurm-no-account: true
slurm-init-seconds-before-status-checks: 1
seconds-between-status-checks: 1
"""


def build_slurm_config(directory):
    host = socket.gethostname().partition(".")[0]
    nodes = "".join(
        f"NodeName={name} NodeHostname={host} NodeAddr=127.0.0.1 Port={find_free_port()}"
        " CPUs=2 RealMemory=64000\n"
        for name in "ab"
    )
    return f"""
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={find_free_port()}
SlurmUser=root
AuthInfo=socket={directory}/munge
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool-%n
SlurmctldPidFile={directory}/controller.pid
SlurmdPidFile={directory}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
{nodes}PartitionName=main Nodes=a,b Default=YES State=UP
"""


@contextmanager
def start_cluster():
    """Start the daemons, and yield the environment variables that a user of the cluster needs."""
    programs = ("munged", "slurmctld", "slurmd", "sbatch")
    if os.geteuid() or not all(map(shutil.which, programs)) or CONFIG_PATH.exists():
        pytest.skip("this needs root, SLURM's programs, and a machine that is in no cluster")
    with ExitStack() as stack:
        directory = Path(stack.enter_context(TemporaryDirectory()))

        def start_daemon(*command):
            daemon = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT)
            )
            stack.callback(daemon.terminate)

        CONFIG_PATH.parent.mkdir(exist_ok=True)
        write_file(CONFIG_PATH, build_slurm_config(directory))
        stack.callback(CONFIG_PATH.unlink)
        write_file(directory / "key", os.urandom(128)).chmod(0o600)
        files = [f"--{name}-file={directory}/{name}" for name in ("key", "pid", "seed")]
        start_daemon("munged", "--foreground", "--force", f"--socket={directory}/munge", *files)
        time.sleep(1)
        start_daemon("slurmctld", "-D")
        for node in "ab":
            start_daemon("slurmd", "-D", "-N", node)
        stack.callback(subprocess.run, ["scancel", "--user=root"])
        subprocess.run(["srun", "--nodes=2", "true"], check=True, timeout=90)
        write_file(directory / "config.yaml", SITE_PROFILE)
        yield {"SNAKEMAKE_PROFILE": str(directory)}
