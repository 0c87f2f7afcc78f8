"""The examples, and the code in the README and the docs, run as they are written."""

import re
from pathlib import Path

import pytest
from processes import run_python

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXPECTED_OUTPUT = {
    "bayesian_cnn": r"accuracy: 8\d",
    "character_rnn": "a tensor flows through a layer, and a gradient",
    "custom_training_loop": r"epoch 3: .* accuracy 8\d",
    "gan": r"image: 0\.[4-9]\d, then 0\.[0-3]\d",
    "transformer": r"accuracy: (9\d|100)%",
    "vae": r"restored pixel: 0\.(0\d|1[0-2])",
    "executing_eagerly": "in fit: True\nin tf.function: False\nin Dataset.map: False\n.*: False",
    "py_function_in_graph_mode": "directly: 0.5\nin a session: -1.0",
    "train_step_in_graph_mode": r"eager mode: (.*)\ngraph mode: \1",
    "values_inside_fit": r"batches: \[(\d+, ){9}\d+\]",
}


def blocks_in(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def python_in(page):
    return "\n".join(blocks_in(page, "python"))


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_in(target))


def without_layout(code):
    return "".join(code.split())


def output_of(script, folder):
    result = run_python("-m", "eagerflow", "run", script, cwd=folder, timeout=180)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("name", EXPECTED_OUTPUT)
def test_an_example_prints_what_it_promises(name, tmp_path):
    assert re.search(EXPECTED_OUTPUT[name], output_of(ROOT / "examples" / f"{name}.py", tmp_path))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if python_in(page)], ids=lambda page: page.name
)
def test_the_code_of_a_page_runs(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text(python_in(page))
    output_of(script, tmp_path)


def test_each_block_of_cpp_is_part_of_an_example():
    """CTest compiles and runs the examples."""
    examples = "".join(path.read_text() for path in (ROOT / "examples/cpp").glob("*.cpp"))
    blocks = [block for page in PAGES for block in blocks_in(page, "cpp")]
    assert blocks
    assert [
        block for block in blocks if without_layout(block) not in without_layout(examples)
    ] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text())
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
