// One whole use of libfabric: open everything, send one message to itself, and close everything.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tenure/handle.hpp>

namespace fabric_example {

using info = tenure::handle<fi_info*, fi_freeinfo>;

/// fi_close is static inline and takes the embedded fid, so it needs a kind.
template <class Object>
struct fabric_object {
  using value_type = Object*;
  static constexpr auto close_succeeded = tenure::zero_is_success;
  static int close(Object* object) { return fi_close(&object->fid); }
  static bool still_open(int status) { return status == -FI_EBUSY; }
};

template <class Object, class Parent>
struct child_object : fabric_object<Object> {
  using parent = Parent;
};

using fabric = tenure::handle<fabric_object<fid_fabric>>;
using domain = tenure::handle<child_object<fid_domain, fabric>>;
using address_vector = tenure::handle<child_object<fid_av, domain>>;
using completion_queue = tenure::handle<child_object<fid_cq, domain>>;
using endpoint = tenure::handle<child_object<fid_ep, domain>>;

enum class fault {
  none,
  wrapped_copy,  ///< A wrapped fi_dupinfo copy is never freed.
  raw_copy,      ///< The same, with no wrapper around it.
  early_domain,  ///< The domain is closed before its endpoint.
};

inline void require(long status, const char* call) {
  if (status < 0) throw std::runtime_error{std::string{call} + ": " + fi_strerror(static_cast<int>(-status))};
}

/// `provider` is "tcp", which stays on 127.0.0.1, or "shm". libfabric reads it once in a process.
inline info find_provider(std::string_view provider) {
  const bool tcp = provider == "tcp";
  setenv("FI_PROVIDER", tcp ? "tcp,ofi_rxm" : "shm", 1);
  const info hints{fi_allocinfo()};
  if (!hints) throw std::bad_alloc{};
  hints->caps = FI_MSG;
  hints->ep_attr->type = FI_EP_RDM;
  hints->fabric_attr->prov_name = strdup(tcp ? "tcp;ofi_rxm" : "shm");
  info found;
  require(
      fi_getinfo(FI_VERSION(1, 9), tcp ? "127.0.0.1" : nullptr, nullptr, tcp ? FI_SOURCE : 0, hints.get(), found.out()),
      "fi_getinfo");
  return found;
}

inline void copy_info(const info& original, fault planted) {
  if (planted == fault::raw_copy) {
    require(fi_dupinfo(original.get()) != nullptr ? 0 : -FI_ENOMEM, "fi_dupinfo");
    return;
  }
  info copy{fi_dupinfo(original.get())};
  if (planted == fault::wrapped_copy) static_cast<void>(copy.hand_over());
}

inline void send_to_self(fid_ep* self, fid_av* addresses, fid_cq* completions) {
  char name[256];
  std::size_t name_size = sizeof name;
  fi_addr_t destination = FI_ADDR_UNSPEC;
  require(fi_getname(&self->fid, name, &name_size), "fi_getname");
  require(fi_av_insert(addresses, name, 1, &destination, 0, nullptr), "fi_av_insert");

  const char sent[] = "ping";
  char received[sizeof sent] = {};
  require(fi_recv(self, received, sizeof received, nullptr, FI_ADDR_UNSPEC, nullptr), "fi_recv");
  bool posted = false;
  for (int completed = 0; completed < 2;) {
    // The send is refused until the connection is made, and reading the queue is what makes it.
    const long sending = posted ? -FI_EAGAIN : fi_send(self, sent, sizeof sent, nullptr, destination, nullptr);
    if (sending != -FI_EAGAIN) require(sending, "fi_send");
    posted = posted || sending == 0;
    fi_cq_entry entry{};
    const long read = fi_cq_read(completions, &entry, 1);
    if (read != -FI_EAGAIN) require(read, "fi_cq_read");
    if (read == 1) ++completed;
  }
  if (std::strcmp(sent, received) != 0) throw std::runtime_error{"the message did not arrive"};
}

/// Throws std::runtime_error if a call fails.
inline void run_cycle(std::string_view provider, fault planted = fault::none) {
  const info found = find_provider(provider);
  copy_info(found, planted);

  fabric network;
  require(fi_fabric(found->fabric_attr, network.out(), nullptr), "fi_fabric");
  domain adapter;
  require(fi_domain(network.get(), found.get(), adapter.out(network), nullptr), "fi_domain");

  fi_av_attr table{};
  address_vector addresses;
  require(fi_av_open(adapter.get(), &table, addresses.out(adapter), nullptr), "fi_av_open");
  fi_cq_attr queue{};
  queue.format = FI_CQ_FORMAT_CONTEXT;
  completion_queue completions;
  require(fi_cq_open(adapter.get(), &queue, completions.out(adapter), nullptr), "fi_cq_open");

  endpoint self;
  require(fi_endpoint(adapter.get(), found.get(), self.out(adapter), nullptr), "fi_endpoint");
  require(fi_ep_bind(self.get(), &addresses->fid, 0), "fi_ep_bind");
  require(fi_ep_bind(self.get(), &completions->fid, FI_SEND | FI_RECV), "fi_ep_bind");
  require(fi_enable(self.get()), "fi_enable");
  send_to_self(self.get(), addresses.get(), completions.get());

  // reset(), unlike close(), never leads to a second fi_close, which the tcp provider would not survive.
  if (planted == fault::early_domain) adapter.reset();
}

}  // namespace fabric_example
