#include "explain.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <tenure/detail/check/repeats.hpp>
#include <tenure/detail/report/json.hpp>
#include <tenure/detail/report/text_phrases.hpp>

#include "../command/child.hpp"
#include "../command/failure.hpp"
#include "../command/files.hpp"
#include "../command/json_values.hpp"
#include "counts.hpp"
#include "loss_finder.hpp"
#include "reference_follower.hpp"
#include "rerun_allowance.hpp"
#include "shapes.hpp"

namespace tenure::tool::explaining {
namespace {

constexpr unsigned most_runs_for_counts = 3, most_tries = 3;

chain_link not_explained(const std::string& why) { return {"not explained: " + why, {}}; }

/// One block speaks for the others if they have its size. A class with a virtual table was the check's to name.
bool can_be_named(const finding& found, const scene& lost) {
  const address_range block = lost.view.block_at(lost.address)->range;
  return found.type.empty() && found.resource == resource_class::heap &&
         found.size.bytes == found.size.count * (block.end - block.begin) &&
         (found.size.count == 1 || lost.space.module_at(lost.space.word_at(block.begin)).file == nullptr);
}

class explainer {
 public:
  explainer(module_shelf& shelf, const explain_request& request) : shelf_(shelf), runs_(request) {}

  /// A block that several checks have failed on is explained once, and again only if `repeats`.
  void explain(finding& found, const std::vector<scene*>& all, bool repeats) {
    std::vector<scene*> scenes;
    std::copy_if(all.begin(), all.end(), std::back_inserter(scenes), [&](scene* each) {
      const bool is_alive = found.problem == problem::growth && found.state == leak_state::reachable;
      return (each->what == scene::kind::alive) == is_alive && each->comes_from(found.stack);
    });
    if (scenes.empty()) {
      found.explanation = {not_explained(found.resource == resource_class::heap
                                             ? "its blocks could not be recorded"
                                             : "only blocks on the heap are followed")};
      return;
    }
    for (scene* each : scenes) each->prepare();
    const scene& first = *scenes[0];
    const heap_block* const block = first.view.block_at(first.address);
    const auto [known, is_new] = explained_.try_emplace(block != nullptr ? block->serial : detail::address_of(&first));
    if (is_new) {
      explain_first(found, scenes);
      known->second = found.explanation;
    } else if (repeats) {
      found.explanation = known->second;
    }
  }

 private:
  void explain_first(finding& found, const std::vector<scene*>& scenes) {
    const scene& first = *scenes[0];
    if (first.what == scene::kind::orphan) {
      found.explanation = {orphaning(first)};
    } else if (first.what == scene::kind::alive) {
      const std::string chain = chain_in(first);
      found.explanation = {chain.empty() ? not_explained("no debug information names what keeps it")
                                         : chain_link{"kept by " + chain, {}}};
    } else {
      if (can_be_named(found, first)) found.type = holder_names(first.view).class_of(first.address);
      const cycle_shape cycle = cycle_in(first);
      if (!cycle.is_strong || cycle.text.empty()) follow(found, scenes);
      if (!cycle.text.empty()) found.explanation.push_back({"a cycle: " + cycle.text, {}});
    }
  }

  chain_link orphaning(const scene& orphan) const {
    if (orphan.view.threads.empty()) return not_explained("the call that freed its memory could not be recorded");
    const call_stack stack = from_users_call(named_stack(orphan.space, orphan.view.threads[0].frames), shelf_);
    if (stack.empty()) return not_explained("no code of the program's freed its memory");
    return {"lost in " + detail::phrase::site(stack[0]) + ", which freed its memory without running its destructor",
            stack};
  }

  void follow(finding& found, const std::vector<scene*>& scenes) {
    try {
      for (unsigned attempt = 0; attempt < most_tries && found.explanation.empty(); ++attempt)
        found.explanation = trace(*scenes[attempt % scenes.size()], found);
      if (found.explanation.empty())
        throw failure("the program does not repeat itself: in " + std::to_string(most_tries) +
                      " more runs this block was not made, or not left");
    } catch (const failure& cause) {
      found.explanation = {not_explained(cause.what())};
    }
  }

