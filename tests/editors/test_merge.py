"""Merging keeps every byte of the user's, and taking our entries out gives the old text back."""

import json
import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools_mcp.editors.files import disk
from devtools_mcp.editors.files.document import CannotEdit
from devtools_mcp.editors.files.entries import Entry, SharedFile, defaults, items
from devtools_mcp.editors.files.install_record import InstallRecord
from devtools_mcp.editors.files.merge import merge, recognise
from devtools_mcp.editors.launch_line import carry_over, is_our_server

ENTRIES = [
    Entry(("a", "b", "ours"), {"k": 1}),
    Entry(("a", "flag"), False),
    *items(("c", "list"), ["x", "y"]),
]
SPACE = st.sampled_from(
    ["", " ", "\n", "\n  ", "\n\t", "\n\n    ", " // n, }\n", ' /* "] */ ', "/*\n*/", " \n"]
)
PLAIN = st.sampled_from([1, True, None, "x", 'q"//,', "é", [], {}, [1, [2]], {"z": {"y": "]"}}])
LIST = st.lists(st.sampled_from(["x", "w", "# ]"]), max_size=3, unique=True)


def shapes(plain):
    def table(**optional):
        return st.fixed_dictionaries({}, optional={"p": plain, **optional, "q r": plain})

    return table(a=table(b=table(), flag=st.booleans()), c=table(list=LIST))


@st.composite
def json_files(draw):
    def render(value):
        if not isinstance(value, dict | list):
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict):
            parts = [
                f"{json.dumps(key)}{draw(SPACE)}:{draw(SPACE)}{render(item)}" for key, item in value.items()
            ]
        else:
            parts = [render(item) for item in value]
        body = ",".join(draw(SPACE) + part + draw(st.sampled_from(["", "", "", " ", "\n"])) for part in parts)
        body += ("," if parts and draw(st.booleans()) else "") + draw(SPACE)
        return f"{{{body}}}" if isinstance(value, dict) else f"[{body}]"

    data = draw(shapes(PLAIN))
    text = draw(SPACE) + render(data) + draw(SPACE)
    return data, text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


@st.composite
def toml_files(draw):
    comment = st.sampled_from(["", "", "  # [a] it's", "\n", "\n# [c]\n"])

    def inline(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f'"{key}" = {inline(item)}' for key, item in value.items()) + "}"
        return '"""\n[a]\n"""' if value == "[a]\n" else json.dumps(value, ensure_ascii=False)

    def pairs(table, header, dotted):
        lines, later = [], []
        for key, value in table.items():
            name = f'"{key}"' if " " in key else key
            style = draw(st.sampled_from("hhdi")) if isinstance(value, dict) and value else "i"
            if style == "i":
                lines.append(f"{'.'.join([*dotted, name])} = {inline(value)}{draw(comment)}\n")
            elif style == "d" or dotted:
                lines += pairs(value, header, [*dotted, name])
            else:
                body = pairs(value, [*header, name], [])
                later += [f"[{'.'.join([*header, name])}]{draw(comment)}\n", *body]
        return lines + later

    data = draw(shapes(st.sampled_from([1, True, "x", "é", "[a]\n", [1, [2]], {"z": 1}])))
    text = "".join(pairs(data, [], []))
    text = text.rstrip("\n") if draw(st.booleans()) else text
    return data, text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


def merged(name, text, entries, receipt=None, server=()):
    document = disk.parse(name, text)
    merge(document, SharedFile(name, entries, server), receipt or InstallRecord())
    return document.text


def with_ours(data):
    data = json.loads(json.dumps(data))
    data.setdefault("a", {}).setdefault("b", {})["ours"] = {"k": 1}
    data["a"]["flag"] = False
    members = data.setdefault("c", {}).setdefault("list", [])
    members += [each for each in "xy" if each not in members]
    return data


def is_kept_in(old, new):
    remaining = iter(new)
    return all(letter in remaining for letter in old)


def there_and_back(name, data, text):
    receipt = InstallRecord()
    new = merged(name, text, ENTRIES, receipt)
    assert disk.parse(name, new).data == with_ours(data)
    assert "\r\n" not in text or "\n" not in new.replace("\r\n", "")
    assert merged(name, new, ENTRIES, receipt) == new
    back = merged(name, new, [], receipt)
    if name.endswith(".toml") and "{" in text:  # tomlkit spaces an inline table that it rewrites
        back, text = (re.sub(r" *([{},]) *", r"\1", each) for each in (back, text))
    assert back == text
    return new


