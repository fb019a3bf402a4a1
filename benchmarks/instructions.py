"""Which vector instructions the contenders may use: all that the CPU has, or AVX2 if `AVX2=1` is set."""

import os

#: Each library's own switch.
_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
}


def choose() -> None:
    """Call this before any numerical library is imported."""
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they hold BLAS to older instructions
        os.environ.pop(variable, None)
    if os.environ.get("AVX2") == "1":
        os.environ.update(_AVX2)
