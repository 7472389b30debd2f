"""What a thread holds in a key or a thread_local variable is not lost."""

from twins import PROCESS, TwinTest


class ThreadStorage(TwinTest):
    def test_keys_and_variables_are_roots(self):
        for scenario in ("held_by_the_main_thread", "held_by_a_waiting_thread", "held_by_the_waiting_main_thread"):
            with self.subTest(scenario):
                found = self.assert_caught(PROCESS, scenario, stack="hold_everywhere")
                self.assertEqual((found["lost"]["count"], found["lost"]["bytes"]), (4, 4 * 42))
