"""The libfabric examples. The sizes are those of libfabric 1.17."""

import unittest

from programs import report, run


def line_of(frame):
    with open(frame["file"], encoding="utf-8") as source:
        return source.readlines()[frame["line"] - 1]


class Libfabric(unittest.TestCase):
    def failures(self, *command):
        process, result = report(*command)
        self.assertEqual(process.returncode, 23, process.stderr)
        return process, [each for each in result["findings"] if each["fails"]]

    def test_fixed(self):
        for command in (["libfabric_wrapped", "tcp"], ["libfabric_wrapped", "shm"], ["libfabric_unwrapped"]):
            with self.subTest(command=command):
                process = run(*command)
                self.assertEqual((process.returncode, process.stdout, process.stderr), (0, "", ""))

    def test_a_wrapped_copy(self):
        for provider in ("tcp", "shm"):
            with self.subTest(provider=provider):
                _, [leak] = self.failures("libfabric_wrapped", provider, "copy")
                self.assertEqual((leak["name"], leak["size"]), ("fi_info", {"count": 1, "bytes": 120}))
                self.assertIn("info copy{fi_dupinfo(", line_of(leak["stack"][leak["lead"]]))

    def test_a_domain_closed_before_its_endpoint(self):
        process, failures = self.failures("libfabric_wrapped", "tcp", "order")
        self.assertRegex(process.stderr, r"closing fid_domain failed with status -16 .*still open")
        domain = {each["problem"]: each for each in failures if each["name"] == "fid_domain"}
        misuse, leak = domain["misuse"], domain["leak"]
        self.assertIn("adapter.reset()", line_of(misuse["stack"][misuse["lead"]]))
        self.assertIn(".out(adapter)", line_of(misuse["other_stack"][0]))
        self.assertIn("fi_domain(", line_of(leak["stack"][leak["lead"]]))

    def test_an_unwrapped_copy_is_one_finding(self):
        _, [leak] = self.failures("libfabric_unwrapped", "faulty")
        self.assertEqual(leak["size"], {"count": 1, "bytes": 120})
        self.assertEqual(sum(each["size"]["bytes"] for each in leak["held"]), 508)
        self.assertEqual(sum(each["size"]["count"] for each in leak["held"]), 9)
        self.assertIn("copy = fi_dupinfo(", line_of(leak["stack"][leak["lead"]]))
