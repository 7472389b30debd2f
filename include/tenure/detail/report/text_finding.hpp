// One finding as text.
#pragma once

#include <tenure/detail/base/text_sink.hpp>
#include <tenure/detail/base/unicode.hpp>
#include <tenure/detail/report/entries.hpp>
#include <tenure/detail/settings/show_level.hpp>
#include <tenure/detail/symbols/source_text.hpp>

TENURE_DETAIL_OPEN(detail)

struct text_options {
  bool colour = false;
  show_level show = show_level::reachable;
  bool full_paths = false;
  bool print_suppressions = true;
  unsigned max_findings = 0;
  bool full_stacks = false;
  std::string_view third_party;
  source_reader read_source = nullptr;
};

/// Every line of a report goes through here, so no name can smuggle in an escape code or a line of its own.
class text_lines {
 public:
  enum class style : std::uint8_t { plain, failure, warning, strong, faint };

  explicit text_lines(bool colour) noexcept : colour_(colour) {}

  void add(style look, std::initializer_list<std::string_view> parts) {
    const bool coloured = colour_ && look != style::plain;
    if (coloured) {
      text += look == style::failure   ? "\033[1;31m"
              : look == style::warning ? "\033[1;33m"
              : look == style::strong  ? "\033[1m"
                                       : "\033[2m";
    }
    append(text, {printable(join(parts)), coloured ? "\033[0m\n" : "\n"});
    ++count;
  }
  void add(std::initializer_list<std::string_view> parts) { add(style::plain, parts); }
  void blank() { text += '\n'; }

  std::string text;
  std::uint64_t count = 0;  // Of all that are not blank.

 private:
  bool colour_;
};

/// Aligned to the right.
inline std::string column(std::uint64_t value, std::size_t width) {
  std::string digits = decimal(value);
  return digits.insert(0, digits.size() < width ? width - digits.size() : 0, ' ');
}

class finding_text {
 public:
  /// `sink` may be null.
  finding_text(text_lines& lines, text_sink* sink, const report& result, const text_options& options,
               bool tells_repeats) noexcept
      : lines_(lines),
        sink_(sink),
        source_(options.read_source),
        result_(result),
        options_(options),
        tells_repeats_(tells_repeats) {}

  void write(finding_list& findings, const entry_list& entries, const text_entry& each) {
    bool has_same_call = false;
    const finding found = entries.open(each, has_same_call);
    lines_.add(found.fails ? style::failure : style::warning, {phrase::headline(found, kind_of(result_))});
    const bool has_quoted_lead = explanation(found);
    if (!found.reason.empty()) lines_.add({found.fails ? "  note: " : "  only listed: ", found.reason});
    if (found.problem != problem::growth) lead_line("  ", found);
    if (!has_quoted_lead && found.lead < found.stack.size()) quote(found.stack[found.lead]);
    stack("    ", found.stack, found.lead);
    if (each.paths > 1) lines_.add({"  reached by ", decimal(each.paths), " paths; full_stacks=1 prints the others"});
    if (found.fails && found.problem == problem::leak && tells_repeats_)
      lines_.add({found.repeats ? "  repeats: more than one call has left one" : "  left by a single call"});
    if (found.replay != 0)
      lines_.add({"  in the run that failed acquisition ", decimal(found.replay), " (replay = ", decimal(found.replay),
                  " repeats just that run)"});
    if (!found.other_stack.empty()) other_stack(found);
    if (options_.full_stacks) {
      for (const packed_finding& part : entries.shown(each).held) held_part(found, findings.open(part));
    } else {
      held_by_line(found, has_same_call);
    }
    chain(found);
    if (found.problem == problem::growth) plot(phrase::growth_with_held(found, found));
    const char* const which = starts_with(found.rule, "#") ? "this" : "either of these";
    if (!found.rule.empty()) lines_.add({"  to suppress it, put ", which, " in a suppression file:"});
    for (std::string_view rule = found.rule; !rule.empty();) lines_.add({"    ", take_until(rule, '\n')});
  }

