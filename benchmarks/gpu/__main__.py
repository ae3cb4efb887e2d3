"""Profile every hot loop, and print one TSV row per workload."""

import argparse
import gc
import time
import traceback
from pathlib import Path

import torch

from benchmarks.gpu import inference, training
from benchmarks.gpu.profiling import COLUMNS, measure_workload
from benchmarks.gpu.workload import WorkloadContext
from benchmarks.measure import measure_peak_flops, print_note
from glotflow.errors import GlotflowError, exit_on_error

WORKLOAD_BUILDERS = training.WORKLOAD_BUILDERS | inference.WORKLOAD_BUILDERS


def main() -> None:
    """Run `python -m benchmarks.gpu RESULTS [--peer DIRECTORY] [--only NAME...]`."""
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument(
        "results", type=Path, help="the results directory of the workflow that `make test-gpu` runs"
    )
    parser.add_argument(
        "--peer", type=Path, help="a directory with baseline checkouts named rnng-pytorch and XLM"
    )
    parser.add_argument("--only", nargs="+", choices=WORKLOAD_BUILDERS, default=list(WORKLOAD_BUILDERS))
    arguments = parser.parse_args()
    context = WorkloadContext(arguments.results, arguments.peer)
    device_name = torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU, at tiny sizes"
    peak_teraflops = measure_peak_flops() / 1e12
    print(f"{device_name}, torch {torch.__version__}, {peak_teraflops:.3g} TFLOP/s in one large matmul")
    print(*COLUMNS, sep="\t", flush=True)
    failed_names = []
    for name in arguments.only:
        start = time.perf_counter()
        torch.manual_seed(0)
        try:
            for workload in WORKLOAD_BUILDERS[name](context):
                print(*measure_workload(workload), sep="\t", flush=True)
                del workload
        except torch.OutOfMemoryError:
            print(name, "does not fit in this GPU's memory", sep="\t", flush=True)
        except Exception:  # Continue with the other workloads, because GPU time is scarce.
            traceback.print_exc()
            failed_names.append(name)
        gc.collect()
        torch.cuda.empty_cache()
        print_note(f"{name} took {time.perf_counter() - start:.0f} s")
    if failed_names:
        raise GlotflowError(f"these benchmarks failed: {', '.join(failed_names)}")


if __name__ == "__main__":
    with exit_on_error():
        main()
