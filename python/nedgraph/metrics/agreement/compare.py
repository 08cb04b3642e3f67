"""Compare two partitions or two covers."""

from functools import cached_property
from typing import Any

import numpy as np

from nedgraph._storage import persistent
from nedgraph._utils.lazy_modules import pd
from nedgraph.metrics.agreement.contingency import Contingency
from nedgraph.metrics.agreement.omega import compute_omega
from nedgraph.metrics.agreement.onmi import CoverInformation
from nedgraph.metrics.agreement.pairing import Covers, align_partitions
from nedgraph.metrics.sets import Sets
from nedgraph.partition import Partition, PartitionLike, Unassigned


@persistent("agreement", pair="_pair")
class Agreement:
    """The agreement of two partitions. Each score is symmetric, and computed on first access."""

    _PARTITION_SCORES = ("nmi", "ami", "ari", "vi", "split_join", "accuracy")
    _COVER_SCORES = ("onmi", "onmi_lfk")

    def __init__(self, pair: tuple[Partition, Partition] | Covers) -> None:
        self._pair = pair

    @property
    def n_nodes(self) -> int:
        """The number of vertices compared."""
        return self._pair.n if isinstance(self._pair, Covers) else len(self._pair[0].codes)

    @property
    def overlapping(self) -> bool:
        """Whether the inputs are covers, which have only ``onmi``, ``onmi_lfk`` and ``omega``."""
        return isinstance(self._pair, Covers)

    @cached_property
    def nmi(self) -> float:
        """Mutual information over the arithmetic mean of the entropies, from 0 to 1."""
        return self._table.compute_nmi()

    @cached_property
    def ami(self) -> float:
        """NMI adjusted for chance: about 0 for unrelated partitions, 1 for equal ones."""
        return self._table.compute_ami()

    @cached_property
    def ari(self) -> float:
        """The adjusted Rand index: about 0 for unrelated partitions, 1 for equal ones."""
        return self._table.compute_ari()

    @cached_property
    def vi(self) -> float:
        """The variation of information, in nats. Lower is closer."""
        return self._table.compute_vi()

    @cached_property
    def split_join(self) -> int:
        """Van Dongen's distance, in vertices. Lower is closer."""
        return self._table.compute_split_join()

    @cached_property
    def accuracy(self) -> float:
        """The fraction of vertices that agree under the best one-to-one matching of clusters."""
        return self._table.compute_accuracy()

    @cached_property
    def onmi(self) -> float:
        """Overlapping NMI as McDaid, Greene and Hurley normalize it, from 0 to 1."""
        return self._information.compute_mcdaid()

    @cached_property
    def onmi_lfk(self) -> float:
        """Overlapping NMI as Lancichinetti, Fortunato and Kertész normalize it, from 0 to 1."""
        return self._information.compute_lfk()

    @cached_property
    def omega(self) -> float:
        """The Omega index, which extends ``ari`` to covers and equals it on partitions."""
        if isinstance(self._pair, Covers):
            return compute_omega(self._pair.first, self._pair.second, self.n_nodes)
        return self.ari

    @cached_property
    def contingency(self) -> pd.DataFrame:
        """A row per intersecting cluster pair: ``first``, ``second``, ``size``, ``matched``."""
        table = self._table
        order = np.lexsort((table.columns, table.rows))
        return pd.DataFrame(
            {
                "first": self._pair[0].clusters[table.rows[order]],
                "second": self._pair[1].clusters[table.columns[order]],
                "size": table.counts[order].astype(np.int64),
                "matched": table.matched[order],
            }
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the six scores of partitions by name, or the two overlapping NMIs of covers."""
        names = self._COVER_SCORES if self.overlapping else self._PARTITION_SCORES
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        names = ("onmi",) if self.overlapping else ("nmi", "ari")
        scores = ", ".join(f"{name} {getattr(self, name):.4f}" for name in names)
        return f"<Agreement on {self.n_nodes:,} vertices: {scores}>"

    @cached_property
    def _table(self) -> Contingency:
        if isinstance(self._pair, Covers):
            raise ValueError(f"{self._pair.reason}; covers have only onmi, onmi_lfk and omega")
        return Contingency(*self._pair)

    @cached_property
    def _information(self) -> CoverInformation:
        if isinstance(self._pair, Covers):
            return CoverInformation(self._pair.first, self._pair.second, self.n_nodes)
        first, second = map(Sets.from_partition, self._pair)
        return CoverInformation(first, second, self.n_nodes)


def compare(
    first: PartitionLike,
    second: PartitionLike,
    *,
    nodes: Any = None,
    partial: bool = False,
    unassigned: Unassigned = "error",
    overlapping: bool = False,
) -> Agreement:
    """Return the agreement of two partitions or covers, whose vertices are matched by name.

    Parameters
    ----------
    first, second
        A label per vertex, a dict or Series by name, sets of names, a clustering, a ``Cover``,
        or the name of a vertex attribute of the graph in ``nodes``.
    nodes
        The graph, or its vertices' names in order. Without it, a plain list of labels follows
        the vertices of a clustering on the other side, or else labels the vertices 0, 1, 2, ...
    partial
        Compare on the vertices that have a cluster on both sides.
    unassigned
        ``"singletons"`` instead puts each unassigned vertex in a singleton cluster.
    overlapping
        Treat both as covers, which may omit vertices, even if no sets overlap.

    Returns
    -------
    Agreement
        NMI, AMI, ARI, the variation of information, the split-join distance and accuracy; for
        covers, the overlapping NMI and the Omega index.

    Examples
    --------
    >>> import nedgraph as ng
    >>> a = ng.compare([{"a", "b"}, {"c", "d"}], {"d": 1, "c": 1, "b": 1, "a": 0})
    >>> round(a.nmi, 4), a.split_join, a.accuracy
    (0.3437, 2, 0.75)

    References
    ----------
    Vinh, Epps and Bailey, "Information theoretic measures for clusterings comparison", JMLR, 2010.
    Hubert and Arabie, "Comparing partitions", Journal of Classification, 1985.
    McDaid, Greene and Hurley, "Normalized mutual information to evaluate overlapping community
    finding algorithms", 2011.
    """
    return Agreement(align_partitions(first, second, nodes, partial, unassigned, overlapping))
