// Leaks for test_mistakes.py, chosen by the first argument. With a second, each is mended.
// A comment with a scenario's name marks the line that is to blame.
#include <glib-object.h>
#include <openssl/evp.h>
#include <openssl/x509.h>
#include <pthread.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

bool mended;

template <class T>
T* escaping(T* pointer) {
  __asm__ volatile("" : : "r"(pointer) : "memory");
  return pointer;
}

struct Job {
  long payload[4];
};

void discarded() {
  if (mended) return;
  escaping(strdup("secret"));  // discarded
}

void local_overwritten() {
  char* text = escaping(strdup("first"));
  if (mended) std::free(text);
  text = escaping(strdup("second"));  // local_overwritten
  std::free(text);
}

void released_pointer() {
  auto job = std::make_unique<Job>();
  escaping(job.get());
  if (!mended) static_cast<void>(job.release());  // released_pointer
}

struct Node {
  Node *next, *previous;
};
struct Chain {
  Node* head;
};

void linked_list() {
  const auto chain = std::make_unique<Chain>();
  for (int count = 0; count < 20; ++count) {
    chain->head = new Node{chain->head, nullptr};
    if (chain->head->next != nullptr) chain->head->next->previous = chain->head;
  }
  while (mended && chain->head != nullptr) delete std::exchange(chain->head, chain->head->next);
  chain->head = nullptr;  // linked_list
}

struct Buffer {
  char* bytes;
};

void after_realloc() {
  auto* table = static_cast<Buffer*>(std::calloc(1, sizeof(Buffer)));
  table[0].bytes = strdup("moves");
  for (std::size_t count = 2; count < 100000; count *= 8) {
    // NOLINTNEXTLINE(bugprone-suspicious-realloc-usage)
    table = static_cast<Buffer*>(std::realloc(table, count * sizeof(Buffer)));
  }
  if (mended) std::free(table[0].bytes);
  std::free(table);  // after_realloc
}

__attribute__((noinline)) void close_buffer(Buffer* buffer) {
  if (mended) std::free(buffer->bytes);
  std::free(buffer);  // tail_call
}
Buffer* open_buffer;

void tail_call() {
  open_buffer = static_cast<Buffer*>(std::malloc(sizeof(Buffer)));
  open_buffer->bytes = strdup("kept");
  escaping(&open_buffer);
  close_buffer(open_buffer);
  open_buffer = nullptr;
}

thread_local Job* own_job;

void per_thread() {
  own_job = new Job;
  delete escaping(new Job);
  if (mended) delete own_job;
  own_job = nullptr;  // per_thread
}

std::deque<Job*> waiting;

void popped_queue() {
  for (int count = 0; count < 3; ++count) waiting.push_back(new Job);
  if (mended) delete waiting.front();
  waiting.pop_front();  // popped_queue
  for (; !waiting.empty(); waiting.pop_front()) delete waiting.front();
}

std::vector<Job*> registered;

void destroyed_at_exit() { registered.push_back(mended ? nullptr : new Job); }

void fetch(char** text) { *text = strdup("fetched"); }

void out_parameter() {
  char* text = nullptr;
  fetch(&text);
  if (mended) std::free(text);
  fetch(&text);  // out_parameter
  std::free(text);
}

void* work(void* given) {
  if (!mended) return nullptr;  // thread_argument
  delete static_cast<Job*>(given);
  return nullptr;
}

void start_work(pthread_t* thread) { pthread_create(thread, nullptr, work, new Job); }

void thread_argument() {
  pthread_t thread;
  start_work(&thread);
  pthread_join(thread, nullptr);
}

void under_signals() {
  std::signal(SIGALRM, [](int) {});
  const itimerval often{{0, 500}, {0, 500}};
  setitimer(ITIMER_REAL, &often, nullptr);
  local_overwritten();
}

void consume(Job* job, int number) {
  escaping(job);
  if (number != 7 || mended) delete job;
}

