// What the loaded code tells beyond its symbols: the class of a vtable, and the function that a call went to.
#pragma once

#include <tenure/detail/os/modules.hpp>
#include <tenure/detail/os/safe_read.hpp>
#include <tenure/detail/symbols/names.hpp>

TENURE_DETAIL_OPEN(detail)

#if defined(__x86_64__) && defined(__LP64__)
constexpr bool reads_instructions = true;
#else
constexpr bool reads_instructions = false;
#endif

/// Zeros for what cannot be read.
template <class Reader>
std::string bytes_at(const Reader& reader, std::uintptr_t address, std::size_t count) {
  std::string bytes(count, '\0');
  reader.copy(bytes.data(), address, count);
  return bytes;
}

/// The signed 32 bits that `code` starts with.
inline std::uintptr_t operand(std::string_view code) noexcept {
  std::int32_t value;
  std::memcpy(&value, code.data(), sizeof value);
  return static_cast<std::uintptr_t>(value);
}

/// The entry of the global offset table that the stub at `target` jumps through, or 0.
template <class Reader>
std::uintptr_t slot_of_stub(const Reader& reader, std::uintptr_t target) {
  const std::string stub = bytes_at(reader, target, 20);
  std::string_view rest = stub;
  consume(rest, "\xf3\x0f\x1e\xfa");                     // endbr64
  if (consume(rest, "\x41\xbb")) rest.remove_prefix(4);  // mov $index, %r11d, from mold
  consume(rest, "\xf2");                                 // bnd
  if (!consume(rest, "\xff\x25")) return 0;              // jmp *slot(%rip)
  return target + (stub.size() - rest.size()) + 4 + operand(rest);
}

/// The entry of the global offset table that the call before `resume` went through, or 0.
template <class Reader>
std::uintptr_t slot_called_before(const Reader& reader, std::uintptr_t resume) {
  const std::string call = bytes_at(reader, resume - 6, 6);
  const std::uintptr_t target = resume + operand(std::string_view(call).substr(2));
  if (starts_with(call, "\xff\x15")) return target;  // call *slot(%rip)
  if (call[1] != '\xe8') return 0;                   // call stub
  return slot_of_stub(reader, target);
}

struct polymorphic_class {
  std::string name;
  std::uint64_t size = 0;  // 0 if it is not known.
};

/// Any address may be asked about. The answers last until the next call.
class machine_code {
 public:
  explicit machine_code(naming::module_finder& modules) noexcept : modules_(modules) {}

  /// The class of the objects that begin with `pointer`. It has no name unless that leads into a primary vtable.
  const polymorphic_class& class_of(std::uintptr_t pointer) {
    constexpr std::uintptr_t word = sizeof pointer;
    const std::size_t place = class_places_.number(pointer);
    if (place != classes_.size()) return classes_[place];
    polymorphic_class& found = classes_.emplace_back();
    const loaded_symbol table = symbol_at(pointer);
    // Two words before a vtable's entries is the distance to the start of the object.
    if (!starts_with(table.name, "_ZTV") || pointer < table.range.begin + 2 * word ||
        reader_.word_at(pointer - 2 * word) != 0) {
      return found;
    }
    const std::string title = demangle(table.name);
    if (std::string_view name = title; consume(name, "vtable for ")) found.name = name;
    for (std::uintptr_t at = pointer; reads_instructions && at < table.range.end && found.size == 0; at += word) {
      const loaded_symbol entry = symbol_at(reader_.word_at(at));
      if (ends_with(entry.name, "D0Ev")) found.size = size_deleted_by(entry.range);
    }
    return found;
  }

  /// The function of another module that `call` went to, or nothing if that is not certain.
  std::string_view import_called_by(const frame& call) {
    if (!reads_instructions) return {};
    const std::size_t place = import_places_.number(naming::key_of(call));
    if (place != imports_.size()) return imports_[place];
    std::string& name = imports_.emplace_back();
    loaded_module caller{};
    if (!find_module(call.address - 1, caller) || call.address - 1 - caller.bias != call.offset ||
        path_of(caller) != call.module) {
      return name;  // It has been unloaded.
    }
    const std::uintptr_t slot = slot_called_before(reader_, call.address);
    const std::uintptr_t target = caller.range.contains(slot) ? reader_.word_at(slot) : 0;
    const loaded_symbol called = symbol_at(target);
    if (target != 0 && called.range.begin == target && modules_(call.module).table.imports(called.name))
      name = demangle(called.name);
    return name;
  }

 private:
  struct loaded_symbol {
    std::string_view name;
    address_range range;
  };

  static std::string path_of(const loaded_module& module) {
    std::string path(2048, '\0');
    module_path(module, path.data(), path.size());
    path.resize(path.find('\0'));
    return path;
  }

  loaded_symbol symbol_at(std::uintptr_t address) {
    loaded_module module{};
    if (!has_symbol_tables || !find_module(address, module)) return {};
    const symbol_table::symbol* found = modules_(path_of(module)).table.at(address - module.bias);
    if (found == nullptr) return {};
    const auto start = static_cast<std::uintptr_t>(module.bias + found->offset);
    return {found->name, {start, static_cast<std::uintptr_t>(start + found->size)}};
  }

  /// The size that a deleting destructor passes to operator delete. 0 if it passes none, or several numbers.
  std::uint64_t size_deleted_by(address_range destructor) const {
    constexpr std::uintptr_t longest = 4096, largest = 1 << 24;
    if (destructor.end - destructor.begin > longest) return 0;
    const std::string code = bytes_at(reader_, destructor.begin, destructor.end - destructor.begin);
    std::uint64_t size = 0;
    for (std::size_t at = 0; at + 5 <= code.size(); ++at) {
      if (code[at] != '\xbe') continue;  // mov $size, %esi
      const std::uintptr_t passed = operand(std::string_view(code).substr(at + 1));
      if (passed >= largest) continue;
      if (size != 0 && passed != size) return 0;
      size = passed;
    }
    return size;
  }

  naming::module_finder& modules_;
  memory_reader reader_;
  key_index class_places_, import_places_;
  std::vector<polymorphic_class> classes_;
  std::vector<std::string> imports_;
};

TENURE_DETAIL_CLOSE
