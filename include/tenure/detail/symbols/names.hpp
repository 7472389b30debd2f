// Turns modules and offsets into functions, files and lines.
#pragma once

#include <tenure/detail/symbols/cache.hpp>
#include <tenure/detail/symbols/sanitizer_frames.hpp>
#include <tenure/detail/symbols/symbolizer.hpp>

TENURE_DETAIL_OPEN(detail)

namespace naming {

struct question {
  named_module* module;
  std::uintptr_t offset, address;
};

/// Answers without running a program, if it can. Only the compiled runtime has one.
TENURE_DETAIL_PER_MODULE inline void (*ask_in_process)(const question& asked) = nullptr;

inline bool needs_name(const frame& call) noexcept {
  return !call.module.empty() && call.function.empty() && call.symbol.empty() && call.file.empty();
}

/// Completes a symbolizer's answer, which may be empty, from the symbol table.
inline void complete(const question& asked, call_stack& frames) {
  if (frames.empty()) frames.emplace_back();
  frame& outermost = frames.back();
  // addr2line gives the innermost function the outermost's name when it has no mangled one of its own.
  if (frames.size() > 1 && frames[0].symbol == outermost.symbol) frames[0].symbol.clear();
  const symbol_table::symbol* covering = asked.module->table.at(asked.offset);
  if (outermost.line == 0) outermost.file.clear();
  if (covering != nullptr && covering->is_function) {
    outermost.symbol = covering->name;
  } else if (outermost.line == 0) {
    outermost.symbol.clear();
  }
  for (frame& call : frames) {
    if (!call.symbol.empty()) call.function = demangle(call.symbol);
    call.inlined = &call != &outermost;
  }
}

/// Asks `program` about questions from `first` on, as many as one round takes, and returns where it stopped.
inline std::size_t ask(const std::string& program, const page_vector<question>& questions, std::size_t first,
                       unsigned timeout_ms, host::run_result& result) {
  constexpr std::size_t most_offsets = 8192;  // Well inside the limit on a command line.
  host::command commands[host::most_commands];
  std::size_t bounds[host::most_commands + 1] = {first};
  std::size_t count = 0;
  for (std::size_t at = first; at < questions.size() && count < host::most_commands; bounds[++count] = at) {
    const named_module* module = questions[at].module;
    commands[count] = symbolizer::command_for(program, module->path);
    for (; at < questions.size() && questions[at].module == module && at - bounds[count] < most_offsets; ++at) {
      symbolizer::add_argument(commands[count], join({"0x", in_base(questions[at].offset, 16)}));
    }
    symbolizer::add_argument(commands[count], "0x0");  // Ends the last answer.
  }
  result = with_spare_descriptors([&] { return host::run_together(commands, count, timeout_ms); });
  for (std::size_t i = 0; i < count; ++i) {
    std::string_view output = commands[i].output;
    for (std::size_t at = bounds[i]; at < bounds[i + 1]; ++at) {
      const question& asked = questions[at];
      call_stack frames;
      if (!symbolizer::take_answer(output, asked.offset, frames)) break;
      complete(asked, frames);
      asked.module->bucket(asked.offset).add(new named_call{nullptr, asked.offset, frames});
    }
  }
  return bounds[count];
}

/// Groups by module, and drops what is repeated or answered.
inline void keep_open(page_vector<question>& questions) {
  page_vector<question> open;
  key_map modules;
  for (const question& first : questions) {
    if (modules[address_of(first.module)]++ != 0) continue;
    key_map seen;
    for (const question& each : questions) {
      if (each.module == first.module && seen[each.offset]++ == 0 && each.module->find(each.offset) == nullptr)
        open.push_back(each);
    }
  }
  questions.clear();
  for (const question& each : open) questions.push_back(each);
}

inline void answer(page_vector<question>& questions, const char* setting, unsigned timeout_ms,
                   std::vector<std::string>& notes) {
  keep_open(questions);
  if (questions.empty()) return;
  const bool is_unwanted = std::string_view(setting) == "none";
  std::string cause = *setting == '\0' ? "neither llvm-symbolizer nor addr2line is on PATH"
                      : is_unwanted    ? "symbolizer=none is set"
                                       : join({"the symbolizer ", setting, " was not found"});
  host::run_result result = host::run_result::finished;
  for (const std::string& program : symbolizer::find(setting)) {
    result = host::run_result::finished;
    for (std::size_t at = 0; at < questions.size() && result == host::run_result::finished;) {
      at = ask(program, questions, at, timeout_ms, result);
    }
    keep_open(questions);
    if (questions.empty()) return;
    cause = result == host::run_result::timed_out
                ? join({program, " took longer than symbolizer_timeout=", decimal(timeout_ms), " ms"})
                : join({program, result == host::run_result::finished ? " gave no answer" : " could not be started"});
  }
  if (ask_in_process != nullptr && !is_unwanted && result != host::run_result::timed_out) {
    for (const question& each : questions) ask_in_process(each);
    const std::size_t asked = questions.size();
    keep_open(questions);
    if (questions.size() < asked && *setting != '\0') add_once(notes, cause + ", so Boost.Stacktrace named the frames");
    if (questions.size() < asked) return;
  }
  if (!has_symbol_tables) return;
  add_once(notes, join({"files and lines are missing because ", cause,
                        "; to get them, set symbolizer=PATH, or run `addr2line -Cfie MODULE OFFSET`"}));
}

/// Equal for frames at one place in one module.
inline std::uint64_t key_of(const frame& call) noexcept { return hash_of(call.module) + call.offset; }

/// Looks each path up once in a batch, since that takes a system call.
class module_finder {
 public:
  named_module& operator()(const std::string& path) {
    std::uint64_t& seen = seen_[hash_of(path)];
    if (seen == 0) seen = address_of(&names_in(path));
    return *pointer_to<named_module>(static_cast<std::uintptr_t>(seen));
  }

