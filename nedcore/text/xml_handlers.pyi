from collections.abc import Callable
from xml.parsers.expat import XMLParserType

from nedcore.text.tree import _ScanResult

def get_local_name(name: str) -> str: ...
def collect_elements(
    parser: XMLParserType, parse: Callable[[], object], offset: int, text_tags: list[str]
) -> _ScanResult: ...
