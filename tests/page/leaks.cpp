// Loses a list of three nodes, for a page made from a real report.
#include <cstdio>

namespace {

struct node {
  node* next = nullptr;
};

node* volatile escaped = nullptr;

node* make_link(node* next) { return new node{next}; }

void lose_list() {
  escaped = new node{make_link(make_link(nullptr))};  // The head is lost.
  escaped = nullptr;
}

}  // namespace

int main() {
  lose_list();
  std::puts("done");
}