  /// The frames for one that needs a name, without tenure's own. They last until the next call.
  const call_stack& frames_for(const frame& call) {
    const std::size_t place = places_.number(key_of(call));
    if (place != named_.size()) return named_[place];
    const question asked{&(*this)(call.module), call.offset, call.address};
    const named_call* known = asked.module->find(call.offset);
    call_stack from_table;
    if (known == nullptr) complete(asked, from_table);
    call_stack& frames = named_.emplace_back();
    for (const frame& each : known != nullptr ? known->frames : from_table) {
      if (!is_tenure_frame(each)) frames.push_back(each);
    }
    if (!frames.empty()) frames.back().inlined = false;  // What it was inlined into may have been tenure's.
    return frames;
  }

 private:
  key_map seen_;
  key_index places_;
  std::vector<call_stack> named_;
};

inline void rewrite(call_stack& stack, module_finder& module_of) {
  call_stack named;
  named.reserve(stack.size());
  for (frame& call : stack) {
    if (!needs_name(call)) {
      if (call.function.empty()) call.function = demangle(call.symbol);
      if (!is_tenure_frame(call)) named.push_back(call);
      continue;
    }
    const call_stack& frames = module_of.frames_for(call);
    for (const frame& each : frames) {
      named.push_back(each);
      named.back().module = call.module;
      named.back().offset = call.offset;
      named.back().address = call.address;
    }
  }
  if (sanitizer::is_present()) drop_sanitizer_frames(named);
  mark_start_up(named);
  stack.swap(named);
}

}  // namespace naming

/// Names every frame that has only a module and an offset, adds inlined frames, removes tenure's own and marks the
/// start-up frames. `symbolizer` and `timeout_ms` are the settings of those names. What is missing is said in `notes`.
inline void name_stacks(const std::vector<call_stack*>& stacks, const char* symbolizer, unsigned timeout_ms,
                        std::vector<std::string>& notes) {
  naming::module_finder module_of;
  page_vector<naming::question> questions;
  for (const call_stack* stack : stacks) {
    for (const frame& call : *stack) {
      if (!naming::needs_name(call)) continue;
      named_module& module = module_of(call.module);
      if (has_symbol_tables && !module.table.readable() && contains(module.path, "/")) {
        add_once(notes, join({"frames in ", module.path, " have no names because that file cannot be read"}));
      }
      if ((has_symbol_tables && !module.table.has_lines()) || module.find(call.offset) != nullptr) continue;
      // Nobody reads these lines, and loading libc's would cost more than all the rest.
      const symbol_table::symbol* covering = module.table.at(call.offset);
      if (covering == nullptr || !is_start_up_symbol(covering->name))
        questions.push_back({&module, call.offset, call.address});
    }
  }
  naming::answer(questions, symbolizer, timeout_ms, notes);
  for (call_stack* stack : stacks) naming::rewrite(*stack, module_of);
}

TENURE_DETAIL_CLOSE
