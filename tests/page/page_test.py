"""All tests of the page, in one process so that they share a browser."""

import unittest


def load_tests(loader, *_):
    names = ["report", "recording", "growth", "checks", "address", "sharing", "controls", "document"]
    return unittest.TestSuite(loader.loadTestsFromName(f"{name}_test") for name in names)
