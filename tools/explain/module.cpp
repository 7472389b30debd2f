#include "module.hpp"

#include <dwarf.h>

#include <algorithm>
#include <tenure/detail/symbols/demangle.hpp>

namespace tenure::tool::explaining {
namespace {

std::string text_of(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* const text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
  return text != nullptr ? text : "";
}

Dwarf_Word number_of(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value) == 0 ? value : 0;
}

std::string whole_path(Dwarf_Die unit, const char* file) {
  if (file == nullptr) return {};
  const std::string folder = text_of(unit, DW_AT_comp_dir);
  return *file == '/' || folder.empty() ? file : folder + '/' + file;
}

/// With -g1 there are lines and functions, but no variable or type.
bool has_types(Dwarf_Die unit) {
  Dwarf_Die each;
  for (int end = dwarf_child(&unit, &each); end == 0; end = dwarf_siblingof(&each, &each)) {
    if (dwarf_tag(&each) == DW_TAG_base_type || dwarf_tag(&each) == DW_TAG_pointer_type) return true;
  }
  return false;
}

/// g++ records its flags. clang does not, but describes calls only when it optimises.
bool is_optimised(Dwarf_Die unit, Dwarf_Die function) {
  const std::string producer = text_of(unit, DW_AT_producer);
  const std::size_t flag = producer.rfind(" -O");
  if (flag != std::string::npos) return producer[flag + 3] != '0';
  return detail::contains(producer, "clang") && (dwarf_hasattr(&function, DW_AT_call_all_calls) != 0 ||
                                                 dwarf_hasattr(&function, DW_AT_GNU_all_call_sites) != 0);
}

scope scope_of(Dwarf_Die function) {
  scope result;
  result.function = function;
  result.call.symbol = text_of(function, DW_AT_linkage_name);
  result.call.function = result.call.symbol.empty() ? name_of(function) : detail::demangle(result.call.symbol);
  return result;
}

/// Adds the variables of `block`, and goes on into what covers `address`. `scopes` is outermost first.
void descend(Dwarf_Die unit, Dwarf_Die block, std::uintptr_t address, std::vector<scope>& scopes) {
  std::optional<Dwarf_Die> inner;
  for (Dwarf_Die each : children_of(block)) {
    const int tag = dwarf_tag(&each);
    if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) scopes.back().variables.push_back(each);
    if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && dwarf_haspc(&each, address) == 1)
      inner = each;
  }
  if (!inner) return;
  if (dwarf_tag(&*inner) == DW_TAG_inlined_subroutine) {
    Dwarf_Files* files = nullptr;
    frame& caller = scopes.back().call;
    if (dwarf_getsrcfiles(&unit, &files, nullptr) == 0)
      caller.file = whole_path(unit, dwarf_filesrc(files, number_of(*inner, DW_AT_call_file), nullptr, nullptr));
    caller.line = static_cast<unsigned>(number_of(*inner, DW_AT_call_line));
    scopes.push_back(scope_of(*inner));
    scopes.back().call.inlined = true;
  }
  descend(unit, *inner, address, scopes);
}

std::optional<std::uintptr_t> thread_offset(Dwarf_Die variable) {
  Dwarf_Attribute location;
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (dwarf_getlocation(dwarf_attr(&variable, DW_AT_location, &location), &steps, &count) != 0 || count != 2) return {};
  const bool is_per_thread = steps[1].atom == DW_OP_form_tls_address || steps[1].atom == DW_OP_GNU_push_tls_address;
  return is_per_thread ? std::optional(steps[0].number) : std::nullopt;
}

std::optional<std::uintptr_t> fixed_address(Dwarf_Die variable) {
  Dwarf_Attribute location, indexed;
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (dwarf_getlocation(dwarf_attr(&variable, DW_AT_location, &location), &steps, &count) != 0 || count != 1) return {};
  Dwarf_Addr address = steps->number;
  const bool is_indexed = steps->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, steps, &indexed) == 0 &&
                          dwarf_formaddr(&indexed, &address) == 0;
  return steps->atom == DW_OP_addr || is_indexed ? std::optional(address) : std::nullopt;
}

}  // namespace

std::optional<Dwarf_Die> referred(Dwarf_Die entry, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Die result;
  if (dwarf_formref_die(dwarf_attr_integrate(&entry, attribute, &found), &result) == nullptr) return {};
  return result;
}

std::string name_of(Dwarf_Die entry) { return text_of(entry, DW_AT_name); }

