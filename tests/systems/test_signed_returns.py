"""Stacks are whole where return addresses carry AArch64's pointer authentication codes."""

from twins import PROCESS, TwinTest


class SignedReturns(TwinTest):
    def test_this_processor_signs_them(self):
        self.assert_silent(PROCESS, "signs_returns")

    def test_the_fast_unwinder(self):
        self.assert_caught(PROCESS, "nested_calls", stack=r"lose_block.* inner.* outer.* nested_calls.* main")

    def test_libgccs_unwinder(self):
        self.assert_caught(PROCESS, "nested_calls_in_handler", stack=r"lose_block.* inner.* outer.* main")
