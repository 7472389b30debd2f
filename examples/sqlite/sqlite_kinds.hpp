// SQLite's connections and statements.
#pragma once

#include <sqlite3.h>

#include <string>
#include <tenure/handle.hpp>

struct database_kind {
  using value_type = sqlite3*;
  static constexpr auto init_succeeded = tenure::zero_is_success;
  static constexpr auto close_succeeded = tenure::zero_is_success;
  static constexpr int init_failure = SQLITE_NOMEM;

  // A failed open still gives a connection. It holds the error text, and must be closed.
  static constexpr bool close_after_failed_init = true;
  static int init(sqlite3** opened, const char* path, std::string& error) {
    const int status = sqlite3_open(path, opened);
    if (status != SQLITE_OK) error = sqlite3_errmsg(*opened);
    return status;
  }

  static int close(sqlite3* opened) { return sqlite3_close(opened); }
  static bool still_open(int status) { return status == SQLITE_BUSY; }
};
using database = tenure::handle<database_kind>;

struct statement_kind {
  using value_type = sqlite3_stmt*;
  using parent = database;
  static constexpr auto init_succeeded = tenure::zero_is_success;
  static constexpr int init_failure = SQLITE_NOMEM;

  static int init(sqlite3_stmt** prepared, sqlite3* connection, const char* sql) {
    return sqlite3_prepare_v2(connection, sql, -1, prepared, nullptr);
  }
  static int close(sqlite3_stmt* prepared) { return sqlite3_finalize(prepared); }
};
using statement = tenure::handle<statement_kind>;
