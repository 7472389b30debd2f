"""Generates programs with one mistake each, and judges what --explain says of them.

One source file has many cases, chosen by the first argument. A second argument runs the corrected twin.
"""

import random
import re
from dataclasses import dataclass

PRELUDE = r"""
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>
static bool fixed;
static volatile int rounds = 6;
// Keeps an optimiser from removing a block or a store.
#define ESCAPE(pointer) asm volatile("" : : "r"(pointer) : "memory")
static void churn() {
  std::string text(50, 'x');
  ESCAPE(text.data());
}
"""

# Each ends with a function `once(bool bad)`. The blame belongs on the line with GUILTY, or if that says `local`,
# anywhere in its function. $make gives an Item*, and $drop(p) releases one.
KINDS = {
    "overwritten member": """
struct Holder { $pad Item* item = nullptr;
  ~Holder() { $drop(item); }
  void fill() { item = $make; ESCAPE(this); }
  void refill(bool bad) {
    if (!bad) $drop(item);
    Item* next = $make;
    item = next;  // GUILTY Holder::item
    ESCAPE(this);
  }
};
void once(bool bad) { $holder; holder->fill(); $noise holder->refill(bad); }""",
    "overwritten global": """
Item* current;
void start() { current = $make; ESCAPE(&current); }
void stop(bool bad) {
  if (!bad) $drop(current);
  current = nullptr;  // GUILTY current
  ESCAPE(&current);
}
void once(bool bad) { start(); $noise stop(bad); }""",
    "forgotten field": """
struct Holder { $pad Item* first; Item* second; };
void fill(Holder* holder) { holder->first = $make; holder->second = $make; ESCAPE(holder); }
Holder* kept;
void destroy(Holder* holder, bool bad) {
  $drop(holder->first);
  if (!bad) $drop(holder->second);
  std::free(holder);  // GUILTY Holder::second
}
void once(bool bad) {
  fill(kept = static_cast<Holder*>(std::malloc(sizeof(Holder))));
  $noise destroy(kept, bad);
  kept = nullptr;
}""",
    "erased entry": """
$map<int, Item*> table;
void add(int key) { $insert; }
void evict(int key, bool bad) {
  if (!bad) $drop(table[key]);
  table.erase(key);  // GUILTY table
}
void once(bool bad) {
  for (int key = 0; key < 9; ++key) add(key);
  $noise evict(4, bad);
  for (const auto& each : table) $drop(each.second);
  table.clear();
}""",
    "removed element": """
struct Holder { $pad std::vector<Item*> items; ~Holder() { for (Item* each : items) $drop(each); } };
void add(Holder& holder) { holder.items.push_back($make); ESCAPE(&holder); }
void shrink(Holder& holder, bool bad) {
  if (!bad) $drop(holder.items.back());
  holder.items.$pop;  // GUILTY Holder::items
  ESCAPE(&holder);
}
void once(bool bad) {
  $holder;
  for (int count = 0; count < $few; ++count) add(*holder);
  $noise shrink(*holder, bad);
  add(*holder);
}""",
    "moved and then dropped": """
std::list<Item*> waiting;
struct Holder { $pad Item* active = nullptr; };
void enqueue() { waiting.push_back($make); }
void activate(Holder& holder) { holder.active = waiting.front(); waiting.pop_front(); ESCAPE(&holder); }
void finish(Holder& holder, bool bad) {
  if (!bad) $drop(holder.active);
  holder.active = nullptr;  // GUILTY Holder::active
  ESCAPE(&holder);
}
void once(bool bad) { $holder; enqueue(); $noise activate(*holder); $noise finish(*holder, bad); }""",
    "early return": """
int work(bool bad) {
  Item* item = $make;  // GUILTY local
  look(item); $noise
  if (bad) return 1;
  $drop(item);
  return 0;
}
void once(bool bad) { ESCAPE(work(bad)); }""",
    "taken and dropped": """
Item* slot;
Item* take() { Item* item = slot; slot = nullptr; ESCAPE(&slot); return item; }
void consume(bool bad) {
  Item* item = take();  // GUILTY local
  look(item);
  if (!bad) $drop(item);
}
void once(bool bad) { slot = $make; ESCAPE(&slot); $noise consume(bad); }""",
    "exception": """
void fail_if(bool bad) { if (bad) throw 1; }
void work(bool bad) {
  Item* item = $make;  // GUILTY local
  look(item);
  fail_if(bad);
  $drop(item);
}
void once(bool bad) { try { work(bad); } catch (int) { } }""",
    "extra reference": """
struct Shared { $pad $counter $count{1};
  void $retain() { ++$count; ESCAPE(this); }
  void $release() { ESCAPE(this); if (--$count == 0) delete this; }
};
void borrow(Shared* shared) { shared->$retain(); churn(); shared->$release(); }
void lend(Shared* shared, bool bad) {
  shared->$retain();  // GUILTY
  if (bad) return;
  shared->$release();
}
void once(bool bad) {
  auto* shared = new Shared;
  for (int count = 0; count < $few; ++count) { borrow(shared); lend(shared, bad && count == 0); }
  shared->$release();
}""",
    "cycle": """
struct Child;
struct Parent { $pad $children children; };
struct Child { $pad std::shared_ptr<Parent> parent; };  // CYCLE Parent::children Child::parent
void once(bool bad) {
  const auto parent = $share(Parent);
  const auto child = $share(Child);
  $adopt;
  if (bad) child->parent = parent;
  ESCAPE(parent.get());
}""",
}


