// A program that knows nothing of tenure: subject leak|clean|grow [STATUS]
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

void* volatile escaped;

struct entry {
  entry* next;
  char text[992];
};

entry* cache;
entry* journal;

void make_buffer(bool release) {
  escaped = std::malloc(4321);  // The page shows this line.
  if (release) std::free(escaped);
  escaped = nullptr;
}

void remember() { cache = new entry{cache, {}}; }
void write_journal() { journal = new entry{journal, {}}; }

int main(int count, char** words) {
  const char* const scenario = count > 1 ? words[1] : "";
  make_buffer(std::strcmp(scenario, "leak") != 0);
  // Grows for each line of input, and echoes it.
  for (char key = 0; std::strcmp(scenario, "grow") == 0 && read(STDIN_FILENO, &key, 1) == 1;) {
    write_journal();
    for (int at = 0; at < 5; ++at) remember();
    if (write(STDOUT_FILENO, &key, 1) != 1) return 1;
  }
  return count > 2 ? std::atoi(words[2]) : 0;
}
