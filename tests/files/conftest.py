import pytest

from devtools_mcp.files import query


@pytest.fixture(params=["re2", "regex"])
def engine(request, monkeypatch):
    if request.param == "regex":
        monkeypatch.setattr(query, "load_re2", lambda: None)
    elif not query.load_re2():
        pytest.skip("google-re2 has no wheel for this platform")
    return request.param
