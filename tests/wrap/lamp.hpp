// Resources for the whole-program tests, in one header so that several source files and modules share their kinds.
#pragma once

#include <pthread.h>
#include <zlib.h>

#include <cstdlib>
#include <tenure/guard.hpp>
#include <tenure/handle.hpp>
#include <tenure/owner.hpp>

struct lamp {
  void* oil;
};
inline void lamp_init(lamp* lit) { lit->oil = std::malloc(32); }
inline void lamp_exit(lamp* lit) { std::free(lit->oil); }
using lit_lamp = tenure::owner<lamp, lamp_init, lamp_exit>;

struct wick {
  int length;
};
static inline void wick_free(wick* freed) { delete freed; }

// A static function has another address in each source file, so it needs a kind.
struct wick_kind {
  using value_type = wick*;
  static void close(wick* freed) { wick_free(freed); }
};
using owned_wick = tenure::handle<wick_kind>;

// So does a macro.
struct deflate_kind {
  using value_type = z_stream;
  static constexpr auto init_succeeded = tenure::zero_is_success;
  static int init(z_stream* stream) { return deflateInit(stream, Z_BEST_SPEED); }
  static int close(z_stream* stream) { return deflateEnd(stream); }
};

struct workshop {
  owned_wick spare;
  tenure::owner<deflate_kind> packer;
  // These two functions have attributes, which must not warn.
  tenure::owner<pthread_mutex_t, pthread_mutex_init, pthread_mutex_destroy, tenure::zero_is_success> lock{nullptr};
};

workshop* open_workshop();
void close_workshop(workshop* closed);
std::size_t workshop_size();
