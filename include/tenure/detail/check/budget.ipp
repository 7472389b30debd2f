// Defines what <tenure/budget.hpp> declares.
#pragma once

#include <tenure/budget.hpp>
#include <tenure/detail/check/inventory.hpp>
#include <tenure/detail/check/runtime.ipp>
#include <tenure/detail/check/watching.hpp>

TENURE_DETAIL_OPEN(detail)

/// It is told of blocks from inside the allocator, so its tables are in pages of their own.
class spending : watching {
 public:
  spending(thread_state& own, amount allowed) noexcept
      : watching(own, {nullptr, on_acquired, on_released, nullptr}), allowed_(allowed) {}

  amount spent() const noexcept { return {allocations_, peak_}; }

  void judge(registry& state, report& result) const {
    const bool too_many = allocations_ > allowed_.count, too_high = peak_ > allowed_.bytes;
    if (sites_.failed() || newest_at_stack_.failed() || first_epoch_ == 0) say_out_of_memory(result);
    for (const site& each : sites_) {
      const amount size = too_many ? each.total : each.peak_number == peak_number_ ? each.at_peak : each.live;
      if ((!too_many && !too_high) || size.count == 0) continue;
      finding& found = result.findings.emplace_back(finding_for_site(state, each.type, each.stack, size));
      found.problem = problem::budget;
      found.fails = true;
      found.detail = too_many ? "" : "live at the peak";
    }
    const auto of = [](std::uint64_t limit) {
      return limit == ~std::uint64_t{0} ? std::string() : join({" (the budget is ", decimal(limit), ")"});
    };
    result.notes.push_back(join({"the scope made ", phrase::counted(allocations_, "allocation"), of(allowed_.count),
                                 " and peaked at ", phrase::counted(peak_, "byte"), of(allowed_.bytes)}));
  }

 private:
  struct site {
    type_id type;
    stack_id stack;
    std::uint32_t older;  // With the same stack, counted from 1.
    amount total, live, at_peak;
    std::uint64_t peak_number;  // Of the peak that `at_peak` is about. After a later one, `live` is as it was then.
  };

  site* find(const acquisition& block) const noexcept {
    std::uint32_t number = block.stack < newest_at_stack_.size() ? newest_at_stack_[block.stack] : 0;
    while (number != 0 && sites_[number - 1].type != block.type) number = sites_[number - 1].older;
    return number != 0 ? &sites_[number - 1] : nullptr;
  }

  site* add(const acquisition& block) noexcept {
    if (block.stack >= newest_at_stack_.size() && !newest_at_stack_.resize(std::size_t{block.stack} + 1))
      return nullptr;
    if (!sites_.push_back({block.type, block.stack, newest_at_stack_[block.stack], {}, {}, {}, 0})) return nullptr;
    newest_at_stack_[block.stack] = static_cast<std::uint32_t>(sites_.size());
    return sites_.end() - 1;
  }

  /// Comes before each change, so that a new peak need not visit every site.
  void remember_peak(site& changing) const noexcept {
    if (changing.peak_number != peak_number_) changing.at_peak = changing.live;
    changing.peak_number = peak_number_;
  }

  static void on_acquired(observer& watcher, const acquisition& block) noexcept {
    auto& self = static_cast<spending&>(watcher);
    site* place = self.find(block);
    if (place != nullptr || (place = self.add(block)) != nullptr) {
      self.remember_peak(*place);
      add_to(place->total, {1, block.bytes});
      add_to(place->live, {1, block.bytes});
    }
    ++self.allocations_;
    if ((self.live_bytes_ += block.bytes) <= self.peak_) return;
    self.peak_ = self.live_bytes_;
    ++self.peak_number_;
  }

  /// Freeing what is older than the scope, or another thread's, earns nothing.
  static void on_released(observer& watcher, const acquisition& block) noexcept {
    auto& self = static_cast<spending&>(watcher);
    site* place = block.epoch >= self.first_epoch_ ? self.find(block) : nullptr;
    if (place == nullptr || place->live.count == 0 || place->live.bytes < block.bytes) return;
    self.remember_peak(*place);
    place->live = {place->live.count - 1, place->live.bytes - block.bytes};
    self.live_bytes_ -= block.bytes;
  }

  const amount allowed_;
  const std::uint64_t first_epoch_ = begin_epoch();
  std::uint64_t allocations_ = 0, live_bytes_ = 0, peak_ = 0, peak_number_ = 0;
  page_vector<site> sites_;
  page_vector<std::uint32_t> newest_at_stack_;
};

TENURE_DETAIL_API spending* begin_budget(amount allowed) noexcept {
  thread_state* own = this_thread_state();
  const errno_keeper keep_errno;
  const internal_scope internal;
  return own != nullptr ? new (std::nothrow) spending(*own, allowed) : nullptr;
}

TENURE_DETAIL_API amount spent_so_far(const spending* spent) noexcept {
  return spent != nullptr ? spent->spent() : amount{};
}

TENURE_DETAIL_API report judge_budget(const spending* spent) {
  return counted_check(check_kind::budget, [&](registry& state, report& result) {
    if (spent != nullptr) return spent->judge(state, result);
    say_out_of_memory(result);
  });
}

TENURE_DETAIL_API void end_budget(spending* spent, bool was_read) noexcept {
  const report result = was_read ? report{} : judge_budget(spent);
  delete spent;
  if (!was_read && the_registry() != nullptr) handle_failure(*the_registry(), result);
}

TENURE_DETAIL_CLOSE
