import numpy as np

from rulcore.core.text_tables import Table

ODD = Table(["a|b", "50%"], [["001", 0.5], ["[x]_*<i>$1\nB1_2", np.nan], ["1e3", np.float32(12)]], "R&D")


def test_text_is_aligned_and_names_are_not_read_as_numbers():
    table = Table(["name", "n", "value"], [["001", 7, 0.5], ["1e3", 10, None]], digits=2)
    assert table.text() == "name   n  value\n001    7   0.50\n1e3   10      -"


def test_markdown_keeps_text_as_text():
    title, _, header, _, first, second, _ = ODD.markdown().splitlines()
    assert title == r"R\&D"
    assert header.split()[1] == r"a\|b"
    assert first.split() == ["|", "001", "|", "0.500", "|"]
    assert r"\[x\]\_\*\<i\>\$1 B1_2" in second


def test_latex_keeps_text_as_text():
    latex = ODD.latex()
    for text in (r"\caption{R\&D}", r"a\textbar{}b", r"50\%", r"{[}x{]}\_{*}\ensuremath{<}i\ensuremath{>}\$1 B1\_2"):
        assert text in latex


def test_html_keeps_text_as_text():
    assert "&lt;i&gt;" in ODD.html()
    assert "<i>" not in ODD.html()
    assert "R&amp;D" in ODD.html()


def test_a_table_without_rows_has_its_header():
    table = Table(["model"], [])
    assert all("model" in text for text in (table.text(), table.markdown(), table.latex(), table.html()))
