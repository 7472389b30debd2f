#include "pairing.hpp"

#include <cctype>
#include <set>
#include <tenure/detail/report/text_phrases.hpp>

namespace tenure::tool::explaining {
namespace {

/// Whether one of the words in `name`, in any case, is among `wanted`.
bool has_word(std::string_view name, std::string_view wanted) {
  std::string words;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const auto letter = static_cast<unsigned char>(name[at]);
    if (at != 0 && std::isupper(letter) != 0 && std::islower(static_cast<unsigned char>(name[at - 1])) != 0)
      words += ' ';
    words += std::isalpha(letter) != 0 ? static_cast<char>(std::tolower(letter)) : ' ';
  }
  for (std::string_view rest = words; !rest.empty();) {
    const std::string_view one = detail::take_until(rest, ' ');
    if (!one.empty() && detail::is_one_of(one, wanted)) return true;
  }
  return false;
}

/// Matches from the inside out: first within each function, then among the calls that one function makes.
class pairing {
 public:
  pairing(const count_history& history, const module_shelf& shelf) : history_(history), shelf_(shelf) {
    std::vector<std::size_t> all(history.changes.size());
    for (std::size_t at = 0; at < all.size(); ++at) {
      all[at] = at;
      const count_change& change = history.changes[at];
      if (!paths_.try_emplace(change.stack).second) continue;
      steps_[change.stack] = change.step;
      const call_stack& stack = history.stacks[change.stack];
      for (auto call = stack.rbegin(); call != stack.rend(); ++call) {
        if (shelf.is_users(*call)) paths_[change.stack].push_back(call->function);
      }
      if (change.step > 0 && change.holders_after > holders_before(at)) stored_.insert(change.stack);
    }
    left_ = match(all, 0);
    actors_.clear();  // More is known now.
  }

  [[nodiscard]] unmatched_references result() const {
    constexpr std::size_t most = 2;
    unmatched_references found;
    std::set<std::size_t> stacks;
    for (const std::size_t at : left_) {
      const count_change& change = history_.changes[at];
      if (change.step < 0) return {{}, true, {}};
      const bool is_stored = stored_.count(change.stack) != 0;
      found.wants_loss = found.wants_loss || at == 0 || is_stored;
      if (found.sentences.size() == most || !stacks.insert(change.stack).second) continue;
      const chain_link sentence = describe(at);
      if (sentence.stack.empty() || (!found.sentences.empty() && found.sentences[0].what == sentence.what)) continue;
      if (at != 0 && is_stored && found.sentences.empty()) found.stored = at;
      found.sentences.push_back(sentence);
    }
    if (found.sentences.size() == most) found = {found.sentences, false, {}};
    found.wants_loss = found.wants_loss || found.sentences.empty();
    return found;
  }

  /// The place in a stack of the user's call that is more than a way to change the count.
  [[nodiscard]] std::size_t actor_of(std::size_t stack_number) const {
    const call_stack& stack = history_.stacks[stack_number];
    const auto [known, is_new] = actors_.try_emplace(stack_number, stack.size());
    std::size_t& actor = known->second;
    for (std::size_t at = 0; is_new && at < stack.size(); ++at) {
      if (!shelf_.is_users(stack[at])) continue;
      actor = at;
      if (stack_number == history_.changes[0].stack ? at >= history_.factories : !is_means(stack, at)) break;
    }
    return actor;
  }

  [[nodiscard]] std::string actor_name(std::size_t change) const {
    const call_stack& stack = history_.stacks[history_.changes[change].stack];
    const std::size_t actor = actor_of(history_.changes[change].stack);
    return actor < stack.size() ? stack[actor].function : "";
  }

 private:
  [[nodiscard]] unsigned holders_before(std::size_t at) const {
    return at != 0 ? std::min(history_.changes[at - 1].holders_after, history_.changes[at].holders) : 0;
  }

