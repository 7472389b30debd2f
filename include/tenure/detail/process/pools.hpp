// Libraries that carve small objects out of large blocks of their own, in which no check can see a leak.
#pragma once

#include <tenure/detail/process/activation.hpp>

TENURE_DETAIL_OPEN(detail)

/// Null if that module is not loaded now, or neither it nor what it needs has the symbol.
inline const void* symbol_in(const known_module& module, const char* name) noexcept {
  void* handle = dlopen(*module.loaded.name != '\0' ? module.loaded.name : nullptr, RTLD_LAZY | RTLD_NOLOAD);
  const void* found = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (handle != nullptr) dlclose(handle);
  if (found == nullptr) dlerror();
  return found;
}

inline std::string_view value_of(const char* variable) noexcept {
  const char* value = host::variable(variable);
  return value != nullptr ? value : "";
}

struct known_pools {
  unsigned modules_seen;
  const char* notes[3];

  void add(const char* note) noexcept {
    for (const char*& each : notes) {
      if (replace_if(each, nullptr, note) || load_relaxed(each) == note) return;
    }
  }
};
TENURE_DETAIL_PER_MODULE inline known_pools pools_found{};

/// Looks at each module once, from when a stack has passed through it.
inline const char* const* hidden_by_pools(const registry& state) noexcept {
  const sanitizer::looking_away unseen;
  const module_table& modules = state.stacks.modules();
  for (unsigned id = load_relaxed(pools_found.modules_seen) + 1; modules.has(id); ++id) {
    store_relaxed(pools_found.modules_seen, id);
    const known_module& module = modules[static_cast<module_id>(id)];
    const std::string_view name = base_name(module.path);
    if (starts_with(name, "libglib-2.0.") && !contains(value_of("G_SLICE"), "always-malloc") &&
        value_of("G_SLICE") != "all") {
      const auto* version = static_cast<const unsigned*>(symbol_in(module, "glib_minor_version"));
      if (version != nullptr && *version < 76)
        pools_found.add(
            "GLib's slices hide leaks of GObjects, lists and other small objects: set G_SLICE=always-malloc");
    } else if (starts_with_one_of(name, "python libpython") && !starts_with(value_of("PYTHONMALLOC"), "malloc") &&
               symbol_in(module, "PyObject_Malloc") != nullptr) {
      pools_found.add("Python's allocator hides leaks of objects of up to 512 bytes: set PYTHONMALLOC=malloc");
    }
  }
  return pools_found.notes;
}

TENURE_DETAIL_CLOSE
