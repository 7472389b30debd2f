// A report's findings at a few words each. A whole finding takes kilobytes, and one leaking line may have millions of
// stacks, so each is put together only for as long as it is looked at.
#pragma once

#include <forward_list>
#include <tenure/detail/report/amounts.hpp>

TENURE_DETAIL_OPEN(detail)

struct packed_finding {
  finding* form;  // Has all that is not here.
  amount size;
  std::uint64_t id;
  std::vector<packed_finding> held;
  std::uint32_t stack;  // Only where the form is shared.
  std::uint32_t lead : 28;
  bool is_shared : 1, has_id : 1, fails : 1, repeats : 1;
};

class finding_list {
 public:
  finding_list() = default;
  finding_list(const finding_list&) = delete;
  finding_list& operator=(const finding_list&) = delete;

  /// Refers to `findings`, for reading only.
  explicit finding_list(const std::vector<finding>& findings) { refer(findings, all); }

  std::vector<packed_finding> all;

  /// Turns a `stack` into frames.
  call_stack (*stack_of)(finding_list& self, std::uint32_t stack) = nullptr;

  /// Moves `findings` to the end of the list.
  void adopt(std::vector<finding>& findings) { adopt(findings, all); }

  /// Adds one that is like `form`, which has no stack.
  packed_finding& add_shared(std::vector<packed_finding>& to, const finding& form, std::uint32_t stack) {
    to.push_back({shared(form), {}, 0, {}, stack, 0, true, false, form.fails, false});
    return to.back();
  }

  template <class Field>
  void set(packed_finding& packed, Field finding::*field, Field value) {
    if (packed.form->*field == value) return;
    if (!packed.is_shared) return std::swap(value, packed.form->*field);
    finding form = *packed.form;
    std::swap(value, form.*field);
    packed.form = shared(form);
  }

  void set_text(packed_finding& packed, std::string finding::*field, std::string text) {
    set(packed, field, std::move(text));
  }

  /// Without what it holds.
  finding open(const packed_finding& packed) {
    finding found = *packed.form;
    found.held.clear();
    found.size = packed.size;
    found.lead = packed.lead;
    found.fails = packed.fails;
    found.repeats = packed.repeats;
    if (packed.has_id) found.id = in_base(packed.id, 16, 16);
    if (packed.is_shared) found.stack = stack_of(*this, packed.stack);
    return found;
  }

  finding open_with_held(const packed_finding& packed) {
    finding found = open(packed);
    for (const packed_finding& each : packed.held) found.held.push_back(open_with_held(each));
    return found;
  }

  /// Moves all to the end of `findings`.
  void unpack(std::vector<finding>& findings) {
    findings.reserve(findings.size() + all.size());
    for (const packed_finding& each : all) findings.push_back(open_with_held(each));
    all.clear();
  }

  /// Of a report that has these findings too.
  verdict verdict_of(const report& result) const noexcept {
    for (const packed_finding& each : all) {
      if (each.fails && !result.check.empty()) return verdict::failed;
    }
    return result.verdict();
  }

 private:
  static packed_finding pack(finding& form) {
    const auto lead = static_cast<std::uint32_t>(form.lead);
    return {&form, form.size, 0, {}, 0, lead & 0xfffffff, false, false, form.fails, form.repeats};
  }

  static void refer(const std::vector<finding>& findings, std::vector<packed_finding>& to) {
    for (const finding& each : findings) {
      to.push_back(pack(const_cast<finding&>(each)));
      refer(each.held, to.back().held);
    }
  }

  void adopt(std::vector<finding>& findings, std::vector<packed_finding>& to) {
    for (finding& each : findings) {
      finding& form = forms_.emplace_front(std::move(each));
      to.push_back(pack(form));
      adopt(form.held, to.back().held);
    }
    findings.clear();
  }

  finding* shared(const finding& form) {
    text_hash hash;
    hash.add(appearance_of(form));
    hash.add(form.vtable);
    for (const std::string* text : {&form.type, &form.text, &form.callee}) hash.add(*text);
    std::uint64_t& place = shared_[hash.value()];
    if (place == 0) place = reinterpret_cast<std::uintptr_t>(&forms_.emplace_front(form));
    return reinterpret_cast<finding*>(static_cast<std::uintptr_t>(place));
  }

  std::forward_list<finding> forms_;
  key_map shared_;
};

/// Removes those for which `goes` is true. It sees each once, in order, and may change it.
template <class Goes>
void remove_where(std::vector<packed_finding>& findings, Goes goes) {
  std::size_t kept = 0;
  for (packed_finding& each : findings) {
    if (!goes(each)) std::swap(findings[kept++], each);
  }
  while (findings.size() > kept) findings.pop_back();
}

TENURE_DETAIL_CLOSE
