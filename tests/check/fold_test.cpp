// Folding, on hand-built snapshots.
#include <doctest/doctest.h>

#include <tenure/detail/check/fold.hpp>

namespace {

using namespace tenure;
using namespace tenure::detail;

call_stack numbered_stack(finding_list& /*unused*/, stack_id id) {
  call_stack stack(1);
  stack[0].line = id;
  return stack;
}

snapshot_item lost_block(stack_id site, std::uint64_t bytes = 10) {
  return {0, bytes, "block", site, site, 0, block_type, resource_class::heap, leak_state::lost, excuse::none};
}

report folded(std::initializer_list<snapshot_item> items, std::initializer_list<snapshot_edge> edges) {
  snapshot taken;
  for (const snapshot_item& each : items) taken.items.push_back(each);
  for (const snapshot_edge& each : edges) taken.edges.push_back(each);
  report result;
  finding_list findings;
  findings.stack_of = numbered_stack;
  REQUIRE(folding(taken, findings, result).run());
  findings.unpack(result.findings);
  return result;
}

}  // namespace

TEST_CASE("the root of a chain is found wherever it is in the snapshot") {
  const report result = folded({lost_block(1, 1), lost_block(2, 2), lost_block(3, 4)}, {{1, 0}, {2, 1}});
  REQUIRE(result.findings.size() == 1);
  CHECK(result.findings[0].stack[0].line == 3);
  CHECK(result.lost.bytes == 4);
  CHECK(result.indirectly_lost.bytes == 3);
}

TEST_CASE("a child of two roots counts once") {
  const report result = folded({lost_block(1), lost_block(2), lost_block(3)}, {{0, 2}, {1, 2}});
  REQUIRE(result.findings.size() == 2);
  CHECK(result.findings[0].held.size() + result.findings[1].held.size() == 1);
}

TEST_CASE("roots from one site are one finding, and what they hold is grouped by site") {
  const report result =
      folded({lost_block(1), lost_block(2), lost_block(1), lost_block(2), lost_block(3)}, {{0, 1}, {2, 3}, {3, 4}});
  REQUIRE(result.findings.size() == 1);
  CHECK(result.findings[0].size.count == 2);
  REQUIRE(result.findings[0].held.size() == 2);
  CHECK(result.findings[0].held[0].size.count == 2);
}

TEST_CASE("a cycle is led by its wrapped member, or else by its earliest site") {
  snapshot_item wrapped = lost_block(9);
  wrapped.resource = resource_class::wrapped;
  CHECK(folded({lost_block(5), lost_block(4), lost_block(6)}, {{0, 1}, {1, 2}, {2, 0}}).findings.at(0).stack[0].line ==
        4);
  CHECK(folded({lost_block(5), wrapped}, {{0, 1}, {1, 0}}).findings.at(0).stack[0].line == 9);
}

TEST_CASE("of two linked cycles, only the one that nothing holds is a root") {
  const report result =
      folded({lost_block(1), lost_block(2), lost_block(3), lost_block(4)}, {{0, 1}, {1, 0}, {2, 3}, {3, 2}, {3, 0}});
  REQUIRE(result.findings.size() == 1);
  CHECK(result.findings[0].stack[0].line == 3);
  for (const finding& each : result.findings[0].held) CHECK(each.cycle == (each.stack[0].line == 4));
}

TEST_CASE("what is excused or only possibly lost is listed apart, and does not fail") {
  snapshot_item excused = lost_block(1), possible = lost_block(1);
  excused.why = excuse::mixed_modes;
  possible.state = leak_state::possibly_lost;
  const report result = folded({lost_block(1), excused, possible}, {});
  REQUIRE(result.findings.size() == 3);
  CHECK(result.findings[0].fails);
  CHECK_FALSE(result.findings[1].fails);
  CHECK_FALSE(result.findings[1].reason.empty());
  CHECK_FALSE(result.findings[2].fails);
  CHECK(result.lost.count == 1);
  CHECK(result.possibly_lost.count == 1);
}
