// One finding as text.
#pragma once

#include <tenure/detail/base/unicode.hpp>
#include <tenure/detail/report/identity.hpp>
#include <tenure/detail/report/text_phrases.hpp>
#include <tenure/detail/report/words.hpp>
#include <tenure/detail/settings/show_level.hpp>

TENURE_DETAIL_OPEN(detail)

struct text_options {
  bool colour = false;
  show_level show = show_level::reachable;
  bool full_paths = false;
  bool print_suppressions = true;
  unsigned max_findings = 0;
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
  }
  void add(std::initializer_list<std::string_view> parts) { add(style::plain, parts); }
  void blank() { text += '\n'; }

  std::string text;

 private:
  bool colour_;
};

class finding_text {
 public:
  finding_text(text_lines& lines, const report& result, const text_options& options, bool tells_repeats) noexcept
      : lines_(lines), result_(result), options_(options), tells_repeats_(tells_repeats) {}

  void write(const finding& found) {
    lines_.add(found.fails ? style::failure : style::warning, {headline(found)});
    if (!found.reason.empty()) lines_.add({found.fails ? "  note: " : "  only listed: ", found.reason});
    if (found.problem != problem::growth) lead_line("  ", found);
    stack("    ", found.stack, found.lead, visible_size(found.stack));
    if (found.fails && found.problem == problem::leak && tells_repeats_)
      lines_.add({found.repeats ? "  repeats: more than one call has left one" : "  left by a single call"});
    if (found.replay != 0)
      lines_.add({"  in the run that failed acquisition ", decimal(found.replay), " (replay = ", decimal(found.replay),
                  " repeats just that run)"});
    if (!found.other_stack.empty()) other_stack(found);
    held(found);
    chain(found);
    if (found.problem == problem::growth) plot(phrase::growth_with_held(found, found));
    const char* const which = starts_with(found.rule, "#") ? "this" : "either of these";
    if (!found.rule.empty()) lines_.add({"  to suppress it, put ", which, " in a suppression file:"});
    for (std::string_view rule = found.rule; !rule.empty();) lines_.add({"    ", take_until(rule, '\n')});
  }

  /// The same, for one that may hold very many. What would only be summed is summed first.
  void write(finding_list& findings, const packed_finding& packed) {
    constexpr std::size_t most_members = 100;
    finding found = findings.open(packed);
    key_map sums;
    for (const packed_finding& each : packed.held) {
      finding part = findings.open(each);
      part.cycle = part.cycle && found.held.size() < most_members;
      const bool is_same_call = comes_from_same_call(part, found);
      const bool is_late = found.held.size() > most_sites && !part.cycle && found.problem != problem::growth;
      const std::uint64_t sum = is_same_call ? 0 : hash_of(part.name) + static_cast<unsigned>(part.resource);
      const std::size_t place =
          is_same_call || is_late ? static_cast<std::size_t>(sums.add(sum, found.held.size())) : found.held.size();
      if (place == found.held.size()) {
        found.held.push_back(std::move(part));
      } else {
        add_to(found.held[place].size, part.size);
      }
    }
    write(found);
  }

  /// "fi_enable, called at client.cpp:40".
  static std::string origin(const finding& found) {
    if (found.lead >= found.stack.size()) return "an unknown place";
    const frame& lead = found.stack[found.lead];
    if (found.lead == 0 || is_intercepted_call(found.stack[found.lead - 1])) return phrase::site(lead);
    return join({phrase::callee(found.stack, found.lead), ", called at ", phrase::position(lead, false)});
  }

 private:
  using style = text_lines::style;
  static constexpr std::size_t most_sites = 12;  // Of what a finding holds.

  static bool comes_from_same_call(const finding& part, const finding& whole) {
    return whole.problem != problem::growth && !part.cycle && part.resource == resource_class::heap &&
           phrase::from_same_call(part, whole);
  }

