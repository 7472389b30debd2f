// A failed check ends the program through _exit, which would lose its coverage counts. Linked with --wrap=_exit.
extern "C" {
void __gcov_dump();
[[noreturn]] void __real__exit(int status);

[[noreturn]] void __wrap__exit(int status) {
  __gcov_dump();
  __real__exit(status);
}
}
