// The real GLib and OpenSSL behind wrappers. With "leak", an error, a shared text and an upcast object are lost.
#include "libraries.hpp"

#include <memory>
#include <string_view>

static int finalised = 0;
static void count(gpointer /*data*/, GObject* /*gone*/) { ++finalised; }

static bool errors(bool leak) {
  error failure;
  g_ascii_string_to_signed("ten", 10, 0, 10, nullptr, failure.out());  // Site: error.
  if (!failure || failure->code != G_NUMBER_PARSER_ERROR_INVALID) return false;
  if (leak) static_cast<void>(failure.hand_over());
  return true;
}

static bool texts(bool leak) {
  openssl_text text;
  if (!fill(text)) return false;
  std::shared_ptr<const char> shared = std::move(text);
  if (leak) new std::shared_ptr<const char>{shared};
  return *shared == 's';
}

static bool objects(bool leak) {
  owned_object owned;
  if (!fill(owned)) return false;
  g_object_weak_ref(owned.get(), count, nullptr);

  auto group = gobject<GBindingGroup>::adopt(g_binding_group_new());  // Site: group.
  g_object_weak_ref(G_OBJECT(group.get()), count, nullptr);
  const gobject<GObject> copied{group};
  gobject<GObject> moved{std::move(group)};
  const bool counted = copied->ref_count == 2;
  if (leak) static_cast<void>(moved.hand_over());
  return counted;
}

int main(int argc, char** argv) {
  const bool leak = argc > 1 && std::string_view{argv[1]} == "leak";
  return errors(leak) && texts(leak) && objects(leak) && finalised == (leak ? 1 : 2) ? 0 : 1;
}
