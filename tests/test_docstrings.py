"""What `help()` shows of each public name. The examples themselves run as doctests."""

import inspect
import re
import subprocess
import sys

import pytest

import rulcore


def parameters(public):
    if inspect.ismodule(public):
        return []
    if inspect.isclass(public) and inspect.isfunction(public.__init__):
        public = public.__init__  # A `__new__` may take anything.
    try:
        return [name for name in inspect.signature(public).parameters if name != "self" and name[0] != "_"]
    except ValueError:  # An exception takes what its built-in base takes.
        return []


def documented(docstring):
    """The names that head an entry of the NumPy-style Parameters section."""
    section = re.search(r"^Parameters\n-+\n(.*?)(^\w[\w ]*\n-{3,}$|\Z)", docstring, re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^[^\s:][^:\n]*", section[1] if section else "", re.MULTILINE)
    return {name.strip(" *") for heading in headings for name in heading.split(",")}


@pytest.mark.parametrize("name", rulcore.__all__)
def test_a_public_name_has_a_docstring_that_lists_its_parameters(name):
    public = getattr(rulcore, name)
    assert public.__doc__
    listed = documented(inspect.cleandoc(public.__doc__))
    assert [parameter for parameter in parameters(public) if parameter not in listed] == []


def test_the_public_modules_need_no_import_of_their_own():
    names = ["recordings.discover", "features.Entropy", "evaluation.rmse", "reporting.plot_health"]  # Lowest first.
    subprocess.run([sys.executable, "-c", "import rulcore; rulcore." + "; rulcore.".join(names)], check=True)
