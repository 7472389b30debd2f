// What every route to tenure builds. It forgets a file unless it is given an argument.
#include <cstdio>
#include <tenure/handle.hpp>

void close_log(std::FILE* log) { std::fclose(log); }
using log_file = tenure::handle<std::FILE*, close_log>;

log_file* open_log() {
  return new log_file{std::tmpfile()};  // The report names this line.
}

int main(int count, char** /*arguments*/) {
  std::printf("tracking %d\n", TENURE_TRACK);
  const log_file* log = open_log();
  if (count > 1) delete log;
}
