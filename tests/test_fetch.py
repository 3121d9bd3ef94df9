import gzip

import pytest
from langchain_core.tools import ToolException
from mock_ollama import LOGIN_PAGE, serving
from mock_service import KEY, live_fixture, reply, stall, trickle, use  # noqa: F401
from mock_tls import self_signed

from course_utils import service
from course_utils.tools import arxiv_search, fetch, get_weather, web_search

each_tool = pytest.mark.parametrize("tool", [web_search, arxiv_search, get_weather], ids=lambda t: t.name)


@each_tool
@pytest.mark.parametrize(
    ("answer", "words", "tries"),
    [
        (reply({"detail": {"error": f"Bad key {KEY}"}}, 401), "refused the API key (HTTP 401)", 1),
        (
            reply({"detail": {"error": "Pay first"}}, 402),
            'no credit left (HTTP 402). It said: "Pay first"',
            1,
        ),
        (reply({"error": True, "reason": "Bad name"}, 400), '(HTTP 400). It said: "Bad name"', 1),
        (reply(b"<h1>Blocked</h1>" * 99_000, 403), 'refused access (HTTP 403). It said: "Blocked', 1),
        (reply(status=403), "refused access", 1),
        (reply(status=432), "plan's limit", 1),
        (reply(status=433), "plan's limit", 1),
        (reply(status=400), "rejected the request (HTTP 400)", 1),
        (reply(status=429), "too many requests", 3),
        (reply(b"<html>Down</html>", 503), "server error (HTTP 503)", 3),
        (reply(b"<html><body>Sign in</body></html>"), "other than its data", 1),
        (reply(b"<!doctype html><p>Sign in<br>"), "other than its data", 1),
        (reply(b""), "other than its data", 1),
        (reply({}), "other than its data", 1),
        (reply([]), "other than its data", 1),
        (reply(b"[" * 100_000), "other than its data", 1),
        (reply(b'<?xml version="1.0" encoding="nonsense"?><a/>'), "other than its data", 1),
        (reply(b"x" * 1_000_001), "more than 1,000,000 bytes", 1),
        (reply(gzip.compress(b"x" * 5_000_000), headers={"Content-Encoding": "gzip"}), "more than", 1),
        (reply(b"half", headers={"Content-Length": "100"}), "connection", 3),
        (lambda handler: None, "connection", 3),
    ],
)
def test_a_failure_is_a_short_true_error(live, tool, answer, words, tries):
    live.replies = [answer]
    message = use(tool, "Seoul")
    assert message.status == "error"
    assert words in message.text
    assert len(message.text) < 320
    assert KEY not in message.text and "127.0.0.1" not in message.text
    assert len(live.seen) == tries


@each_tool
@pytest.mark.parametrize("answer", [stall, trickle])
def test_a_slow_service_meets_the_deadline(live, monkeypatch, tool, answer):
    monkeypatch.setattr(fetch, "DEADLINE", 0.1)
    live.replies = [answer]
    message = use(tool, "Seoul")
    assert message.status == "error"
    assert "did not answer in time" in message.text


@pytest.mark.parametrize(("header", "waits"), [("4", [4, 4]), ("soon", [0.25, 0.5]), ("-1", [0.25, 0.5])])
def test_retries_wait_as_asked(live, header, waits):
    live.replies = [*[reply(status=429, headers={"Retry-After": header})] * 2, reply(b"data")]
    assert fetch.fetch("It", live.url) == b"data"
    assert live.waits == waits


@pytest.mark.parametrize("header", ["600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_long_wait_is_reported_and_not_cut_short(live, header):
    live.replies = [reply(status=503, headers={"Retry-After": header})]
    with pytest.raises(ToolException, match=r"Try again in (600|\d{5,}) s"):
        fetch.fetch("It", live.url)
    assert (len(live.seen), live.waits) == (1, [])


def test_a_dropped_connection_does_not_quote_the_address(live):
    live.replies = [lambda handler: None]
    with pytest.raises(ToolException, match="connection to It failed") as caught:
        fetch.fetch("It", live.url, params={"key": "not-in-the-environment"})
    assert "not-in-the-environment" not in str(caught.value)


def test_a_malformed_address_is_not_quoted():
    with pytest.raises(ToolException) as caught:
        fetch.fetch("It", f"no-scheme?key={KEY}")
    assert str(caught.value) == "The request to It failed (MissingSchema)."


@pytest.mark.parametrize("tool", [web_search, get_weather], ids=lambda t: t.name)
def test_a_login_page_is_quoted(live, tool):
    live.replies = [reply(LOGIN_PAGE.encode())]
    assert use(tool, "Seoul").text.endswith('web page. It said: "Campus Wi-Fi Sign in".')


def test_an_untrusted_certificate_and_its_fix(monkeypatch):
    context, ca_file = self_signed()
    with serving(tls=context) as server:
        server.canned[f"/?key={KEY}"] = 200, "data"
        with pytest.raises(ToolException, match="self.signed.*not trusted.*REQUESTS_CA_BUNDLE") as caught:
            fetch.fetch("It", f"{server.url}/?key={KEY}")
        assert KEY not in str(caught.value)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", ca_file)
        assert fetch.fetch("It", f"{server.url}/?key={KEY}") == b"data"


def test_arxivs_reason_is_taken_from_its_feed():
    with pytest.raises(ToolException, match='It said: "incorrect id format for 12x"'):
        fetch.fetch("arXiv", service("arxiv")["url"], params={"id_list": "12x"})
