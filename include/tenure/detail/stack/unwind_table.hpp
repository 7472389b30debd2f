// Decodes from .eh_frame how to step from a frame to its caller. Whatever is unusual comes out as `unsure`.
#pragma once

#include <algorithm>
#include <tenure/detail/stack/table_reader.hpp>

TENURE_DETAIL_OPEN(detail)

/// How to find the caller's stack pointer, which DWARF calls the CFA.
enum class step_rule : std::uint8_t {
  from_sp,
  from_fp,
  realigned,  // It is stored at an offset from the frame pointer, and the caller's frame pointer at that pointer.
  outermost,
  undescribed,  // The tables have nothing on this code.
  unsure,
};

/// Offsets are in words. The slots are relative to the CFA; a frame that leaves the frame pointer alone has slot 0.
struct unwind_step {
  step_rule rule = step_rule::unsure;
  std::int16_t cfa = 0, return_slot = 0, fp_slot = 0;
};

#if defined(__aarch64__)
constexpr std::uint64_t dwarf_sp = 31, dwarf_fp = 29;
#else
constexpr std::uint64_t dwarf_sp = 7, dwarf_fp = 6;
#endif

#if (defined(__x86_64__) || defined(__aarch64__)) && defined(__linux__) && defined(__LP64__)
constexpr bool has_fast_unwinder = true;
#else
constexpr bool has_fast_unwinder = false;
#endif

/// Runs the call frame instructions of one function, following only the three values that a step needs.
class frame_program {
 public:
  /// Reads the FDE at `entry` and its CIE, and runs them up to `pc`.
  unwind_step step_at(address_range bounds, std::uintptr_t entry, std::uintptr_t pc) noexcept {
    table_reader fde = entry_at(bounds, entry);
    const std::uintptr_t link = fde.position();
    table_reader cie = entry_at(bounds, link - fde.fixed<std::uint32_t>());
    if (!read_common_header(cie)) return {};
    location_ = fde.encoded(address_format_);
    const std::uint64_t length = fde.encoded(address_format_ & 0x0f);
    if (augmented_) fde.skip(fde.variable());
    if (!fde.failed() && pc - location_ >= length) return {step_rule::undescribed};
    if (fde.failed() || !run(cie, pc)) return {};
    initial_ = row_;
    return run(fde, pc) ? to_step() : unwind_step{};
  }

 private:
  enum class how : std::uint8_t { unchanged, undefined, at_offset, at_fp, unknown };
  struct place {
    how kind = how::unchanged;
    std::uint64_t offset = 0;  // Two's complement, so that hostile tables cannot overflow it.
  };
  struct row {
    place cfa{how::unknown}, fp, return_address;
    std::uint64_t cfa_register = 0;
    bool sp_has_rule = false;
  };

  static table_reader entry_at(address_range bounds, std::uintptr_t start) noexcept {
    table_reader reader(bounds, start);
    const auto length = reader.fixed<std::uint32_t>();
    return reader.take(length == 0xffffffff ? 0 : length);  // No compiler emits the 64-bit form.
  }

  bool read_common_header(table_reader& cie) noexcept {
    if (cie.fixed<std::uint32_t>() != 0) return false;
    const std::uint8_t version = cie.byte();
    table_reader letters = cie;
    while (cie.byte() != 0) {
    }
    code_factor_ = cie.variable();
    data_factor_ = cie.variable(true);
    return_register_ = version == 1 ? cie.byte() : cie.variable();
    if (version != 1 && version != 3) return false;
    std::uint8_t letter = letters.byte();
    if (letter != 'z') return letter == 0 && !cie.failed();
    augmented_ = true;
    table_reader data = cie.take(cie.variable());
    while ((letter = letters.byte()) != 0) {
      if (letter == 'R') {
        address_format_ = data.byte();
      } else if (letter == 'P') {
        data.encoded(data.byte());
      } else if (letter == 'L') {
        data.byte();
      } else if (letter != 'B' && letter != 'G') {
        return false;  // Among them 'S', a signal frame.
      }
    }
    return !data.failed();
  }

  void set(std::uint64_t column, place where) noexcept {
    if (column == dwarf_fp) row_.fp = where;
    if (column == return_register_) row_.return_address = where;
    if (column == dwarf_sp) row_.sp_has_rule = where.kind != how::unchanged;
  }

  void restore(std::uint64_t column) noexcept {
    set(column, column == dwarf_fp ? initial_.fp : column == return_register_ ? initial_.return_address : place{});
  }

  /// Recognises the expressions that g++ writes for a realigned stack: frame pointer plus offset, perhaps dereferenced.
  static place expression(table_reader code, bool dereferenced) noexcept {
    constexpr std::uint8_t register_plus_offset = 0x70, dereference = 0x06;
    const bool uses_fp = code.byte() == register_plus_offset + dwarf_fp;
    const std::uint64_t offset = code.variable(true);
    const bool matches = uses_fp && (!dereferenced || code.byte() == dereference) && !code.failed() && !code.more();
    return {matches ? how::at_fp : how::unknown, offset};
  }

  bool run(table_reader code, std::uintptr_t pc) noexcept {
    while (code.more() && location_ <= pc) {
      const std::uint8_t operation = code.byte(), low = operation & 0x3f;
      switch (operation >> 6) {
        case 1: location_ += low * code_factor_; break;                             // advance_loc
        case 2: set(low, {how::at_offset, code.variable() * data_factor_}); break;  // offset
        case 3: restore(low); break;
        default:
          if (!run_extended(operation, code)) return false;
      }
    }
    return !code.failed();
  }