  /// CTest counts each "Direct leak of" and "Indirect leak of" as a defect, so only what fails may say them.
  std::string headline(const finding& found) const {
    const std::string what = phrase::what_is(found);
    const std::string_view in = found.detail.empty() ? "" : ": ";
    switch (found.problem) {
      case problem::misuse:
        return join({"Misuse of ", found.resource == resource_class::wrapped ? "" : "a ", phrase::noun_of(found, true),
                     in, found.detail,
                     found.size.count > 1 ? join({", in ", decimal(found.size.count), " calls"}) : ""});
      case problem::growth:
        return join({"Growth of ", phrase::rate_of(found), found.detail.empty() ? "" : join({" (", found.detail, ")"}),
                     ", from ", origin(found)});
      case problem::setup: return join({"Set-up of ", what});
      case problem::budget: return join({found.fails ? "Over budget: " : "In the budget: ", what});
      case problem::crash: return join({"Crash", in, found.detail});
      case problem::leak: break;
    }
    const bool reachable = found.state == leak_state::reachable, possible = found.state == leak_state::possibly_lost;
    std::string out;
    if (found.fails) {
      append(out, {found.state == leak_state::indirectly_lost ? "Indirect" : "Direct", " leak of ", what});
      if (found.resource != resource_class::thread)
        out += reachable ? ", still reachable" : possible ? ", possibly lost" : "";
    } else if (kind_of(result_) == check_kind::difference) {
      append(out, {"New: ", what});
    } else {
      const bool is_inventory = only_lists(kind_of(result_));
      append(out, {is_inventory ? "Live: "
                   : reachable  ? "Still reachable: "
                   : possible   ? "Possibly lost: "
                                : "Left: ",
                   what});
    }
    if (found.cycle) out += ", part of a cycle";
    if (!found.held.empty()) append(out, {", holding ", phrase::what_is_held(found)});
    return out;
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
    const bool names_library = !called.function.empty() && !called.module.empty() && called.module != lead.module;
    lines_.add(style::strong, {indent, phrase::site(lead), " called ", phrase::callee(found.stack, found.lead),
                               names_library ? join({" (", base_name(called.module), ")"}) : ""});
  }

  void stack(std::string_view indent, const call_stack& frames, std::size_t lead, std::size_t end) {
    for (std::size_t i = 0; i < end; ++i) {
      const frame& call = frames[i];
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
    const std::size_t lead = lead_of(found.other_stack, {result_.program, {}});
    const std::string called = phrase::callee(found.other_stack, lead);
    lines_.add(style::strong, {"  ", found.other_role.empty() ? std::string_view("earlier") : found.other_role, ": ",
                               phrase::site(found.other_stack[lead]), called.empty() ? "" : " called ", called});
    stack("    ", found.other_stack, lead, visible_size(found.other_stack));
  }

  void held(const finding& found) {
    const bool grows = found.problem == problem::growth;
    const std::string_view opening = grows ? "  Of that, " : found.fails ? "  Indirect leak of " : "  Holds ";
    amount same_call, unshown;
    std::size_t sites = 0;
    for (const finding& each : found.held) {
      if (comes_from_same_call(each, found)) {
        add_to(same_call, each.size);
      } else if (++sites > most_sites && !each.cycle) {
        add_to(unshown, each.size);
      } else {
        lines_.add({opening, grows ? phrase::rate_of(each) : phrase::what_is(each),
                    each.cycle ? ", a member of the cycle" : ""});
        lead_line("    ", each);
        held_stack(each, found);
      }
    }
    if (same_call.count != 0) {
      const std::string_view all = sites != 0 || same_call.count == 1 ? ", " : ", all ";
      lines_.add({opening, phrase::bytes_in(same_call, "block"), all, "from the same call"});
    }
    if (unshown.count != 0) {
      lines_.add({opening, phrase::bytes_in(unshown, "resource"), " from other sites, which the JSON report lists"});
    }
  }

  /// Stops where the stack joins its holder's.
  void held_stack(const finding& part, const finding& whole) {
    std::size_t end = visible_size(part.stack), joined = visible_size(whole.stack);
    const std::size_t size = end;
    while (end > part.lead + 1 && joined > 0 && phrase::same_position(part.stack[end - 1], whole.stack[joined - 1])) {
      --end;
      --joined;
    }
    if (size - end < 2) end = size;
    stack("      ", part.stack, part.lead, end);
    if (end != size) lines_.add(style::faint, {"      then as above, from #", decimal(joined)});
  }

  std::string link_text(const chain_link& link) const {
    if (link.stack.empty()) return link.what;
    return join({link.what, ", from ", phrase::site(link.stack[lead_of(link.stack, {result_.program, {}})])});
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
  const report& result_;
  const text_options& options_;
  const bool tells_repeats_;  // If all are single, a note says so.
};

TENURE_DETAIL_CLOSE
