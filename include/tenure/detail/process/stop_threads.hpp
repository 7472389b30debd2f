// Brings all other threads to a stop for a scan, as far as they allow it.
#pragma once

#include <tenure/detail/check/thread_views.hpp>
#include <tenure/detail/process/thread_stop.hpp>

TENURE_DETAIL_OPEN(detail)

enum class stop_stage : std::uint8_t { not_asked, refused, refused_again, signalled, done };

/// One step for a thread that has not stopped. `is_late` once the others have stopped coming.
inline stop_stage try_to_stop(check_context& context, thread_stopper& stopper, thread_view& view, std::size_t index,
                              stop_stage stage, bool is_late) noexcept {
  using answer = thread_stopper::answer;
  answer now = answer::sent;
  if (stage == stop_stage::signalled) {
    if (is_late && stopper.has_gone(view.id)) now = answer::gone;
  } else if (const std::uintptr_t parked = view.known != nullptr ? load_acquire(view.known->parked_sp) : 0) {
    view = {view.id, view.known, parked, true};
    return stop_stage::done;
  } else {
    // A thread of the program's that blocks signals may rely on never being interrupted, until the process ends. A
    // server's workers all do, so whoever sends it a signal for a check must get one all the same.
    const bool is_programs = view.id == context.state.process || (view.known != nullptr && view.known->made_by_program);
    const bool may_interrupt = context.is_interrupted || (context.at_exit && !context.memory_only);
    const bool insists = stage != stop_stage::not_asked && (!is_programs || may_interrupt);
    now = stopper.ask(view.id, index, insists);
  }
  if (now == answer::not_yet) return stop_stage::not_asked;
  if (now == answer::gone) view = {view.id, nullptr, 0, true};
  return now == answer::gone              ? stop_stage::done
         : now == answer::sent            ? stop_stage::signalled
         : stage == stop_stage::not_asked ? stop_stage::refused
                                          : stop_stage::refused_again;
}

/// Stops every thread that is not waiting for the check already, and returns how many it could not.
inline unsigned stop_threads(check_context& context, thread_stopper& stopper,
                             page_vector<thread_view>& views) noexcept {
  constexpr std::uint64_t patience = 100, moment = 5;  // ms: a thread often blocks signals for a while.
  page_vector<stop_stage> stages;
  std::uint64_t last_progress = milliseconds_now();
  std::size_t least_open = SIZE_MAX;
  for (unsigned round = 64;; back_off(round)) {
    stopper.take_arrivals([&](std::size_t index, int id, const stopped_thread& state) {
      if (index >= stages.size() || views[index].id != id) return;  // The signal was of an earlier check.
      views[index] = {id, views[index].known, state.sp, true, state.registers};
      stages[index] = stop_stage::done;
    });
    const auto count_open = [&] {
      const auto is_open = [](const thread_view& view) { return !view.stopped; };
      return static_cast<std::size_t>(std::count_if(views.begin(), views.end(), is_open));
    };
    // One that has only just stopped may have started another, so the list is read again whenever all have.
    if (count_open() == 0) {
      add_thread_views(context, views);
      if ((least_open = count_open()) == 0) return 0;
      ++least_open;
    }
    if (!stages.resize(views.size())) return static_cast<unsigned>(views.size());
    const std::uint64_t waited = milliseconds_now() - last_progress;
    std::size_t refusing = 0;
    for (std::size_t i = 0; i < views.size(); ++i) {
      if (!views[i].stopped) stages[i] = try_to_stop(context, stopper, views[i], i, stages[i], waited > moment);
      refusing += stages[i] == stop_stage::refused_again ? 1U : 0U;
    }
    const std::size_t open = count_open();
    if (open < least_open) {
      least_open = open;
      last_progress = milliseconds_now();
    } else if (waited > context.state.options.stop_timeout || (open == refusing && waited > patience)) {
      add_thread_views(context, views);
      page_vector<char> scratch;
      for (thread_view& view : views) view.sp = view.stopped ? view.sp : blocked_stack_pointer(view.id, scratch);
      return static_cast<unsigned>(count_open());
    }
  }
}

TENURE_DETAIL_CLOSE
