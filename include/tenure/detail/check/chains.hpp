// Puts into words what keeps a block alive.
#pragma once

#include <tenure/detail/check/run_check.hpp>

TENURE_DETAIL_OPEN(detail)

inline std::string describe_step(const chain_step& step) {
  switch (step.where) {
    case chain_step::place::global: {
      const std::string name = name_global(step.module, static_cast<std::uintptr_t>(step.number));
      return name.empty() ? join({"global at ", base_name(step.module), "+0x", in_base(step.number, 16)})
                          : "global " + name;
    }
    case chain_step::place::stack: return "stack of thread " + decimal(step.number);
    case chain_step::place::thread_storage: return "thread-local storage of thread " + decimal(step.number);
    case chain_step::place::marked: return "a wrapper, a registered root or something kept on purpose";
    case chain_step::place::block: return join({"block of ", decimal(step.number), " bytes"});
    default: return join({"mapping of ", decimal(step.number), " bytes"});
  }
}

/// For each target, the links from a root to just before its block, with unnamed stacks. A chain is empty if nothing
/// leads to the block, or whole-process tracking is off. `resume_pc` is the return address into the user's frame.
/// With the `trace` of an earlier scan it takes no pause. Call through as_internal_work.
inline std::vector<std::vector<chain_link>> chains_to(const page_vector<std::uintptr_t>& targets,
                                                      std::uintptr_t resume_pc, pointer_trace* trace = nullptr) {
  std::vector<std::vector<chain_link>> chains(targets.size());
  thread_state* own = this_thread_state();
  const process_checks* process = own != nullptr ? load_acquire(own->home->whole_process) : nullptr;
  if (process == nullptr || targets.empty()) return chains;
  check_context context(*own);
  context.scope = {1, 0};
  gather_roots(context, resume_pc);
  page_vector<chain_step> steps;
  if ((context.trace = trace) != nullptr) {
    const section inside(*own);
    process->explain(context, targets, steps);
  } else {
    const registry_pause paused(*own);
    if (paused.complete()) process->explain(context, targets, steps);
  }
  if (context.state.explainer != nullptr)
    context.state.explainer->sees_chains(targets.begin(), steps.begin(), steps.size());
  for (std::size_t left_out = 0; !steps.empty();) {
    const chain_step step = steps.pop_back();
    std::size_t run = 1;  // A list or a tree is one link.
    for (; step.stack != 0 && !steps.empty() && steps.end()[-1].target == step.target &&
           steps.end()[-1].stack == step.stack;
         ++run) {
      steps.pop_back();
    }
    // Of a list whose nodes come from several lines, only the ends say anything.
    constexpr std::size_t end_links = 12;
    std::vector<chain_link>& chain = chains[step.target];
    const bool goes_on = steps.size() > end_links && steps.end()[-1 - std::ptrdiff_t{end_links}].target == step.target;
    if (chain.size() >= end_links && goes_on) {
      left_out += run;
      continue;
    }
    if (left_out != 0) chain.push_back({join({"... ", phrase::counted(std::exchange(left_out, 0), "more block")}), {}});
    std::string what = describe_step(step);
    if (run > 1) append(what, {", and ", decimal(run - 1), " more like it"});
    chain.push_back({what, unnamed_stack(step.stack)});
  }
  wipe_dead_stack();
  return chains;
}

TENURE_DETAIL_CLOSE
