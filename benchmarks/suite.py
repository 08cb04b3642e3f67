"""The matrix as an asv suite: a class for each job, with its time and its peak memory."""

import contextlib

from .cases import ALL_SHAPES, JOBS, SIZES, Job
from .measure import measure
from .workload import Workload


class _Case:
    job: Job
    param_names = ("shape", "size", "input", "clusters")
    timeout = 600

    def setup(self, *case):
        self.call = self.job.implementation.prepare(Workload(*case))

    def time_call(self, *case):
        with contextlib.suppress(ValueError):  # Rejecting invalid input is timed too.
            self.call()

    def track_peak_memory(self, *case):
        """Return the peak memory above the input, which asv's peakmem would include."""
        result = measure(self.job.implementation, Workload(*case), self.timeout, runs=1)
        if result.failed:
            raise RuntimeError(result.problem)
        return result.peak

    track_peak_memory.unit = "bytes"


for _name, _job in JOBS.items():
    _params = [list(ALL_SHAPES), list(SIZES), list(_job.forms), list(_job.clusters)]
    globals()[_name] = type(_name, (_Case,), {"job": _job, "params": _params})