std::vector<Dwarf_Die> children_of(Dwarf_Die entry) {
  std::vector<Dwarf_Die> all;
  Dwarf_Die each;
  for (int end = dwarf_child(&entry, &each); end == 0; end = dwarf_siblingof(&each, &each)) all.push_back(each);
  return all;
}

std::unique_ptr<module> module::open(const std::string& path, bool is_users) {
  static const Dwfl_Callbacks finders{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo, nullptr, nullptr};
  std::unique_ptr<module> result(new module(path, is_users));
  result->session_ = dwfl_begin(&finders);
  result->file_ = dwfl_report_elf(result->session_, path.c_str(), path.c_str(), -1, 0, true);
  dwfl_report_end(result->session_, nullptr, nullptr);
  GElf_Addr bias = 0;
  Elf* const elf = dwfl_module_getelf(result->file_, &bias);
  GElf_Phdr part;
  result->extent.begin = ~std::uintptr_t{0};
  for (int at = 0; elf != nullptr && gelf_getphdr(elf, at, &part) != nullptr; ++at) {
    if (part.p_type == PT_TLS) result->thread_bytes = (part.p_memsz + part.p_align - 1) & ~(part.p_align - 1);
    if (part.p_type != PT_LOAD) continue;
    const address_range range{part.p_vaddr, part.p_vaddr + part.p_memsz};
    result->extent = {std::min(result->extent.begin, part.p_vaddr - part.p_offset), range.end};
    if ((part.p_flags & PF_W) != 0) result->writable.push_back(range);
  }
  return result->extent.end != 0 ? std::move(result) : nullptr;
}

module::~module() {
  for (const auto& [address, steps] : unwinding_) std::free(steps);
  dwfl_end(session_);
}

const detail::symbol_table& module::symbols() { return symbols_ ? *symbols_ : symbols_.emplace(path); }

std::string module::import_at(std::uintptr_t entry) {
  GElf_Addr bias = 0;
  Elf* const elf = imports_ ? nullptr : dwfl_module_getelf(file_, &bias);
  if (!imports_) imports_.emplace();
  for (Elf_Scn* section = nullptr; elf != nullptr && (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header, table;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_RELA ||
        gelf_getshdr(elf_getscn(elf, header.sh_link), &table) == nullptr)
      continue;
    Elf_Data* const names = elf_getdata(elf_getscn(elf, header.sh_link), nullptr);
    GElf_Rela each;
    GElf_Sym symbol;
    for (int at = 0; gelf_getrela(elf_getdata(section, nullptr), at, &each) != nullptr; ++at) {
      if (gelf_getsym(names, static_cast<int>(GELF_R_SYM(each.r_info)), &symbol) == nullptr) continue;
      if (const char* name = elf_strptr(elf, table.sh_link, symbol.st_name)) (*imports_)[each.r_offset] = name;
    }
  }
  const auto found = imports_->find(entry);
  return found != imports_->end() ? found->second : "";
}

Dwarf* module::dwarf() {
  if (dwarf_) return *dwarf_;
  Dwarf_Addr bias = 0;
  dwarf_ = is_users ? dwfl_module_getdwarf(file_, &bias) : nullptr;
  // clang leaves out the table that libdw would find a unit by.
  Dwarf_Die unit;
  for (Dwarf_CU* each = nullptr; dwarf_get_units(*dwarf_, each, &each, nullptr, nullptr, &unit, nullptr) == 0;)
    add_stretches(units_, unit);
  return *dwarf_;
}

void module::add_stretches(std::vector<stretch>& to, Dwarf_Die entry) {
  Dwarf_Addr base = 0, begin = 0, end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &begin, &end)) > 0;) {
    if (begin > 1) to.push_back({{begin, end}, entry});  // The linker gives what it drops the address 0 or 1.
  }
}

void module::add_functions(std::vector<stretch>& to, Dwarf_Die parent) {
  for (Dwarf_Die each : children_of(parent)) {
    if (dwarf_tag(&each) == DW_TAG_subprogram) add_stretches(to, each);
    if (dwarf_haschildren(&each) == 1 && dwarf_hasattr(&each, DW_AT_declaration) == 0) add_functions(to, each);
  }
}

std::optional<Dwarf_Die> module::covering(const std::vector<stretch>& all, std::uintptr_t address) {
  for (const stretch& each : all) {
    if (each.range.contains(address)) return each.entry;
  }
  return {};
}

