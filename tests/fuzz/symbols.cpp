#include <elf.h>
#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <tenure/detail/symbols/symbol_table.hpp>
#include <tenure/detail/symbols/symbolizer.hpp>

namespace {

// A header and sections that make the input a symbol table and its names, since chance would seldom get that far.
std::string as_symbol_table(std::string_view input) {
  struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2];
  } start = {};
  std::memcpy(start.header.e_ident, ELFMAG, SELFMAG);
  start.header.e_shoff = sizeof start.header;
  start.header.e_shentsize = sizeof(Elf64_Shdr);
  start.header.e_shnum = 2;
  start.sections[0] = {0, SHT_STRTAB, 0, 0, sizeof start, input.size(), 0, 0, 0, 0};
  start.sections[1] = {0, SHT_SYMTAB, 0, 0, sizeof start, input.size(), 0, 0, 0, 0};
  return tenure::detail::join({{reinterpret_cast<const char*>(&start), sizeof start}, input});
}

void read_as_file(std::string_view bytes) {
  using namespace tenure::detail;
  const host::file memory(memfd_create("fuzz", 0));
  if (!host::write_all(memory.descriptor(), bytes, 1000)) std::abort();
  const symbol_table table("/proc/self/fd/" + decimal(static_cast<unsigned>(memory.descriptor())));
  for (const symbol_table::symbol& each : table.symbols()) {
    if (table.at(each.offset) == nullptr || std::strlen(each.name) > bytes.size()) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string_view input(reinterpret_cast<const char*>(data), size);
  read_as_file(input);
  std::string wrapped = as_symbol_table(input);
  read_as_file(wrapped);
  // Then with the headers damaged: pairs of bytes give a place and its new value.
  for (std::size_t i = 0; i + 1 < size && i < 16; i += 2) wrapped[data[i] % wrapped.size()] = input[i + 1];
  read_as_file(wrapped);
  tenure::call_stack frames;
  tenure::detail::symbolizer::take_answer(input, 1, frames);
  return 0;
}
