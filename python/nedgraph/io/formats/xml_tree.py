"""Parse XML into a ``Tree`` with expat, which expands no entity and fetches nothing."""

from contextlib import suppress
from functools import partial
from xml.parsers import expat

from nedcore.text.xml_handlers import collect_elements
from nedgraph.io.formats.tree import Tree
from nedgraph.io.source import FileError

TEXT = ""  # the attribute name for the text directly within an element
_CHUNK_SIZE = 1 << 16  # Expat copies its input.


def parse_xml(content: bytes, text_tags: list[str]) -> Tree:
    """Return the elements without namespace prefixes. Those with ``text_tags`` have ``TEXT``."""
    # After an external DTD, expat would silently drop undefined entities, so skip the prolog.
    start, parser = _find_root_offset(content), expat.ParserCreate("utf-8")
    parse = partial(_feed_parser, parser, content, start)
    return Tree(content, *collect_elements(parser, parse, start, text_tags))


def _find_root_offset(content: bytes) -> int:
    """Return where the root element starts. Reject a DOCTYPE that would change the content."""
    parser, offsets = expat.ParserCreate("utf-8"), []

    def reject_entity(*_: object) -> None:
        raise FileError("XML that declares entities is not read", parser.CurrentLineNumber)

    def reject_default(_tag: str, name: str, _type: str, default: str | None, _fixed: int) -> None:
        if default is not None and not name.startswith("xmlns"):
            problem = f"XML whose DOCTYPE gives the attribute {name!r} a default is not read"
            raise FileError(problem, parser.CurrentLineNumber)

    def stop_parsing(*_: object) -> None:
        offsets.append(parser.CurrentByteIndex)
        raise StopIteration

    parser.EntityDeclHandler = parser.SkippedEntityHandler = reject_entity
    parser.AttlistDeclHandler, parser.StartElementHandler = reject_default, stop_parsing
    with suppress(StopIteration):
        _feed_parser(parser, content, 0)
    return offsets[0]


def _feed_parser(parser: expat.XMLParserType, content: bytes, offset: int) -> None:
    start, size = offset, _CHUNK_SIZE
    try:
        while start < len(content):
            parser.Parse(memoryview(content)[start : start + size], False)
            start, size = start + size, 2 * size  # Each call rescans an incomplete token.
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        line = content.count(b"\n", 0, offset) + error.lineno
        raise FileError(f"the XML is malformed: {expat.ErrorString(error.code)}", line) from None
