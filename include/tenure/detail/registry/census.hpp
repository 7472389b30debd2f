// Lists all that is live, reachable or not, without holding other threads back.
#pragma once

#include <tenure/detail/registry/wrapped.hpp>
#include <tenure/detail/symbols/frame.hpp>

TENURE_DETAIL_OPEN(detail)

struct live_record {
  resource_class category;
  bool is_memory;  // A raw block, or one of a tracked allocator.
  type_id type;
  const char* name;
  std::uintptr_t address;  // Or the descriptor, key or other value.
  std::uint64_t bytes;
  stack_id stack;
  std::uint64_t epoch;
  const char* detail;  // A system object's, or null.
};

/// Calls `visit(live_record)`, which may allocate but must use no wrapper. A block that a wrapper has comes once, as
/// the wrapper's. A raw descriptor that no hook saw is listed only after refresh_raw_resources.
template <class Visit>
void for_each_live(Visit&& visit) {
  thread_state* own = this_thread_state();
  if (own == nullptr) return;
  if (const auto review = load_acquire(own->home->review_objects)) review(*own);
  const section inside(*own);
  registry& state = inside.state();
  const auto emit = [&](type_id type, std::uintptr_t address, std::uint64_t bytes, stack_id stack, cohort_id cohort,
                        const char* detail = nullptr) {
    const known_type& kind = state.types[type];
    if (cohort == own_cohort) return;
    visit(live_record{kind.resource, type == block_type || kind.form == resource_form::memory, type, kind.name, address,
                      bytes, stack, load_relaxed(state.cohorts[cohort].epoch), detail});
  };

  state.heap.for_each([&](const heap_block& block, std::uint8_t) {
    if (block.claim() != block_claim::wrapped)
      emit(block_type, block.address, block.size(), block.stack(state.stacks), block.cohort());
  });
  state.descriptors.for_each([&](int open_number, raw_entry entry) {
    emit(descriptor_type, static_cast<std::uintptr_t>(open_number), 0, entry.stack(), entry.cohort());
  });
  const record_access access(inside);
  state.records.for_each([&](const record& each) {
    if (each.type == 0) return false;
    const bool may_be_block = each.bytes == 0 && state.types[each.type].form == resource_form::pointer;
    const heap_block block = may_be_block ? state.heap.find(each.value.address()) : heap_block{};
    const bool claimed = block && block.claim() == block_claim::wrapped;
    emit(each.type, state.value_of(each), claimed ? block.size() : each.bytes, each.stack, each.cohort,
         state.types[each.type].object != nullptr ? each.file : nullptr);
    return false;
  });
  const locked guard(state.mappings.lock);
  for (const mapping& each : state.mappings) {
    emit(mapping_type, each.range.begin, each.range.end - each.range.begin, each.entry.stack(), each.entry.cohort());
  }
}

/// A stack with the module and offset of each frame, but no names. For a raw resource, the first frame has only the
/// symbol of the call that made it.
inline call_stack unnamed_stack(stack_id id) {
  const registry* state = the_registry();
  if (state == nullptr || id == 0) return {};
  const stack_view calls = state->stacks[id];
  call_stack frames;
  frames.reserve(calls.size() + 1);
  if (*calls.label() != '\0') frames.emplace_back().symbol = calls.label();
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (state->hook_code.contains(calls[i].pc)) continue;
    const known_module& module = calls.module(i);
    frame& call = frames.emplace_back();
    call.address = calls[i].pc;
    call.offset = calls[i].pc - 1 - module.loaded.bias;
    if (module.path != nullptr) call.module = module.path;
  }
  return frames;
}

TENURE_DETAIL_CLOSE