@dataclass
class Planted:
    kind: str
    source: str
    line: int = 0
    function: str = ""  # Set if any line of it will do.
    names: tuple = ()


def write_case(kind, dice):
    make, drop = dice.choice([("new Item", "delete"), ("new Item()", "delete"),
                              ("static_cast<Item*>(std::malloc(sizeof(Item)))", "std::free")])
    text = f"struct Item {{ long payload[{dice.randint(1, 9)}]; }};\nvoid look(Item* item) {{ ESCAPE(item); }}\n"
    for depth in range(dice.randint(1, 3)):
        body = dice.choice([f"return {make};", f"Item* made = {make}; return made;"])
        text += f"Item* make{depth}() {{ {body} }}\n"
        make = f"make{depth}()"
    children, adopt = dice.choice([("std::shared_ptr<Child>", "parent->children = child"),
                                   ("std::vector<std::shared_ptr<Child>>", "parent->children.push_back(child)"),
                                   ("std::map<int, std::shared_ptr<Child>>", "parent->children[1] = child")])
    retain, release = dice.choice([("retain", "release"), ("AddRef", "Release"), ("ref", "unref"), ("grab", "drop")])
    choices = {
        "$insert": dice.choice(["table[key] = $make", "table.emplace(key, $make)"]),
        "$holder": dice.choice(["const auto holder = std::make_unique<Holder>()", "Holder own, *holder = &own",
                                "const auto holder = std::make_shared<Holder>()"]),
        "$make": make, "$drop": drop, "$children": children, "$adopt": adopt, "$retain": retain, "$release": release,
        "$pad": dice.choice(["", "long other;", "char tag[20]; void* unused;"]),
        "$noise": dice.choice(["", "churn();", "for (int n = 0; n < 200; ++n) churn();"]),
        "$map": dice.choice(["std::map", "std::unordered_map"]),
        "$pop": dice.choice(["pop_back()", "resize(holder.items.size() - 1)", "erase(holder.items.end() - 1)"]),
        "$few": str(dice.randint(1, 5)),
        "$counter": dice.choice(["int", "long", "std::atomic<int>", "std::atomic<unsigned long>"]),
        "$count": dice.choice(["refs", "count", "n"]),
    }
    text += KINDS[kind]
    for word, choice in choices.items():
        text = text.replace(word, choice)
    text = re.sub(r"\$share\((\w+)\)", dice.choice([r"std::make_shared<\1>()", r"std::shared_ptr<\1>(new \1)"]), text)
    loop = f"for (int round = 0; round < rounds; ++round) once(!fixed && round % 3 == {dice.randint(0, 2)});"
    start = dice.choice(["all();", "all();", "std::thread(all).join();",
                         "std::thread other([] { for (int n = 0; n < 3000; ++n) churn(); }); all(); other.join();"])
    return Planted(kind, f"{text}\nvoid all() {{ {loop} }}\nvoid run() {{ {start} }}\n")


def generate(seed):
    """The text of a program with one case of each kind, and those cases."""
    dice = random.Random(seed)
    cases = [write_case(kind, dice) for kind in KINDS]
    text = PRELUDE
    for number, case in enumerate(cases):
        text += f"namespace case{number} {{\n"
        mark = re.search(r"// (GUILTY|CYCLE)(.*)", case.source)
        before = case.source[:mark.start()]
        case.line = 0 if mark[1] == "CYCLE" else (text + before).count("\n") + 1
        case.names = tuple(name for name in mark[2].split() if name != "local")
        if "local" in mark[2]:
            case.function = re.findall(r"^\w+ (\w+)\(", before, re.M)[-1]
        text += case.source + "}\n"
    runs = ", ".join(f"case{number}::run" for number in range(len(cases)))
    return text + f"""int main(int count, char** words) {{
  fixed = count > 2;
  void (*const runs[])() = {{{runs}}};
  runs[std::atoi(words[1])]();
}}
""", cases


def judge(case, findings):
    """"right", "wrong", or "open" if it blames nothing, or says that it cannot tell."""
    sentences = [each for finding in findings for each in finding["explanation"]]
    blamed = [each for each in sentences if each["stack"] and "does not tell" not in each["what"]]
    if case.line == 0:
        named = any(all(name in each["what"] for name in case.names) for each in sentences)
        return "right" if named else "wrong" if any("a cycle" in each["what"] for each in sentences) else "open"

    def is_guilty(call):
        if case.function:
            return re.search(rf"(^|::){case.function}(\(|$)", call["function"])
        return call["line"] == case.line

    return "open" if not blamed else "right" if all(is_guilty(each["stack"][0]) for each in blamed) else "wrong"
