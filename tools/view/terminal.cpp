#include "terminal.hpp"

#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "../command/failure.hpp"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace tenure::tool {
namespace {

// All that the signal handler needs, since it may not call ncurses.
termios original_modes;
char leave_codes[256];
char file_to_remove[PATH_MAX];

SCREEN* screen;
std::FILE* keyboard;

constexpr int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGABRT, SIGBUS,  SIGFPE, SIGUSR1,
                                 SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};

void restore_and_die(int number) {
  [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, leave_codes, std::strlen(leave_codes));
  tcsetattr(STDOUT_FILENO, TCSANOW, &original_modes);
  if (file_to_remove[0] != '\0') unlink(file_to_remove);
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void replace_handlers(void (*handler)(int)) {
  for (const int number : fatal_signals) {
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

void collect_leave_codes() {
  std::string codes;
  for (const char* name : {"sgr0", "op", "cnorm", "rmkx", "rmcup"}) {
    const char* const code = tigetstr(name);
    if (code != nullptr) codes += code;
  }
  // Padding such as $<2> is for tputs, not for the terminal.
  for (std::size_t at = 0; (at = codes.find("$<")) != std::string::npos;) codes.erase(at, codes.find('>', at) - at + 1);
  codes.copy(leave_codes, sizeof leave_codes - 1);
}

// After Okabe and Ito's palette, which colour-blind readers can tell apart; legible on light and dark backgrounds.
void define_colours() {
  constexpr short rich[] = {-1, 244, -1, 214, 32, 168, 246, 32, 214, 36, 175, 166, 117, 185};
  constexpr short basic[] = {-1,         -1,         -1,           COLOR_YELLOW, COLOR_BLUE,    COLOR_MAGENTA,
                             -1,         COLOR_BLUE, COLOR_YELLOW, COLOR_GREEN,  COLOR_MAGENTA, COLOR_RED,
                             COLOR_CYAN, COLOR_WHITE};
  constexpr short inks = static_cast<short>(ink::first_site) + site_inks;
  static_assert(sizeof rich == inks * sizeof(short) && sizeof basic == sizeof rich);
  for (short each = 1; each < inks; ++each) init_pair(each, COLORS >= 256 ? rich[each] : basic[each], -1);
}

}  // namespace

terminal::terminal(bool want_colour, const std::string& remove_on_signal) {
  // The recording may be coming in on the standard input.
  keyboard = isatty(STDIN_FILENO) != 0 ? stdin : std::fopen("/dev/tty", "r");
  if (keyboard == nullptr) throw failure("there is no terminal to read keys from");
  tcgetattr(STDOUT_FILENO, &original_modes);
  remove_on_signal.copy(file_to_remove, sizeof file_to_remove - 1);
  replace_handlers(restore_and_die);
  screen = newterm(nullptr, stdout, keyboard);
  if (screen == nullptr || tigetstr("cup") == nullptr) {
    if (screen != nullptr) endwin();
    const char* const name = std::getenv("TERM");
    throw failure("cannot draw on a terminal of type \"" + std::string(name != nullptr ? name : "") +
                  "\": set TERM, or pipe the output to get the last frame as text");
  }
  collect_leave_codes();
  cbreak();
  noecho();
  keypad(stdscr, true);
  set_escdelay(50);
  curs_set(0);
  colour_ = want_colour && has_colors() && start_color() == OK && use_default_colors() == OK;
  if (colour_) define_colours();
}

terminal::~terminal() {
  endwin();
  replace_handlers(SIG_DFL);
  delscreen(screen);
  if (keyboard != stdin) std::fclose(keyboard);
}

int terminal::width() noexcept { return getmaxx(stdscr); }
int terminal::height() noexcept { return getmaxy(stdscr); }

void terminal::show(const canvas& sheet) const {
  werase(stdscr);
  for (int row = 0; row < sheet.height(); ++row) {
    for (int column = 0; column < sheet.width(); ++column) {
      const canvas::spot& spot = sheet.at(column, row);
      if (spot.character == 0) continue;
      attr_t attributes = spot.style.inverse ? A_REVERSE : A_NORMAL;
      if (spot.style.ink == ink::strong) attributes |= A_BOLD;
      if (spot.style.ink == ink::faint && (!colour_ || COLORS < 256)) attributes |= A_DIM;
      const wchar_t text[] = {static_cast<wchar_t>(spot.character), static_cast<wchar_t>(spot.accent), 0};
      cchar_t glyph{};
      setcchar(&glyph, text, attributes, colour_ ? static_cast<short>(spot.style.ink) : short{0}, nullptr);
      mvwadd_wch(stdscr, row, column, &glyph);
    }
  }
  wrefresh(stdscr);
}

key terminal::next_key(int wait_ms) {
  wtimeout(stdscr, wait_ms);
  const int pressed = wgetch(stdscr);
  pollfd line{fileno(keyboard), 0, 0};
  if (pressed == ERR) return poll(&line, 1, 0) > 0 ? key::quit : key::none;
  switch (pressed) {
    case 'q':
    case 'Q': return key::quit;
    case ' ':
    case 'p': return key::pause;
    case KEY_LEFT:
    case ',':
    case '<': return key::back;
    case KEY_RIGHT:
    case '.':
    case '>': return key::forward;
    case KEY_HOME:
    case 'g': return key::first;
    case KEY_END:
    case 'G': return key::last;
    case 'c':
    case '\t': return key::colouring;
    case '+':
    case '=': return key::zoom_in;
    case '-': return key::zoom_out;
    case 'h': return key::left;
    case 'l': return key::right;
    case 'k':
    case KEY_UP: return key::up;
    case 'j':
    case KEY_DOWN: return key::down;
    case 's':
    case '\n': return key::stack;
    case 'L' - '@': clearok(curscr, true); return key::redraw;
    default: return key::redraw;
  }
}

}  // namespace tenure::tool
