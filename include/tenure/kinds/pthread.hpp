// The kinds for pthread objects, all for `owner`. Each init returns 0 or an error number.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <tenure/owner.hpp>

TENURE_DETAIL_OPEN(detail)

template <class T>
struct pthread_object {
  using value_type = T;
  static constexpr auto init_succeeded = zero_is_success;
  static constexpr auto close_succeeded = zero_is_success;
  static constexpr int init_failure = ENOMEM;

  static bool still_open(int status) noexcept { return status == EBUSY; }
};

template <class T, int (*Init)(T*), int (*Destroy)(T*)>
struct attributes : pthread_object<T> {
  static int init(T* made) { return Init(made); }
  static int close(T* made) { return Destroy(made); }
};

TENURE_DETAIL_CLOSE

TENURE_DETAIL_OPEN(kinds)

/// Closing a locked mutex fails, and it stays open.
struct mutex : detail::pthread_object<pthread_mutex_t> {
  static constexpr const char* name = "pthread_mutex_t";
  static int init(value_type* lock, const pthread_mutexattr_t* how = nullptr) { return pthread_mutex_init(lock, how); }
  static int close(value_type* lock) { return pthread_mutex_destroy(lock); }
};

struct rwlock : detail::pthread_object<pthread_rwlock_t> {
  static constexpr const char* name = "pthread_rwlock_t";
  static int init(value_type* lock, const pthread_rwlockattr_t* how = nullptr) {
    return pthread_rwlock_init(lock, how);
  }
  static int close(value_type* lock) { return pthread_rwlock_destroy(lock); }
};

struct condition : detail::pthread_object<pthread_cond_t> {
  static constexpr const char* name = "pthread_cond_t";
  static int init(value_type* event, const pthread_condattr_t* how = nullptr) { return pthread_cond_init(event, how); }
  static int close(value_type* event) { return pthread_cond_destroy(event); }
};

struct thread_key : detail::pthread_object<pthread_key_t> {
  static constexpr const char* name = "thread key";
  static int init(value_type* key, void (*destructor)(void*) = nullptr) { return pthread_key_create(key, destructor); }
  static int close(value_type* key) { return pthread_key_delete(*key); }
};

/// Closing a thread joins it.
struct thread : detail::pthread_object<pthread_t> {
  static constexpr const char* name = "thread";
  static constexpr int init_failure = EAGAIN;
  static int init(value_type* started, void* (*body)(void*), void* argument, const pthread_attr_t* how = nullptr) {
    return pthread_create(started, how, body, argument);
  }
  static int close(value_type* started) { return pthread_join(*started, nullptr); }
};

struct thread_attributes : detail::attributes<pthread_attr_t, pthread_attr_init, pthread_attr_destroy> {
  static constexpr const char* name = "pthread_attr_t";
};

struct mutex_attributes : detail::attributes<pthread_mutexattr_t, pthread_mutexattr_init, pthread_mutexattr_destroy> {
  static constexpr const char* name = "pthread_mutexattr_t";
};

struct rwlock_attributes
    : detail::attributes<pthread_rwlockattr_t, pthread_rwlockattr_init, pthread_rwlockattr_destroy> {
  static constexpr const char* name = "pthread_rwlockattr_t";
};

struct condition_attributes : detail::attributes<pthread_condattr_t, pthread_condattr_init, pthread_condattr_destroy> {
  static constexpr const char* name = "pthread_condattr_t";
};

#ifdef PTHREAD_BARRIER_SERIAL_THREAD  // macOS has none of these.
struct spinlock : detail::pthread_object<pthread_spinlock_t> {
  static constexpr const char* name = "pthread_spinlock_t";
  static int init(value_type* lock, int shared = PTHREAD_PROCESS_PRIVATE) { return pthread_spin_init(lock, shared); }
  static int close(value_type* lock) { return pthread_spin_destroy(lock); }
};

struct barrier : detail::pthread_object<pthread_barrier_t> {
  static constexpr const char* name = "pthread_barrier_t";
  static int init(value_type* gate, unsigned count, const pthread_barrierattr_t* how = nullptr) {
    return pthread_barrier_init(gate, how, count);
  }
  static int close(value_type* gate) { return pthread_barrier_destroy(gate); }
};

struct barrier_attributes
    : detail::attributes<pthread_barrierattr_t, pthread_barrierattr_init, pthread_barrierattr_destroy> {
  static constexpr const char* name = "pthread_barrierattr_t";
};
#endif

TENURE_DETAIL_CLOSE