  /// Whether the function at `at` only does its caller's bidding: it is named as such, or it only ever counts one way,
  /// and another caller has given back what it took.
  [[nodiscard]] bool is_means(const call_stack& own, std::size_t at) const {
    const std::string& function = own[at].function;
    std::set<int> steps;
    bool serves_others = false;
    for (const auto& [number, step] : steps_) {
      const call_stack& stack = history_.stacks[number];
      for (std::size_t place = 0; place + 1 < stack.size(); ++place) {
        if (stack[place].function != function) continue;
        steps.insert(step);
        const bool has_other_caller = at + 1 < own.size() && stack[place + 1].function != own[at + 1].function;
        serves_others = serves_others || (has_other_caller && (step < 0 || paired_.count(number) != 0));
      }
    }
    const std::string name = detail::unqualified_name(function);
    return steps.size() == 1 &&
           (serves_others || speaks_of_references(name) || speaks_of_release(name) ||
            has_word(name, "ptr acquire grab") || (at == 0 && has_word(name, "get hold take inc dup")));
  }

  /// Whether a destructor makes the change `release`, and a constructor of its class, for the same caller, `taken`.
  [[nodiscard]] bool is_by_one_class(std::size_t taken, std::size_t release) const {
    const std::vector<std::string>&ending = paths_.at(history_.changes[release].stack),
          &making = paths_.at(history_.changes[taken].stack);
    const auto name_in = [](const std::vector<std::string>& path, std::size_t at) {
      return detail::unqualified_name(path[at]);
    };
    for (std::size_t end = 1; end < ending.size(); ++end) {
      for (std::size_t start = 1; start < making.size() && name_in(ending, end)[0] == '~'; ++start) {
        const std::string maker = name_in(making, start - 1), ender = name_in(ending, end - 1);
        if ('~' + name_in(making, start) == name_in(ending, end) && (ender == maker || ender == '~' + maker))
          return true;
      }
    }
    return false;
  }

  [[nodiscard]] chain_link describe(std::size_t change) const {
    const call_stack& stack = history_.stacks[history_.changes[change].stack];
    const std::size_t actor = actor_of(history_.changes[change].stack);
    if (actor == stack.size()) return {};
    std::string text = "unmatched reference in " + detail::phrase::site(stack[actor]);
    if (change == 0)
      text += ": the one that it was made with";
    else if (actor != 0 && !stack[actor - 1].function.empty())
      text += ", taken by " + detail::short_name(stack[actor - 1].function);
    if (const auto rival = rivals_.find(change); rival != rivals_.end() && change != 0) {
      const call_stack& other = history_.stacks[rival->second];
      const std::size_t place = actor_of(rival->second);
      if (place != other.size() && !detail::phrase::same_position(other[place], stack[actor]))
        text += ", or else in " + detail::phrase::site(other[place]) + ": a release could belong to either";
    }
    return {text, {stack.begin() + static_cast<std::ptrdiff_t>(actor), stack.end()}};
  }

  /// Returns what is left of `changes`, whose paths agree up to `depth`.
  std::vector<std::size_t> match(const std::vector<std::size_t>& changes, std::size_t depth) {
    std::map<std::string, std::vector<std::size_t>> by_callee;
    std::vector<std::size_t> here;
    for (const std::size_t at : changes) {
      const std::vector<std::string>& path = paths_[history_.changes[at].stack];
      (depth < path.size() ? by_callee[path[depth]] : here).push_back(at);
    }
    for (const auto& [callee, inner] : by_callee) {
      const std::vector<std::size_t> left = match(inner, depth + 1);
      here.insert(here.end(), left.begin(), left.end());
    }
    std::sort(here.begin(), here.end());
    std::vector<std::size_t> open, unpaired;
    std::map<std::size_t, std::size_t> last_release;
    std::set<std::size_t> paired_here;
    for (const std::size_t at : here) {
      const count_change& change = history_.changes[at];
      if (change.step > 0) {
        open.push_back(at);
      } else if (open.empty()) {
        unpaired.push_back(at);
      } else {
        const std::size_t taken = choose(open, at, std::exchange(last_release[change.stack], at));
        paired_here.insert(history_.changes[taken].stack);
        open.erase(std::lower_bound(open.begin(), open.end(), taken));
      }
    }
    paired_.insert(paired_here.begin(), paired_here.end());
    open.insert(open.end(), unpaired.begin(), unpaired.end());
    return open;
  }

