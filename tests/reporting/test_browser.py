"""Interact with reports in Chromium. Tests of the same report are adjacent, to load it once."""

import csv
import shutil
import subprocess
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from reporting.embedded import read_embedded
from support import make_bridge_graph, make_planted_graph

import nedgraph as ng
from nedgraph.reporting import limits

expect = pytest.importorskip("playwright.sync_api").expect

NAMES = ["<b>bold</b>", "</script><!--", "a &amp; b", "=1+1", '-"x", y', "$x$ %{x} {{ 1 }} 北"]
LABELS = ["José Ødegård", "Lee, Bo", "007", "MARCH1", "1E5", "=1+1", "3/4", "<_x0041_>", "ab" * 30]
LARGE_GRAPH = make_planted_graph(600, 2500, 12, weighted=True)
LARGE_LABELS = np.arange(600) % 12


@pytest.fixture(scope="module")
def club():
    return ng.report(nx.karate_club_graph(), "club", n_rewirings=19)


@pytest.fixture(scope="module")
def large():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_DRAWN_MEMBERS", 30)
        return ng.report(LARGE_GRAPH, LARGE_LABELS, n_rewirings=0)


@pytest.fixture(scope="module")
def truncated():
    graph = nx.disjoint_union_all(map(nx.path_graph, [9, 50, 20, 2]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_CLUSTERS", 3)
        patch.setattr(limits, "MAX_EDGES", 20)
        return ng.report(graph, np.repeat([2, 1, 10, 4], [9, 50, 20, 2]), n_rewirings=0)


def get_marker_center(tab, plot_id, index):
    """Return the screen coordinates of a marker of a plot."""
    marker = tab.locator(f"#{plot_id} path.point").nth(index)
    marker.scroll_into_view_if_needed()
    box = marker.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def get_column(tab, name):
    index = tab.locator(f"th[data-column={name}]").evaluate("(header) => header.cellIndex")
    return tab.locator(f"#clusters tbody tr > :nth-child({index + 1})").all_inner_texts()


def get_list(tab, list_id):
    """Return the name and value of each row in a list of the cluster panel."""
    script = "(rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent))"
    return dict(tab.locator(f"#{list_id} .row").evaluate_all(script))


def get_marked_names(tab):
    """Return the names of all vertices in the cluster panel's plot, and of the outlined ones."""
    markers = tab.evaluate("document.getElementById('network').data[2]")
    names = [text.partition("<br>")[0] for text in markers["hovertext"]]
    colors = markers["marker"]["line"]["color"]
    return names, [name for name, color in zip(names, colors, strict=True) if color != "#fff"]


def search_vertex(tab, query):
    tab.fill("#search", query)
    tab.press("#search", "Enter")


def download_table(tab, table_name, file_format="csv"):
    with tab.expect_download() as download:
        tab.dispatch_event(f"[data-table={table_name}][data-format={file_format}]", "click")
    path = download.value.path()
    return path.rename(path.with_suffix(f".{file_format}"))


def test_clicking_a_vertex_opens_its_cluster(open_page, club):
    tab = open_page(club.html)
    expect(tab.locator("#cluster h3")).to_have_text("Cluster Mr. Hi")
    tab.mouse.click(*get_marker_center(tab, "map", 33))
    expect(tab.locator("#cluster h3")).to_have_text("Cluster Officer")
    inner = ng.roles(nx.karate_club_graph(), "club")["inner_strength"][33]
    assert tab.locator("#hubs li").first.inner_text().split() == ["33", f"{inner:g}"]
    expect(tab.locator("#network path.point")).to_have_count(17)
    tab.click("#neighbors button")
    expect(tab.locator("#cluster h3")).to_have_text("Cluster Mr. Hi")


def test_downloads_contain_roles_and_scores(open_page, club):
    tab, graph = open_page(club.html), nx.karate_club_graph()
    vertices = pd.read_csv(download_table(tab, "vertices"), index_col="node")
    pd.testing.assert_frame_equal(vertices, ng.roles(graph, "club"), check_dtype=False, atol=1e-4)
    clusters = pd.read_csv(download_table(tab, "clusters"), index_col="cluster")
    clusters = clusters.drop(columns=["p_value", "center", "hub_1", "hub_2", "hub_3"])
    scores = ng.score(graph, vertices["cluster"]).clusters
    pd.testing.assert_frame_equal(clusters, scores[clusters.columns])


def test_zoom_scales_discs_and_labels_do_not_overlap(open_page, large):
    tab = open_page(large.html)
    disc = tab.locator("#map path.point").first
    before = disc.bounding_box()["width"]
    tab.click("#map [data-title='Zoom in']")
    tab.wait_for_timeout(300)  # The markers are redrawn after Plotly's relayout event.
    assert disc.bounding_box()["width"] == pytest.approx(2 * before, rel=0.05)
    tab.click("#map [data-title='Show all']")
    assert disc.bounding_box()["width"] == pytest.approx(before)
    boxes = tab.locator("#network .textpoint text").evaluate_all(
        "(labels) => labels.map((label) => label.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 15
    for a, b in combinations(boxes, 2):
        assert abs(a["y"] - b["y"]) > 11 or max(a["x"], b["x"]) > min(
            box["x"] + box["width"] - 3 for box in (a, b)
        )


def test_search_draws_any_vertex_with_its_neighbors(open_page, large):
    tab = open_page(large.html)
    drawn = read_embedded(large, "data")["clusters"][5]["network"]["vertices"]
    vertex = max(set(range(5, 600, 12)) - set(drawn))
    search_vertex(tab, str(vertex))
    expect(tab.locator("#selection")).to_contain_text(f"{vertex} is in this cluster")
    expect(tab.locator("#cluster h3")).to_have_text("Cluster 5")
    names, marked = get_marked_names(tab)
    assert set(map(int, names)) == {vertex, *LARGE_GRAPH.to_scipy()[[vertex]].indices}
    assert marked == [str(vertex)]
    tab.fill("#search", "nobody")
    expect(tab.locator("#match-count")).to_have_text("0 matches")


def test_keyboard_reaches_every_match(open_page, large):
    tab = open_page(large.html)
    tab.fill("#search", "7")
    expect(tab.locator("#match-count")).to_have_text("114 matches")
    tab.press("#search", "Escape")
    expect(tab.locator("#matches")).to_be_hidden()
    tab.locator("#search").evaluate(
        """(input) => { for (let i = 0; i < 200; i++)
          input.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown" })); }"""
    )
    tab.keyboard.press("ArrowUp")
    expect(tab.locator("#matches [aria-selected]")).to_have_text("587cluster 11")
    tab.keyboard.press("Enter")
    expect(tab.locator("#selection b")).to_have_text("587")
    expect(tab.locator("#cluster h3")).to_be_focused()


def test_all_bridges_are_listed_with_their_weight_to_the_target(open_page, large, desktop_tab):
    tab, matrix = open_page(large.html), LARGE_GRAPH.to_scipy().toarray()

    def assert_bridges(list_id, source_mask, target_mask):
        weights = matrix[:, target_mask].sum(1) * source_mask
        if np.count_nonzero(weights) > 6:
            tab.locator(f"#{list_id}").get_by_text(f"Show all {np.count_nonzero(weights)}").press(
                "Enter"
            )
        expect(tab.locator(f"#{list_id} li")).to_have_count(int(np.count_nonzero(weights)))
        actual = {int(name): float(value) for name, value in get_list(tab, list_id).items()}
        assert actual == pytest.approx({v: weights[v] for v in weights.nonzero()[0]}, rel=6e-3)

    tab.press("tr[data-rank='2'] button", "Enter")
    assert_bridges("bridges", LARGE_LABELS == 2, LARGE_LABELS != 2)
    tab.select_option("#bridge-target", label="to cluster 9")
    expect(tab.locator("#bridge-target")).to_be_focused()
    desktop_tab.reload()  # The URL restores the pair.
    n_edges = np.count_nonzero(matrix[LARGE_LABELS == 2][:, LARGE_LABELS == 9])
    expect(tab.locator("#selection")).to_have_text(f"{n_edges} edges to cluster 9.")
    assert_bridges("bridges", LARGE_LABELS == 2, LARGE_LABELS == 9)
    assert_bridges("target-bridges", LARGE_LABELS == 9, LARGE_LABELS == 2)
    tab.evaluate("location.hash = 'level=x&cluster=7'")
    expect(tab.locator("#cluster h3")).to_have_text("Cluster 7")


def test_page_responds_after_rapid_clicks_drag_and_resize(open_page, large):
    tab = open_page(large.html)
    tab.evaluate("document.querySelectorAll('tbody tr').forEach((row) => row.click())")
    expect(tab.locator("#cluster h3")).to_have_text("Cluster 11")
    x, y = get_marker_center(tab, "map", 3)
    tab.mouse.move(x, y)
    tab.mouse.down()
    tab.mouse.move(x + 20, y, steps=4)
    tab.mouse.up()
    tab.set_viewport_size({"width": 500, "height": 800})
    expect(tab.locator("#map .main-svg").first).to_have_attribute("width", "446")
    tab.mouse.click(*get_marker_center(tab, "map", 4))
    expect(tab.locator("#cluster h3")).to_have_text("Cluster 4")


def test_table_and_its_download_sort_by_value(open_page, truncated):
    tab = open_page(truncated.html)
    assert get_column(tab, "size") == ["50", "20", "9"]
    tab.press("th[data-column=key] button", "Enter")
    assert get_column(tab, "key") == ["1", "2", "10"]
    tab.press("th[data-column=density] button", "Enter")
    assert get_column(tab, "density") == ["0.222", "0.100", "0.040"]
    assert pd.read_csv(download_table(tab, "clusters"))["cluster"].tolist() == [2, 10, 1]
    tab.press("th[data-column=density] button", "Enter")
    assert get_column(tab, "size") == ["50", "20", "9"]
    tab.click("#clusters tbody tr:last-child")
    expect(tab.locator("#cluster h3")).to_have_text("Cluster 2")


def test_search_marks_vertices_whose_cluster_or_edges_are_omitted(open_page, truncated):
    tab = open_page(truncated.html)
    expect(tab.locator("#omissions")).to_contain_text("the 3 largest of 4 clusters")
    search_vertex(tab, "80")
    expect(tab.locator("#cluster h3")).to_have_text("Cluster 4")
    expect(tab.locator("#cluster")).to_contain_text("in this file, which lacks some edges")
    search_vertex(tab, "70")
    expect(tab.locator("#cluster h3")).to_have_text("Cluster 10")
    assert get_marked_names(tab)[1] == ["70"]


@pytest.fixture(scope="module")
def labeled():
    nodes = pd.DataFrame({"Id": range(len(LABELS)), "Label": LABELS})
    graph = ng.Graph(list(nx.windmill_graph(2, 5).edges), nodes=nodes)
    return ng.report(graph, [{0, 1, 2, 3, 4}, {0, 5, 6, 7, 8}], n_rewirings=0)


def test_labels_are_found_without_accents_and_at_any_length(open_page, labeled):
    tab = open_page(labeled.html)
    assert get_column(tab, "hub_names")[0] == 'José Ødegård, "Lee, Bo", 007'
    search_vertex(tab, "jose odegard")
    expect(tab.locator("#selection")).to_contain_text("José Ødegård (0) is in this cluster")
    search_vertex(tab, LABELS[-1])
    expect(tab.locator("#selection b")).to_have_text(LABELS[-1])
    assert get_marked_names(tab)[1] == [LABELS[-1][:45] + "..."]


def test_shared_members_are_listed_and_drawn(open_page, labeled):
    tab = open_page(labeled.html)
    tab.press("tr[data-rank='1'] button", "Enter")
    expect(tab.locator("#cluster")).to_contain_text("All members are drawn")
    assert get_list(tab, "shared") == {LABELS[0]: "0, 1"}
    symbols = tab.evaluate("document.getElementById('network').data[2].marker.symbol")
    assert symbols == ["circle"] * 4 + ["diamond"]


def test_downloads_have_full_labels_and_a_column_per_hub(open_page, labeled):
    tab = open_page(labeled.html)
    clusters = pd.read_csv(download_table(tab, "clusters"), dtype=str)
    assert clusters.loc[0, ["hub_1", "hub_2", "hub_3"]].tolist() == LABELS[:3]
    assert ng.read_partition(download_table(tab, "vertices")).tolist() == [0] * 5 + [1] * 4


@pytest.mark.skipif(not shutil.which("libreoffice"), reason="requires LibreOffice")
def test_workbook_names_stay_text_in_a_spreadsheet(open_page, labeled, tmp_path):
    path = download_table(open_page(labeled.html), "vertices", "xlsx")
    # The filter options request UTF-8 and quotes around text cells only.
    options = "--headless", "--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,true"
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["libreoffice", profile, *options, path], cwd=tmp_path, check=True, timeout=120)
    lines = (tmp_path / f"{path.stem}.csv").read_text(encoding="utf-8").splitlines()[1:]
    for vertex, (line, label) in enumerate(zip(lines, LABELS, strict=True)):
        assert line.startswith(f'{vertex},"{label}",')


def test_hierarchy_is_descended_by_keyboard(open_page):
    graph = nx.karate_club_graph()
    tree = ng.hierarchy(graph, max_size=8)
    tab = open_page(ng.report(graph, tree, n_rewirings=0).html)
    children = tree.to_frame().query("parent == 0")["cluster"].value_counts()
    assert get_list(tab, "children") == {f"Cluster {key}": str(n) for key, n in children.items()}
    child_name = tab.locator("#children button span").first.inner_text()
    tab.press("#children button", "Enter")
    expect(tab.locator("#cluster h3")).to_have_text(child_name)
    expect(tab.locator("#level")).to_have_value("1")
    assert sorted(map(int, get_column(tab, "key"))) == tree.level(1).clusters.tolist()
    tab.get_by_text("part of cluster 0").press("Enter")
    expect(tab.locator("#cluster h3")).to_have_text("Cluster 0")
    tab.evaluate("history.back()")
    expect(tab.locator("#cluster h3")).to_have_text(child_name)


def test_uncertain_members_are_listed(open_page):
    graph = make_planted_graph(320, 1200, 4, mixing=0.35)
    result = ng.find_communities(graph)
    expected = result.confidence[result.labels == 0].round(4).loc[lambda values: values < 0.9]
    tab = open_page(ng.report(graph, result).html)
    tab.locator("#uncertain").get_by_text(f"Show all {len(expected)}").press("Enter")
    expect(tab.locator("#uncertain li")).to_have_count(len(expected))
    assert (
        list(map(int, get_list(tab, "uncertain")))
        == expected.sort_values(kind="stable").index.tolist()
    )


def test_names_are_escaped(open_page):
    graph = nx.relabel_nodes(make_bridge_graph(), dict(enumerate(NAMES)))
    labels = [NAMES[0]] * 3 + [NAMES[3]] * 3
    text = {"title": NAMES[1], "source": NAMES[0], "method": NAMES[2]}
    tab = open_page(ng.report(graph, labels, n_rewirings=0, **text).html)
    assert tab.title() == tab.inner_text("h1") == NAMES[1]
    assert tab.locator("#provenance dd").all_inner_texts() == [NAMES[0], NAMES[2]]
    assert get_column(tab, "key") == [NAMES[0], NAMES[3]]
    assert set(tab.locator("#map .textpoint").all_text_contents()) == set(NAMES)
    for vertex, name in enumerate(NAMES):
        tab.mouse.move(*get_marker_center(tab, "map", vertex))
        expect(tab.locator("#map .hovertext")).to_contain_text(f"{name}cluster {labels[vertex]}")
    tab.fill("#search", "<B>")
    expect(tab.locator("#matches li")).to_have_text(f"{NAMES[0]}cluster {NAMES[0]}")

    assert dict(ng.read_partition(download_table(tab, "vertices"))) == dict(
        zip(NAMES, labels, strict=True)
    )
    for table_name in ("vertices", "clusters"):
        with download_table(tab, table_name).open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert "'=1+1" in cells
        assert not [cell for cell in cells if cell.startswith(("=", '-"'))]


def test_signs_and_sides_are_drawn(open_page):
    signed = ng.Graph.from_edges([0, 1, 2, 3], [1, 2, 3, 0], [1, -1, 1, -1], signed=True)
    tab = open_page(ng.report(signed, [0, 0, 1, 1]).html)
    expect(tab.locator("#map path.js-line[style*='dasharray']")).to_have_count(2)
    bipartite = ng.Graph.from_edges(list("aabc"), list("xyyz"), bipartite=True)
    tab = open_page(ng.report(bipartite).html)
    assert tab.evaluate("document.getElementById('map').data[2].marker.symbol") == [
        ("circle", "square")[side] for side in bipartite.side
    ]


@pytest.mark.parametrize("graph", [nx.Graph(), nx.empty_graph(500), nx.DiGraph([(0, 0)])])
def test_graphs_without_links_open(open_page, graph):
    tab = open_page(ng.report(graph).html)
    tab.wait_for_selector("body[data-ready]")
    expect(tab.locator("#null-test h2")).to_have_text("Not tested against chance")
    assert len(pd.read_csv(download_table(tab, "vertices"))) == len(graph)


def test_page_works_in_a_notebook_iframe(open_page, club):
    frame = open_page(f"<meta charset='utf-8'>{club._repr_html_()}").frame_locator("iframe")
    frame.locator("#search").fill("33")
    frame.locator("#matches li").click()
    expect(frame.locator("#cluster h3")).to_have_text("Cluster Officer")


def test_tapping_a_disc_opens_its_cluster_on_a_phone(open_phone_page, large):
    tab = open_phone_page(large.html)
    assert tab.evaluate("document.documentElement.scrollWidth") == 375
    tab.touchscreen.tap(*get_marker_center(tab, "map", 7))
    expect(tab.locator("#cluster h3")).to_have_text("Cluster 7")
    expect(tab.locator("#cluster h3")).to_be_in_viewport()
    tab.select_option("#bridge-target", label="to cluster 9")
    expect(tab.locator("#target-bridges")).to_be_visible()
    tab.fill("#search", "17")
    tab.locator("#matches li").nth(1).tap()
    expect(tab.locator("#selection b")).to_have_text("170")
    assert tab.evaluate("document.documentElement.scrollWidth") == 375