  /// Empty if a run did not lose the block.
  std::vector<chain_link> trace(const scene& lost, finding& found) {
    const bool is_stream = found.resource == resource_class::stream;
    std::set<block_name> members;
    const heap_block* eldest = lost.view.block_at(lost.address);
    const block_name root = name_of(*eldest);
    for (const std::uintptr_t each : lost.members) {
      const heap_block* const member = lost.view.block_at(each);
      members.insert(name_of(*member));
      if (member->serial < eldest->serial) eldest = member;
    }
    const quarry block(members, is_stream);
    std::vector<count_candidate> open =
        found.type != "string" && !is_stream ? count_candidates(lost) : std::vector<count_candidate>{};
    std::optional<count_history> history;
    for (unsigned round = 0; round < most_runs_for_counts && !open.empty() && !history; ++round) {
      rerun run(runs_.take(), shelf_, root);
      count_watcher watcher(run, block, open);
      if (!run.run(watcher)) return {};
      if (!run.has_watchpoints) break;
      history = watcher.result();
      if (can_be_named(found, lost)) found.type = watcher.type();
    }
    if (history && !history->doubt.empty()) return {not_explained(history->doubt)};
    unmatched_references left = history ? find_unmatched(*history, shelf_) : unmatched_references{{}, true, {}};
    if (left.stored) {
      rerun run(runs_.take(), shelf_, root);
      reference_follower follower(run, block, *history, *left.stored);
      const bool is_lost = run.run(follower);
      if (const loss& end = follower.result();
          is_lost && !end.stack.empty() && !releases_in(*history, end.stack[0].function, shelf_)) {
        left.sentences.insert(left.sentences.begin(), describe(end));
        return left.sentences;
      }
    }
    if (!left.wants_loss) return left.sentences;
    rerun run(runs_.take(), shelf_, name_of(*eldest));
    loss_finder finder(run, block);
    if (!run.run(finder)) return left.sentences;
    loss last = finder.result();
    if (can_be_named(found, lost)) found.type = finder.type();
    const bool is_known = last.how != loss::kind::unknown && !last.stack.empty();
    // A function that gave its own reference back is not to blame for being the last.
    if (!left.sentences.empty() && (!is_known || releases_in(*history, last.stack[0].function, shelf_)))
      return left.sentences;
    if (!left.sentences.empty() && left.sentences[0].stack[0].function == last.stack[0].function)
      left.sentences.clear();
    if (history && is_known && last.detail.empty() && left.sentences.empty())
      last.detail = "a reference to it was never released";
    left.sentences.insert(left.sentences.begin(), describe(last));
    return left.sentences;
  }

  module_shelf& shelf_;
  rerun_allowance runs_;
  std::map<std::uint64_t, std::vector<chain_link>> explained_;
};

void explain_all(first_run& first, const explain_request& request) {
  constexpr unsigned most_paths = 3;
  unsetenv("DEBUGINFOD_URLS");  // libdw would wait for the network.
  explainer work(*first.shelf, request);
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::string> types;  // By site and size.
  // Each leaking line gets its turn before any gets another for a second path.
  for (unsigned turn = 0; turn < most_paths; ++turn) {
    std::map<std::uint64_t, unsigned> paths;
    for (failed_check& check : first.checks) {
      for (finding& found : check.result.findings) {
        if (!found.fails || (found.problem != problem::leak && found.problem != problem::growth)) continue;
        const std::uint64_t site = detail::site_key(found);
        if (found.type.empty())
          found.type = types[{site, found.size.bytes / std::max<std::uint64_t>(found.size.count, 1)}];
        if (paths[site]++ != turn) continue;
        try {
          work.explain(found, check.scenes, detail::kind_of(check.result) == detail::check_kind::exit);
        } catch (const std::exception& error) {
          found.explanation = {not_explained(error.what())};
        }
        types[{site, found.size.bytes / std::max<std::uint64_t>(found.size.count, 1)}] = found.type;
        const bool says_nothing =
            !found.explanation.empty() && detail::starts_with(found.explanation[0].what, "not explained");
        if (turn != 0 && says_nothing) found.explanation.clear();
      }
    }
  }
}

/// Each report with its length before it.
std::string packed(const std::vector<failed_check>& checks) {
  std::string text;
  for (const failed_check& each : checks) {
    const std::string json = detail::as_json(each.result);
    text += std::to_string(json.size()) + ' ' + json;
  }
  return text;
}

}  // namespace

std::vector<report> explain(const explain_request& request) {
  first_run first(content_of(request.testimony), request.third_party);
  // A program that passes has dealt with its failed checks.
  const auto is_dealt_with = [&](const failed_check& each) {
    return !request.has_failed && detail::kind_of(each.result) != detail::check_kind::exit;
  };
  first.checks.erase(std::remove_if(first.checks.begin(), first.checks.end(), is_dealt_with), first.checks.end());
  if (first.checks.empty()) return {};
  // In a process of its own, so that not even a crash on damaged debug information costs the first run's report.
  const std::string path = request.testimony + ".explained";
  const auto work = [&] {
    try {
      explain_all(first, request);
      write_output(path, packed(first.checks));
    } catch (const std::exception& error) {
      warn(error.what());
      _exit(1);
    }
    _exit(0);
  };
  const bool is_done = run_child(work, request.streams).status == 0;
  const std::string text = is_done ? content_of(path) : "";
  std::string_view rest = text;
  std::vector<report> reports;
  for (failed_check& each : first.checks) {
    if (std::uint64_t size = 0; detail::read_number(detail::take_until(rest, ' '), size)) {
      each.result = std::get<report>(parse_first({std::string(rest.substr(0, size))}));
      rest.remove_prefix(size);
    }
    if (!is_done) each.result.notes.emplace_back("nothing is explained, because the explaining ended early");
    reports.push_back(std::move(each.result));
  }
  return reports;
}

}  // namespace tenure::tool::explaining
