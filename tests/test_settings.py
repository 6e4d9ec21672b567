import pickle
from dataclasses import asdict
from typing import Annotated, Literal

import numpy as np
import pytest
from msgspec import Meta

from rulcore import RulcoreError
from rulcore.core.settings import Positive, Settings, setting_text


class Example(Settings):
    count: Annotated[int, Meta(ge=1, le=9)] = 2
    share: Positive = 0.5
    start: int | None = None
    samples: int | Literal["all"] = "all"
    on: bool = False
    kinds: tuple[Literal["a", "b"], ...] = ("a",)
    band: tuple[Positive, Positive] | None = None


@pytest.mark.parametrize(
    "given",
    [
        {},
        {
            "count": np.int8(3),
            "share": 2,
            "start": 4,
            "samples": 7,
            "on": True,
            "kinds": ["a", "b"],
            "band": np.array([1, 2.5]),
        },
    ],
)
def test_settings_are_the_same_typed_in_a_shell_or_pickled(given):
    example = Example(**given)
    assert Example().changed({key: setting_text(value) for key, value in asdict(example).items()}) == example
    assert pickle.loads(pickle.dumps(example)) == example
    assert type(example.count) is int
    assert type(example.share) is float


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"count": 0}, "count must be a whole number from 1 to 9, not 0"),
        ({"count": True}, "whole number"),
        ({"count": "2.5"}, "whole number"),
        ({"share": float("inf")}, "a number above 0"),
        ({"samples": "most"}, "samples must be .*all"),
        ({"kinds": "a+c"}, "each a or b"),
        ({"band": 3}, "a list of 2"),
        ({"cuont": 1}, "no setting 'cuont'. Did you mean count"),
    ],
)
def test_a_bad_setting_is_named_with_what_it_must_be(given, message):
    with pytest.raises(RulcoreError, match=message):
        Example(**given)
