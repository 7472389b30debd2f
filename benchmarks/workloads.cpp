// Programs that do little but allocate, and leak nothing. Usage: workloads NAME
#include <libxml/parser.h>
#include <sqlite3.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <thread>
#include <vector>

#include "call_paths.hpp"

namespace {

long churn() {
  std::vector<void*> ring(4096);
  for (unsigned i = 0; i < 1000000; ++i) {
    void*& slot = ring[i % ring.size()];
    std::free(slot);
    through_path<14, 6>(i / 8, [&] { slot = std::malloc(16 + i * 37 % 200); });
  }
  for (void* block : ring) std::free(block);
  return 1;
}

long churn_on_two_threads() {
  std::thread other(churn);
  churn();
  other.join();
  return 1;
}

long json() {
  nlohmann::json rows;
  for (int i = 0; i < 2000; ++i) {
    rows.push_back({{"id", i},
                    {"name", "longer than any small-string buffer"},
                    {"tags", {"x", "y", "z"}},
                    {"at", {{"a", 1}, {"b", 2}}}});
  }
  const std::string text = rows.dump();
  long equal = 0;
  for (int round = 0; round < 12; ++round)
    equal += (rows = nlohmann::json::parse(text)) == nlohmann::json(rows) ? 1 : 0;
  return equal;
}

long sqlite() {
  sqlite3* database = nullptr;
  sqlite3_open(":memory:", &database);
  sqlite3_exec(database, "create table t(a integer primary key, b text); create index i on t(b)", nullptr, nullptr,
               nullptr);
  for (int row = 0; row < 7200; ++row) {
    char sql[128];
    std::snprintf(sql, sizeof sql, "insert into t values(%d, 'row %d'); select * from t where b = 'row %d'", row, row,
                  row);
    sqlite3_exec(database, sql, nullptr, nullptr, nullptr);
  }
  const long rows = sqlite3_total_changes(database);
  sqlite3_close(database);
  return rows;
}

long xml() {
  std::string text = "<r>";
  for (int i = 0; i < 3000; ++i) text += "<e id='" + std::to_string(i) + "'><n>some text</n><v k='1'>more text</v></e>";
  text += "</r>";
  long parsed = 0;
  for (int round = 0; round < 15; ++round) {
    xmlDoc* document = xmlReadMemory(text.data(), static_cast<int>(text.size()), nullptr, nullptr, XML_PARSE_NONET);
    parsed += document != nullptr ? 1 : 0;
    xmlFreeDoc(document);
  }
  return parsed;
}

std::map<long, long>* volatile left_at_exit;

long live() {
  auto* numbers = left_at_exit = new std::map<long, long>;
  for (long i = 0; i < 1000000; ++i) numbers->emplace_hint(numbers->end(), i, i);
  return static_cast<long>(numbers->size());
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, long (*)()> all{{"churn", churn}, {"churn2", churn_on_two_threads},
                                              {"json", json},   {"sqlite", sqlite},
                                              {"xml", xml},     {"live", live}};
  const auto found = count > 1 ? all.find(arguments[1]) : all.end();
  return found != all.end() && found->second() > 0 ? 0 : 2;
}