  bool run_extended(std::uint8_t operation, table_reader& code) noexcept {
    switch (operation) {
      case 0x00:               // nop
      case 0x2d: return true;  // AARCH64_negate_ra_state: every return address is stripped anyway.
      case 0x01: location_ = code.encoded(address_format_); return true;
      case 0x02: location_ += code.byte() * code_factor_; return true;
      case 0x03: location_ += code.fixed<std::uint16_t>() * code_factor_; return true;
      case 0x04: location_ += code.fixed<std::uint32_t>() * code_factor_; return true;
      case 0x0a:  // remember_state
        if (remembered_ == sizeof saved_ / sizeof *saved_) return false;
        saved_[remembered_++] = row_;
        return true;
      case 0x0b:  // restore_state
        if (remembered_ == 0) return false;
        row_ = saved_[--remembered_];
        return true;
      case 0x0e: row_.cfa.offset = code.variable(); return row_.cfa.kind == how::at_offset;
      case 0x13: row_.cfa.offset = code.variable(true) * data_factor_; return row_.cfa.kind == how::at_offset;
      case 0x0f: row_.cfa = expression(code.take(code.variable()), true); return true;
      case 0x2e: code.variable(); return true;  // GNU_args_size
      default: return run_on_register(operation, code.variable(), code);
    }
  }

  bool run_on_register(std::uint8_t operation, std::uint64_t column, table_reader& code) noexcept {
    switch (operation) {
      case 0x05: set(column, {how::at_offset, code.variable() * data_factor_}); return true;
      case 0x11: set(column, {how::at_offset, code.variable(true) * data_factor_}); return true;
      case 0x06: restore(column); return true;
      case 0x07: set(column, {how::undefined}); return true;
      case 0x08: set(column, {how::unchanged}); return true;
      case 0x09:  // register
      case 0x14:  // val_offset
      case 0x15: set(column, {how::unknown, code.variable()}); return true;
      case 0x10: set(column, expression(code.take(code.variable()), false)); return true;
      case 0x16: set(column, {how::unknown}); return code.skip(code.variable());
      case 0x0c: row_.cfa = {how::at_offset, code.variable()}; break;
      case 0x12: row_.cfa = {how::at_offset, code.variable(true) * data_factor_}; break;
      case 0x0d:  // def_cfa_register
        if (row_.cfa.kind != how::at_offset) return false;
        break;
      default: return false;
    }
    row_.cfa_register = column;
    return true;
  }

  static bool to_words(std::uint64_t offset, std::int16_t& words) noexcept {
    words = static_cast<std::int16_t>(static_cast<std::int64_t>(offset) / 8);
    return static_cast<std::uint64_t>(std::int64_t{words} * 8) == offset;
  }

  static bool to_slot(const place& where, std::int16_t& slot) noexcept {
    return where.kind == how::at_offset && to_words(where.offset, slot) && slot < 0;
  }

  unwind_step to_step() const noexcept {
    if (row_.return_address.kind == how::undefined) return {step_rule::outermost};
    unwind_step step;
    if (row_.sp_has_rule || !to_slot(row_.return_address, step.return_slot) || !to_words(row_.cfa.offset, step.cfa)) {
      return {};
    }
    if (row_.cfa.kind == how::at_fp && row_.fp.kind == how::at_fp && row_.fp.offset == 0) {
      step.rule = step_rule::realigned;
    } else if (row_.cfa.kind != how::at_offset || (row_.fp.kind != how::unchanged && !to_slot(row_.fp, step.fp_slot))) {
      return {};
    } else if (row_.cfa_register == dwarf_fp) {
      step.rule = step_rule::from_fp;
    } else if (row_.cfa_register == dwarf_sp && step.cfa + step.return_slot >= 0 && step.cfa + step.fp_slot >= 0) {
      step.rule = step_rule::from_sp;  // Both slots are inside the frame, so a walk need not check them.
    }
    return step;
  }

  row row_, initial_, saved_[4];
  unsigned remembered_ = 0;
  std::uint64_t location_ = 0, code_factor_ = 0, data_factor_ = 0, return_register_ = 0;
  std::uint8_t address_format_ = 0;
  bool augmented_ = false;
};

/// The step out of the call at `pc`, by the .eh_frame_hdr at `index`. Reads nothing outside `bounds`.
inline unwind_step decode_step(address_range bounds, std::uintptr_t index, std::uintptr_t pc) noexcept {
  constexpr std::uint8_t pairs_of_offsets = 0x3b;  // The only table format that linkers write.
  table_reader header(bounds, index);
  const std::uint8_t version = header.byte(), frame_format = header.byte(), count_format = header.byte();
  if (version != 1 || header.byte() != pairs_of_offsets) return {};
  header.encoded(frame_format);
  const std::uint64_t count = header.encoded(count_format);
  const std::uintptr_t table = header.position();
  if (count == 0 || count > 0xffffffff || !header.skip(count * 8)) return {};

  struct row {
    char function[4], entry[4];  // Offsets from `index`. A damaged table may not be aligned.
  };
  const auto address = [&](const char* cell) {
    return index + static_cast<std::uintptr_t>(table_reader(bounds, address_of(cell)).fixed<std::int32_t>());
  };
  const row* const first = pointer_to<const row>(table);
  const row* const after =
      std::partition_point(first + 1, first + count, [&](const row& each) { return address(each.function) <= pc; });
  return frame_program().step_at(bounds, address(after[-1].entry), pc);
}

TENURE_DETAIL_CLOSE
