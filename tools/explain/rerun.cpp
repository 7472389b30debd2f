#include "rerun.hpp"

#include <tenure/detail/symbols/origin.hpp>

#include "../command/failure.hpp"

namespace tenure::tool::explaining {

rerun::rerun(const rerun_plan& plan, module_shelf& shelf, block_name first)
    : process([&] { plan.start(std::to_string(first.site) + ':' + std::to_string(first.ordinal)); }),
      space(shelf, [this](void* to, std::uintptr_t from, std::size_t size) { return process.copy(to, from, size); }),
      plan_(plan) {}

bool rerun::run(listener& follower) {
  using testimony::news;
  bool is_following = false, is_lost = false;
  clock::time_point next_tick = clock::now();
  for (trap stop = process.next(); stop.why != trap::cause::end; stop = process.next()) {
    if (clock::now() >= next_tick) {
      next_tick = clock::now() + std::chrono::milliseconds(90);
      try {
        plan_.tick(process);
      } catch (const failure&) {
        if (is_lost) break;
        throw;
      }
    }
    if (stop.why == trap::cause::exec) {
      is_following = false;
      subscription_ = {};
      sites_.clear();
    }
    if (stop.why == trap::cause::debug && is_following) follower.hear_debug(stop);
    if (stop.why != trap::cause::news) continue;
    mailbox_ = stop.values[rdi].value_or(0);
    const auto what = static_cast<news>(stop.values[rsi].value_or(0));
    const std::uintptr_t address = stop.values[rdx].value_or(0);
    const address_range block{address, address + std::max(stop.values[rcx].value_or(0), std::uintptr_t{1})};
    if (what == news::born) {
      space.load(process.read_proc("maps"));
      if (space.copy(&space.hooks, mailbox_ + offsetof(testimony::mailbox, hooks), sizeof space.hooks) == 0)
        throw failure("the memory of another process cannot be read here");
      has_watchpoints = tracee::has_watchpoints(stop.thread);
      is_following = true;
      follower.begin(stop, block);
    } else if (is_following && what != news::freed) {
      follower.hear(stop, what, block);
    }
    if (what == news::freed || what == news::lost) {
      is_lost = is_following && what == news::lost;
      is_following = false;
      process.watchpoints = {};
      process.stepping = 0;
      subscribe(0, 0);
    }
  }
  return is_lost;
}

std::vector<live_frame> rerun::frames_at(const trap& stop) {
  const bool is_after = stop.why == trap::cause::news || (stop.fired & 0b0111U) != 0;
  const std::uintptr_t place = stop.values[rip].value_or(0) - (is_after ? 1 : 0);
  std::vector<live_frame> frames = unwind(space, stop.values, place);
  if (space.module_at(frames.back().place).file != nullptr) return frames;
  space.load(process.read_proc("maps"));  // A library has been loaded since.
  return unwind(space, stop.values, place);
}

heap_view rerun::look(const trap& stop, std::uintptr_t freed) {
  heap_view view{space, {}, {}, {{stop.thread, frames_at(stop)}}};
  std::uintptr_t thread_bytes = 0;
  for (const loaded_module& each : space.modules) {
    if (each.file->is_users) thread_bytes += each.file->thread_bytes;
    // The C library's lists of free blocks and of streams own nothing.
    if (detail::is_runtime_module(each.file->path) || is_preload(each.file->path)) continue;
    for (const address_range& range : each.file->writable)
      view.areas.push_back({range.begin + each.bias, range.end + each.bias});
  }
  for (const auto& [thread, values] : process.freeze()) {
    const std::uintptr_t end = tracee::thread_pointer(thread);
    view.areas.push_back({end - thread_bytes, end});
    if (thread != stop.thread) view.threads.push_back({thread, unwind(space, values, values[rip].value_or(0))});
    (thread != stop.thread ? view.threads.back() : view.threads.front()).pointer = end;
  }
  testimony::mailbox box{};
  space.copy(&box, mailbox_, sizeof box);
  for (const address_range& each : box.mappings) {
    if (each.end != 0) view.areas.push_back(each);
  }
  const auto read_all = [&](auto& to, const void* from, std::size_t count, std::size_t known = 0) {
    to.resize(count);
    space.copy(to.data() + known, detail::address_of(from) + known * sizeof to[0], (count - known) * sizeof to[0]);
  };
  read_all(sites_, box.sites, box.site_count, std::min<std::size_t>(sites_.size(), box.site_count));
  std::vector<testimony::block> table;
  read_all(table, box.blocks, box.capacity);
  for (const testimony::block& each : table) {
    if (each.address == 0 || each.address == freed || each.size == testimony::block::freed ||
        each.site >= sites_.size())
      continue;
    const address_range range{each.address, each.address + std::max<std::uint64_t>(each.size, 1)};
    view.blocks.push_back({range, each.serial, each.ordinal, &sites_[each.site]});
  }
  view.sort();
  return view;
}

void rerun::subscribe(std::uintptr_t holder, std::uint64_t patience) {
  if (std::exchange(subscription_, {holder, patience}) == std::pair(holder, patience)) return;
  process.write(mailbox_ + offsetof(testimony::mailbox, holder), holder);
  process.write(mailbox_ + offsetof(testimony::mailbox, patience), patience);
}

}  // namespace tenure::tool::explaining
