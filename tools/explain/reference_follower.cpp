#include "reference_follower.hpp"

#include "shapes.hpp"

namespace tenure::tool::explaining {

constexpr unsigned most_looks = 200;

void reference_follower::begin(const trap& /*stop*/, address_range block) {
  block_.begin(block);
  // Another block has another history.
  stage_ = changes_seen_ == 0 && run_.has_watchpoints ? stage::counting : stage::done;
  end_ = {};
  arm();
}

void reference_follower::arm() {
  if (looks_ > most_looks) stage_ = stage::done;
  auto& slots = run_.process.watchpoints = {};
  if (stage_ != stage::done) slots[0] = {watchpoint::kind::write, block_.first().begin + history_.offset};
  if (stage_ == stage::watching) slots[1] = {watchpoint::kind::write, holder_};
  run_.subscribe(stage_ == stage::watching ? holder_ : 0, stage_ == stage::seeking ? 1 : 0);
}

std::vector<std::uintptr_t> reference_follower::newcomers(const heap_view& view) {
  ++looks_;
  std::vector<std::uintptr_t> fresh;
  std::set<std::uintptr_t> all;
  for (const memory_holder& each : block_.holders_in(view)) {
    all.insert(each.address);
    if (known_.count(each.address) == 0) fresh.push_back(each.address);
  }
  known_.swap(all);
  return fresh;
}

void reference_follower::seek(const trap& stop) {
  const std::vector<std::uintptr_t> fresh = newcomers(run_.look(stop));
  if (fresh.empty()) return;
  holder_ = fresh[0];
  stage_ = fresh.size() == 1 ? stage::watching : stage::done;
}

void reference_follower::end(const trap& stop, loss::kind how) {
  stage_ = stage::done;
  const heap_view view = run_.look(stop);
  if (!newcomers(view).empty()) return;
  end_.how = how;
  end_.holder = holder_names(view).word(holder_).name;
  end_.stack = from_users_call(named_stack(run_.space, view.threads[0].frames), run_.space.shelf);
}

void reference_follower::hear(const trap& stop, testimony::news what, address_range block) {
  if (stage_ == stage::seeking) seek(stop);
  if (stage_ == stage::watching && what == testimony::news::releasing && block.contains(holder_))
    end(stop, loss::kind::freed);
  arm();
}

void reference_follower::hear_debug(const trap& stop) {
  if (stage_ == stage::watching && !block_.contains(run_.space.word_at(holder_))) end(stop, loss::kind::overwritten);
  const std::int32_t before = count_;
  run_.space.copy(&count_, block_.first().begin + history_.offset, sizeof count_);
  if (count_ == before || stage_ == stage::done) return arm();
  if (stage_ == stage::seeking) {
    seek(stop);
    if (stage_ == stage::seeking) stage_ = stage::done;  // A later holder may be another reference's.
  } else if (stage_ == stage::watching) {
    newcomers(run_.look(stop));
  } else if (changes_seen_++ == change_) {
    const call_stack now = named_stack(run_.space, run_.frames_at(stop));
    const call_stack& then = history_.stacks[history_.changes[change_].stack];
    const auto is_same = [](const frame& a, const frame& b) { return a.offset == b.offset; };
    stage_ = std::equal(now.begin(), now.end(), then.begin(), then.end(), is_same) ? stage::seeking : stage::done;
    newcomers(run_.look(stop));
  }
  arm();
}

}  // namespace tenure::tool::explaining
