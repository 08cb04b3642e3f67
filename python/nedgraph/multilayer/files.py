"""Read a multilayer graph from delimited text, a workbook, Parquet or multinet's format."""

from typing import NamedTuple

from nedgraph._utils.factorize import factorize, to_value_array
from nedgraph.graph.columns import find_endpoint_pair
from nedgraph.io.names import infer_name_type
from nedgraph.io.source import PathLike, Source, open_source
from nedgraph.io.table.header import find_header
from nedgraph.io.table.parquet import decode_node_column, is_parquet, open_parquet
from nedgraph.io.table.parse import ColumnRequest, ParsedColumns, WeightParser, detect_decimal_point
from nedgraph.io.table.text import TextFile
from nedgraph.multilayer.data import LayeredEdges
from nedgraph.multilayer.inputs import LayerOptions, convert_columns, select_columns
from nedgraph.multilayer.mpx import read_mpx


class FileOptions(NamedTuple):
    """The arguments of ``read_graph`` that describe a file's text."""

    header: bool | None = None
    sep: str | None = None
    comment: str | None = None
    skip_rows: int = 0
    sheet: str | int | None = None
    encoding: str | None = None
    text_names: bool = False


def read_layers(path: PathLike, options: LayerOptions, file_options: FileOptions) -> LayeredEdges:
    """Read the edges and layers of a file."""
    with open_source(path, file_options.encoding, file_options.sheet, "edge|link|tie") as source:
        if source.name_parts[1:][-1:] == ["mpx"]:
            return read_mpx(source, options)
        if not is_parquet(source):
            return _read_text_table(source, options, file_options)
        with open_parquet(source) as (sample, get_column):
            columns, layer = select_columns(sample, options)
            endpoints, names = factorize(*(decode_node_column(get_column(i)) for i in columns[:2]))
            weights = None if columns.weight is None else get_column(columns.weight)
            return convert_columns(
                endpoints, names, weights, get_column(layer).to_pandas(), options
            )


def _read_text_table(
    source: Source, options: LayerOptions, file_options: FileOptions
) -> LayeredEdges:
    file = TextFile(source, file_options.sep, file_options.comment, file_options.skip_rows)
    requested = options.source, options.target, options.layer, options.time
    table = find_header(
        file, file_options.header, lambda fields: bool(find_endpoint_pair(fields)), requested
    )
    columns, layer = select_columns(table.sample, options)
    request = ColumnRequest([list(columns[:2]), [layer]], ("source", "target"))
    if columns.weight is not None:
        values = table.sample.get_values(columns.weight)
        request.weight = columns.weight
        request.weight_parser = WeightParser(detect_decimal_point(values, file.separator))
    parsed = ParsedColumns(table, request, options.workers)
    name_encoder, layer_encoder = parsed.groups
    if not file_options.text_names:
        is_quoted, is_explicit = all(map(table.is_quoted, columns[:2])), options.source is not None
        name_encoder.validate_names(
            parsed.get_line, is_quoted, parsed.is_na_missing, warn=is_explicit
        )
    keys = layer_encoder.decode_column(infer_name_type if options.time is None else to_value_array)
    return convert_columns(*name_encoder.sort_names(), parsed.weights, keys, options)
