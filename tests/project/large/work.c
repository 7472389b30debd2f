#include <stdio.h>
#include <tenure/tenure.h>

void work(int leaks) {
  FILE* log = tmpfile();
  tenure_track("FILE", log, 0);
  if (leaks) return;
  tenure_untrack("FILE", log);
  fclose(log);
}
