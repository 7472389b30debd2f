// How to ask llvm-symbolizer or addr2line, and how to read the answer.
#pragma once

#include <tenure/detail/os/spawn.hpp>
#include <tenure/detail/symbols/frame.hpp>

TENURE_DETAIL_OPEN(detail)

namespace symbolizer {

/// The programs to try, best first: addr2line misnames some inlined functions and, with DWARF 5, some files.
inline std::vector<std::string> find(std::string_view setting) {
  std::vector<std::string> found;
  if (setting == "none") return found;
  std::string path = host::find_program(setting.empty() ? "llvm-symbolizer" : setting);
  for (unsigned version = 30; setting.empty() && path.empty() && version >= 11; --version) {
    path = host::find_program(join({"llvm-symbolizer-", decimal(version)}));
  }
  if (!path.empty()) found.push_back(path);
  path = setting.empty() ? host::find_program("addr2line") : "";
  if (!path.empty()) found.push_back(path);
  return found;
}

inline void add_argument(host::command& command, std::string_view argument) {
  command.arguments.append(argument).push_back('\0');
}

/// A command that lacks only the offsets.
inline host::command command_for(const std::string& program, const std::string& module) {
  host::command command;
  const located_path place(program.c_str());
  if (place.is_outside()) {
    // The kernel would look for its loader, and the loader for its libraries, in the new root.
    const old_root& root = *root_in_reserve;
    for (const char* word : {root.loader + 1, "--library-path", root.libraries + 1}) add_argument(command, word);
  }
  add_argument(command, place.path);
  if (!contains(base_name(program), "addr2line")) {
    add_argument(command, "--output-style=GNU");
    add_argument(command, "--no-demangle");
  }
  for (std::string_view flags = "-a -f -i -e"; !flags.empty();) add_argument(command, take_until(flags, ' '));
  add_argument(command, located_path(module.c_str()).path);
  return command;
}

/// Takes the answer for `offset` off `output`: its address on one line, then a name and a position for each function.
/// The next address must follow, which shows that the answer was not cut short.
inline bool take_answer(std::string_view& output, std::uintptr_t offset, call_stack& frames) {
  std::string_view address = take_until(output, '\n');
  std::uint64_t answered = 0;
  if (!consume(address, "0x") || !read_number(address, answered, 16) || answered != offset) return false;
  while (!output.empty() && !starts_with(output, "0x")) {
    const std::string_view name = take_until(output, '\n');
    std::string_view position = take_until(output, '\n');
    position = position.substr(0, position.rfind(" (discriminator "));
    const std::size_t colon = position.rfind(':');
    frame call;
    std::uint64_t line = 0;
    if (name != "??") call.symbol = name;
    if (colon != not_found && !starts_with(position, "??")) {
      call.file = position.substr(0, colon);
      if (read_number(position.substr(colon + 1), line)) call.line = static_cast<unsigned>(line);
    }
    frames.push_back(call);
  }
  return !frames.empty() && !output.empty();
}

}  // namespace symbolizer
TENURE_DETAIL_CLOSE
