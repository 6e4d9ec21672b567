"""Set up rulcore in .venv beside this file, using nothing but Python, then run something there.

python bootstrap.py test [PYTEST OPTIONS]    the tests
python bootstrap.py COMMAND [OPTIONS]        a rulcore command, such as demo
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
NO_TENSORFLOW = "TensorFlow is not installed. It has no build for Intel Macs, nor always for the newest Python."


def install(extra: str) -> bool:
    """Install once per extra, and again when the requirements change or the checkout moves. False if pip fails."""
    requirements = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()[:12]
    receipt = ENVIRONMENT / f"installed-{extra}-{requirements}"
    if receipt.exists():
        return True
    print(f"Installing rulcore[{extra}] into {ENVIRONMENT}. This takes a few minutes, once.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True)
    # An older release with a build for this machine, as Numba has for Intel Macs, beats a newer one without.
    pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "--quiet", "--prefer-binary", "--editable", f".[{extra}]"]
    if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
        return False
    receipt.touch()
    return True


def require(extra: str) -> None:
    if not install(extra):
        advice = f" {NO_TENSORFLOW} Everything but the networks works without it." if extra == "models" else ""
        sys.exit(f"The install failed; pip's message is above.{advice}")


def run_tests(options: list[str]) -> int:
    require("test")
    if not install("models"):
        print(f"{NO_TENSORFLOW} Skipping the tests of the networks.", file=sys.stderr)
    return subprocess.call([str(PROGRAMS / "python"), "-m", "pytest", *options], cwd=ROOT)


def run_command(arguments: list[str]) -> int:
    """A command that lacks an extra, such as TensorFlow's, names it in a file, and is run again once it is in."""
    require("formats")
    command = [str(PROGRAMS / "rulcore"), *arguments]
    with tempfile.TemporaryDirectory() as folder:
        request = Path(folder) / "extra"
        status = subprocess.call(command, env=os.environ | {"RULCORE_EXTRA_REQUEST": str(request)})
        if not (status and request.exists()):
            return status
        require(request.read_text())
    return subprocess.call(command)


def main(arguments: list[str]) -> int:
    if not arguments:
        sys.exit(__doc__)
    return run_tests(arguments[1:]) if arguments[0] == "test" else run_command(arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
