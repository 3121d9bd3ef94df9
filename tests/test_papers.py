import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from mock_service import live_fixture, reply, use  # noqa: F401

from course_runtime import turns
from course_runtime.samples import arxiv as sample_arxiv
from course_runtime.wire import Request
from course_utils.sample_rows import samples
from course_utils.tools import arxiv_search
from course_utils.tools.papers import find_ids

FEED = sample_arxiv.query(Request({"id_list": "1706.03762"}, {}, ""), samples("papers")).body


@pytest.mark.parametrize(
    ("pasted", "id"),
    [
        (" 1706.03762 ", "1706.03762"),
        ("1706.03762v5", "1706.03762v5"),
        ("arXiv:1706.03762v2 [cs.CL]", "1706.03762v2"),
        ("ARXIV: 1412.6980.", "1412.6980"),
        ("https://arxiv.org/abs/1706.03762?context=cs", "1706.03762"),
        ("https://arxiv.org/pdf/1706.03762v2.pdf", "1706.03762v2"),
        ("https://doi.org/10.48550/arXiv.1706.03762", "1706.03762"),
        ("1706.03762를 요약해줘", "1706.03762"),
        ("hep-th/9711200", "hep-th/9711200"),
        ("arxiv.org/pdf/hep-th/9711200v3", "hep-th/9711200v3"),
    ],
)
def test_ids_work_as_pasted(pasted, id):
    assert use(arxiv_search, pasted).text.startswith(f"[arXiv:{id}] ")


def test_an_old_id_loses_its_subject_class():
    assert find_ids("math.GT/0309136, math/0309136") == ["math/0309136"]


@pytest.mark.parametrize(
    "query",
    ["1706.037", "1706.037621", "1713.03762", "1706.03762v", "arXiv:abc", "hep-th/97", "arxiv.org/abs/"],
)
def test_a_malformed_id_is_never_sent(live, query):
    message = use(arxiv_search, query)
    assert message.status == "error" and "not an arXiv id" in message.text
    assert not live.seen


@pytest.mark.parametrize("query", ["", "?!", "x" * 301, " ".join(f"1706.0376{n}" for n in range(6))])
def test_an_empty_or_oversized_query_is_refused(live, query):
    assert use(arxiv_search, query).status == "error"
    assert not live.seen


def test_an_unknown_id_is_named():
    alone, mixed = use(arxiv_search, "1706.99999"), use(arxiv_search, "1706.99999, 2201.12086")
    assert (alone.status, alone.text) == ("error", "The sample of arXiv has no paper with the id 1706.99999.")
    assert mixed.status == "success" and "BLIP" in mixed.text and alone.text in mixed.text


@pytest.mark.parametrize("id", ["1706.03762v99", "1706.03762v8", "1706.03762v0"])
def test_a_version_that_does_not_exist_is_not_invented(id):
    alone, mixed = use(arxiv_search, id), use(arxiv_search, f"1706.03762v7 {id}")
    assert alone.status == "error"
    assert alone.text == f"The sample of arXiv has no paper with the id {id}. Try 1706.03762."
    assert mixed.text.count("[arXiv:") == 1 and mixed.text.endswith(alone.text)


def test_naming_the_subject_is_enough():
    assert use(arxiv_search, "attention mechanism").text.startswith("[arXiv:1706.03762]")


def test_common_words_alone_find_no_paper():
    assert "no papers that match" in use(arxiv_search, "language models for protein folding").text


def test_keywords_give_two_marked_samples():
    text = use(arxiv_search, "language models that use tools").text
    assert text.startswith("[arXiv:2302.04761] Toolformer")
    assert text.count("[arXiv:") == text.count("Sample summary") == 2


def test_no_match_is_not_a_failure():
    message = use(arxiv_search, "없는말")
    assert message.status == "success" and "no papers that match '없는말'" in message.text


def test_punctuation_does_not_reach_arxiv_as_operators(live):
    live.replies = [reply(FEED)]
    use(arxiv_search, 'BLIP: "vision (AND')
    assert live.seen[0].query["search_query"] == "blip vision and"
    assert live.seen[0].query["max_results"] == "2"


def test_parallel_requests_and_their_retries_are_spaced_and_cached(live):
    times = []

    def answer(handler):
        times.append(live.clock.monotonic())
        (reply(status=503) if len(times) == 2 else reply(FEED))(handler)

    live.replies = [answer]
    with ThreadPoolExecutor(6) as pool:
        messages = list(pool.map(lambda query: use(arxiv_search, query), ["a", "b", "c"] * 2))
    assert {message.status for message in messages} == {"success"}
    assert len(times) == 4
    assert all(later - earlier >= 3 for earlier, later in pairwise(times))


@pytest.mark.parametrize(
    "bad",
    [
        b"<html/>",
        FEED.replace(b"published>", b"other>"),
        FEED.replace(b"<id>http:", b"<x>").replace(b"v1</id>", b"</x>"),
    ],
    ids=["web page", "no date", "no id"],
)
def test_a_bad_reply_is_an_error_and_is_not_cached(live, bad):
    live.replies = [reply(bad), reply(FEED)]
    assert [use(arxiv_search, "attention").status for _ in range(2)] == ["error", "success"]


def test_a_login_page_is_quoted(live):
    live.replies = [reply(b"<html><title>Campus Wi-Fi</title><p>Sign in</p></html>")]
    assert 'It said: "Campus Wi-Fi Sign in"' in use(arxiv_search, "attention").text


def test_the_user_agent_is_the_clients(live):
    live.replies = [reply(FEED)]
    use(arxiv_search, "attention")
    assert live.seen[0].headers["User-Agent"].startswith("arxiv.py/")


LEARNER = """
import os, pathlib, sys
from course_utils.tools import papers
papers.GAP = 0.2
papers.arxiv_search.invoke("first")  # everything is imported before the account changes
home = pathlib.Path(papers.__file__)
if os.getuid() == 0 and all(path.stat().st_mode & 4 for path in [home, *home.parents]):
    os.chdir("/")
    os.setuid(int(sys.argv[1]))
print(flush=True)
input()
for query in "abc":
    print(papers.arxiv_search.invoke(query)[:18])
"""
needs_flock = pytest.mark.skipif(sys.platform == "win32", reason="On Windows the limit is for each kernel.")


@needs_flock
def test_the_kernels_of_a_class_share_one_limit(live):
    """Run as root, in a folder that all may read, the kernels also belong to different accounts."""
    times = []

    def answer(handler):
        times.append(time.monotonic())
        too_soon = len(times) > 1 and times[-1] - times[-2] < 0.2
        (reply(status=429) if too_soon else reply(FEED))(handler)

    live.replies = [answer]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    kernels = [subprocess.Popen([sys.executable, "-c", LEARNER, uid], **pipes) for uid in ("60001", "60002")]
    for kernel in kernels:
        kernel.stdout.readline()
    with ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(lambda kernel: kernel.communicate("\n")[0], kernels))
    assert outputs == ["[arXiv:1706.03762]\n" * 3] * 2
    assert len(times) == 8  # none was refused and sent again


@needs_flock
def test_a_turn_that_never_comes_is_an_error(live, monkeypatch):
    with turns.turn():
        monkeypatch.setattr(turns, "PATIENCE", 0)
        message = use(arxiv_search, "attention")
    assert message.status == "error" and "are using arXiv" in message.text and not live.seen