  /// Which of `open` the change `release` gives back. The same stack last released at `previous`.
  std::size_t choose(const std::vector<std::size_t>& open, std::size_t release, std::size_t previous) {
    constexpr std::size_t most_weighed = 64;
    std::vector<std::size_t> likely(open.end() - static_cast<std::ptrdiff_t>(std::min(open.size(), most_weighed)),
                                    open.end());
    if (likely[0] != open[0]) likely.insert(likely.begin(), open[0]);
    const auto prefer = [&](auto is_good) {
      if (std::any_of(likely.begin(), likely.end(), is_good))
        likely.erase(std::remove_if(likely.begin(), likely.end(), std::not_fn(is_good)), likely.end());
    };
    const auto stack_of = [&](std::size_t at) { return history_.changes[at].stack; };
    const count_change& change = history_.changes[release];
    const bool drops_holder =
        std::max(change.holders, history_.changes[release - 1].holders_after) > change.holders_after;
    if (likely.size() > 1) prefer([&](std::size_t at) { return is_by_one_class(at, release); });
    prefer([&](std::size_t at) { return paired_.count(stack_of(at)) == 0; });  // Others are usually released sooner.
    prefer([&](std::size_t at) { return at > previous || previous == 0; });
    prefer([&](std::size_t at) { return at == 0 && actor_name(0) == actor_name(release); });
    prefer([&](std::size_t at) { return (stored_.count(stack_of(at)) != 0) == drops_holder; });
    const bool is_open_question = likely.size() > 1 && likely[0] == 0 && release + 1 == history_.changes.size();
    if (is_open_question) {
      // The maker, or one of its callers, usually has the last word.
      const std::vector<std::string>& makers = paths_[stack_of(0)];
      if (std::find(makers.begin(), makers.end(), actor_name(release)) != makers.end()) return 0;
      for (const std::size_t at : likely) rivals_.emplace(at, stack_of(0));
      return 0;
    }
    for (const std::size_t at : likely) {
      if (at != 0 && stack_of(at) != stack_of(likely.back())) rivals_.emplace(at, stack_of(likely.back()));
    }
    return likely.back();
  }

  const count_history& history_;
  const module_shelf& shelf_;
  std::map<std::size_t, std::vector<std::string>> paths_;  // By stack: the user's functions, outermost first.
  std::map<std::size_t, int> steps_;                       // By stack.
  std::set<std::size_t> stored_;                           // The stacks whose references are kept in memory.
  std::set<std::size_t> paired_;                           // Those that have been matched further in.
  std::map<std::size_t, std::size_t> rivals_;              // From a change to the stack that was paired in its place.
  mutable std::map<std::size_t, std::size_t> actors_;
  std::vector<std::size_t> left_;
};

}  // namespace

bool speaks_of_references(std::string_view name) {
  return has_word(name,
                  "ref refs nref nrefs rc reference references refcount refcnt unref addref incref decref retain "
                  "retains retained usecount");
}

bool speaks_of_release(std::string_view name) {
  return has_word(name, "unref decref release put drop dec free dispose close destroy");
}

unmatched_references find_unmatched(const count_history& history, const module_shelf& shelf) {
  return pairing(history, shelf).result();
}

bool releases_in(const count_history& history, const std::string& function, const module_shelf& shelf) {
  const pairing paired(history, shelf);
  for (std::size_t at = 0; at < history.changes.size(); ++at) {
    if (history.changes[at].step > 0) continue;
    const call_stack& stack = history.stacks[history.changes[at].stack];
    for (std::size_t call = 0; call < stack.size() && call <= paired.actor_of(history.changes[at].stack); ++call) {
      if (stack[call].function == function) return true;
    }
  }
  return false;
}

}  // namespace tenure::tool::explaining
