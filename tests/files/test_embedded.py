"""Notebooks and `data:` URLs: long data is named and left out, and stays within reach."""

import base64
import json
import random
import re

import pytest

from devtools_mcp.files import reading
from tests.files.helpers import build, pages, places, read
from tests.support import call


def blob(size):
    return base64.b64encode(random.Random(size).randbytes(size)).decode()


def notebook(data, **style):
    output = {"output_type": "display_data", "data": {**data, "text/plain": ["<Figure>"]}, "metadata": {}}
    cells = [
        {"cell_type": "code", "source": ["plot(sales)"], "outputs": [output]},
        {"cell_type": "markdown", "source": ["# Conclusion"]},
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, **style) + "\n"


@pytest.mark.parametrize("style", [{"indent": 1}, {"separators": (",", ":")}], ids=["jupyter", "one line"])
@pytest.mark.parametrize(
    "data",
    [
        {"image/png": blob(30_000)},
        {"image/png": blob(400_000), "image/jpeg": blob(900)},
        {"image/png": re.findall(".{76}", blob(30_000))},
        {"image/svg+xml": ['<path d="M 0 0 L 1 1"/>\n'] * 3000},
        {"application/vnd.plotly.v1+json": {"data": [{"x": list(range(9000))}]}},
        {"text/html": ["<td>1</td>\n"] * 3000},
    ],
    ids=lambda data: next(iter(data)),
)
def test_a_notebook_shows_its_cells_in_one_page(root, data, style):
    text = notebook(data, **style)
    page = read(build(root, {"a.ipynb": text}), "a.ipynb")
    code, conclusion = json.loads(page.content)["cells"]
    assert code["source"] == ["plot(sales)"] and conclusion["source"] == ["# Conclusion"]
    shown = code["outputs"][0]["data"]
    assert shown.pop("text/plain") == ["<Figure>"]
    assert all(
        re.match(rf"\[LEFT OUT: [\d,]+ characters of {re.escape(kind)} ", shown[kind]) for kind in data
    )
    assert (page.left_out, page.end_line, page.next_line) == (len(data), text.count("\n"), None)


def test_the_note_says_where_the_data_can_be_read_and_lines_stay_true(root):
    view = build(root, {"a.ipynb": notebook({"image/png": blob(3000)}, indent=1)})
    line, column = re.search(r"from line (\d+), column (\d+)", read(view, "a.ipynb").content).groups()
    assert read(view, "a.ipynb", int(line), int(column)).content.startswith(f'"{blob(3000)}"')
    ((_, found),) = places(view, "Conclusion")
    assert "Conclusion" in read(view, "a.ipynb", found, max_lines=1).content


@pytest.mark.parametrize("limits", [{"max_lines": 1}, {"chars_left": 1000}])
def test_pages_add_up_wherever_they_are_cut(root, limits):
    text = "".join(
        f"{'word ' * count}![](data:image/png;base64,{blob(900)}) end\n" for count in range(180, 215)
    )
    view = build(root, {"a.md": text})
    joined = "".join(page.content for page in pages(view, "a.md", **limits))
    assert re.sub(r"\[LEFT OUT[^\]]*\]", blob(900), joined) == text
    assert joined.count("LEFT OUT") == 35


def test_short_data_other_files_and_a_damaged_notebook_stay(root):
    long = notebook({"image/png": blob(3000)})
    files = {"a.ipynb": notebook({"image/png": blob(300)}), "b.json": long, "c.ipynb": long[:2000]}
    view = build(root, files)
    assert {name: read(view, name).content for name in files} == files


def test_past_the_limit_the_page_ends_and_says_where_to_go_on(root, monkeypatch):
    monkeypatch.setattr(reading, "MAX_PASSED", 100_000)
    page = read(build(root, {"a.ipynb": notebook({"image/png": blob(600_000)}, indent=1)}), "a.ipynb")
    assert page.left_out == 1 and page.next_column > 100_000


def test_the_answer_warns_against_writing_a_note_back(root):
    build(root, {"a.ipynb": notebook({"image/png": blob(30_000)}, indent=1)})
    answer = call(root, "read_document", path="a.ipynb")
    assert answer.data["left_out"] == 1 and "never write one back" in answer.text and len(answer.text) < 1000
