// Leaks from places that the C library's own frames surround. With FIXED set, it releases everything.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cwchar>
#include <mutex>
#include <new>
#include <string>
#include <thread>

// A function of its own in every build, by whose name the test knows the leak.
#define PLACE(name, ...)                                  \
  extern "C" __attribute__((noinline)) void in_##name() { \
    __VA_ARGS__;                                          \
    escape = nullptr;                                     \
  }

namespace {

void* volatile escape;
const char* volatile text = "one line of text\n";

bool is_fixed() { return std::getenv("FIXED") != nullptr; }

template <class Resource, class Release>
void drop(Resource* resource, Release release) {
  escape = resource;
  if (is_fixed()) release(resource);
}

void drop(void* block) { drop(block, std::free); }

void drop(int descriptor) {
  if (is_fixed()) close(descriptor);
}

template <class Object>
void drop_object(Object* object) {
  drop(object, [](Object* each) { delete each; });
}

struct alignas(64) wide {
  char bytes[64];
};

}  // namespace

PLACE(thread, drop(std::malloc(1)))
PLACE(std_thread, drop(std::malloc(2)))
PLACE(initialiser, drop(std::malloc(3)))
PLACE(constructor, drop(std::malloc(4)))
PLACE(destructor, drop(std::malloc(5)))
PLACE(atexit, drop(std::malloc(6)))
PLACE(once, drop(std::malloc(7)))
PLACE(signal, drop(std::malloc(8)))
PLACE(qsort, drop(std::malloc(9)))
PLACE(key_destructor, drop(std::malloc(10)))
PLACE(thread_local, drop(std::malloc(11)))
PLACE(strdup, drop(strdup(text)))
PLACE(strndup, drop(strndup(text, 5)))
PLACE(wcsdup, drop(wcsdup(L"wide")))
PLACE(realpath, drop(realpath("/", nullptr)))
PLACE(getcwd, drop(getcwd(nullptr, 0)))
PLACE(reallocarray, drop(reallocarray(escape, 3, 4)))
PLACE(aligned_alloc, drop(aligned_alloc(64, 128)))
PLACE(posix_memalign, void* block = nullptr; if (posix_memalign(&block, 64, 13) == 0) drop(block))
PLACE(asprintf, char* line = nullptr; if (asprintf(&line, "%s%d", text, 1) > 0) drop(line))
PLACE(getline, char* line = nullptr; std::size_t size = 0; if (getline(&line, &size, stdin) != 0) drop(line))
PLACE(new_nothrow, drop_object(new (std::nothrow) long))
PLACE(new_aligned, drop_object(new wide))
PLACE(string, drop_object(new std::string(100, 'x')))
PLACE(fopen, drop(std::fopen("/dev/null", "r"), std::fclose))
PLACE(fdopen, drop(fdopen(dup(0), "r"), std::fclose))
PLACE(tmpfile, drop(std::tmpfile(), std::fclose))
PLACE(opendir, drop(opendir("/"), closedir))
PLACE(open, drop(open("/dev/null", O_RDONLY)))
PLACE(openat, drop(openat(AT_FDCWD, "/dev/null", O_RDONLY)))
PLACE(socket, drop(socket(AF_UNIX, SOCK_STREAM, 0)))
PLACE(eventfd, drop(eventfd(0, 0)))
PLACE(dup, drop(dup(0)))
PLACE(fcntl, drop(fcntl(0, F_DUPFD, 0)))
PLACE(pipe, int ends[2]; if (pipe(ends) == 0) for (const int each : ends) drop(each))
PLACE(mkstemp, char name[] = "/tmp/tenure-XXXXXX"; drop(mkstemp(name)); unlink(name))

namespace {

struct call_at_end {
  ~call_at_end() { in_thread_local(); }
};

const bool initialised = (in_initialiser(), true);
__attribute__((constructor)) void at_start() { in_constructor(); }
__attribute__((destructor)) void at_end() { in_destructor(); }

void* work(void* /*unused*/) {
  thread_local const call_at_end last;
  pthread_key_t* key = new pthread_key_t;
  pthread_key_create(key, [](void* own) {
    in_key_destructor();
    pthread_key_delete(*static_cast<pthread_key_t*>(own));
    delete static_cast<pthread_key_t*>(own);
  });
  pthread_setspecific(*key, key);
  in_thread();
  return nullptr;
}

}  // namespace

int main(int argc, char** argv) {
  for (void (*place)() : {in_strdup,       in_strndup,       in_wcsdup,         in_realpath, in_getcwd,
                          in_reallocarray, in_aligned_alloc, in_posix_memalign, in_asprintf, in_getline,
                          in_new_nothrow,  in_new_aligned,   in_string,         in_fopen,    in_fdopen,
                          in_tmpfile,      in_opendir,       in_open,           in_openat,   in_socket,
                          in_eventfd,      in_dup,           in_fcntl,          in_pipe,     in_mkstemp}) {
    place();
  }
  pthread_t thread;
  if (pthread_create(&thread, nullptr, work, nullptr) == 0) pthread_join(thread, nullptr);
  std::thread(in_std_thread).join();
  std::once_flag once;
  std::call_once(once, in_once);
  std::signal(SIGUSR1, [](int) { in_signal(); });
  std::raise(SIGUSR1);
  int numbers[] = {2, 1};
  std::qsort(numbers, 2, sizeof(int), [](const void*, const void*) { return in_qsort(), 0; });
  std::atexit(in_atexit);
  return argc > 1 && dlopen(argv[1], RTLD_NOW) == nullptr ? 1 : 0;
}
