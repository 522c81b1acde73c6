"""What the processor that kernels are compiled for can do. It decides their speed, and never a result."""

from numba.core.registry import cpu_target

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")

HAS_AVX2 = "+avx2" in _FEATURES
HAS_AVX512 = "+avx512bw" in _FEATURES
COMPRESSES_WORDS = "+avx512vbmi2" in _FEATURES