 private:
  using style = text_lines::style;

  ownership owner() const noexcept { return {result_.program, options_.third_party}; }

  /// True if a sentence blames the lead's own line.
  bool explanation(const finding& found) {
    bool has_lead = false;
    for (const chain_link& sentence : found.explanation) {
      lines_.add(style::strong, {"  ", sentence.what});
      if (sentence.stack.empty()) continue;
      const frame& blamed = sentence.stack[0];
      quote(blamed);
      if (options_.full_stacks) stack("    ", sentence.stack, 0);
      has_lead = has_lead || (found.lead < found.stack.size() && blamed.line == found.stack[found.lead].line &&
                              blamed.file == found.stack[found.lead].file);
    }
    return has_lead;
  }

  void quote(const frame& call) {
    constexpr std::size_t longest = 160;
    std::string line = join({source_.line_of(call)});
    replace_all(line, "\t", "    ");
    while (!line.empty() && is_blank(line.back())) line.pop_back();
    if (line.empty()) return;
    std::string_view rest = line;
    for (std::size_t shown = 0; shown < longest && !rest.empty(); ++shown) take_character(rest);
    line.resize(line.size() - rest.size());
    lines_.add({column(call.line, 8), " | ", line, rest.empty() ? "" : "..."});
  }

  void lead_line(std::string_view indent, const finding& found) {
    if (found.lead >= found.stack.size()) {
      if (found.problem != problem::crash) lines_.add({indent, "no stack was recorded"});
      return;
    }
    const frame& lead = found.stack[found.lead];
    if (found.lead == 0) {
      const bool is_event = found.problem == problem::misuse || found.problem == problem::crash;
      lines_.add(style::strong, {indent, is_event ? "in " : "acquired in ", phrase::site(lead)});
      return;
    }
    const frame& called = found.stack[found.lead - 1];
    // A tail call may have gone on to another library.
    const bool names_library =
        found.callee.empty() && !called.function.empty() && !called.module.empty() && called.module != lead.module;
    lines_.add(style::strong, {indent, phrase::site(lead), " called ", phrase::callee(found),
                               names_library ? join({" (", base_name(called.module), ")"}) : ""});
  }

  bool is_own(const frame& call) const noexcept { return is_users(call, owner()) && !is_test_framework(call); }

  /// Starts at the lead, and of each run of others' frames shows the outermost, which is what the user called.
  void stack(std::string_view indent, const call_stack& frames, std::size_t lead) {
    const std::size_t end = visible_size(frames);
    bool folds = false;
    for (std::size_t i = lead; i < end && !folds && !options_.full_stacks; ++i) folds = is_own(frames[i]);
    for (std::size_t i = folds ? lead : 0; i < end; ++i) {
      const frame& call = frames[i];
      if (folds && i > lead && i + 1 < end && !is_own(call) && !is_own(frames[i + 1])) continue;
      const std::string position = phrase::position(call, options_.full_paths);
      const bool in_library = !call.file.empty() && !call.module.empty() && call.module != result_.program;
      lines_.add(i < lead ? style::faint : style::plain,
                 {indent, "#", decimal(i), call.function.empty() ? "" : " ", phrase::signature(call),
                  position.empty() ? "" : " ", position, in_library ? join({" (", base_name(call.module), ")"}) : ""});
      std::size_t last = i;
      while (last + 1 < end && phrase::same_position(frames[last + 1], call)) ++last;
      if (last - i < 3) continue;
      lines_.add({indent, "   the same up to #", decimal(last)});
      i = last;
    }
  }

  void other_stack(const finding& found) {
    const std::size_t lead = lead_of(found.other_stack, owner());
    const std::string called = phrase::callee(found.other_stack, lead);
    lines_.add(style::strong, {"  ", found.other_role.empty() ? std::string_view("earlier") : found.other_role, ": ",
                               phrase::site(found.other_stack[lead]), called.empty() ? "" : " called ", called});
    quote(found.other_stack[lead]);
    stack("    ", found.other_stack, lead);
  }

