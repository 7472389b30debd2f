// What the variables of the program and its libraries hold, apart from every stack. The registry is paused.
#pragma once

#include <tenure/detail/process/descriptor_notes.hpp>
#include <tenure/detail/process/thread_notes.hpp>

TENURE_DETAIL_OPEN(detail)

/// Each kind of question costs a pass over memory when it is first asked.
class global_reach {
 public:
  explicit global_reach(check_context& context) noexcept : context_(context), state_(context.state) {}

  bool failed() const noexcept { return trace_.failed() || handles_.failed() || assigned_.failed(); }

  /// Null unless `address` is in a variable outside the C and C++ libraries.
  const static_area* area_at(std::uintptr_t address) const noexcept {
    const static_area* area = context_.area_at(address);
    return area != nullptr && is_programs(*area) ? area : nullptr;
  }

  /// What leads to an address.
  struct root {
    std::uintptr_t global;  // Failing that, the kept block that does; or 0.
    std::uintptr_t holder;  // The same, or the member of a singleton from before the check that the global points at.
    bool is_kept;           // A block on the way is.
  };

  root root_of(std::uintptr_t address) noexcept {
    std::uintptr_t member = 0;
    bool is_kept = false;
    while (area_at(address) == nullptr) {
      const heap_block block = state_.heap.containing(address);
      const mapping* pages = state_.mappings.containing(address);
      const traced_pointer* link =
          !block && pages == nullptr ? nullptr : trace().find(block ? block.address : pages->range.begin);
      if (link == nullptr) return {};
      if (link->source == 0) return {link->target, link->target, true};
      is_kept = is_kept || (block && block.has(block_bits::kept));
      member = std::exchange(address, link->source);
    }
    const memory_region* region = context_.reader.map().find(address);
    if (region != nullptr && !region->writable) return {};  // Constants share the area.
    const heap_block first = state_.heap.containing(member);
    // A vector's elements are no members. Its end comes after its start.
    const bool is_singleton = first && !context_.covers(first.cohort()) &&
                              context_.reader.word_at(address + 8) - first.address - 1 >= first.size();
    return {address, is_singleton ? member : address, is_kept};
  }

  /// Where a global, or what one holds, has this thread's id; or 0.
  std::uintptr_t place_of_handle(const record& thread) noexcept {
    if (!std::exchange(has_handles_, true)) find_handles();
    const thread_note* note = thread_notes::find(thread.value.address());
    for (const traced_pointer& each : handles_) {
      if (each.target == thread.value.address() &&
          (note == nullptr || note->is_handle(each.source, thread.has(record::detached))))
        return each.source;
    }
    return 0;
  }

  /// The same for a system object's pointer or process id. Calls that return one pointer each need a place for it.
  std::uintptr_t place_of_value(const record& object) noexcept {
    if (!std::exchange(has_handles_, true)) find_handles();
    const std::uintptr_t value = object.holder.address(), bias = context_.reader.word_at(value);
    std::uintptr_t place = 0;
    std::int64_t spare = 0;
    for (const traced_pointer& each : handles_) {
      const static_area* area = each.target == value ? area_at(each.source) : nullptr;
      // A library that binds lazily has its own handle, which begins with its bias.
      if (each.target != value || (area != nullptr && *area->module != '\0' && area->bias == bias)) continue;
      if (spare++ == 0) place = each.source;
    }
    if (place == 0) return 0;
    state_.records.for_each_paused([&](const record& each) {
      spare -= each.type == object.type && each.holder.address() == value &&
                       !each.has(record::reported | record::kept | record::in_set_up)
                   ? 1
                   : 0;
    });
    return spare >= 0 ? place : 0;
  }

  /// A small block that has this number, and that the function which opened it allocated next; or 0.
  std::uintptr_t block_with(int descriptor, raw_entry entry) noexcept {
    constexpr std::size_t most_bytes = 128;
    std::uintptr_t place = 0;
    state_.heap.for_each([&](const heap_block& block, std::uint8_t) {
      if (place != 0 || block.cohort() != entry.cohort() || block.size() > most_bytes) return;
      std::uintptr_t found = 0, neighbours = 0;
      const bool plain = is_plain(block.address, block.size());
      for (std::uintptr_t at = block.address; at + sizeof(int) <= block.address + block.size(); at += sizeof(int)) {
        const int value = plain ? int_at(at) : static_cast<int>(context_.reader.word_at(at));
        if (value == descriptor && found == 0) found = at;
        if (value >= descriptor - 1 && value <= descriptor + 1) ++neighbours;
      }
      // More neighbours make it a table of numbers.
      if (found != 0 && neighbours <= 2 && is_next_call(entry.stack(), block.stack(state_.stacks)) &&
          trace().find(block.address) != nullptr)
        place = found;
    });
    return place;
  }

  /// A global of a module on `stack` that has this number, and whose initial value was -1; or 0.
  std::uintptr_t variable_with(const descriptor_note& note, stack_id stack) noexcept {
    const stack_view calls = state_.stacks[stack];
    for (std::size_t i = calls.size(); i-- != 0;) {
      const known_module& module = calls.module(i);
      if (module.path == nullptr) continue;
      if (!has_read(module)) find_assigned(module);
      for (const traced_pointer& each : assigned_) {
        if (each.target == static_cast<std::uintptr_t>(note.descriptor) && !note.is_stale(each.source) &&
            area_at(each.source)->bias == module.loaded.bias)
          return each.source;
      }
    }
    return 0;
  }

