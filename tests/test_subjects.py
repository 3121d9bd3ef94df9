"""The sample searches: another subject is no match, and other words for the same subject are."""

import pytest
from mock_service import use

from course_runtime.samples import keywords
from course_utils.tools import arxiv_search, local_search, web_search
from course_utils.tools.ranking import best_matches

OTHER_SUBJECTS = {
    "web": "Mount Fuji height; mount kilimanjaro height; How high is Mount Fuji?; K2 first ascent; "
    "Tokyo Tower height; Leaning Tower of Pisa; Hubble Space Telescope launch date; capital of North Korea; "
    "Busan population; South Korea population; China population; Earth diameter; How big is the Earth?; "
    "moons of Jupiter; Moon Jae-in; planet Venus; Mars bar; coffee table; python snake; React hooks; "
    "Java programming language; speed of sound; Berlin Wall length; Great Barrier Reef; Alan Kay; "
    "Marie Antoinette; SQL injection; XML Schema; PostgreSQL database; Asian Games; Easter Island; "
    "Interstellar film director; Seoul National University; highest mountain in Japan; Who founded Paris?; "
    "Bing search API; 후지산 높이; 일본어의 역사; 된장이란 무엇인가",
    "notes": "gold price; train ticket price; airport parking; dinner time; lunch in Paris; meeting room; "
    "LlamaIndex library; React components; hotel room price; Where is the conference?; 저녁 시간; 회의 장소",
    "papers": "language model protein folding; language history; "
    "Adam Smith; Adam and Eve; gorilla habitat; LoRa radio; "
    "attention deficit disorder; graph neural networks; deep learning for speech recognition; "
    "tree of thought prompting; SQL injection; low-rank matrix completion; diffusion in liquids; "
    "React server components; quantum error correction; video generation; convex optimization",
}
SAME_SUBJECT = {
    "web": {
        "Mount Everest": "Everest height; Who climbed Everest first?; "
        "highest mountain above sea level; everest elevation",
        "The Eiffel Tower": "When was the Eiffel Tower built?; eiffel tower elevators; Gustave Eiffel",
        "The James Webb": "Webb telescope launch date; James Webb mirror size",
        "Seoul": "population of Seoul; capital of South Korea; How many people live in Seoul?",
        "The Moon": "How far is the Moon?; distance from Earth to the Moon; Apollo 11",
        "The planet Mars": "How many moons does Mars have?; Why is Mars red?; Mars atmosphere composition",
        "The Great Wall": "How long is the Great Wall?; Great Wall of China history",
        "The Python": "Who created Python?; python release date; Guido van Rossum",
        "Marie Curie": "Who discovered radium?; Curie Nobel Prize",
        "Coffee": "origin of coffee; how to brew coffee; caffeine in robusta",
        "Prompt injection": "prompt injection defenses",
        "The SQLite": "what is sqlite used for",
        "Chess": "chess rules; Who beat Kasparov?",
        "Inception": "Who directed Inception?; Inception movie length",
        "The speed of light": "How fast is light?; light speed in km/s",
        "The Olympic": "first Olympics; 1988 Olympics host",
        "Running local": "How do I install Ollama?; Ollama default port",
        "Model Context": "What is MCP?; MCP transports",
        "What is LangGraph": "LangGraph streaming; langgraph tutorial",
        "김치": "김치의 유래; 김치 만드는 방법",
    },
    "notes": {
        "Parking": "parking fee; Where can I park?; Is parking free?",
        "Lunch": "lunch time; When does lunch start?; Where do we eat lunch?",
        "Ticket price": "cost of 3 tickets; ticket fee; price",
        "Workshop room": "workshop venue; Which floor is the workshop on?",
        "MCP": "model context protocol; purpose of MCP",
        "주차": "주차 요금; 주차비는 얼마예요?",
    },
    "papers": {
        "[arXiv:1706.03762]": "attention is all you need; self-attention; Vaswani",
        "[arXiv:2106.09685]": "LoRA fine-tuning of Llama; lora paper; low rank adaptation method",
        "[arXiv:2201.11903]": "chain of thought; chain-of-thought prompting paper",
        "[arXiv:2005.11401]": "retrieval augmented generation; original RAG paper",
        "[arXiv:1412.6980]": "Adam optimizer; adam algorithm",
        "[arXiv:1512.03385]": "ResNet; residual learning",
        "[arXiv:2203.02155]": "RLHF; learning from human feedback",
        "[arXiv:2006.11239]": "diffusion models",
    },
}
TOOLS = {"web": web_search, "notes": local_search, "papers": arxiv_search}


@pytest.mark.parametrize("tool", TOOLS)
def test_another_subject_is_no_match(tool):
    said = {query: use(TOOLS[tool], query).text for query in OTHER_SUBJECTS[tool].split("; ")}
    nothing = ("No sample", "The sample of arXiv has no papers")
    assert {query: text[:40] for query, text in said.items() if not text.startswith(nothing)} == {}


@pytest.mark.parametrize("tool", TOOLS)
def test_other_words_for_the_same_subject_match(tool):
    cases = [(query, start) for start, queries in SAME_SUBJECT[tool].items() for query in queries.split("; ")]
    said = [(query, start, use(TOOLS[tool], query).text) for query, start in cases]
    assert {query: text[:40] for query, start, text in said if not text.startswith(start)} == {}


def test_a_query_can_name_two_subjects():
    text = use(local_search, "parking and lunch").text
    assert "Parking (sample note)" in text and "Lunch (sample note)" in text


def test_a_paper_that_only_shares_a_word_does_not_follow_the_match():
    assert use(arxiv_search, "LoRA for language models").text.count("[arXiv:") == 1


def test_an_index_is_built_once_and_again_after_an_edit():
    rows = [{"title": "Kettle", "text": "Error E17"}, {"title": "Lamp", "text": "Error E42"}]
    keywords.index.cache_clear()
    assert [best_matches(code, rows, "title", "text", 1) for code in ("E17", "E42")] == [rows[:1], rows[1:]]
    assert keywords.index.cache_info().misses == 1
    rows[0]["text"] = "Error E99"
    assert best_matches("E99", rows, "title", "text", 1) == rows[:1]
