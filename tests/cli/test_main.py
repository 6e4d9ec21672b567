import subprocess
import sys

LEAVE_A_HANDLE_IN_GARBAGE = """
import io, h5py
from rulcore.cli.main import main

@main.command()
def refuse():
    try:
        h5py.File(io.BytesIO(b"not HDF5"))
    except OSError as error:
        cycle = error

main(["refuse"])
"""


def test_garbage_is_cleared_before_the_exit():
    assert subprocess.run([sys.executable, "-c", LEAVE_A_HANDLE_IN_GARBAGE]).returncode == 0
