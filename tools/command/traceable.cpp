#include "traceable.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <vector>

#include "failure.hpp"
#include "files.hpp"

namespace tenure::tool {
namespace {

using file_header = ElfW(Ehdr);
using segment = ElfW(Phdr);
using dynamic_entry = ElfW(Dyn);

template <class Record>
bool read_at(const open_file& file, std::uint64_t offset, Record& record) {
  return pread(file.get(), &record, sizeof record, static_cast<off_t>(offset)) == sizeof record;
}

std::string text_at(const open_file& file, std::uint64_t offset) {
  char text[257] = {};
  return pread(file.get(), text, sizeof text - 1, static_cast<off_t>(offset)) > 0 ? text : "";
}

bool can_execute(const std::string& path) {
  struct stat found {};
  if (stat(path.c_str(), &found) != 0) return false;
  errno = S_ISDIR(found.st_mode) ? EISDIR : EACCES;
  return S_ISREG(found.st_mode) && access(path.c_str(), X_OK) == 0;
}

// The loader ignores LD_PRELOAD for a program that gains privileges, and only then.
std::string privilege_gained(const std::string& path) {
  struct stat file {};
  struct statvfs mount {};
  if (stat(path.c_str(), &file) != 0 || statvfs(path.c_str(), &mount) != 0) return "";
  if ((mount.f_flag & ST_NOSUID) != 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1) return "";
  if ((file.st_mode & S_ISUID) != 0 && file.st_uid != getuid()) return "is set-user-id";
  if ((file.st_mode & S_ISGID) != 0 && (file.st_mode & S_IXGRP) != 0 && file.st_gid != getgid())
    return "is set-group-id";
  if (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0) return "has file capabilities";
  return "";
}

/// The libraries that the file needs, and its own name if it has one.
std::vector<std::string> dynamic_names(const open_file& file, const std::vector<segment>& segments) {
  std::vector<std::uint64_t> places;
  std::uint64_t strings = 0;
  for (const segment& each : segments) {
    dynamic_entry entry{};
    for (std::uint64_t at = 0; each.p_type == PT_DYNAMIC && at < each.p_filesz; at += sizeof entry) {
      if (!read_at(file, each.p_offset + at, entry) || entry.d_tag == DT_NULL) break;
      if (entry.d_tag == DT_STRTAB) strings = entry.d_un.d_ptr;
      if (entry.d_tag == DT_NEEDED || entry.d_tag == DT_SONAME) places.push_back(entry.d_un.d_val);
    }
  }
  std::vector<std::string> names;
  for (const segment& each : segments) {
    if (each.p_type != PT_LOAD || strings - each.p_vaddr >= each.p_filesz) continue;
    for (const std::uint64_t place : places)
      names.push_back(text_at(file, each.p_offset + strings - each.p_vaddr + place));
  }
  return names;
}

std::string obstacle_in_elf(const open_file& file, const file_header& header) {
  file_header own{};
  if (read_at(open_file(open("/proc/self/exe", O_RDONLY | O_CLOEXEC)), 0, own) &&
      (header.e_machine != own.e_machine || header.e_ident[EI_CLASS] != own.e_ident[EI_CLASS])) {
    return "is built for another architecture than tenure's library";
  }
  std::vector<segment> segments(header.e_phnum);
  std::string loader;
  for (std::size_t at = 0; at < segments.size(); ++at) {
    if (!read_at(file, header.e_phoff + at * sizeof(segment), segments[at])) return "is damaged or cut off";
    if (segments[at].p_type == PT_INTERP) loader = text_at(file, segments[at].p_offset);
  }
  for (const std::string& name : dynamic_names(file, segments)) {
    if (name.rfind("ld-linux", 0) == 0 && loader.empty()) return "";  // The loader itself, run by name.
    for (const char* sanitizer : {"libasan.", "libtsan.", "liblsan.", "libhwasan.", "libclang_rt."}) {
      if (name.rfind(sanitizer, 0) == 0) return "uses the sanitizer " + name + ", which replaces the allocator itself";
    }
  }
  if (loader.empty()) return "is statically linked, so no library can be preloaded into it";
  if (loader.find("ld-musl") != std::string::npos) return "is linked with musl, and tenure needs glibc";
  return "";
}

/// The program that the "#!" line names, looking through env(1).
std::string interpreter_of(const std::string& start) {
  std::istringstream words(start.substr(2, start.find('\n') - 2));
  std::string interpreter;
  words >> interpreter;
  if (interpreter.substr(interpreter.rfind('/') + 1) != "env") return interpreter;
  for (std::string word; words >> word;) {
    if (word.front() == '-' || word.find('=') != std::string::npos) continue;
    try {
      return find_program(word);
    } catch (const failure&) {
      break;  // env says so itself.
    }
  }
  return interpreter;
}

std::string obstacle(const std::string& path, unsigned scripts_left) {
  const open_file file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const std::string start = text_at(file, 0);
  if (start.rfind("#!", 0) == 0) {
    const std::string interpreter = interpreter_of(start);
    if (!can_execute(interpreter)) {
      throw failure(with_cause("cannot run " + path + ": its interpreter " + interpreter), cannot_execute);
    }
    const std::string inner = scripts_left == 0 ? "" : obstacle(interpreter, scripts_left - 1);
    return inner.empty() ? "" : "is a script for " + interpreter + ", which " + inner;
  }
  const std::string privilege = privilege_gained(path);
  if (!privilege.empty()) return privilege + ", so the loader ignores LD_PRELOAD";
  file_header header{};
  return start.rfind(ELFMAG, 0) == 0 && read_at(file, 0, header) ? obstacle_in_elf(file, header) : "";
}

}  // namespace

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    if (can_execute(name)) return name;
    const int status = errno == ENOENT ? not_found : cannot_execute;
    throw failure(with_cause("cannot run " + name), status);
  }
  const char* const variable = std::getenv("PATH");
  std::istringstream folders(std::string(variable != nullptr ? variable : "/bin:/usr/bin") + ':');
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string path = (folder.empty() ? "." : folder) + '/' + name;
    if (can_execute(path)) return path;
  }
  const std::string hint = can_execute(name) ? "; write ./" + name + " for the one in this folder" : "";
  throw failure("cannot run " + name + ": it is not in PATH" + hint, not_found);
}

std::string obstacle_to_tracing(const std::string& path) {
  const std::string found = obstacle(path, 4);
  return found.empty() ? "" : "it " + found;
}

}  // namespace tenure::tool
