"""The most that one core can compute, measured."""

import ctypes
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

# Twelve chains of multiply-adds in registers, at the widest vector, keep every unit busy.
SOURCE = """
#if defined(__AVX512F__)
#define BYTES 64
#elif defined(__AVX__)
#define BYTES 32
#else
#define BYTES 16
#endif
typedef float Vec __attribute__((vector_size(BYTES)));
volatile Vec sink;
long spin(long steps) {
  Vec sums[12], factor = sink + 0.5f;
  for (int i = 0; i < 12; ++i) sums[i] = sink + (float)i;
  for (long step = 0; step < steps; ++step)
#pragma GCC unroll 12
    for (int i = 0; i < 12; ++i) sums[i] = sums[i] * factor + factor;
  for (int i = 0; i < 12; ++i) sink = sums[i];
  return steps * 12 * 2 * (BYTES / 4);
}
"""
STEPS = ctypes.c_long(20_000_000)


def peak_flops():
    """Float32 operations a second."""
    with TemporaryDirectory() as folder:
        library = Path(folder) / "spin.so"
        flags = ["-O3", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
        subprocess.run(
            ["cc", *flags, "-xc", "-", "-o", library], input=SOURCE, text=True, check=True
        )
        spin = ctypes.CDLL(library).spin
    spin.restype = ctypes.c_long
    return spin(STEPS) / min(repeat(lambda: spin(STEPS), number=1, repeat=5))
