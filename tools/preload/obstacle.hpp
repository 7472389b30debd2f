// Whether the dynamic loader will preload tenure's library into a program. The library asks this in a child of vfork,
// so nothing here allocates or calls a hooked function.
#pragma once

#include <link.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include <climits>
#include <cstring>
#include <tenure/detail/base/strings.hpp>
#include <tenure/detail/os/system.hpp>

/// The linker puts this at the start of the command and of the library.
extern "C" __attribute__((visibility("hidden"))) const ElfW(Ehdr) __ehdr_start;

namespace tenure::tool {

enum class obstacle : std::uint8_t {
  none,
  no_interpreter,
  set_user_id,
  set_group_id,
  capabilities,
  architecture,
  damaged,
  static_link,
  musl,
  shared_sanitizer,
  static_sanitizer,
  library_out_of_reach,
};

/// Whether the library gets into the program.
inline bool loads_library(obstacle found) noexcept {
  return found == obstacle::none || found == obstacle::shared_sanitizer;
}

/// Whether it stays in the environment, for the program's children. A static program takes no harm from it.
inline bool hands_library_on(obstacle found) noexcept { return loads_library(found) || found == obstacle::static_link; }

/// What follows the program's name in a sentence.
inline const char* words_for(obstacle found) noexcept {
  switch (found) {
    case obstacle::none: break;
    case obstacle::no_interpreter: return "cannot be run";
    case obstacle::set_user_id: return "is set-user-id, so the loader ignores LD_PRELOAD";
    case obstacle::set_group_id: return "is set-group-id, so the loader ignores LD_PRELOAD";
    case obstacle::capabilities: return "has file capabilities, so the loader ignores LD_PRELOAD";
    case obstacle::architecture: return "is built for another architecture than tenure's library";
    case obstacle::damaged: return "is damaged or cut off";
    case obstacle::static_link: return "is statically linked, so no library can be preloaded into it";
    case obstacle::musl: return "is linked with musl, and tenure needs glibc";
    case obstacle::shared_sanitizer:
    case obstacle::static_sanitizer:
      return "uses a sanitizer, which replaces the allocator itself: link tenure::process into it instead";
    case obstacle::library_out_of_reach:
      return "is started as a user, or under a root, that cannot read tenure's library";
  }
  return "";
}

/// Sets errno if it cannot.
inline bool can_execute(const char* path) noexcept {
  struct stat found {};
  if (stat(path, &found) != 0) return false;
  errno = S_ISDIR(found.st_mode) ? EISDIR : EACCES;
  return S_ISREG(found.st_mode) && access(path, X_OK) == 0;
}

using path_text = detail::bounded_text<PATH_MAX>;

/// Finds the file that execvp would run for a name with no slash.
inline bool search_path(std::string_view name, path_text& found) noexcept {
  const char* const variable = std::getenv("PATH");
  for (std::string_view folders = variable != nullptr ? variable : "/bin:/usr/bin";;) {
    const bool is_last = !detail::contains(folders, ":");
    const std::string_view folder = detail::take_until(folders, ':');
    found.size = 0;
    found.add({folder.empty() ? "." : folder, "/", name});
    if (can_execute(found.data)) return true;
    if (is_last) return false;
  }
}

/// Has no bytes if the file cannot be read.
class program_file {
 public:
  explicit program_file(const char* path) noexcept {
    using detail::system_call;
    const long file = system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return;
    const long size = system_call(SYS_lseek, file, 0, SEEK_END);
    const long pages = system_call(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, file, 0);
    system_call(SYS_close, file);
    if (pages >= 0) bytes_ = {reinterpret_cast<const char*>(pages), static_cast<std::size_t>(size)};
  }
  program_file(const program_file&) = delete;
  program_file& operator=(const program_file&) = delete;
  ~program_file() { detail::system_call(SYS_munmap, bytes_.data(), bytes_.size()); }

  [[nodiscard]] std::string_view bytes() const noexcept { return bytes_; }

  template <class Record>
  bool read(std::uint64_t offset, Record& record) const noexcept {
    if (offset > bytes_.size() || bytes_.size() - offset < sizeof record) return false;
    std::memcpy(&record, bytes_.data() + offset, sizeof record);
    return true;
  }

  [[nodiscard]] std::string_view text_at(std::uint64_t offset) const noexcept {
    std::string_view text = offset < bytes_.size() ? bytes_.substr(offset, 256) : "";
    return detail::take_until(text, '\0');
  }

