#include "traceable.hpp"

#include <cerrno>

#include "failure.hpp"
#include "files.hpp"

namespace tenure::tool {
namespace {

std::string path_of(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (can_execute(name.c_str())) return name;
    const int status = errno == ENOENT ? not_found : cannot_execute;
    throw failure(with_cause("cannot run " + name), status);
  }
  if (path_text found; search_path(name, found)) return found.data;
  const std::string hint = can_execute(name.c_str()) ? "; write ./" + name + " for the one in this folder" : "";
  throw failure("cannot run " + name + ": it is not in PATH" + hint, not_found);
}

}  // namespace

found_program find_program(const std::string& name) {
  const std::string path = path_of(name);
  path_text loaded, last;
  loaded.add({path});
  last.add({path});
  const obstacle found = find_obstacle(last, true);
  if (found == obstacle::none) return {path, found, ""};
  if (found == obstacle::no_interpreter)
    throw failure(with_cause("cannot run " + path + ": its interpreter " + last.data), cannot_execute);
  const std::string subject = path == last.data ? "it " : "it is a script for " + std::string(last.data) + ", which ";
  return {path, find_obstacle(loaded, false), "cannot trace " + path + ": " + subject + words_for(found)};
}

}  // namespace tenure::tool
