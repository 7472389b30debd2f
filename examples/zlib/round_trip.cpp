// Packs and unpacks messages with zlib. With "faulty", a corrupt message loses its decoder.
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "zlib_kinds.hpp"

static bool faulty = false;

static int pump(z_stream* stream, int (*step)(z_stream*, int), std::string input, std::string& output) {
  output.resize(4096);
  stream->next_in = reinterpret_cast<Bytef*>(input.data());
  stream->avail_in = static_cast<uInt>(input.size());
  stream->next_out = reinterpret_cast<Bytef*>(output.data());
  stream->avail_out = static_cast<uInt>(output.size());
  const int status = step(stream, Z_FINISH);
  output.resize(stream->total_out);
  return status;
}

static std::string pack(const std::string& text) {
  tenure::owner<deflate_stream> stream{Z_BEST_COMPRESSION};
  std::string packed;
  return pump(stream.get(), deflate, text, packed) == Z_STREAM_END ? packed : "";
}

struct decoder {
  tenure::owner<inflate_stream> stream;
  std::string text;
};

static std::string unpack(const std::string& packed) {
  auto* session = new decoder;
  if (pump(session->stream.get(), inflate, packed, session->text) != Z_STREAM_END) {
    if (!faulty) delete session;
    return "corrupt";
  }
  return std::unique_ptr<decoder> { session } -> text;
}

int main(int argc, char** argv) {
  faulty = argc > 1 && std::string_view{argv[1]} == "faulty";
  for (const std::string& message : {pack("first"), std::string{"noise"}, pack("second"), pack("cut").substr(0, 4)}) {
    std::puts(unpack(message).c_str());
  }
  tenure::optional_owner<deflate_stream> refused;
  std::printf("level 99: %s\n", zError(refused.init(99)));
}