 private:
  bool is_programs(const static_area& area) const noexcept {
    return !is_runtime_module(area.module) && !runtime.allocator.contains(area.range.begin);
  }

  /// Whether two stacks part in one function, `second` just after `first`, whose call is at most a frame further in.
  bool is_next_call(stack_id first, stack_id second) const noexcept {
    constexpr std::uintptr_t near = 128;
    const stack_view before = state_.stacks[first], after = state_.stacks[second];
    std::size_t i = before.size(), j = after.size();
    for (; i != 0 && j != 0 && before[i - 1].pc == after[j - 1].pc; --j) --i;
    return i != 0 && j != 0 && i <= 2 && after[j - 1].pc - before[i - 1].pc <= near;
  }

  /// Libraries come first, so what both they and the program hold is theirs.
  const pointer_trace& trace() noexcept {
    if (std::exchange(is_traced_, true)) return trace_;
    const weak_pointers weak(state_);
    marker marks(context_, weak, &trace_);
    for (const bool of_library : {true, false}) {
      for (const static_area& area : context_.areas) {
        if (is_programs(area) && (*area.module != '\0') == of_library) marks.add_root(area.range);
      }
      marks.prefer_roots_so_far();
    }
    marks.finish();
    trace_.sort();
    return trace_;
  }

  void find_handles() noexcept {
    pointer_trace wanted, ids;
    state_.records.for_each_paused([&](const record& each) {
      const object_kind* kind = state_.types[each.type].object;
      if (each.type != thread_type && (kind == nullptr || kind->is_small_number())) return;
      const bool is_id = kind != nullptr && kind->how == object_kind::held::as_process_id;
      (is_id ? ids : wanted).push_back({state_.value_of(each), 0});
    });
    wanted.sort();
    ids.sort();
    const auto compare = [&](const pointer_trace& values, std::uintptr_t value, std::uintptr_t at) {
      if (!values.empty() && value >= values[0].target && value <= values.end()[-1].target && values.find(value))
        handles_.push_back({value, at});
    };
    const auto search = [&](std::uintptr_t at, const std::uintptr_t* words, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i)
        compare(wanted, stack_word(address_of(words + i)), at + i * sizeof *words);
    };
    // In the heap a number that is equal by chance is too likely.
    const auto search_variables = [&](std::uintptr_t at, const std::uintptr_t* words, std::size_t count) {
      search(at, words, count);
      for (std::size_t offset = 0; !ids.empty() && offset < count * sizeof *words; offset += sizeof(int))
        compare(ids, static_cast<unsigned>(int_at(address_of(words) + offset)), at + offset);
    };
    for (const static_area& area : context_.areas) {
      if (is_programs(area)) context_.reader.for_each_run(area.range, search_variables);
    }
    for (const traced_pointer& each : trace()) {
      const heap_block block = state_.heap.find(each.target);
      if (block && block.cohort() != own_cohort && !is_loaders(block)) read_block(context_.reader, block, search);
    }
  }

  /// The loader's own records point at every library.
  bool is_loaders(const heap_block& block) const noexcept {
    if (!block.has(block_bits::kept)) return false;
    const stack_view calls = state_.stacks[block.stack(state_.stacks)];
    return calls.size() != 0 && runtime.loader_code.contains(calls[0].pc);
  }

  bool has_read(const known_module& module) noexcept {
    for (const std::uintptr_t each : modules_read_) {
      if (each == address_of(&module)) return true;
    }
    return !modules_read_.push_back(address_of(&module));
  }

  /// Compares the module's variables with their initial values in its file.
  void find_assigned(const known_module& module) noexcept {
    const proc_file file(module.path);
    for (const static_area& area : context_.areas) {
      if (area.bias != module.loaded.bias || !is_programs(area) || area.range.begin % sizeof(int) != 0) continue;
      int first[256], now[256];
      for (std::uint64_t done = 0; done < area.file_bytes; done += sizeof now) {
        const std::size_t got =
            context_.reader.copy(now, area.range.begin + done, std::min(sizeof now, area.file_bytes - done));
        if (system_call(SYS_pread64, file.descriptor(), +first, got, area.file_offset + done) != static_cast<long>(got))
          break;
        for (std::size_t i = 0; i < got / sizeof(int); ++i) {
          if (first[i] == -1 && now[i] > STDERR_FILENO)  // NOLINT(clang-analyzer-core.*): the kernel filled them.
            assigned_.push_back({static_cast<std::uintptr_t>(now[i]), area.range.begin + done + i * sizeof(int)});
        }
      }
    }
  }

  check_context& context_;
  registry& state_;
  bool is_traced_ = false, has_handles_ = false;
  pointer_trace trace_, handles_, assigned_;  // The last two give a place for a thread's id, and for a number.
  page_vector<std::uintptr_t> modules_read_;
};

TENURE_DETAIL_CLOSE
