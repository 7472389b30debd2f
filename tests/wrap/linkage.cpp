// Resources that one source file acquires and another releases. With "leak", one is forgotten.
#include <memory>
#include <string_view>
#include <vector>

#include "lamp.hpp"

static_assert(!std::is_move_constructible_v<tenure::owner<deflate_kind>>);

// zlib refuses a stream that is not where it was initialised.
static bool packs(z_stream* stream) {
  Bytef packed[64];
  stream->next_out = packed;
  stream->avail_out = sizeof packed;
  return deflate(stream, Z_FINISH) == Z_STREAM_END;
}

int main(int argc, char** argv) {
  if (workshop_size() != sizeof(workshop)) return 1;
  std::vector<std::unique_ptr<workshop>> many;
  while (many.size() < 20) many.emplace_back(open_workshop());
  for (const auto& each : many) {
    if (!packs(each->packer.get())) return 2;
  }
  close_workshop(new workshop{owned_wick{new wick{2}}, {}});

  wick* lent = owned_wick{new wick{3}}.hand_over();  // Site: lent wick.
  if (argc < 2 || std::string_view{argv[1]} != "leak") owned_wick::take_back(lent).reset();
}
