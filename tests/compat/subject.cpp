// The program from which the files in saved/ were made. Their ids depend on the names of its functions.
#include <cstdlib>
#include <tenure/tenure.hpp>

struct ticket {
  int number;
};

void ticket_init(ticket* made) { made->number = 7; }
void ticket_exit(ticket* made) { made->number = 0; }

using owned_ticket = tenure::owner<ticket, ticket_init, ticket_exit>;

void* volatile escaped;

void lose_ticket() { escaped = new owned_ticket; }
void lose_block() { escaped = std::malloc(100); }

// Leaks as many times as it has arguments.
int main(int count, char** /*words*/) {
  for (int each = 1; each < count; ++each) {
    lose_ticket();
    lose_block();
  }
  escaped = nullptr;
}
