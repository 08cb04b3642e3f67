"""Peer implementations of file I/O, and peer scripts timed as whole processes."""

from functools import partial
from typing import Any

from .measure import Call, Implementation, define_implementation, run_python
from .peers import prepare_igraph_graph
from .workload import Workload, get_scratch_path


@define_implementation("igraph Read_Edgelist")
def igraph_read(w: Workload) -> Call:
    import igraph

    return partial(igraph.Graph.Read_Edgelist, str(w.forms.integer_file), w.forms.directed)


@define_implementation("igraph Read_Ncol")
def igraph_read_names(w: Workload) -> Call:
    import igraph
    import pandas as pd

    def write(path: Any) -> None:
        pd.read_csv(w.forms.named_file).to_csv(path, sep=" ", header=False, index=False)

    path = str(w.forms.get_file(".ncol", write))
    return partial(igraph.Graph.Read_Ncol, path, directed=w.forms.directed)


def make_igraph_reader(suffix: str) -> Implementation:
    """Return igraph's reader for the format with this suffix."""

    def prepare(w: Workload) -> Call:
        import igraph

        return partial(igraph.read, str(w.forms.get_saved_file(suffix)))

    return Implementation("igraph read", prepare)


@define_implementation("igraph write_ncol")
def igraph_write(w: Workload) -> Call:
    graph, path = prepare_igraph_graph(w), str(get_scratch_path(".ncol"))
    return lambda: graph().write_ncol(path, names=None, weights=w.forms.weight)


@define_implementation("igraph write_graphml")
def igraph_write_graphml(w: Workload) -> Call:
    graph, path = prepare_igraph_graph(w), str(get_scratch_path(".graphml"))
    return lambda: graph().write_graphml(path)


@define_implementation("pandas read_csv")
def pandas_read(w: Workload) -> Call:
    import pandas as pd

    return partial(pd.read_csv, w.get_partition_file(), index_col="node")


@define_implementation("pandas to_csv of edges")
def pandas_write_edges(w: Workload) -> Call:
    return partial(w.forms.pandas.to_csv, get_scratch_path(".csv"), index=False)


@define_implementation("pandas to_csv")
def pandas_write(w: Workload) -> Call:
    return partial(w.to_series(named=False).to_csv, get_scratch_path(".csv"))


# igraph imports matplotlib if it is installed; block that, since these scripts do not plot.
_IMPORT_IGRAPH = (
    "import sys; sys.modules['matplotlib'] = None; "
    "import igraph as ig; ig.set_random_number_generator(None); "
)
_READ_INTEGERS = _IMPORT_IGRAPH + "g = ig.Graph.Read_Edgelist(sys.argv[1], directed=False); "


def _parse_output(workload: Workload, process: Any) -> float:
    return float(process.output)


@define_implementation("script: igraph Read_Edgelist, Leiden", _parse_output)
def script_integers(w: Workload) -> Call:
    code = _READ_INTEGERS + "print(g.community_leiden('modularity').quality)"
    return partial(run_python, code, w.forms.integer_file)


@define_implementation("script: pandas, igraph DataFrame, Leiden", _parse_output)
def script_names(w: Workload) -> Call:
    code = _IMPORT_IGRAPH + (
        "import pandas as pd; "
        "g = ig.Graph.DataFrame(pd.read_csv(sys.argv[1]), directed=False, use_vids=False); "
        "print(g.community_leiden('modularity', 'weight').quality)"
    )
    return partial(run_python, code, w.forms.named_file)


@define_implementation("script: igraph Read_Edgelist, modularity", _parse_output)
def script_score(w: Workload) -> Call:
    code = _READ_INTEGERS + (
        "import numpy as np; labels = np.zeros(g.vcount(), int); "
        "rows = np.loadtxt(sys.argv[2], int, delimiter=',', skiprows=1); "
        "labels[rows[:, 0]] = rows[:, 1]; print(g.modularity(labels.tolist()))"
    )
    return partial(run_python, code, w.forms.integer_file, w.get_partition_file())


@define_implementation("script: igraph Read_Edgelist, components")
def script_info(w: Workload) -> Call:
    code = _READ_INTEGERS + "print(g.simplify().summary(), len(g.connected_components()))"
    return partial(run_python, code, w.forms.integer_file)


import_numpy = Implementation("import numpy", lambda w: partial(run_python, "import numpy"))
import_sparse = Implementation(
    "import scipy.sparse", lambda w: partial(run_python, "import scipy.sparse")
)
