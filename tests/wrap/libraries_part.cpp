// The other source file of libraries.cpp.
#include "libraries.hpp"

bool fill(openssl_text& text) {
  text.reset(OPENSSL_strdup("secret"));  // Site: text.
  return text[0] == 's';
}

bool fill(owned_object& object) {
  object.reset(G_OBJECT(g_object_new(G_TYPE_OBJECT, nullptr)));
  return object != nullptr;
}
