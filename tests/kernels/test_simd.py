import os
import platform
import subprocess
import sys

import pytest
from llvmlite import binding

SIFT = """
import numpy as np, rulcore
from rulcore.kernels.simd.vectors import LANES
from tests.references.decomposition import emd
x = np.random.default_rng(0).normal(size=5000)
print(LANES, abs(rulcore.emd(x, max_imfs=7).imfs - emd(x, 7)).max())
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for older x86 processors")
@pytest.mark.parametrize(("name", "features"), [("haswell", "+avx2,+fma"), ("nehalem", "+sse4.2,+popcnt")])
def test_sifting_is_right_without_avx512(name, features, request):
    """With SSE the code is that of ARM, but for the name of one instruction."""
    if not all(binding.get_host_cpu_features()[feature[1:]] for feature in features.split(",")):
        pytest.skip(f"this processor cannot run {features}")
    environment = os.environ | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    output = subprocess.check_output([sys.executable, "-c", SIFT], env=environment, cwd=request.config.rootpath)
    lanes, error = output.split()
    assert int(lanes) == (8 if name == "haswell" else 4)
    assert float(error) < 1e-3
