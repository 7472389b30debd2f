// One mistake is one finding, and a live block can say why it is.
#include <doctest/doctest.h>
#include <fcntl.h>
#include <unistd.h>

#include <map>
#include <memory>
#include <tenure/allocator.hpp>
#include <tenure/handle.hpp>
#include <tenure/kinds/descriptor.hpp>
#include <tenure/options.hpp>
#include <tenure/owner.hpp>

#include "graphs.hpp"

std::map<int, std::vector<char>> sessions_by_id;

namespace {

struct node {
  node* links[2];
};

NOINLINE node* make_root() { return escape(new node{}); }
NOINLINE node* make_branch() { return escape(new node{}); }
NOINLINE node* make_leaf() { return escape(new node{}); }

struct table {
  void* rows;
};
void table_init(table* self) { self->rows = std::malloc(300); }
void table_exit(table* self) { std::free(self->rows); }
using table_owner = tenure::owner<table, table_init, table_exit>;

void free_tree(node* tree) {
  delete tree->links[0];
  delete tree;
}
using tree_handle = tenure::handle<node*, free_tree>;

struct holder {
  long before = 0;
  table_owner rows;
};

void* volatile published;

}  // namespace

TEST_CASE("a lost tree is one finding") {
  REQUIRE_ONE_FAILURE(leak, leaks_of([] {
                        node* leaf = make_leaf();  // Older than what holds it.
                        node* root = make_root();
                        for (node*& link : root->links) link = make_branch();
                        root->links[0]->links[0] = root->links[1]->links[0] = leaf;
                        root->links[1]->links[1] = root->links[1];  // Pointing at itself is no cycle.
                      }));
  CHECK(passes_through(leak.stack, "make_root"));
  CHECK_FALSE(leak.cycle);
  CHECK(leak_report.lost.count == 1);
  CHECK(leak_report.indirectly_lost.count == 3);
  CHECK(leak.held.size() == 2);
  CHECK(leak_report.libraries.at(0).lost.count == 4);
}

TEST_CASE("a lost cycle is called one, with its members") {
  REQUIRE_ONE_FAILURE(leak, leaks_of([] {
                        node* root = make_root();
                        node* branch = root->links[0] = make_branch();
                        branch->links[0] = root;
                        branch->links[1] = make_leaf();
                      }));
  CHECK(leak.cycle);
  CHECK(passes_through(leak.stack, "make_root"));
  REQUIRE(leak.held.size() == 2);
  for (const tenure::finding& each : leak.held) CHECK(each.cycle == passes_through(each.stack, "make_branch"));
}

TEST_CASE("a cycle under a lost block is that block's") {
  REQUIRE_ONE_FAILURE(leak, leaks_of([] {
                        node* branch = make_branch();
                        (branch->links[0] = make_leaf())->links[0] = branch;
                        make_root()->links[0] = branch;
                      }));
  CHECK_FALSE(leak.cycle);
  CHECK(passes_through(leak.stack, "make_root"));
}

TEST_CASE("a wrapper inside a lost block appears under it") {
  REQUIRE_ONE_FAILURE(leak, leaks_of([] { escape(new holder); }));
  CHECK(leak.name == "block");
  REQUIRE(leak.held.size() == 2);
  CHECK(leak.held[0].size.bytes == 300);
  CHECK(leak.held[1].name == "table");
}

TEST_CASE("what only a leaked wrapper points at appears under it") {
  SUBCASE("when the wrapper can still be reached") {
    REQUIRE_ONE_FAILURE(leak, leaks_of([] { published = new holder; }));
    CHECK(leak.name == "table");
    CHECK(leak.held.at(0).size.bytes == 300);
  }
  SUBCASE("when its memory was freed, and has been used again") {
    REQUIRE_ONE_FAILURE(leak, leaks_of([] {
                          for (int i = 0; i < 5; ++i) std::free(escape(new (std::malloc(sizeof(holder))) holder));
                        }));
    CHECK(leak.size.count == 5);
    CHECK(leak.held.at(0).size.bytes == 5 * 300);
  }
  SUBCASE("when it is a handle") {
    REQUIRE_ONE_FAILURE(leak, leaks_of([] { published = new tree_handle(new node{{make_leaf()}}); }));
    CHECK(leak.name == "node");
    CHECK(leak.size.bytes == sizeof(node));
    REQUIRE(leak.held.size() == 1);
    CHECK(passes_through(leak.held[0].stack, "make_leaf"));
  }
}

TEST_CASE("what a wrapper and a hook both see counts once") {
  REQUIRE_ONE_FAILURE(block, leaks_of([] { escape(tenure::allocator<char>().allocate(77)); }));
  CHECK(block.resource == tenure::resource_class::wrapped);
  CHECK(block.held.empty());
  CHECK(block_report.lost.bytes == 77);
  REQUIRE_ONE_FAILURE(descriptor, leaks_of([] {
                        published = new tenure::handle<tenure::kinds::descriptor>(open("/dev/zero", O_RDONLY));
                      }));
  CHECK(descriptor.resource == tenure::resource_class::wrapped);
  CHECK(descriptor.detail == "/dev/zero");
}

TEST_CASE("why_alive gives the chain from a global or a stack") {
  tenure::leak_check().dismiss();  // From here on, no block is where a pointer from start-up dangles.
  sessions_by_id[1].resize(500);
  const hidden buffer(sessions_by_id[1].data() + 3);
  const tenure::report from_global = tenure::why_alive(buffer.get());
  INFO(tenure::to_string(from_global));
  const auto& chain = from_global.findings.at(0).chain;
  REQUIRE(chain.size() == 2);
  CHECK(chain[0].what.find("global sessions_by_id") == 0);
  CHECK(passes_through(chain[1].stack, "std::map"));
  sessions_by_id.clear();

  hidden block;
  on_clean_stack([] {
    const auto local = std::make_unique<long>();
    CHECK(tenure::why_alive(local.get()).findings.at(0).chain.at(0).what ==
          "stack of thread " + std::to_string(gettid()));
  });
  in_own_frame([&] { block = hidden(std::malloc(99999)); });
  // In a frame with no clean-up, where an unoptimised build keeps no copy of the pointer.
  const auto ask = [](const hidden& about) { return tenure::why_alive(about.get()); };
  wipe_stack();
  CHECK(ask(block).findings.at(0).state == tenure::leak_state::lost);
  std::free(block.get());
  CHECK(tenure::why_alive(&block).errors.size() == 1);
}

TEST_CASE("a report can list what is still reachable") {
  tenure::configure("show=reachable");
  const tenure::report listed = leaks_of([] { published = make_root(); });
  tenure::configure("show=failing");
  CHECK(listed.clean());
  REQUIRE(listed.findings.size() == 1);
  CHECK(listed.findings[0].state == tenure::leak_state::reachable);
  CHECK(passes_through(listed.findings[0].stack, "make_root"));
}

TEST_CASE("random graphs get their known answers") {
  static void* volatile roots[4];
  for (unsigned seed = 1; seed <= 300; ++seed)
    on_clean_stack([&] {
      CAPTURE(seed);
      graph_answer answer;
      const tenure::report found = leaks_of([&] { answer = build_graph(seed, roots); });
      REQUIRE(found.lost.count + found.indirectly_lost.count == answer.lost.count);
      REQUIRE(found.lost.bytes + found.indirectly_lost.bytes == answer.lost.bytes);
      REQUIRE(found.possibly_lost.bytes == answer.possibly_lost.bytes);
    });
}
