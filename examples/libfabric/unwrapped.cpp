// Plain libfabric calls. <tenure/process.hpp> is in another source file. With "faulty", a copy is never freed.
#include <rdma/fabric.h>

#include <cstdlib>
#include <cstring>

static bool copy_info(const fi_info* original, bool faulty) {
  fi_info* copy = fi_dupinfo(original);
  if (copy == nullptr) return false;
  if (!faulty) fi_freeinfo(copy);
  return true;
}

int main(int argc, char** argv) {
  setenv("FI_PROVIDER", "tcp,ofi_rxm", 1);
  fi_info* hints = fi_allocinfo();
  if (hints == nullptr) return 1;
  hints->caps = FI_MSG;
  hints->ep_attr->type = FI_EP_RDM;
  hints->fabric_attr->prov_name = strdup("tcp;ofi_rxm");
  fi_info* found = nullptr;
  const bool copied = fi_getinfo(FI_VERSION(1, 9), "127.0.0.1", nullptr, FI_SOURCE, hints, &found) == 0 &&
                      copy_info(found, argc > 1 && std::strcmp(argv[1], "faulty") == 0);
  fi_freeinfo(found);
  fi_freeinfo(hints);
  return copied ? 0 : 1;
}