 private:
  std::string_view bytes_;
};

/// The loader ignores LD_PRELOAD for a program that gains privileges, and only then.
inline obstacle privilege_gained(const char* path) noexcept {
  struct stat file {};
  struct statfs mount {};
  if (stat(path, &file) != 0 || statfs(path, &mount) != 0) return obstacle::none;
  if ((mount.f_flags & ST_NOSUID) != 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1) return obstacle::none;
  if ((file.st_mode & S_ISUID) != 0 && file.st_uid != getuid()) return obstacle::set_user_id;
  if ((file.st_mode & S_ISGID) != 0 && (file.st_mode & S_IXGRP) != 0 && file.st_gid != getgid())
    return obstacle::set_group_id;
  if (getuid() != 0 && getxattr(path, "security.capability", nullptr, 0) > 0) return obstacle::capabilities;
  return obstacle::none;
}

/// Whether the program has a sanitizer's allocator in it. Only the exported symbols are sure to be there.
inline bool contains_sanitizer(const program_file& file, const ElfW(Ehdr) & header) noexcept {
  ElfW(Shdr) symbols{}, names{};
  for (unsigned at = 0; symbols.sh_type != SHT_DYNSYM; ++at) {
    if (at == header.e_shnum || !file.read(header.e_shoff + at * sizeof symbols, symbols)) return false;
  }
  if (!file.read(header.e_shoff + symbols.sh_link * sizeof names, names)) return false;
  ElfW(Sym) symbol{};
  for (std::uint64_t at = 0; at < symbols.sh_size && file.read(symbols.sh_offset + at, symbol); at += sizeof symbol) {
    if (symbol.st_shndx != SHN_UNDEF && file.text_at(names.sh_offset + symbol.st_name) == "malloc")
      return detail::contains(file.bytes(), "SanitizerTool");  // What every runtime calls itself at first.
  }
  return false;
}

inline obstacle obstacle_in_elf(const program_file& file) noexcept {
  ElfW(Ehdr) header{};
  if (!detail::starts_with(file.bytes(), ELFMAG) || !file.read(0, header)) return obstacle::none;
  if (header.e_machine != __ehdr_start.e_machine || header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS])
    return obstacle::architecture;
  ElfW(Phdr) segment{}, dynamic{};
  std::string_view loader;
  for (unsigned at = 0; at < header.e_phnum; ++at) {
    if (!file.read(header.e_phoff + at * sizeof segment, segment)) return obstacle::damaged;
    if (segment.p_type == PT_INTERP) loader = file.text_at(segment.p_offset);
    if (segment.p_type == PT_DYNAMIC) dynamic = segment;
  }
  ElfW(Dyn) entry{};
  const auto read_entry = [&](std::uint64_t at) {
    return at < dynamic.p_filesz && file.read(dynamic.p_offset + at, entry) && entry.d_tag != DT_NULL;
  };
  std::uint64_t address = 0, strings = 0;
  for (std::uint64_t at = 0; read_entry(at); at += sizeof entry) {
    if (entry.d_tag == DT_STRTAB) address = entry.d_un.d_ptr;
  }
  for (unsigned at = 0; at < header.e_phnum && file.read(header.e_phoff + at * sizeof segment, segment); ++at) {
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
      strings = segment.p_offset + address - segment.p_vaddr;
  }
  for (std::uint64_t at = 0; read_entry(at); at += sizeof entry) {
    if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_SONAME) continue;
    const std::string_view name = file.text_at(strings + entry.d_un.d_val);
    if (loader.empty() && detail::starts_with(name, "ld-linux")) return obstacle::none;  // The loader, run by name.
    if (detail::starts_with_one_of(name, "libasan. libtsan. liblsan. libhwasan. libclang_rt."))
      return obstacle::shared_sanitizer;
  }
  if (loader.empty()) return obstacle::static_link;
  if (detail::contains(loader, "ld-musl")) return obstacle::musl;
  return contains_sanitizer(file, header) ? obstacle::static_sanitizer : obstacle::none;
}

/// The next word of a "#!" line; empty at its end.
inline std::string_view take_word(std::string_view& line) noexcept {
  line = detail::trimmed(line);
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(word.size());
  return word;
}

/// What keeps the library out of the program at `path`. For a script, `path` becomes that of its interpreter, or with
/// `through_env` of the one that env(1) will start.
inline obstacle find_obstacle(path_text& path, bool through_env) noexcept {
  constexpr unsigned most_scripts = 5;  // As the kernel allows.
  for (unsigned scripts = 0; scripts < most_scripts; ++scripts) {
    const program_file file(path.data);
    std::string_view start = file.text_at(0);
    if (!detail::consume(start, "#!")) {
      const obstacle privilege = privilege_gained(path.data);
      return privilege != obstacle::none ? privilege : obstacle_in_elf(file);
    }
    std::string_view line = detail::take_until(start, '\n');
    std::string_view interpreter = take_word(line);
    if (through_env && detail::base_name(interpreter) == "env") {
      std::string_view word = take_word(line);
      while (detail::starts_with(word, "-") || detail::contains(word, "=")) word = take_word(line);
      if (detail::contains(word, "/")) {
        interpreter = word;
      } else if (search_path(word, path)) {
        continue;
      }
    }
    path.size = 0;
    path.add({interpreter});
    if (!can_execute(path.data)) return obstacle::no_interpreter;
  }
  return obstacle::none;
}

}  // namespace tenure::tool
