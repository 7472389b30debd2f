"""The library takes the options of release 0.1, reads its files, and still writes their fields."""

import json
import tempfile
import unittest
from pathlib import Path

from programs import SOURCE, report, run

SAVED = SOURCE / "tests/compat/saved"
OPTIONS = """
    detect_leaks=1 check_at_exit=1 exitcode=9 strict=0 suppressions=rules baseline=known.json save_baseline=new.json
    third_party=/usr/lib children=0 log_path=log json=report.json show=listed max_findings=5 full_paths=1
    print_suppressions=1 print_rules=1 unused_rules=1 write_timeout=30000 report_signal=USR1 record=heap.jsonl
    record_interval=100 depth=32 stack_memory=16 symbolizer=addr2line symbolizer_timeout=60000 stop_signal=URG
    stop_timeout=1000 thread_grace=200
""".split()


class Library(unittest.TestCase):
    def test_every_option_is_taken(self):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "rules").write_text("leak:nothing_has_this_name\n")
            (folder / "known.json").write_bytes((SAVED / "baseline.json").read_bytes())
            result = run("compat_subject", 1, 2, options=":".join(OPTIONS), cwd=folder)
            self.assertEqual((result.returncode, result.stderr), (9, ""))
            for written in ("new.json", "log.*", "report.json", "heap.jsonl"):
                self.assertTrue(list(folder.glob(written)), written)

    def test_an_unknown_option_is_not(self):
        self.assertIn("no_such_key", run("compat_subject", options="no_such_key=1").stderr)

    def test_the_saved_baseline_covers_its_leak_and_no_more(self):
        options = f"baseline='{SAVED / 'baseline.json'}'"
        self.assertEqual(run("compat_subject", 1).returncode, 23)
        self.assertEqual(run("compat_subject", 1, options=options).returncode, 0)
        self.assertEqual(run("compat_subject", 1, 2, options=options).returncode, 23)

    def test_the_saved_report_is_read_as_a_baseline(self):
        result, found = report("compat_subject", options=f"baseline='{SAVED / 'report.json'}'")
        self.assertEqual((result.returncode, found["errors"]), (0, []))

    def test_no_field_of_a_report_is_gone(self):
        def fields(whole):
            finding = whole["findings"][0]
            parts = (whole, finding, finding["stack"][0])
            return {(level, key, type(value)) for level, part in enumerate(parts) for key, value in part.items()}

        saved = json.loads((SAVED / "report.json").read_text())
        self.assertEqual(fields(saved) - fields(report("compat_subject", 1)[1]), set())
