#include <cstdlib>
#include <cstring>

struct Request {
  char* path;
  Request() { path = strdup("/"); }
  ~Request() { std::free(path); }
  void redirect(const char* target) { path = strdup(target); }
};

int main() {
  for (int served = 0; served < 5; ++served) Request().redirect("/index.html");
}
