// Figures and call sites in words.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tenure/detail/symbols/frame.hpp>

namespace tenure::tool {

/// "12,345"
std::string grouped(std::uint64_t number);

/// "512 B", "1.5 MiB"
std::string byte_size(std::uint64_t bytes);

/// "37%"
std::string percentage(double part, double whole);

/// "0x55d0c0a01000"
std::string hexadecimal(std::uint64_t number);

/// The same text with U+FFFD for each byte that is not part of valid UTF-8.
std::string valid_utf8(std::string_view text);

std::string base_name(const std::string& path);

/// The function, or else the symbol, or else "libc.so.6+0x2f42d".
std::string call_name(const frame& call);

/// "cache.cpp:20", or else the module.
std::string call_place(const frame& call);

}  // namespace tenure::tool
