// Decodes just enough x86-64 to tell where an instruction may have put a pointer.
#pragma once

#include "frames.hpp"

namespace tenure::tool::explaining {

/// What the move or exchange at `values[rip]` will write to; empty for any other instruction.
inline address_range stored_by(const address_space& space, const registers& values) {
  std::array<std::uint8_t, 32> bytes{};
  const std::uintptr_t start = values[rip].value_or(0);
  space.copy(bytes.data(), start, bytes.size());
  const std::uint8_t* at = bytes.data();
  while (at < bytes.data() + 4 && (*at == 0x66 || *at == 0xf0 || *at == 0xf3)) ++at;
  unsigned extension = (*at & 0xf0U) == 0x40 ? *at++ : 0;  // Its bit 0 extends the base, and bit 1 the index.
  std::uintptr_t size = 16;
  if (*at == 0xc4 || *at == 0xc5) {  // VEX
    extension = *at == 0xc4 ? ~at[1] >> 5U : 0;
    at += *at == 0xc4 ? 3 : 2;
    size = (at[-1] & 4U) != 0 ? 32 : 16;
  } else if (*at == 0x0f) {
    ++at;
  } else if (*at == 0x89 || *at == 0x87) {
    size = 8;
  } else {
    return {};
  }
  if (size != 8 && std::string_view("\x11\x13\x17\x29\x7f\xb1\xd6").find(static_cast<char>(*at)) == detail::not_found)
    return {};
  const auto value_of = [&](unsigned low, bool is_high) {
    constexpr std::array<unsigned, 8> dwarf_numbers{0, 2, 1, 3, 7, 6, 4, 5};
    return values[is_high ? low + 8 : dwarf_numbers[low]].value_or(0);
  };
  const unsigned mode = at[1] >> 6U;
  unsigned base = at[1] & 7U;
  at += 2;
  if (mode == 3) return {};
  std::uintptr_t address = 0;
  if (mode == 0 && base == 5) address = start + static_cast<std::uintptr_t>(at + 4 - bytes.data());
  if (base == 4) {
    const unsigned index = *at >> 3U & 7U;
    if (index != 4 || (extension & 2U) != 0) address = value_of(index, (extension & 2U) != 0) << (*at >> 6U);
    base = *at++ & 7U;
  }
  const bool has_base = mode != 0 || base != 5;
  if (has_base) address += value_of(base, (extension & 1U) != 0);
  std::int32_t distance = mode == 1 ? static_cast<std::int32_t>(*at) - (*at >= 0x80 ? 0x100 : 0) : 0;
  if (mode == 2 || !has_base) std::memcpy(&distance, at, sizeof distance);
  address += static_cast<std::uintptr_t>(std::intptr_t{distance});
  return {address, address + size};
}

}  // namespace tenure::tool::explaining
