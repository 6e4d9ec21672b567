import subprocess
import sys
from xml.etree import ElementTree

import numpy as np

from rulcore.core.frames import html_table, to_frame


def test_editing_a_frame_leaves_its_source_alone():
    values = np.arange(3.0)
    frame = to_frame({"name": ["a", "b", "c"], "value": values})
    frame.loc[0, "value"] = 9
    assert list(frame.columns) == ["name", "value"]
    assert values[0] == 0


def test_a_table_holds_text_as_given():
    table = html_table(["<i>", "b", "c"], [["<script>&", 0.123456, None], ["1e3", 12345.6, "007"]], caption="<b>")
    page = ElementTree.fromstring(table)
    assert page.find("p").text == "<b>"
    assert [[cell.text.strip() for cell in row] for row in page.iter("tr")] == [
        ["<i>", "b", "c"],
        ["<script>&", "0.1235", ""],
        ["1e3", "12,346", "007"],
    ]


def test_a_table_may_be_empty():
    assert ElementTree.fromstring(html_table(["a"], [])).find(".//td") is None


def test_pandas_loads_only_on_use():
    check = "import sys, rulcore.core.frames; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
