#include "address_space.hpp"

#include <tenure/detail/report/identity.hpp>

namespace tenure::tool::explaining {

bool is_preload(std::string_view path) noexcept {
  return detail::is_one_of(detail::base_name(path), TENURE_PRELOAD_NAME " " TENURE_WITNESS_NAME);
}

module* module_shelf::open(const std::string& path) {
  const auto [found, is_new] = modules_.try_emplace(path);
  frame any;
  any.module = path;
  if (is_new) found->second = module::open(path, is_users(any));
  return found->second.get();
}

bool module_shelf::is_users(const frame& call) const {
  return detail::is_users(call, {program, third_party}) && !detail::is_tenure_frame(call) && !is_preload(call.module) &&
         !detail::is_test_framework(call) && !detail::is_start_up_symbol(call.symbol);
}

void address_space::load(std::string_view maps) {
  modules.clear();
  std::string_view path;
  std::uint64_t start = 0;
  while (!maps.empty()) {
    std::string_view line = detail::take_until(maps, '\n');
    std::uint64_t begin = 0, offset = 0;
    detail::read_number(detail::take_until(line, '-'), begin, 16);
    detail::take_until(line, ' ');
    const bool is_code = detail::contains(detail::take_until(line, ' '), "x");
    detail::read_number(detail::take_until(line, ' '), offset, 16);
    const std::string_view name = line.substr(std::min(line.find('/'), line.size()));
    // With lld, a small file has several parts at the offset 0.
    if (offset == 0 && name != path) std::tie(path, start) = std::pair(name, begin);
    if (!is_code || name.empty() || name != path || module_at(begin).file != nullptr) continue;
    if (module* file = shelf.open(std::string(name))) modules.push_back({file, start - file->extent.begin});
  }
}

loaded_module address_space::module_at(std::uintptr_t address) const {
  for (const loaded_module& each : modules) {
    if (each.file->extent.contains(address - each.bias)) return each;
  }
  return {};
}

const std::vector<scope>& address_space::scopes_at(std::uintptr_t address) const {
  static const std::vector<scope> none;
  const loaded_module found = module_at(address);
  const bool is_tenures = hooks.contains(address) || (found.file != nullptr && is_preload(found.file->path));
  return found.file != nullptr && !is_tenures ? found.file->scopes_at(address - found.bias) : none;
}

bool is_users_place(const address_space& space, std::uintptr_t place) {
  const std::vector<scope>& scopes = space.scopes_at(place);
  return !scopes.empty() && space.shelf.is_users(scopes[0].call);
}

const detail::symbol_table::symbol* address_space::symbol_at(std::uintptr_t address) const {
  const loaded_module found = module_at(address);
  return found.file != nullptr ? found.file->symbols().at(address - found.bias) : nullptr;
}

std::uintptr_t address_space::word_at(std::uintptr_t address) const {
  std::uintptr_t word = 0;
  return copy(&word, address, sizeof word) == sizeof word ? word : 0;
}

}  // namespace tenure::tool::explaining
