from pathlib import Path

import pytest

from rulcore.core.errors import RulcoreError
from rulcore.recordings.formats.files import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("header", ["x,y", "de [m/s²],oil [°C]", "x;y\n€", "°", "ÄÖ,ÜÅ", "# coding: latin1\né,b"])
@pytest.mark.parametrize("count", [0, 1, 200])
def test_text_comes_back_as_it_was_saved(rows, encoding, header, count):
    text = "\r\n".join([header, *rows[:count]])
    assert decode(Path("1.csv"), text.encode(encoding)) == text


def test_bytes_that_are_no_text_are_named():
    with pytest.raises(RulcoreError, match=r"1\.csv is not UTF-8, UTF-16 or Windows-1252"):
        decode(Path("1.csv"), bytes(range(256)))
