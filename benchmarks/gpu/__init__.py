"""GPU profiles of every hot loop at the papers' model sizes, with baseline timings, all in one process."""

import os

os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # The profiler would log two lines for each row of the table.
