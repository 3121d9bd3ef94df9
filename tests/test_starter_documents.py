"""The starter's search gives the model what the file says."""

import unicodedata
from pathlib import Path

import pytest
from agent_desk.documents import Documents
from agent_desk.models import embedding_model
from agent_desk.settings import Settings
from fastapi import Body, FastAPI
from starter_fixtures import anyio_backend_fixture, no_settings_fixture  # noqa: F401

from benchmarks.desk_world import serving

pytestmark = pytest.mark.anyio


def folder_of(**files):
    for name, text in files.items():
        Path(name.replace("_", ".")).write_text(text, encoding="utf-8")
    return Path()


async def found(text, query):
    return await Documents(folder_of(a_md=text)).search(query)


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Add 2¼ cups, to 5 m² at 10⁻³ ㎏.", "cups"),
        ("The ﬁlter is ＡＢＣ.", "filter"),
        ("```python\nif ok:\n\tship()\n\n    # not a heading\n```", "ship"),
        ("Run:\n\n    if ok:\n        ship()", "ship"),
        ("- fruit\n  - apples\n    - red", "apple"),
        ("Write `<!-- note -->` so:\n\n```\n<!-- note -->\n```", "note"),
        ("---\n\nOpen at nine\n\n***\n\nSee [the form][1].\n\n[1]: https://shop.example/form", "form"),
    ],
)
async def test_the_text_is_as_it_was_written(text, query):
    assert await found(f"# Title\n\n{text}\n", query) == [("a.md#Title", text)]


async def test_a_fraction_is_not_another_number():
    assert await found("Add 2¼ cups.", "21") == []


async def test_each_part_of_a_long_table_has_its_header():
    header = "| Town | Price |\n|---|---|\n"
    [(_, text)] = await found(header + "".join(f"| town{n} | ${n} |\n" for n in range(300)), "town250")
    assert text.startswith(header) and "| town250 | $250 |" in text and len(text) < 1000


async def test_the_title_in_front_matter_and_all_headings_are_in_the_source():
    text = "---\ntitle: 'Kettle: K2'\nlayout: page\n---\nCare\n====\n\n"
    text += "## Lid\n\nWipe it.\n\n## Never boil milk\n"
    assert await found(text, "kettle lid") == [
        ("a.md#Kettle: K2 > Care > Lid", "Wipe it."),
        ("a.md#Kettle: K2 > Care > Never boil milk", "Never boil milk"),
    ]


async def test_comments_and_pasted_pictures_are_not_content():
    picture = f"![A label](data:image/png;base64,{'QUJD' * 9000})"
    text = f"Returns: 30 days.<!-- was 90 -->\n\n<!--\n# Old\n\nReturns: 60 days.\n-->\n\n{picture}"
    passages = Documents(folder_of(a_md=text)).passages
    assert passages == [("a.md", "Returns: 30 days.\n\n![A label](pasted-picture)")]


async def test_text_files_are_read_and_each_other_file_is_named(caplog):
    documents = Documents(
        folder_of(a_txt="# 1 rule\n  be kind", b_markdown="Two", c_pdf="x", d_docx="x", _hidden="x")
    )
    assert documents.passages == [("a.txt", "# 1 rule\n  be kind"), ("b.markdown", "Two")]
    assert [record.getMessage().split()[0] for record in caplog.records] == ["c.pdf", "d.docx"]


@pytest.mark.parametrize(
    ("noun", "heading"), [("배송비", "배송"), ("책", "도서"), ("제주", "섬"), ("USB", "부품")]
)
async def test_korean_matches_whatever_particle_follows(noun, heading):
    text = "# 배송\n무료배송비는 없습니다.\n# 도서\n책은 반품이 됩니다.\n"
    text += "# 섬\n제주까지는 사흘입니다.\n# 부품\nUSB를 드립니다."
    documents = Documents(folder_of(a_md=unicodedata.normalize("NFD", text)))
    for particle in ["", "이", "가", "을", "의", "도", "에서는", "으로부터", "이랑", "까지는", "만큼은"]:
        sources = [
            unicodedata.normalize("NFC", each.source) for each in await documents.search(noun + particle)
        ]
        assert sources == [f"a.md#{heading}"], particle


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_files_load_as_windows_saves_them(encoding):
    Path("HOURS.MD").write_text("#\u00a0Café\nThe café\nopens at 9.\n", encoding=encoding, newline="\r\n")
    assert await Documents(Path()).search("cafe") == [("HOURS.MD#Café", "The café\nopens at 9.")]


def test_a_document_in_another_encoding_is_named():
    Path("old.md").write_text("배송비", encoding="cp949")
    with pytest.raises(ValueError, match="old.md is not UTF-8"):
        Documents(Path())


@pytest.mark.parametrize("query", ['"', "", "NEAR(a b) OR NOT *", "text:'; DROP TABLE passages; --", "_"])
async def test_a_query_is_only_words(query):
    assert await found("Furniture", query) == [] != await found("Furniture", f"{query} furniture")


async def test_with_an_embedding_model_a_paraphrase_is_found_and_passages_are_embedded_once():
    app, embedded = FastAPI(), []

    @app.post("/v1/embeddings")
    def embeddings(input: list[str] = Body(embed=True)):  # noqa: B008
        embedded.extend(input)
        vectors = [[float("warranty" in text or "guarantee" in text), 0.1] for text in input]
        return {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]}

    folder = folder_of(a_md="Shipping is free.", b_md="The warranty is 2 years.")
    assert await Documents(folder).search("guarantee") == []
    with serving(app) as url:
        options = {"base_url": f"{url}/v1", "api_key": "mock"}
        documents = Documents(
            folder, embedding_model(Settings(embeddings="openai:mock", embeddings_options=options))
        )
        assert [(await documents.search(query, 1))[0].source for query in ("guarantee", "free")] == [
            "b.md",
            "a.md",
        ]
    assert len(embedded) == 4
