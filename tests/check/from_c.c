/* What from_c_test.cpp calls. It is C89, as the oldest libraries are. */
#include <tenure/tenure.h>

static char pool[2][16];

tenure_verdict use_pool(int returns_slot, int returns_number) {
  const tenure_scope scope = tenure_begin_scope();
  tenure_track("slot", pool[0], sizeof pool[0]);
  tenure_track_number("channel", 5);
  tenure_track("slot", NULL, 0);
  if (returns_slot) tenure_untrack("slot", pool[0]);
  if (returns_number) tenure_untrack_number("channel", 5);
  return tenure_end_scope(scope);
}

tenure_verdict keep_for_good(void) {
  const tenure_scope scope = tenure_begin_scope();
  tenure_track("slot", pool[1], 0);
  tenure_keep(pool[1]);
  tenure_track_number("channel", 6);
  tenure_keep_number("channel", 6);
  return tenure_end_scope(scope);
}

void give_back(const char* name, void* resource) { tenure_untrack(name, resource); }
