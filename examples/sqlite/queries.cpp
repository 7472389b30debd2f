// Queries an SQLite database.
//   sqlite_queries order     closes the connection before its statement
//   sqlite_queries callback  gives SQLite a text to keep, with no way to give it back
//   sqlite_queries           correct
#include <cstdio>
#include <string_view>

#include "sqlite_kinds.hpp"

static std::string_view fault;

using sqlite_text = tenure::handle<char*, sqlite3_free>;

static void drop_text(void* text) { sqlite_text::take_back(static_cast<char*>(text)).reset(); }

static void bind_greeting(const statement& query) {
  sqlite_text greeting{sqlite3_mprintf("hello, %s", "world")};
  sqlite3_bind_text(query.get(), 1, greeting.hand_over(), -1, fault == "callback" ? SQLITE_STATIC : drop_text);
}

static int greet(database& connection) {
  statement query;
  if (const int status = query.init(connection, "select upper(?)"); status != SQLITE_OK) return status;
  bind_greeting(query);
  if (sqlite3_step(query.get()) != SQLITE_ROW) return SQLITE_ERROR;
  std::puts(reinterpret_cast<const char*>(sqlite3_column_text(query.get(), 0)));
  if (fault == "order") std::printf("close: %s\n", sqlite3_errstr(connection.close()));
  return SQLITE_OK;
}

int main(int argc, char** argv) {
  fault = argc > 1 ? argv[1] : "";
  database connection;
  std::string error;
  if (connection.init("/dev/null/no.db", error) != SQLITE_OK) std::puts(error.c_str());
  if (connection.init(":memory:", error) != SQLITE_OK || greet(connection) != SQLITE_OK) return 1;
  const int status = connection.close();
  std::printf("SQLite still has %s\n", sqlite3_memory_used() == 0 ? "nothing" : "memory");
  return status;
}
