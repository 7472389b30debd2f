// zlib's streams. Their init functions are macros, and their state points back at the z_stream, which must not move.
#pragma once

#include <zlib.h>

#include <tenure/owner.hpp>

struct deflate_stream {
  using value_type = z_stream;
  static constexpr const char* name = "deflate stream";
  static constexpr auto init_succeeded = tenure::zero_is_success;
  static constexpr int init_failure = Z_MEM_ERROR;

  static int init(z_stream* stream, int level) { return deflateInit(stream, level); }
  static int close(z_stream* stream) { return deflateEnd(stream); }

  // Z_DATA_ERROR only says that the stream was ended early. It is freed all the same.
  static bool close_succeeded(int status) { return status == Z_OK || status == Z_DATA_ERROR; }
};

struct inflate_stream {
  using value_type = z_stream;
  static constexpr const char* name = "inflate stream";
  static constexpr auto init_succeeded = tenure::zero_is_success;
  static constexpr auto close_succeeded = tenure::zero_is_success;
  static constexpr int init_failure = Z_MEM_ERROR;

  static int init(z_stream* stream) { return inflateInit(stream); }
  static int close(z_stream* stream) { return inflateEnd(stream); }
};
