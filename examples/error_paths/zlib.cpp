// Fails each allocation of a round trip through zlib, in child processes. With "faulty", one early return forgets
// deflateEnd, and one result of malloc goes unchecked.
#include <zlib.h>

#include <cstdlib>
#include <cstring>
#include <iostream>
#include <string_view>
#include <tenure/fail_each.hpp>

static bool faulty;
constexpr uInt room = 256;

/// Null on failure.
static Bytef* pack(Bytef* text, uInt size, uLong& packed_size) {
  z_stream stream{};
  if (deflateInit(&stream, Z_BEST_SPEED) != Z_OK) return nullptr;
  auto* packed = static_cast<Bytef*>(std::malloc(room));
  if (packed == nullptr && faulty) return nullptr;
  if (packed != nullptr) {
    stream.next_in = text;
    stream.avail_in = size;
    stream.next_out = packed;
    stream.avail_out = room;
    deflate(&stream, Z_FINISH);
    packed_size = stream.total_out;
  }
  deflateEnd(&stream);
  return packed;
}

static bool round_trip() {
  Bytef text[] = "to be packed, to be unpacked";
  uLong packed_size = 0, size = room;
  Bytef* packed = pack(text, sizeof text, packed_size);
  if (packed == nullptr) return false;
  auto* unpacked = static_cast<Bytef*>(std::malloc(room));
  if (faulty || unpacked != nullptr) unpacked[0] = 0;
  const bool same = unpacked != nullptr && uncompress(unpacked, &size, packed, packed_size) == Z_OK &&
                    std::memcmp(unpacked, text, sizeof text) == 0;
  std::free(unpacked);
  std::free(packed);
  return same;
}

int main(int argc, char** argv) {
  faulty = argc > 1 && std::string_view{argv[1]} == "faulty";
  tenure::fail_each_options options;
  options.isolate = true;
  const tenure::report unsafe = tenure::fail_each(round_trip, options);
  std::cout << unsafe;
  return unsafe.clean() && round_trip() ? 0 : 23;
}