void other_thread() {
  std::mutex lock;
  std::condition_variable changed;
  std::deque<Job*> queue;
  std::thread worker([&] {
    for (int number = 0; number < 20; ++number) {
      std::unique_lock<std::mutex> hold(lock);
      changed.wait(hold, [&] { return !queue.empty(); });
      Job* const job = std::exchange(queue.front(), nullptr);  // other_thread
      queue.pop_front();
      hold.unlock();
      consume(job, number);
    }
  });
  for (int number = 0; number < 20; ++number) {
    const std::lock_guard<std::mutex> hold(lock);
    queue.push_back(new Job);
    changed.notify_one();
  }
  worker.join();
}

struct Button {
  std::function<void()> on_click;
};
struct Dialog {
  std::shared_ptr<Button> button;
};

void callback_cycle() {
  const auto dialog = std::make_shared<Dialog>();
  dialog->button = std::make_shared<Button>();
  if (!mended) dialog->button->on_click = [dialog] { escaping(dialog.get()); };
}

struct Selfish {
  std::shared_ptr<Selfish> self;
};

void own_cycle() {
  const auto one = std::make_shared<Selfish>();
  if (!mended) one->self = one;
}

void show(GObject* object, bool is_hidden) {
  g_object_ref(object);  // glib_reference
  if (is_hidden && !mended) return;
  g_object_unref(object);
}

void glib_reference() {
  auto* object = static_cast<GObject*>(g_object_new(G_TYPE_OBJECT, nullptr));
  for (int round = 0; round < 10; ++round) show(object, round == 4);
  g_object_unref(object);
}

int key_bits(X509* certificate) {
  return EVP_PKEY_bits(mended ? X509_get0_pubkey(certificate) : X509_get_pubkey(certificate));  // openssl_reference
}

void openssl_reference() {
  const unsigned char raw[32] = {1};
  X509* const certificate = X509_new();
  EVP_PKEY* const key = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, raw, sizeof raw);
  X509_set_pubkey(certificate, key);
  EVP_PKEY_free(key);
  key_bits(certificate);
  X509_free(certificate);
}

struct Shared {
  std::atomic<int> references{1};
  void retain() { ++references; }
  void release() {
    if (--references == 0) delete this;
  }
};

void render(Shared* shared, bool fails) {
  shared->retain();  // shared_by_threads
  if (!fails || mended) shared->release();
}

void shared_by_threads() {
  auto* shared = new Shared;
  std::thread other([shared] {
    for (int round = 0; round < 200; ++round) {
      shared->retain();
      shared->release();
    }
  });
  for (int round = 0; round < 200; ++round) render(shared, round == 100);
  other.join();
  shared->release();
}

struct View {
  Shared* shared;
};

View* open_view(Shared* shared) {
  shared->retain();
  return new View{shared};
}

void close_view(View* view) {
  if (mended) view->shared->release();
  delete view;  // stored_reference
}

void stored_reference() {
  auto* shared = new Shared;
  View* const view = open_view(shared);
  render(shared, false);
  close_view(view);
  shared->release();
}

void made_and_stored(View& view) {
  auto* shared = new Shared;  // makers_reference
  shared->retain();
  view.shared = shared;
  if (mended) shared->release();
}

void makers_reference() {
  const auto view = std::make_unique<View>();
  made_and_stored(*view);
  std::exchange(view->shared, nullptr)->release();
}

struct Table {
  Table() { shared = new Shared; }
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table() { shared->release(); }
  void read() const {
    shared->retain();  // owned_and_borrowed
    if (mended) shared->release();
  }
  Shared* shared;
};

void owned_and_borrowed() { std::make_unique<Table>()->read(); }

struct Handle {
  explicit Handle(Shared* given) : shared(given) { shared->retain(); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (shared != nullptr) shared->release();
  }
  Shared* shared;
};

void borrow(Shared* shared) { const Handle handle(shared); }

