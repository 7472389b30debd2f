// The symbol table of an ELF file, which may be damaged.
#pragma once

#include <algorithm>
#include <tenure/detail/base/key_index.hpp>
#include <tenure/detail/os/files.hpp>

#ifdef __ELF__
#include <link.h>
#endif

TENURE_DETAIL_OPEN(detail)

#ifdef __ELF__
constexpr bool has_symbol_tables = true;
#else
constexpr bool has_symbol_tables = false;
#endif

class symbol_table {
 public:
  struct symbol {
    std::uint64_t offset, size;
    const char* name;  // Without its version.
    bool is_function, is_exported;
  };

  /// Is empty if the file cannot be read. A stripped file's symbols are taken from its separate debug file.
  explicit symbol_table(const std::string& path) {
    const std::string debug_file = load(path);
    if (!has_lines_ && !debug_file.empty()) load(debug_file);
    std::sort(symbols_.data(), symbols_.data() + symbols_.size(), comes_first);  // Pointers, for a debug build.
  }
  symbol_table(const symbol_table&) = delete;
  symbol_table& operator=(const symbol_table&) = delete;

  bool readable() const noexcept { return readable_; }
  bool has_lines() const noexcept { return has_lines_; }
  const std::vector<symbol>& symbols() const noexcept { return symbols_; }

  bool imports(std::string_view name) const noexcept { return imports_.find(hash_of(name)) != nullptr; }

  /// The symbol whose extent holds `offset`, or null. The nearest one would be wrong in a stripped library.
  const symbol* at(std::uint64_t offset) const noexcept {
    const symbol* const first = symbols_.data();
    const symbol* const after =
        std::partition_point(first, first + symbols_.size(), [&](const symbol& each) { return each.offset <= offset; });
    for (const symbol* each = after; each != first && each[-1].offset == after[-1].offset; --each) {
      if (offset - each[-1].offset < each[-1].size) return each - 1;
    }
    return nullptr;
  }

 private:
  // Of several names for one address the plainest comes last: strdup after __strdup and __GI___strdup.
  static bool comes_first(const symbol& a, const symbol& b) noexcept {
    if (a.offset != b.offset) return a.offset < b.offset;
    const std::size_t a_rank = std::strspn(a.name, "_") * 1024 + std::strlen(a.name);
    const std::size_t b_rank = std::strspn(b.name, "_") * 1024 + std::strlen(b.name);
    return a_rank != b_rank ? a_rank > b_rank : std::strcmp(a.name, b.name) > 0;
  }

#ifdef __ELF__
  using section = ElfW(Shdr);

  template <class Record>
  static Record record_at(const std::string& bytes, std::size_t index) noexcept {
    Record record = {};
    if (index < bytes.size() / sizeof record) std::memcpy(&record, &bytes[index * sizeof record], sizeof record);
    return record;
  }

  static std::string content(const host::file& input, const section& part) {
    return part.sh_type == SHT_NOBITS ? "" : input.read(part.sh_offset, part.sh_size);
  }

  /// Returns the path of the file's separate debug file, if it has one.
  std::string load(const std::string& path) {
    const host::file input(path, O_RDONLY);
    const auto header = record_at<ElfW(Ehdr)>(input.read(0, sizeof(ElfW(Ehdr))), 0);
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return {};
    readable_ = true;
    if (header.e_shentsize != sizeof(section)) return {};
    // Numbers too large for the header are in the first section.
    const auto first = record_at<section>(input.read(header.e_shoff, sizeof(section)), 0);
    const std::size_t count = header.e_shnum != 0 ? header.e_shnum : first.sh_size & 0xffffff;
    const std::string sections = input.read(header.e_shoff, count * sizeof(section));
    const std::size_t titles_at = header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link;
    const std::string titles = content(input, record_at<section>(sections, titles_at));

    section table = {};
    std::string build_id, link;
    for (std::size_t i = 0; i < sections.size() / sizeof(section); ++i) {
      const auto each = record_at<section>(sections, i);
      const std::string_view title = each.sh_name < titles.size() ? titles.c_str() + each.sh_name : "";
      if (each.sh_type == SHT_SYMTAB || (each.sh_type == SHT_DYNSYM && table.sh_type == SHT_NULL)) table = each;
      if (title == ".debug_line" || title == ".zdebug_line") has_lines_ = true;
      if (title == ".note.gnu.build-id" && each.sh_size <= 128) build_id = content(input, each);
      if (title == ".gnu_debuglink" && each.sh_size <= 4096) link = content(input, each);
    }
    if (table.sh_type != SHT_NULL) {
      names_ = content(input, record_at<section>(sections, table.sh_link));
      read_symbols(content(input, table));
    }
    return has_lines_ ? "" : find_debug_file(path, build_id, link.c_str());
  }

  void read_symbols(const std::string& entries) {
    for (std::size_t at = names_.find('@'); at != not_found; at = names_.find('@', at)) names_[at] = '\0';
    symbols_.clear();
    imports_ = {};
    for (std::size_t i = 0; i < entries.size() / sizeof(ElfW(Sym)); ++i) {
      const auto entry = record_at<ElfW(Sym)>(entries, i);
      const unsigned type = ELF64_ST_TYPE(entry.st_info);
      if (entry.st_name >= names_.size()) continue;
      const char* const name = names_.c_str() + entry.st_name;
      if (entry.st_shndx == SHN_UNDEF) imports_[hash_of(name)] = 1;
      if (entry.st_shndx == SHN_UNDEF || entry.st_size == 0) continue;
      if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT) continue;
      symbols_.push_back(
          {entry.st_value, entry.st_size, name, type != STT_OBJECT, ELF64_ST_BIND(entry.st_info) != STB_LOCAL});
    }
  }

  static std::string find_debug_file(std::string_view path, const std::string& note, std::string_view link) {
    constexpr std::size_t id_start = 16;
    std::string by_id = "/usr/lib/debug/.build-id/";
    for (std::size_t i = id_start; i < note.size(); ++i) {
      append(by_id, {in_base(static_cast<unsigned char>(note[i]), 16, 2), i == id_start ? "/" : ""});
    }
    by_id += ".debug";
    if (host::exists(by_id.c_str())) return by_id;
    const std::string_view folder = path.substr(0, path.size() - base_name(path).size());
    for (int place = 0; place < 3 && !link.empty(); ++place) {
      std::string candidate = join({place == 2 ? "/usr/lib/debug" : "", folder, place == 1 ? ".debug/" : "", link});
      if (candidate != path && host::exists(candidate.c_str())) return candidate;
    }
    return {};
  }
#else
  static std::string load(const std::string& /*path*/) { return {}; }
#endif

  std::string names_;
  std::vector<symbol> symbols_;
  key_map imports_;
  bool readable_ = false;
  bool has_lines_ = false;
};

TENURE_DETAIL_CLOSE
