import pytest

from devtools_mcp.text import MAX_KEY_PARTS, decode, parse_toml, replace_controls, shorten, strip_ansi


def test_output_loses_its_escapes_and_other_text_keeps_every_word():
    assert strip_ansi("\x1b[1;31ma\x1b[0m\r\n\x1b]0;b\x07c\x1b") == "a\nc\ufffd"
    assert replace_controls("\x1b]0;b\x07\tc\r") == "\ufffd]0;b\ufffd\tc\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_text_is_read_as_it_was_saved(encoding):
    assert decode("café €\r\n".encode(encoding)) == "café €\r\n"


def test_a_shortened_text_fits():
    assert all(len(shorten("a" * 500, limit)) <= limit for limit in range(3, 510))


@pytest.mark.parametrize("frame", ["{} = 1", "b = 1\n[[{}]]", "b = {{ c = 1, {} = 1 }}"])
@pytest.mark.parametrize("part", ["a", " 'a.b' ", r'"\""'])
def test_a_toml_key_has_a_bounded_number_of_parts(frame, part):
    assert parse_toml(frame.format(".".join([part] * MAX_KEY_PARTS)))
    with pytest.raises(ValueError, match="parts"):
        parse_toml(frame.format(".".join([part] * (MAX_KEY_PARTS + 1))))
