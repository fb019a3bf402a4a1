"""The width of the SIMD registers that kernels are compiled for."""

import os

from numba import config
from numba.core.codegen import get_host_cpu_features


def _register_bytes() -> int:
    # Any width is correct on any CPU, since LLVM splits or joins vectors. Tests rely on that.
    if forced := os.environ.get("SUREFIT_REGISTER_BYTES"):
        if forced not in ("16", "32", "64"):
            raise ValueError(f"SUREFIT_REGISTER_BYTES must be 16, 32 or 64, not {forced!r}")
        return int(forced)
    features = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
    return 64 if "+avx512f" in features else 32 if "+avx" in features else 16


REGISTER_BYTES = _register_bytes()
