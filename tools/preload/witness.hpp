// The part of `tenure run --explain` that must be inside the process. In the first run it saves what each failing check
// saw. In a later one it stops for the command, which traces it, whenever something happens to one block.
#pragma once

#include "environment.hpp"
#include "scene_writer.hpp"

namespace tenure::tool {

class witness : public detail::witness {
 public:
  /// `task` is the variable's value after the process id.
  witness(detail::registry& state, std::string_view task) noexcept : detail::witness{}, state_(state), book_(state) {
    acquired = [](observer&, const detail::acquisition& block) { with([&](witness& self) { self.add(block); }); };
    released = [](observer&, const detail::acquisition& block) { with([&](witness& self) { self.remove(block); }); };
    sees_snapshot = [](const detail::snapshot& taken) { with([&](witness& self) { self.look_at(taken); }); };
    sees_chains = [](const std::uintptr_t* targets, const detail::chain_step* steps, std::size_t count) {
      with([&](witness& self) { self.save_chains(targets, steps, steps + count); });
    };
    sees_orphan = [](std::uintptr_t address, detail::stack_id stack) {
      with([&](witness& self) { self.save_orphan(address, stack); });
    };
    takes_report = [](const char* json, std::size_t size) {
      bool is_saved = false;
      with([&](witness& self) { is_saved = self.save_report(json, size); });
      return is_saved;
    };
    if (detail::starts_with(task, "/")) {
      task.copy(path_, sizeof path_ - 1);
    } else {
      detail::read_number(detail::take_until(task, ':'), site_);
      detail::read_number(task, ordinal_);
    }
    state.heap.for_each([&](const detail::heap_block& block, std::uint8_t) {
      if (block.cohort() != detail::own_cohort) book_.add(block.address, block.size(), 0);
    });
  }

 private:
  using kind = testimony::record::kind;
  using news = testimony::news;
  static constexpr std::size_t most_bytes = std::size_t{64} << 20U;

  /// A forked child is left alone.
  template <class Work>
  static void with(Work work) noexcept {
    auto& self = static_cast<witness&>(*detail::the_registry()->explainer);
    if (self.state_.process != self.process_ || detail::load_relaxed(self.is_done_)) return;
    const detail::errno_keeper keep_errno;
    const detail::section inside(*detail::this_thread_state());
    const detail::locked guard(self.lock_);
    work(self);
  }

  [[nodiscard]] bool is_first_run() const noexcept { return path_[0] != '\0'; }

  void tell([[maybe_unused]] news what, [[maybe_unused]] std::uintptr_t address,
            [[maybe_unused]] std::uint64_t size) noexcept {
    std::size_t count = 0;
    book_.box.mappings = {};
    if (state_.mappings.lock.try_lock()) {
      for (const detail::mapping& each : state_.mappings) {
        if (each.scanned && count < book_.box.mappings.size())
          book_.box.mappings[count++] = {each.range.begin, each.range.end};
      }
      state_.mappings.lock.unlock();
    }
#ifdef __x86_64__
    __asm__ volatile("int3"
                     :
                     : "a"(testimony::trap_mark), "D"(&book_.box), "S"(what), "d"(address), "c"(size)
                     : "memory");
#endif
  }

  bool is_sample_due() noexcept { return book_.box.patience != 0 && ++calls_ % book_.box.patience == 0; }

  void add(const detail::acquisition& block) noexcept {
    const testimony::block* const entry =
        block.type == detail::block_type ? book_.add(block.address, block.bytes, block.stack) : nullptr;
    if (entry == nullptr) return;
    if (followed_ == 0 && book_.site(*entry).hash == site_ && entry->ordinal >= ordinal_) {
      tell(news::born, followed_ = block.address, block.bytes);
    } else if (is_sample_due()) {
      tell(news::acquired, block.address, block.bytes);
    }
  }

  void remove(const detail::acquisition& block) noexcept {
    testimony::block* const entry = block.type == detail::block_type ? book_.find(block.address) : nullptr;
    if (entry == nullptr) return;
    if (block.address == followed_) {
      tell(news::freed, std::exchange(followed_, 0), block.bytes);
    } else if (book_.box.holder - block.address < block.bytes || is_sample_due()) {
      tell(news::releasing, block.address, block.bytes);
    }
    entry->size = testimony::block::freed;
  }

  void look_at(const detail::snapshot& taken) noexcept {
    detail::page_vector<detail::folded_item> folded;
    if (taken.items.empty() || !detail::find_roots(taken, folded)) return;
    if (is_first_run()) return save_lost(taken, folded);
    for (std::uint32_t at = 0; at < folded.size() && !is_done_; ++at) {
      const detail::snapshot_item& item = taken.items[at];
      if (item.address != followed_ || !item.fails() || (folded[at].root != at + 1 && !folded[at].in_cycle)) continue;
      tell(news::lost, item.address, item.bytes);
      detail::store_relaxed(is_done_, true);
    }
  }