  static std::string_view held_opening(const finding& found) noexcept {
    return found.problem == problem::growth ? "  Of that, " : found.fails ? "  Indirect leak of " : "  Holds ";
  }

  void held_part(const finding& found, const finding& part) {
    lines_.add({held_opening(found), found.problem == problem::growth ? phrase::rate_of(part) : phrase::what_is(part),
                phrase::such_as(part), part.cycle ? ", part of the cycle" : ""});
    lead_line("    ", part);
    if (options_.full_stacks) stack("      ", part.stack, part.lead);
    if (sink_ != nullptr) sink_->take_if_long(lines_.text);
  }

  void held_by_line(const finding& found, bool has_same_call) {
    constexpr std::size_t most_lines = 12;
    const std::size_t count = found.held.size() - (has_same_call ? 1 : 0);
    largest_few largest(most_lines);
    for (std::size_t at = 0; at < count; ++at) largest.offer(at, found.held[at].size);
    for (const largest_few::item& each : largest) held_part(found, found.held[each.place]);
    if (has_same_call) {
      const finding& same = found.held.back();
      lines_.add({held_opening(found), phrase::what_is(same), phrase::such_as(same),
                  count != 0 || same.size.count == 1 ? ", " : ", all ", "from the same call"});
    }
    if (count > most_lines) {
      lines_.add({held_opening(found), phrase::bytes_in(largest.others, "resource"), " from ",
                  phrase::counted(count - most_lines, "other line"), ", which full_stacks=1 prints"});
    }
  }

  std::string link_text(const chain_link& link) const {
    if (link.stack.empty()) return link.what;
    return join({link.what, ", from ", phrase::site(link.stack[lead_of(link.stack, owner())])});
  }

  void chain(const finding& found) {
    for (std::size_t first = 0, end = 0; first < found.chain.size(); first = end) {
      const std::string text = link_text(found.chain[first]);
      while (end < found.chain.size() && link_text(found.chain[end]) == text) ++end;
      lines_.add({first == 0 ? "  kept alive by " : "    -> ", text,
                  end - first > 1 ? join({", ", decimal(end - first), " in a row"}) : ""});
    }
  }

  void plot(const finding& found) {
    if (found.series.size() < 2) return;
    const bool by_bytes = found.series.back().bytes > found.series[0].bytes;
    std::uint64_t least = ~std::uint64_t{0}, most = 0;
    for (const amount& point : found.series) {
      const std::uint64_t value = by_bytes ? point.bytes : point.count;
      least = std::min(least, value);
      most = std::max(most, value);
    }
    if (least == most) return;
    constexpr int rows = 4, steps = 2;  // A dot is half a row.
    const std::string top = decimal(most);
    for (int row = rows - 1; row >= 0; --row) {
      const std::string label = row == rows - 1 ? top : row == 0 ? decimal(least) : "";
      std::string line = join({"  ", std::string(top.size() - label.size(), ' '), label, " |"});
      for (const amount& point : found.series) {
        const double share =
            static_cast<double>((by_bytes ? point.bytes : point.count) - least) / static_cast<double>(most - least);
        const int height = (static_cast<int>(share * 2 * (rows * steps - 1)) + 1) / 2 - row * steps;
        line += height < 0 ? ' ' : height == 0 ? '.' : ':';
      }
      lines_.add({std::string_view(line).substr(0, line.find_last_not_of(' ') + 1)});
    }
    lines_.add({std::string(top.size() + 4, ' '), "live ", by_bytes ? "bytes" : phrase::noun_of(found, false),
                " after each cycle"});
  }

  text_lines& lines_;
  text_sink* sink_;
  source_text source_;
  const report& result_;
  const text_options& options_;
  const bool tells_repeats_;  // If all are single, a note says so.
};

TENURE_DETAIL_CLOSE
