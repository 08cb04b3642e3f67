from typing import Self

import numpy as np
from typing_extensions import disjoint_base

from nedcore.graph.csr import Csr
from nedcore.runtime.pool import ThreadPool

@disjoint_base
class MemberStatistics:
    degree: np.ndarray
    inner: np.ndarray
    outer: np.ndarray
    loop: np.ndarray
    def __new__(
        cls, csr: Csr, starts: np.ndarray, members: np.ndarray, pool: ThreadPool
    ) -> Self: ...
    def build_subgraphs(self) -> Csr: ...
