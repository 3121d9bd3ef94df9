"""A failed model request keeps the server's own reason, through either client, streamed or not."""

import os

import pytest
from mock_ollama import LOGIN_PAGE, serving, silent_port
from mock_tls import self_signed

from course_utils import CourseError, failures, get_model

KEY = "sk-proj-A1b2C3d4E5f6G7h8"
each_way = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
each_provider = pytest.mark.parametrize("provider", ["ollama", "openai"])


@pytest.fixture
def server():
    with serving() as mock:
        mock.has("tiny")
        yield mock


def choose(provider, address):
    os.environ.update(COURSE_MODEL=f"{provider}:tiny", OPENAI_API_KEY=KEY)
    os.environ.update(OLLAMA_HOST=address, OPENAI_BASE_URL=address + "/v1")


def shown(stream=False, **options):
    """What a notebook shows."""
    with pytest.raises(Exception) as caught:
        get_model(max_retries=0, **options).invoke("Hi", stream=stream)
    [text] = caught.value._render_traceback_()
    assert KEY not in text and len(text) < 700
    assert text.endswith(failures.explain(caught.value))
    return text


def answer_with(server, provider, answer):
    choose(provider, server.url)
    server.canned |= dict.fromkeys(["/api/chat", "/v1/chat/completions"], answer)


@each_provider
@pytest.mark.parametrize(
    ("status", "body", "reason", "fix"),
    [
        (
            401,
            {"error": {"message": f"{KEY} has expired"}},
            "<OPENAI_API_KEY> has expired",
            "refused the key",
        ),
        (402, {"error": {"message": "Insufficient Balance"}}, "Insufficient Balance", "Add credit"),
        (402, "", "no reason was given", "Add credit"),
        (403, {"error": "Country not supported"}, "Country not supported", "not allowed"),
        (403, "<html><style>p{}</style><p>Blocked &amp; logged", "Blocked & logged", "firewall"),
        (404, {"detail": "No such deployment"}, "No such deployment", "model's name"),
        (422, {"detail": [{"msg": "필수 항목"}]}, '[{"msg": "필수 항목"}]', ""),
        (429, {"error": {"message": "Failed", "metadata": {"raw": "Busy"}}}, "Failed: Busy", "rate limit"),
        (500, {"error": "CUDA error: out of memory"}, "CUDA error: out of memory", "read its log"),
        (502, '["upstream"]', '["upstream"]', "Try again later"),
        (503, "\x1b[31mLoading\x1b[0m\n" + "model " * 9000, "Loading model model", "Try again later"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_the_reason_comes_with_the_status_and_a_fix(server, provider, status, body, reason, fix):
    answer_with(server, provider, (status, body))
    text = shown(stream=status % 2 == 0)
    assert f"(HTTP {status}): {reason}" in text and fix in text
    assert ("refused the key" in text) == (status == 401)


@each_provider
def test_an_error_inside_a_200(server, provider):
    answer_with(server, provider, (200, {"error": {"message": f"No credit for {KEY}"}}))
    assert "): No credit for <OPENAI_API_KEY>." in shown()


@each_provider
@each_way
@pytest.mark.parametrize("page", [LOGIN_PAGE, LOGIN_PAGE.replace("><", ">\n<"), "\n" + LOGIN_PAGE, ""])
def test_a_login_page_is_called_one(server, provider, stream, page):
    answer_with(server, provider, (200, page))
    text = shown(stream)
    assert "web page" in text and "login" in text
    if provider == "openai" and page and not stream:  # the other ways drop the page, and doctor shows it
        assert "Campus Wi-Fi" in text


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((200, LOGIN_PAGE), "HTTP 200: Campus Wi-Fi Sign in. That is a web page"),
        ((403, {"error": "Not on the class list"}), "HTTP 403: Not on the class list. Access"),
        ((401, {"error": "unauthorized"}), "HTTP 401: unauthorized"),
    ],
)
def test_asking_ollama_about_the_model_keeps_the_reason_too(server, answer, words):
    choose("ollama", server.url)
    server.canned["/api/show"] = answer
    with pytest.raises(CourseError, match=words):
        get_model()


@each_provider
def test_an_untrusted_certificate_and_its_fix(server, provider):
    context, ca_file = self_signed()
    with serving(tls=context) as secure:
        secure.has("tiny")
        answer_with(secure, provider, (402, {"error": "Reached"}))
        for text in (shown(), choose(provider, server.url) or shown(base_url=secure.url)):
            assert "is not trusted" in text and "SSL_CERT_FILE" in text and "running" not in text
        choose(provider, secure.url)
        os.environ["SSL_CERT_FILE"] = ca_file
        assert "Reached" in shown(timeout=299)  # ChatOpenAI keeps one HTTP client for each timeout


@each_provider
def test_https_to_a_plain_server(server, provider):
    choose(provider, server.url.replace("http:", "https:"))
    assert "start with http://" in shown(timeout=30)


@each_provider
def test_a_closed_port(provider):
    with silent_port() as address:
        choose(provider, address)
        try:
            raise KeyError("an earlier error, which is not the cause")
        except KeyError:
            assert "refused" in shown()


def test_a_long_key_is_hidden_before_the_text_is_cut():
    os.environ["OPENAI_API_KEY"] = KEY
    assert "sk-proj" not in failures.server_reason("x" * 385 + KEY + "y" * 50)
    assert failures.server_reason("See https://me:pw@host/a?key=1") == "See https://...@host/a?..."