  /// Of each stack's lost blocks, the first and the last.
  void save_lost(const detail::snapshot& taken, const detail::page_vector<detail::folded_item>& folded) noexcept {
    constexpr std::size_t most_scenes = 512, most_held = 64;
    struct root {
      std::uint64_t stack, serial;
      std::uint32_t item;
    };
    detail::page_vector<root> roots;
    for (std::uint32_t at = 0; at < folded.size(); ++at) {
      const detail::snapshot_item& item = taken.items[at];
      const testimony::block* const block = folded[at].root == at + 1 ? book_.find(item.address) : nullptr;
      if (block != nullptr && item.fails()) roots.push_back({item.stack, block->serial, at});
    }
    std::sort(roots.begin(), roots.end(), [](const root& a, const root& b) {
      return a.stack != b.stack ? a.stack < b.stack : a.serial < b.serial;
    });
    scene_writer out;
    std::size_t scenes = 0;
    for (const root* each = roots.begin(); each != roots.end() && scenes < most_scenes && has_room(out); ++each) {
      if (each != roots.begin() && each + 1 != roots.end() && each[-1].stack == each[1].stack) continue;
      ++scenes;
      out.begin(kind::lost, taken.items[each->item].address, state_.stacks[taken.items[each->item].stack]);
      std::size_t held = 0;
      for (std::uint32_t at = 0; at < folded.size(); ++at) {
        const bool is_member = folded[at].in_cycle || at == each->item;
        if (folded[at].root != each->item + 1 || (!is_member && ++held > most_held)) continue;
        if (const testimony::block* block = book_.find(taken.items[at].address))
          out.add_block(is_member ? kind::member : kind::block, book_, *block);
      }
    }
    save(out);
  }

  void save_chains(const std::uintptr_t* targets, const detail::chain_step* step,
                   const detail::chain_step* end) noexcept {
    constexpr std::size_t most_links = 2000;  // Of a long list, its two ends tell all.
    scene_writer out;
    while (is_first_run() && step != end && has_room(out)) {
      const detail::chain_step* const first = step;
      while (step != end && step->target == first->target) ++step;
      const detail::heap_block target = state_.heap.find(targets[first->target]);
      if (!target) continue;
      out.begin(kind::alive, target.address, state_.stacks[target.stack(state_.stacks)]);
      add_block_around(out, target.address);
      for (const detail::chain_step* each = first; each != step; ++each) {
        if (static_cast<std::size_t>(std::min(each - first, step - each)) > most_links / 2) continue;
        out.add(kind::link, each->source);
        add_block_around(out, each->source);
        out.add_memory(each->source, sizeof each->source);
      }
      if (step[-1].where == detail::chain_step::place::stack) out.add_thread(detail::this_thread_state()->stack);
    }
    save(out);
  }

  void save_orphan(std::uintptr_t address, detail::stack_id stack) noexcept {
    if (!is_first_run() || saved_ > most_bytes) return;
    if (std::find(orphans_.begin(), orphans_.end(), stack) != orphans_.end() || !orphans_.push_back(stack)) return;
    scene_writer out;
    out.begin(kind::orphan, address, state_.stacks[stack]);
    out.add_thread(detail::this_thread_state()->stack);
    save(out);
  }

  bool save_report(const char* json, std::size_t size) noexcept {
    scene_writer out;
    if (is_first_run() && size < most_bytes) out.add(kind::report, 0, json, size);
    return out.size() != 0 && out.append_to(path_);
  }

  void add_block_around(scene_writer& out, std::uintptr_t address) noexcept {
    const detail::heap_block around = state_.heap.containing(address);
    if (const testimony::block* block = around ? book_.find(around.address) : nullptr)
      out.add_block(kind::block, book_, *block);
  }

  [[nodiscard]] bool has_room(const scene_writer& out) const noexcept { return saved_ + out.size() < most_bytes; }

  void save(scene_writer& out) noexcept {
    if (out.size() == 0) return;
    out.add(kind::hooks, 0, &book_.box.hooks, sizeof book_.box.hooks);
    out.add_maps();
    if (out.append_to(path_)) saved_ += out.size();
  }

  detail::registry& state_;
  const int process_ = state_.process;
  detail::spin_lock lock_{};
  block_book book_;

  char path_[detail::settings::path_size] = {};
  std::size_t saved_ = 0;
  detail::page_vector<detail::stack_id> orphans_;

  std::uint64_t site_ = 0, ordinal_ = 0, calls_ = 0;
  std::uintptr_t followed_ = 0;
  bool is_done_ = false;
};

__attribute__((constructor(102))) static void call_witness() {
  const detail::errno_keeper keep_errno;
  std::string_view task = value_of(environ, testimony::variable);
  std::uint64_t process = 0;
  if (!detail::read_number(detail::take_until(task, ':'), process) || getauxval(AT_SECURE) != 0) return;
  detail::thread_state* const own = detail::this_thread_state();
  if (own == nullptr || static_cast<int>(process) != detail::process_id()) return;
  // In pages of its own, where its addresses keep no block alive.
  void* const room = detail::map_pages(sizeof(witness));
  if (room == nullptr) return;
  detail::registry& state = *own->home;
  const detail::registry_pause paused(*own);
  state.explainer = new (room) witness(state, task);
  for (detail::thread_state* each = state.threads; each != nullptr; each = each->next) {
    if (each->watcher == nullptr) each->watcher = state.explainer;
  }
}

}  // namespace tenure::tool
