// Stacks of a chosen depth and variety.
#pragma once

/// Calls `body` under `Depth` more frames. Each of the low `Bits` bits of `path` picks one of two call sites.
template <int Depth, int Bits, class Body>
__attribute__((noinline)) void through_path(unsigned path, const Body& body) {
  if constexpr (Depth == 1) {
    body();
  } else if (Depth - 1 <= Bits && (path >> (Depth - 2) & 1) != 0) {
    through_path<Depth - 1, Bits>(path, body);
    __asm__ volatile("nop");
  } else {
    through_path<Depth - 1, Bits>(path, body);
  }
  __asm__ volatile("" : : : "memory");
}