@settings(max_examples=100)
@given(json_files())
def test_json_in_any_layout(file):
    data, text = file
    new = there_and_back("f.json", data, text)
    if data.get("a", {}).get("flag") is not True:
        assert is_kept_in("".join(text.split()), new)


@settings(max_examples=60)
@given(toml_files())
def test_toml_in_any_layout(file):
    data, text = file
    assert tomllib.loads(text) == data
    assert tomllib.loads(there_and_back("f.toml", data, text)) == with_ours(data)


@given(shapes(PLAIN), st.sampled_from([None, 2, 4, "\t"]))
def test_strict_json_stays_strict(data, indent):
    assert json.loads(merged("f.json", json.dumps(data, indent=indent), ENTRIES)) == with_ours(data)


def test_an_addition_follows_the_files_layout():
    text = '{\n\t"p": 1, // why\n}\n'
    expected = '{\n\t"p": 1, // why\n\t"a": {\n\t\t"flag": false\n\t},\n}\n'
    assert merged("f.json", text, ENTRIES[1:2]) == expected


@pytest.mark.parametrize(
    ("name", "text", "edit", "left"),
    [
        ("f.toml", "p = 1\n", lambda new: new + "\n# mine\n[z]\nq = 2\n", "p = 1\n\n# mine\n[z]\nq = 2\n"),
        ("f.json", "{}", lambda new: new[:-2] + ',\n  // mine\n  "z": 2\n}', '{\n  // mine\n  "z": 2\n}'),
    ],
)
def test_what_the_user_adds_later_stays(name, text, edit, left):
    receipt = InstallRecord()
    assert merged(name, edit(merged(name, text, ENTRIES, receipt)), [], receipt) == left


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("f.json", '{\n"a": 1 "b": 2}', "line 2"),
        ("f.json", "{'a': 1}", "not valid JSON"),
        ("f.json", '{"a": {', "not valid JSON"),
        ("f.json", "{} /* open", "not valid JSON"),
        ("f.json", "[]", "object"),
        ("f.json", "[" * 5000, "nested"),
        ("f.json", '{"a": null}', "`a` in it is not a table"),
        ("f.json", '{"c": {"list": "x"}}', "`c.list` in it is not a list"),
        ("f.toml", "a = \n", "not valid TOML"),
        ("f.toml", "a." * 2000 + "a = 1\n", "not valid TOML"),
        ("f.toml", "[[a]]\n", "not a table"),
    ],
)
def test_what_cannot_be_merged_is_named(name, text, why):
    with pytest.raises(CannotEdit, match=why):
        merged(name, text, ENTRIES)


def test_a_default_gives_way_to_the_users_value():
    receipt = InstallRecord()
    first = merged("f.json", '{"t": 5}', defaults((), {"t": 1, "u": 1}), receipt)
    assert json.loads(merged("f.json", first, defaults((), {"t": 2, "u": 2}), receipt)) == {"t": 5, "u": 2}


def test_without_a_receipt_order_tells_whose_an_item_is():
    ours = items(("deny",), ["Edit(devtools.toml)", "Bash", "WebFetch"])
    assert recognise({"deny": ["Bash", "Edit(devtools.toml)", "WebFetch"]}, ours) == [ours[0], ours[2]]
    assert recognise({"deny": ["Bash", "WebFetch"]}, ours) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([], "--from new devtools-mcp"),
        (
            "--python 3.12 --from old devtools-mcp --toolsets tests",
            "--python 3.12 --from new devtools-mcp --toolsets tests",
        ),
        ("devtools-mcp --read-only", "--from new devtools-mcp --read-only"),
        ("-m devtools_mcp --read-only", "--from new devtools-mcp --read-only"),
        ("--root /code/devtools-mcp", "--from new devtools-mcp --root /code/devtools-mcp"),
    ],
)
def test_the_users_own_options_are_carried_over(old, new):
    assert carry_over(old and old.split(), ["--from", "new", "devtools-mcp"]) == new.split()


def test_a_browser_server_of_the_same_name_is_not_ours():
    assert not is_our_server({"command": "npx", "args": ["chrome-devtools-mcp"]})
    assert not is_our_server({"url": "https://example.com/mcp"})
    assert is_our_server({"command": "/opt/bin/devtools-mcp"})


def test_new_lists_are_laid_out_as_prettier_would():
    long = ["x" * 40, "y" * 40]
    entries = [*items(("short",), ["a", "b"]), *items(("long",), long), Entry(("whole",), long)]
    broken = f'[\n    "{long[0]}",\n    "{long[1]}"\n  ]'
    expected = f'{{\n  "short": ["a", "b"],\n  "long": {broken},\n  "whole": {broken}\n}}\n'
    assert merged("a.json", "", entries) == expected
