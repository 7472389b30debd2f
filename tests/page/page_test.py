"""All tests of the page, in one process so that they share a browser."""

import unittest


def load_tests(loader, *_):
    return unittest.TestSuite(map(loader.loadTestsFromName, ["report_test", "recording_test", "document_test"]))
