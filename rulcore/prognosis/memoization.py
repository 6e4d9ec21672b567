"""Working out once what many folds need of the same training life."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from rulcore.prognosis.estimator import LabelledLife

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = Callable[Concatenate[LabelledLife, Arguments], Result]


def once_per_life(function: Function[Arguments, Result]) -> Function[Arguments, Result]:
    """Keep the latest result with the life, which lasts for one `train` or `evaluate`. Callers must not change it."""

    @wraps(function)
    def remembered(life: LabelledLife, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        memory: dict[Any, tuple[Any, Any]] = vars(life).setdefault("_memory", {})
        if remembered not in memory or memory[remembered][0] != (arguments, options):
            memory[remembered] = (arguments, options), function(life, *arguments, **options)
        return memory[remembered][1]

    return remembered
