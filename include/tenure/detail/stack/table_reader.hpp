// Reads the number formats of .eh_frame from a bounded piece of memory.
#pragma once

#include <cstring>
#include <tenure/detail/os/system.hpp>

TENURE_DETAIL_OPEN(detail)

/// After a read past the end, or of an unknown format, every read gives 0 and failed() is true.
class table_reader {
 public:
  table_reader(address_range bounds, std::uintptr_t start) noexcept
      : at_(start), end_(bounds.end), failed_(!bounds.contains(start)) {}

  bool failed() const noexcept { return failed_; }
  bool more() const noexcept { return !failed_ && at_ < end_; }
  std::uintptr_t position() const noexcept { return at_; }

  bool skip(std::uint64_t bytes) noexcept {
    failed_ = failed_ || bytes > end_ - at_;
    if (!failed_) at_ += static_cast<std::uintptr_t>(bytes);
    return !failed_;
  }

  /// A reader of the next `bytes`, which this one passes over.
  table_reader take(std::uint64_t bytes) noexcept {
    table_reader part = *this;
    part.failed_ = !skip(bytes);
    part.end_ = at_;
    return part;
  }

  template <class T>
  T fixed() noexcept {
    T value = 0;
    if (skip(sizeof value)) std::memcpy(&value, pointer_to(at_ - sizeof value), sizeof value);
    return value;
  }

  std::uint8_t byte() noexcept { return fixed<std::uint8_t>(); }

  /// LEB128. A signed value comes back in two's complement.
  std::uint64_t variable(bool is_signed = false) noexcept {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
      const std::uint8_t part = byte();
      value |= std::uint64_t{part & 0x7fU} << shift;
      shift += 7;
      if ((part & 0x80) != 0) continue;
      return is_signed && shift < 64 && (part & 0x40) != 0 ? value | ~std::uint64_t{0} << shift : value;
    }
    failed_ = true;
    return 0;
  }

  /// A value in a DW_EH_PE format: absolute, or relative to its own place.
  std::uint64_t encoded(std::uint8_t format) noexcept {
    constexpr unsigned relative = 0x10, base_bits = 0x70;
    const std::uint64_t base = (format & base_bits) == relative ? at_ : 0;
    failed_ = failed_ || (format & base_bits) > relative;
    switch (format & 0x0f) {
      case 0x00: return base + fixed<std::uintptr_t>();
      case 0x01: return base + variable();
      case 0x02: return base + fixed<std::uint16_t>();
      case 0x03: return base + fixed<std::uint32_t>();
      case 0x04:
      case 0x0c: return base + fixed<std::uint64_t>();
      case 0x09: return base + variable(true);
      case 0x0a: return base + static_cast<std::uint64_t>(fixed<std::int16_t>());
      case 0x0b: return base + static_cast<std::uint64_t>(fixed<std::int32_t>());
      default: failed_ = true; return 0;
    }
  }

 private:
  std::uintptr_t at_, end_;
  bool failed_;
};

TENURE_DETAIL_CLOSE
