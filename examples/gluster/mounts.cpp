// GlusterFS's client library grows with each mount and unmount. It needs no server for this.
//
//   gluster_mounts sink.vol   mounts and unmounts that volume
//   gluster_mounts            only calls glfs_new and glfs_fini
//
// Exits with 23 if something grows, and with 70 if gfapi crashes, which a race of its own makes it do now and then.
// With --json last, the report also goes to stdout as JSON.
#include <glusterfs/api/glfs.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string_view>
#include <tenure/growth.hpp>

// gfapi would also write to the system's log. This, with setlogmask below, keeps it from connecting.
extern "C" void openlog(const char* /*name*/, int /*options*/, int /*facility*/) {}

static void mount_and_unmount(const char* volume_file) {
  glfs_t* volume = glfs_new("test");
  if (volume == nullptr || glfs_set_volfile(volume, volume_file) != 0 ||
      glfs_set_logging(volume, "/dev/null", 0) != 0 || glfs_init(volume) != 0) {
    throw std::runtime_error{"cannot mount the volume"};
  }
  usleep(20000);  // Without this pause the race ends about half of all runs.
  glfs_fini(volume);
}

static void create_and_destroy() {
  glfs_t* volume = glfs_new("test");
  if (volume == nullptr) throw std::runtime_error{"glfs_new failed"};
  glfs_fini(volume);
}

static int check(const char* volume_file, bool as_json) try {
  const tenure::report grown =
      tenure::check_growth([&] { volume_file != nullptr ? mount_and_unmount(volume_file) : create_and_destroy(); });
  std::cerr << grown;
  if (as_json) std::cout << tenure::to_json(grown) << std::flush;
  return grown.clean() ? 0 : 23;
} catch (const std::runtime_error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

int main(int argc, char** argv) {
  const bool as_json = argc > 1 && std::string_view{argv[argc - 1]} == "--json";
  setlogmask(LOG_MASK(LOG_EMERG));
  const pid_t child = fork();
  if (child == 0) std::_Exit(check(argc > (as_json ? 2 : 1) ? argv[1] : nullptr, as_json));
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) return 1;
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  std::cerr << "gfapi crashed with signal " << WTERMSIG(status) << ", so there is no verdict: run this again\n";
  return 70;
}
