"""The scanning kernels, compared with Python's own parsers."""

import random
from xml.parsers import expat

import numpy as np
import pytest

from nedcore.text.tree import compute_postorder, find_ancestors
from nedgraph.io.formats.rows import split_rows
from nedgraph.io.formats.strings import wrap_strings
from nedgraph.io.formats.xml_tree import TEXT, parse_xml
from nedgraph.io.source import FileError

SPACES = [chr(code) for code in range(0x3001) if chr(code).isspace()]
XML = """<!-- before --><r xmlns:p="u" a='1 &lt; "2"'>
<p:t k="a\tb&#10;c\r\nd">x &amp; <![CDATA[<y>]] &]]><t>in&#xe9;r</t>\r\nz<!-- c --><?p i?></p:t >
<é b = "" c="]]>"/><t/>\ufffd]</r><?after?>
"""
XML_FRAGMENTS = [
    *"<>&\"'/=]-?!: \t\r\nxé×1\x01\x7f\ufffe\uffff\U0001f600",
    *["&amp;", "&#65;", "&#x1F600;", "&#0;", "&#xD800;", "&#x110000;", "&#4294967361;", "&#;"],
    *["&#X41;", "&no;", "]]>", "<![CDATA[", "<!--", "-->", "--", "<?xml ?>", "<?x?>", "?>"],
    *["<t>", "</t>", "<t/>", " a='1'", ' b="2"', "<!DOCTYPE r>", ""],
]


def split_fields(content, comment_markers=b"", **options):
    (rows,) = split_rows(content, comment_markers, **options)
    fields = wrap_strings(*rows.fields).to_pylist()
    return [fields[i : i + size] for i, size in zip(rows.starts, rows.sizes, strict=True)]


@pytest.mark.parametrize("seed", range(3))
def test_fields_match_str_split(seed):
    fragments = [*SPACES, *"\n\n\t\t\x01é€\u200b!#", *["word", "a-longer-word"] * 8]
    text = "".join(random.Random(seed).choices(fragments, k=3000))
    content, lines = text.encode(), text.split("\n")
    assert split_fields(content) == [line.split() for line in lines]
    assert split_fields(content, b"#") == [x.split() for x in lines if x.strip()[:1] != "#"]
    cells = [[cell.strip() for cell in line.split("\t") if cell.strip()] for line in lines]
    assert split_fields(content, tabs=True) == cells


def test_integer_fields_are_parsed():
    (rows,) = split_rows(b"0 007 -12 999999999999999 - +1 1.0 1x 1234567890123456", b"")
    np.testing.assert_array_equal(rows.integers, [0, 7, -12, 10**15 - 1, *[np.nan] * 5])


def test_quotes_delimit_a_field_if_they_close_on_the_same_line():
    expected = [["1", '"a b"', "c"], ['"a \\" b"', '"d\\"'], ['"a', "b"], ['""', '""']]
    assert split_fields(b'1 "a b"c\n"a \\" b" "d\\"\n"a b\n""""', quotes=True) == expected


def test_find_ancestors_returns_the_nearest_masked_element():
    mask = np.uint8([1, 0, 1, 0, 0])
    assert find_ancestors(np.int32([-1, 0, 1, 2, 1]), mask).tolist() == [-1, 0, 0, 2, 0]
    with pytest.raises(ValueError, match="out of range"):
        find_ancestors(np.int32([-1, 1]), mask)


def test_postorder_lists_children_before_parents():
    assert compute_postorder(np.int32([-1, 0, 1, 2, 1, 0])).tolist() == [3, 2, 4, 1, 5, 0]
    with pytest.raises(ValueError, match="not open"):
        compute_postorder(np.int32([-1, 0, 0, 1]))


def parse_with_expat(content):
    """Return each element's tag, parent, line and values."""
    parser, elements, stack = expat.ParserCreate("utf-8"), [], [-1]

    def start_element(name, values):
        tag = name.rpartition(":")[2]
        values |= {TEXT: ""} if tag == "t" else {}
        elements.append((tag, stack[-1], parser.CurrentLineNumber, values))
        stack.append(len(elements) - 1)

    def add_text(chunk):
        if TEXT in (values := elements[stack[-1]][3]):
            values[TEXT] += chunk

    parser.StartElementHandler, parser.CharacterDataHandler = start_element, add_text
    parser.EndElementHandler = lambda _: stack.pop()
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        return f"line {error.lineno}: the XML is malformed: {expat.ErrorString(error.code)}"
    return elements


def parse_with_scanner(content):
    try:
        tree = parse_xml(content, ["t"])
    except FileError as error:
        return str(error)
    result = {}
    for tag in tree.tag_codes:
        elements = tree.select(tag)
        for row, index in enumerate(elements.indices):
            result[index] = tag, tree.parents[index], elements.get_line(row), {}
        for name in tree.columns[tag]:
            rows, values, _ = elements.get_column(name)
            for index, value in zip(elements.indices[rows], values.to_pylist(), strict=True):
                result[index][3][name] = value
    return [result[index] for index in range(len(result))]


def test_xml_results_and_errors_match_expat():
    assert len(parse_with_scanner(XML.encode())) == 5
    rng = random.Random(0)
    for index in range(len(XML)):
        mutations = [
            XML[:index] + x + XML[index + rng.randrange(2) :] for x in rng.sample(XML_FRAGMENTS, 4)
        ]
        for text in [XML[:index], *mutations]:
            content = text.replace("\r\n", "\n").replace("\r", "\n").encode()
            assert parse_with_scanner(content) == parse_with_expat(content), text


def test_xml_may_be_deep_and_have_many_names():
    names = [f"a{i}" for i in range(300)]
    start_tags = "".join(f'<{name} {name}="{name}" x="1">' for name in names)
    content = (start_tags + "".join(f"</{name}>" for name in names[::-1])).encode()
    assert parse_with_scanner(content) == parse_with_expat(content)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE r SYSTEM "r.dtd">\n<r a="&x;"/>', "line 2: the XML is malformed: undefined"),
        ('<!DOCTYPE r SYSTEM "r.dtd">\n<r>&x;</r>', "line 2: the XML is malformed: undefined"),
        ('<!DOCTYPE r [<!ATTLIST r a CDATA "1">]><r/>', "line 1: XML whose DOCTYPE gives"),
    ],
)
def test_content_that_depends_on_a_doctype_is_rejected(text, message):
    assert parse_with_scanner(text.encode()).startswith(message)
