"""Times calls of whichever rulcore its interpreter has, for `release.py`. It must run without this checkout."""

import dataclasses
import pickle
import sys
import time
from typing import Any

import rulcore


def _forget_noise() -> None:
    """Empty CEEMDAN's store of decomposed noise, whose module differs between releases."""
    for name, module in list(sys.modules.items()):
        if name.startswith("rulcore.") and name.endswith(".noise"):
            module.STORE.clear()


def _plain(result: Any) -> Any:
    """The numbers of a result, without rulcore's classes."""
    return vars(result) if dataclasses.is_dataclass(result) else result


def main() -> None:
    """Answer each pickled request with the processor seconds of a call or, for no repeats, with its result."""
    while sys.stdin.buffer.peek():
        name, arguments, options, first_call, repeats = pickle.load(sys.stdin.buffer)
        function, start = getattr(rulcore, name), time.process_time()
        for _ in range(repeats or 1):
            if first_call:
                _forget_noise()
            result = function(*arguments, **options)
        pickle.dump((time.process_time() - start) / repeats if repeats else _plain(result), sys.stdout.buffer)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
