"""A hook leads to the function that the program would have called without tenure."""

from twins import PROCESS, TwinTest


class LibraryCalls(TwinTest):
    def test_calls_of_librt_and_libutil(self):
        for call in ("shm_open", "mq_open", "openpty"):
            for place in ("program", "plugin"):
                scenario = f"{call}_in_{place}"
                with self.subTest(scenario):
                    self.assert_caught(PROCESS, scenario, stack=f"^{call} .*{scenario}")

    def test_fmemopen_keeps_its_current_version(self):
        self.assert_caught(PROCESS, "memory_stream", stack="^fmemopen memory_stream")