void detach(Shared* shared) {
  Handle handle(shared);  // smart_pointer
  if (!mended) handle.shared = nullptr;
}

void smart_pointer() {
  auto* shared = new Shared;
  borrow(shared);
  detach(shared);
  shared->release();
}

struct Pool {
  int in_use = 1;
  void take() { ++in_use; }
  void release() { --in_use; }
};

void counter_named_like_one() {
  Pool* pool = new Pool;
  pool->take();
  pool->take();
  pool->release();
  if (mended) delete pool;
  pool = nullptr;  // counter_named_like_one
  escaping(&pool);
}

struct Stack {
  int depth = 1;
  void push() { ++depth; }
  void pop() { --depth; }
};
Stack* current_stack;

void plain_counter() {
  current_stack = new Stack;
  current_stack->push();
  current_stack->push();
  current_stack->pop();
  if (mended) delete current_stack;
  current_stack = nullptr;  // plain_counter
}

void stream() {
  std::FILE* const file = std::fopen("/dev/null", "r");
  if (!mended) return;  // stream
  std::fclose(file);
}

void two_mistakes() {
  discarded();
  local_overwritten();
}

void through_pipe() {
  int ends[2];
  if (pipe(ends) != 0) std::abort();
  [&] {
    Job* const job = new Job;
    if (write(ends[1], &job, sizeof(void*)) < 0) std::abort();
  }();
  [&] {
    Job* job = nullptr;
    if (read(ends[0], &job, sizeof(void*)) < 0) std::abort();
    job->payload[0] = 1;  // through_pipe
    if (mended) delete job;
  }();
  for (const int each : ends) close(each);
}

// The rest are for test_obstacles.py.

/// Counts its runs in the file `runs`.
long run_number() {
  std::FILE* const log = std::fopen("runs", "a");
  std::fputc('.', log);
  const long number = std::ftell(log);
  std::fclose(log);
  std::printf("run %ld\n", number);
  return number;
}

void only_at_first() {
  if (run_number() == 1) discarded();
}

void hangs_later() {
  if (run_number() != 1) pause();
  discarded();
}

void crashes_later() {
  if (run_number() != 1) std::abort();
  discarded();
}

void closes_output() {
  close(STDOUT_FILENO);
  std::getchar();
}

void by_input() {
  char word[8] = {};
  if (std::fgets(word, sizeof word, stdin) != nullptr && std::strcmp(word, "leak\n") == 0) discarded();
}

}  // namespace

int main(int count, char** words) {
  mended = count > 2;
#define SCENARIO(name) \
  { #name, name }
  const std::map<std::string, void (*)()> scenarios = {SCENARIO(discarded),          SCENARIO(local_overwritten),
                                                       SCENARIO(released_pointer),   SCENARIO(linked_list),
                                                       SCENARIO(after_realloc),      SCENARIO(per_thread),
                                                       SCENARIO(other_thread),       SCENARIO(callback_cycle),
                                                       SCENARIO(own_cycle),          SCENARIO(glib_reference),
                                                       SCENARIO(openssl_reference),  SCENARIO(shared_by_threads),
                                                       SCENARIO(plain_counter),      SCENARIO(stream),
                                                       SCENARIO(two_mistakes),       SCENARIO(through_pipe),
                                                       SCENARIO(only_at_first),      SCENARIO(hangs_later),
                                                       SCENARIO(crashes_later),      SCENARIO(by_input),
                                                       SCENARIO(owned_and_borrowed), SCENARIO(makers_reference),
                                                       SCENARIO(smart_pointer),      SCENARIO(counter_named_like_one),
                                                       SCENARIO(popped_queue),       SCENARIO(destroyed_at_exit),
                                                       SCENARIO(out_parameter),      SCENARIO(thread_argument),
                                                       SCENARIO(under_signals),      SCENARIO(closes_output),
                                                       SCENARIO(tail_call),          SCENARIO(stored_reference)};
  scenarios.at(words[1])();
}
