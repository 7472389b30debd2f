/* The code of docs/c.md. */
#include <stdio.h>
#include <tenure/tenure.h>

static FILE* open_log(void) {
  FILE* log = tmpfile();
  tenure_track("log", log, 0);
  return log;
}

static void close_log(FILE* log) {
  tenure_untrack("log", log);
  fclose(log);
}

int main(void) {
  const tenure_scope scope = tenure_begin_scope();
  FILE* log = open_log();
  if (log != NULL) close_log(log);
  return tenure_end_scope(scope) == TENURE_FAILED;
}
