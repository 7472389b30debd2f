// misuser free|close|neither [PROGRAM]: makes that mistake, then becomes the program or is killed.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

int main(int count, char** words) {
  if (count < 2) return 2;
  const std::string_view mistake = words[1];
  void* volatile block = std::malloc(8);
  const int file = open("/dev/null", O_RDONLY);
  for (int round = mistake == "free" ? 2 : 1; round != 0; --round) std::free(block);
  for (int round = mistake == "close" ? 2 : 1; round != 0; --round) close(file);
  if (count > 2) execvp(words[2], words + 2);
  raise(SIGKILL);
}
