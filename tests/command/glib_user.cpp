// Uses GLib as its argument says, and prints the minor version.
#include <fcntl.h>
#include <glib-object.h>

#include <cstdio>
#include <cstring>

namespace {

__attribute__((noinline)) void make_object(bool release) {
  void* volatile object = g_object_new(G_TYPE_OBJECT, nullptr);
  if (release) g_object_unref(object);
  object = nullptr;
}

void run_main_loop() {
  GMainLoop* const loop = g_main_loop_new(nullptr, FALSE);
  const auto quit = [](gpointer running) -> gboolean {
    g_main_loop_quit(static_cast<GMainLoop*>(running));
    return G_SOURCE_REMOVE;
  };
  g_idle_add(quit, loop);
  g_main_loop_run(loop);
  g_main_loop_unref(loop);
}

int entropy_source() {
  static const int descriptor = open("/dev/zero", O_RDONLY);
  return descriptor;
}

}  // namespace

int main(int count, char** arguments) {
  const auto asks_for = [&](const char* word) { return count > 1 && std::strcmp(arguments[1], word) == 0; };
  if (asks_for("loop")) run_main_loop();
  for (volatile int made = 0; asks_for("contexts") && made < 3; made = made + 1) g_main_context_new();
  if (asks_for("static") && entropy_source() < 0) return 1;
  make_object(!asks_for("object"));
  std::printf("%u\n", glib_minor_version);
}
