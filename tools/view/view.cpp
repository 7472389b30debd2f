#include "view.hpp"

#include <langinfo.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <clocale>
#include <cstdlib>
#include <cstring>

#include "../command/convert.hpp"
#include "../command/failure.hpp"
#include "picture.hpp"
#include "source.hpp"
#include "teardown.hpp"
#include "terminal.hpp"

namespace tenure::tool {
namespace {

using clock = std::chrono::steady_clock;

/// Which frame is shown, and how that changes with time and keys.
class player {
 public:
  /// A finished recording plays from its start; one that is being written is followed.
  void start(const recording& whole, bool follow) {
    following_ = follow || !whole.end;
    paused_ = false;
    show(whole, 0);
  }

  /// The frame is remembered by its number, since thinning moves it.
  [[nodiscard]] std::size_t index(const recording& whole) const {
    std::size_t at = whole.frames.size() - 1;
    while (at > 0 && whole.frames[at].number > number_) --at;
    return at;
  }

  void advance(const recording& whole) {
    const std::size_t at = index(whole);
    const std::size_t last = last_working_frame(whole);
    if (paused_ || at == last) return;
    if (following_ || at > last) return show(whole, last);
    const std::uint64_t gap =
        std::clamp<std::uint64_t>(whole.frames[at + 1].time_ms - whole.frames[at].time_ms, 100, 500);
    if (clock::now() - shown_at_ >= std::chrono::milliseconds(gap)) {
      show(whole, at + 1);
      following_ = at + 1 == last;
    }
  }

  void press(key pressed, const recording& whole) {
    const std::size_t at = index(whole);
    const std::size_t last = whole.frames.size() - 1;
    if (pressed == key::pause) {
      paused_ = !paused_;
      following_ = !whole.end;
      return;
    }
    if (pressed != key::back && pressed != key::forward && pressed != key::first && pressed != key::last) return;
    paused_ = pressed != key::last;
    following_ = !paused_;
    if (pressed == key::back) show(whole, at == 0 ? 0 : at - 1);
    if (pressed == key::forward) show(whole, std::min(at + 1, last));
    if (pressed == key::first || pressed == key::last) show(whole, pressed == key::first ? 0 : last);
  }

  [[nodiscard]] const char* status(const recording& whole, bool has_writer) const {
    const std::size_t last = last_working_frame(whole);
    if (index(whole) > last) return "exiting";
    if (paused_) return "paused";
    if (index(whole) < last) return "playing";
    return whole.end ? "ended" : has_writer ? "live" : "cut off";
  }

 private:
  void show(const recording& whole, std::size_t at) {
    number_ = whole.frames[at].number;
    shown_at_ = clock::now();
  }

  std::uint64_t number_ = 0;
  clock::time_point shown_at_;
  bool paused_ = false, following_ = true;
};

void press(key pressed, view_state& state) {
  switch (pressed) {
    case key::colouring: state.colouring = static_cast<colouring>((static_cast<int>(state.colouring) + 1) % 3); return;
    case key::zoom_in: ++state.zoom; return;
    case key::zoom_out: state.zoom -= state.zoom == 0 ? 0 : 1; return;
    case key::stack: state.show_stack = !state.show_stack; break;
    case key::left: --state.move_columns; break;
    case key::right: ++state.move_columns; break;
    case key::up: --state.move_rows; break;
    case key::down: ++state.move_rows; break;
    default: return;
  }
  state.pointing = true;
}

canvas draw_waiting(const std::string& path) {
  canvas sheet(terminal::width(), terminal::height());
  sheet.write(1, 1, "Waiting for a frame on " + path, ink::strong);
  if (source::is_socket(path)) {
    char* const whole_path = realpath(path.c_str(), nullptr);
    sheet.write(1, 3, "In another terminal:");
    sheet.write(3, 5, "tenure run --record " + (whole_path != nullptr ? whole_path : path) + " -- PROGRAM");
    std::free(whole_path);
  }
  sheet.write(1, sheet.height() - 1, "q quit", ink::faint);
  return sheet;
}

void print_last_frame(const std::string& path, view_state state) {
  if (source::is_socket(path)) throw failure("watching a socket needs a terminal, and the output is not one");
  const document found = load(path, max_page_frames);
  if (!found.recording) throw failure(path + ": it is a report, not a recording; `tenure html` shows reports");
  if (found.recording->frames.empty()) throw failure(path + ": the recording holds no whole frame");
  state.frame = last_working_frame(*found.recording);
  state.colour = false;
  state.status = found.recording->end ? "ended" : "unfinished";
  std::string text = draw_picture(*found.recording, state, 100, 40).text();
  text.erase(text.rfind('\n', text.size() - 2) + 1);  // The keys.
  write_output("-", text);
}

}  // namespace

int view(const view_request& request) {
  std::setlocale(LC_CTYPE, "");
  view_state state;
  state.unicode = std::strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
  if (isatty(STDOUT_FILENO) == 0) {
    print_last_frame(request.path, state);
    return 0;
  }

  source input(request.path);
  const bool on_socket = source::is_socket(request.path);
  if (!on_socket && input.current() == nullptr && !input.has_writer()) {
    throw failure(request.path + ": the recording holds no whole frame");
  }
  const char* const no_colour = std::getenv("NO_COLOR");
  const terminal screen(!request.no_colour && (no_colour == nullptr || *no_colour == '\0'),
                        on_socket ? request.path : "");
  state.colour = screen.colour();
  player play;
  unsigned playing = 0;
  bool arrived = false;
  for (key pressed = key::redraw; pressed != key::quit; pressed = terminal::next_key(arrived ? 0 : 40)) {
    arrived = input.update();
    const recording* const whole = input.current();
    if (whole == nullptr) {
      if (arrived || pressed != key::none) screen.show(draw_waiting(request.path));
      continue;
    }
    if (std::exchange(playing, input.generation()) != input.generation()) play.start(*whole, on_socket);
    play.press(pressed, *whole);
    play.advance(*whole);
    press(pressed, state);
    const std::size_t frame = play.index(*whole);
    const char* const status = play.status(*whole, input.has_writer());
    if (!arrived && pressed == key::none && frame == state.frame && status == state.status) continue;
    state.frame = frame;
    state.status = status;
    screen.show(draw_picture(*whole, state, terminal::width(), terminal::height()));
  }
  return 0;
}

}  // namespace tenure::tool