std::vector<scope> module::read_scopes(std::uintptr_t address) {
  std::optional<Dwarf_Die> unit = dwarf() != nullptr ? covering(units_, address) : std::nullopt;
  if (!unit) return {scope{}};
  const auto [functions, is_new] = functions_.try_emplace(unit->addr);
  if (is_new) add_functions(functions->second, *unit);
  std::vector<scope> scopes(1);
  if (const std::optional<Dwarf_Die> function = covering(functions->second, address)) {
    scopes[0] = scope_of(*function);
    descend(*unit, *function, address, scopes);
    const bool optimised = is_optimised(*unit, *function), is_typed = has_types(*unit);
    for (scope& each : scopes) {
      each.is_optimised = optimised;
      if (!is_typed) each.function.reset();
    }
  }
  std::reverse(scopes.begin(), scopes.end());
  int number = 0;
  if (Dwarf_Line* const line = dwarf_getsrc_die(&*unit, address); dwarf_lineno(line, &number) == 0) {
    scopes[0].call.file = whole_path(*unit, dwarf_linesrc(line, nullptr, nullptr));
    scopes[0].call.line = static_cast<unsigned>(number);
  }
  return scopes;
}

const std::vector<scope>& module::scopes_at(std::uintptr_t address) {
  std::vector<scope>& scopes = scopes_[address];
  if (!scopes.empty()) return scopes;
  scopes = read_scopes(address);
  if (const detail::symbol_table::symbol* symbol = symbols().at(address); symbol != nullptr && symbol->is_function) {
    scopes.back().call.symbol = symbol->name;
    scopes.back().call.function = detail::demangle(symbol->name);
  }
  for (scope& each : scopes) {
    each.call.module = path;
    each.call.offset = address;
  }
  return scopes;
}

Dwarf_Frame* module::unwinding_at(std::uintptr_t address) {
  const auto [found, is_new] = unwinding_.try_emplace(address);
  Dwarf_Addr bias = 0;
  if (is_new && dwarf_cfi_addrframe(dwfl_module_eh_cfi(file_, &bias), address, &found->second) != 0 &&
      dwarf() != nullptr) {
    dwarf_cfi_addrframe(dwarf_getcfi(dwarf()), address, &found->second);
  }
  return found->second;
}

void module::index_names(Dwarf_Die parent, const std::string& outer) {
  for (Dwarf_Die each : children_of(parent)) {
    const int tag = dwarf_tag(&each);
    const bool is_declared = dwarf_hasattr(&each, DW_AT_declaration) != 0;
    if (tag == DW_TAG_variable) {
      if (const auto address = fixed_address(each)) globals_.emplace(*address, each);
      if (const auto offset = thread_offset(each)) thread_variables_.emplace(*offset, each);
    } else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) {
      const std::optional<Dwarf_Die> declaration = referred(each, DW_AT_specification);
      const std::string name = declaration ? declared_[declaration->addr] : outer + name_of(each);
      if (is_declared) {
        declared_[each.addr] = name;
        continue;
      }
      std::optional<Dwarf_Die>& known = classes_.try_emplace(name, each).first->second;
      if (known && dwarf_bytesize(&*known) != dwarf_bytesize(&each)) known.reset();
      if (!detail::starts_with(name, "std::")) index_names(each, name + "::");
    } else if (tag == DW_TAG_namespace || (tag == DW_TAG_subprogram && !is_declared) || tag == DW_TAG_lexical_block) {
      index_names(each, tag == DW_TAG_namespace ? outer + name_of(each) + "::" : outer + "(local)::");
    }
  }
}

void module::index_names() {
  if (std::exchange(has_index_, true)) return;
  Dwarf_Die unit;
  for (Dwarf_CU* each = nullptr; dwarf_get_units(dwarf(), each, &each, nullptr, nullptr, &unit, nullptr) == 0;)
    index_names(unit, "");
}

std::optional<Dwarf_Die> module::type_of_global(std::uintptr_t address) {
  index_names();
  const auto found = globals_.find(address);
  return found != globals_.end() ? referred(found->second, DW_AT_type) : std::nullopt;
}

std::optional<std::pair<std::uintptr_t, Dwarf_Die>> module::thread_variable_at(std::uintptr_t offset) {
  index_names();
  const auto after = thread_variables_.upper_bound(offset);
  return after != thread_variables_.begin() ? std::optional(*std::prev(after)) : std::nullopt;
}

std::string module::name_declared_by(Dwarf_Die declaration) {
  index_names();
  const auto found = declared_.find(declaration.addr);
  return found != declared_.end() ? found->second : "";
}

std::optional<Dwarf_Die> module::definition_of(const std::string& name) {
  index_names();
  const auto found = classes_.find(name);
  return found != classes_.end() ? found->second : std::nullopt;
}

}  // namespace tenure::tool::explaining
