// Fails each allocation that SQLite makes for one query. With "faulty", a failed prepare skips the clean-up, and a
// failed step skips sqlite3_finalize. Either way the connection is lost.
#include <sqlite3.h>

#include <iostream>
#include <string_view>
#include <tenure/fail_each.hpp>

static bool faulty;

static int answer() {
  sqlite3* connection = nullptr;
  sqlite3_stmt* query = nullptr;
  int value = -1;
  if (sqlite3_open(":memory:", &connection) == SQLITE_OK) {
    const int status = sqlite3_prepare_v2(connection, "select length(hex(zeroblob(2100)))", -1, &query, nullptr);
    if (status != SQLITE_OK && faulty) return -1;
    if (sqlite3_step(query) == SQLITE_ROW) value = sqlite3_column_int(query, 0);
  }
  if (value != -1 || !faulty) sqlite3_finalize(query);
  sqlite3_close(connection);  // Refuses while a statement is left.
  return value;
}

int main(int argc, char** argv) {
  faulty = argc > 1 && std::string_view{argv[1]} == "faulty";
  const tenure::report unsafe = tenure::fail_each(answer);
  std::cout << unsafe;
  return unsafe.clean() && answer() == 4200 ? 0 : 23;
}
