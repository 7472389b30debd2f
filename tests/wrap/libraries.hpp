// Closers of GLib and OpenSSL, in one header so that two source files must agree on the types.
#pragma once

#include <glib-object.h>
#include <openssl/crypto.h>

#include <tenure/reference.hpp>

using error = tenure::handle<GError*, g_clear_error>;

inline void openssl_free(void* block) { OPENSSL_free(block); }
using openssl_text = tenure::handle<char*, openssl_free>;

inline void clear_object(GObject** object) { g_clear_object(object); }
using owned_object = tenure::handle<GObject*, clear_object>;

template <class T>
using gobject = tenure::reference<T*, g_object_ref, g_object_unref>;

// The wrappers are in these symbols, so they link only if each is one type everywhere.
bool fill(openssl_text& text);
bool fill(owned_object& object);
