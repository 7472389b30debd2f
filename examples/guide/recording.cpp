// Records a heap from code, to the path that it is given or else to nowhere.
#include <cstdio>
#include <list>
#include <tenure/allocator.hpp>
#include <tenure/recorder.hpp>

int main(int count, char** words) {
  const char* const path = count > 1 ? words[1] : "/dev/null";

  tenure::recorder recorder(path, 100);  // A frame every 100 ms.
  if (!recorder.recording()) std::puts(recorder.error().c_str());

  std::list<int, tenure::allocator<int>> queue(100000);
  recorder.capture();  // And one now.
  queue.clear();
  recorder.stop();

  return recorder.frames() >= 2 && recorder.dropped() == 0 ? 0 : 1;
}
