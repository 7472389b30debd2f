// Built with -fno-exceptions -fno-rtti. With "faulty" it leaks. Each failed claim has an exit status of its own.
#include <cstring>
#include <tenure/tenure.hpp>
#include <vector>

namespace {

struct valve {
  int pressure;
};

int open_valves = 0;
int valve_open(valve* opened, int pressure) { return (opened->pressure = pressure) < 0 ? -1 : (++open_valves, 0); }
void valve_reset(valve* /*opened*/) { ++open_valves; }
int valve_close(valve* closed) { return --open_valves, closed->pressure > 100 ? 5 : 0; }

struct gauge : tenure::counted<gauge> {};

int fill(int pressure, int& undone) {
  tenure::rollback undo{[&] { ++undone; }};
  tenure::optional_owner<valve, valve_open, valve_close, tenure::zero_is_success, tenure::zero_is_success> inlet;
  if (const int status = inlet.init(pressure); status != 0) return status;
  undo.commit();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  int undone = 0;
  if (fill(1, undone) != 0 || fill(-1, undone) != -1 || undone != 1) return 1;
  if (fill(101, undone) != 0) return 2;  // Its close fails, which the default handler prints.
  {
    const tenure::owner<valve, valve_reset, valve_close> always;
    const std::vector<gauge, tenure::allocator<gauge>> gauges(3);
    TENURE_DEFER { undone = 0; };
    if (tenure::usage_of<gauge>().live_count != (TENURE_TRACK ? 3 : 0)) return 3;
  }
  if (open_valves != 0 || undone != 0) return 4;

  static valve spare{};
  tenure::handle<valve*, valve_close> lent{&spare};
  if (argc > 1 && std::strcmp(argv[1], "faulty") == 0) static_cast<void>(lent.hand_over());
}
