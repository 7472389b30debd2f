"""The SQLite example. SQLite's own count of its memory confirms each verdict."""

import unittest

from programs import report, run


def line_of(frame):
    with open(frame["file"], encoding="utf-8") as source:
        return source.readlines()[frame["line"] - 1]


class Sqlite(unittest.TestCase):
    def test_fixed(self):
        process = run("sqlite_queries")
        self.assertEqual((process.returncode, process.stderr), (0, ""))
        self.assertEqual(process.stdout, "unable to open database file\nHELLO, WORLD\nSQLite still has nothing\n")

    def test_a_connection_closed_before_its_statement(self):
        process, result = report("sqlite_queries", "order")
        self.assertEqual(process.returncode, 23)
        self.assertIn("close: database is locked\nSQLite still has nothing\n", process.stdout)
        [misuse] = result["findings"]
        self.assertEqual((misuse["problem"], misuse["name"]), ("misuse", "sqlite3"))
        self.assertIn("connection.close()", line_of(misuse["stack"][misuse["lead"]]))
        self.assertIn("query.init(", line_of(misuse["other_stack"][0]))

    def test_a_text_that_the_callback_never_gives_back(self):
        process, result = report("sqlite_queries", "callback")
        self.assertEqual(process.returncode, 23)
        self.assertIn("SQLite still has memory", process.stdout)
        [leak] = result["findings"]
        self.assertEqual((leak["name"], leak["size"]["count"]), ("sqlite3_free", 1))
        self.assertIn("sqlite3_mprintf", line_of(leak["stack"][leak["lead"]]))
