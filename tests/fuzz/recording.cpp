// Any bytes, as a recording or a report: the reader fails with a message, or what it gives can be drawn and exported.
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "command/collapsed.hpp"
#include "command/diff_change.hpp"
#include "command/diff_frames.hpp"
#include "command/diff_growth.hpp"
#include "command/failure.hpp"
#include "command/recording.hpp"
#include "command/sarif.hpp"
#include "view/picture.hpp"

using namespace tenure::tool;

namespace {

void draw(const recording& whole, std::size_t choice) {
  view_state state;
  state.frame = choice % whole.frames.size();
  state.colouring = static_cast<colouring>(choice % 3);
  state.zoom = static_cast<unsigned>(choice % 5);
  state.pointing = true;
  state.show_stack = choice % 2 == 0;
  state.move_columns = static_cast<int>(choice % 7) - 2;
  state.move_rows = static_cast<int>(choice % 4) - 1;
  const canvas sheet =
      draw_picture(whole, state, 38 + static_cast<int>(choice % 53), 11 + static_cast<int>(choice % 23));
  for (const char each : sheet.text()) {
    if (each != '\n' && static_cast<unsigned char>(each) < ' ') std::abort();
  }
}

tenure::report compare(const document& content) {
  if (content.report) {
    timeline course;
    for (const tenure::report& each : {{}, *content.report}) course.add(each);
    return difference(course);
  }
  try {
    return growth(timeline_of_frames(*content.recording, {}, "input"));
  } catch (const failure&) {
    return {};
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  reader input("input", 4);
  try {
    input.feed(bytes.substr(0, size / 3));
    input.feed(bytes.substr(size / 3));
    input.finish();
  } catch (const failure&) {
    return 0;
  }
  const document& content = input.content();
  collapsed_stacks(content, size % 2 == 0);
  to_sarif(compare(content), "/");
  if (content.report) to_sarif(*content.report, "/");
  if (content.recording && !content.recording->frames.empty()) draw(*content.recording, size);
  return 0;
}
