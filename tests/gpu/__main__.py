"""`make test-gpu`: compare with the CPU, run the workflow on real data, and profile every hot loop."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

ROOT = Path(__file__).parents[2]


def start_pytest(directory, name, *arguments):
    options = ["-q", "-s", "--tb=short", "-p", "no:cacheprovider", f"--basetemp={directory / name}"]
    with (directory / f"{name}.log").open("w") as log:
        command = [sys.executable, "-m", "pytest", *options, *arguments]
        return subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=subprocess.STDOUT)


def run_stages(directory, results_directory, on_gpu, checkouts_directory):
    """Return the number of stages that failed. The tests run concurrently, and the profile runs alone."""
    os.environ |= {
        "GLOTFLOW_TEST_DEVICE": "cuda" if on_gpu else "cpu",
        "GLOTFLOW_TEST_RESULTS": str(results_directory),
        "HF_HUB_OFFLINE": "1",
    }
    os.environ.setdefault("GLOTFLOW_TEST_DEMO", str(directory))
    if not on_gpu:
        os.environ |= {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    start = time.perf_counter()
    stages = {
        "training": ["tests/gpu/test_kernels.py", "tests/laser", "tests/gpu/test_training.py"],
        "inference": ["tests/gpu/test_inference.py", "tests/gpu/test_evaluations.py"],
        "workflow": ["tests/gpu/test_workflow.py"],
    }
    processes = {name: start_pytest(directory, name, *paths) for name, paths in stages.items()}
    exit_codes = []
    for name, process in processes.items():
        exit_codes.append(process.wait())
        print(f"\n# {name}\n{(directory / f'{name}.log').read_text()}", flush=True)
    print("# profile", flush=True)
    command = [sys.executable, "-m", "benchmarks.gpu", *results_directory.glob("results/[!.]*")]
    if checkouts_directory:
        command += ["--peer", checkouts_directory]
    exit_codes.append(subprocess.call(command, cwd=ROOT))
    failure_count = sum(map(bool, exit_codes))
    print(f"\n{failure_count} of {len(exit_codes)} stages failed, in {time.perf_counter() - start:.0f} s")
    return failure_count


def main():
    parser = argparse.ArgumentParser("make test-gpu ARGS=...", description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="run the same code on the CPU, at tiny sizes")
    parser.add_argument(
        "--peer", type=os.path.abspath, help="a directory with the baseline checkouts rnng-pytorch and XLM"
    )
    parser.add_argument("--keep", type=Path, help="a directory in which to keep the workflow's results")
    arguments = parser.parse_args()
    if not (arguments.cpu or torch.cuda.is_available()):
        sys.exit(f"error: torch {torch.__version__} detects no GPU; pass ARGS=--cpu for the CPU mode")
    with TemporaryDirectory() as directory:
        results_directory = (arguments.keep or Path(directory, "run")).absolute()
        results_directory.mkdir(exist_ok=True)
        sys.exit(bool(run_stages(Path(directory), results_directory, not arguments.cpu, arguments.peer)))


main()
