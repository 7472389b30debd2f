#include <doctest/doctest.h>

#include <algorithm>
#include <csignal>
#include <string>
#include <tenure/detail/settings/parse.hpp>

#include "../support/samples.hpp"

using namespace tenure::detail;

namespace {

struct parsed : settings {
  explicit parsed(const std::string& text, bool (*parse)(settings&, const char*) = parse_settings) {
    const samples::scratch_file log("");
    {
      const host::file output(log.path(), O_WRONLY);
      errors = error_stream{output.descriptor()};
      valid = parse(*this, text.c_str());
    }
    complaint = log.read();
  }
  bool valid = false;
  std::string complaint;
};

std::string text(const char* value) { return value; }

std::string here() {
  char buffer[4096];
  return std::string(host::working_folder(buffer, sizeof buffer)) + "/";
}

}  // namespace

TEST_CASE("keys are separated by colons, commas or blanks") {
  for (const std::string all : {"strict=1:depth=9:show=listed", "strict=true,depth=9,show=listed",
                                " strict=yes\tdepth=9\r\n show=listed \n", "::strict='1'::depth=\"9\":show=listed:"}) {
    CAPTURE(all);
    const parsed options(all);
    CHECK(options.valid);
    CHECK(options.complaint.empty());
    CHECK(options.strict);
    CHECK(options.depth == 9);
    CHECK(options.show == show_level::listed);
  }
}

TEST_CASE("a path may hold blanks and commas, and with quotes anything") {
  CHECK(text(parsed("json=/my files/a, b.json strict=1").json) == "/my files/a, b.json");
  CHECK(text(parsed("log_path='/a:b c=d/log':strict=1").log_path) == "/a:b c=d/log");
  CHECK(text(parsed("third_party=/opt/a,/opt/b,strict=1").third_party) == "/opt/a,/opt/b");
  CHECK(text(parsed("json=/a:json=").json).empty());
}

TEST_CASE("relative paths become absolute") {
  CHECK(text(parsed("json=out.json").json) == here() + "out.json");
  CHECK(text(parsed("suppressions=a:suppressions=/b").suppressions) == here() + "a\n/b");
  CHECK(text(parsed("symbolizer=addr2line").symbolizer) == "addr2line");
  CHECK(text(parsed("symbolizer=bin/tool").symbolizer) == here() + "bin/tool");
  CHECK(text(parsed("log_path=stderr").log_path).empty());
}

TEST_CASE("a recording may go to a socket or a descriptor") {
  CHECK(text(parsed("record=unix:/run/x:strict=1").record) == "unix:/run/x");
  CHECK(text(parsed("record=unix:x").record) == "unix:" + here() + "x");
  CHECK(text(parsed("record=fd:3:strict=1").record) == "fd:3");
  CHECK_FALSE(parsed("record=fd:three").valid);
  CHECK_FALSE(parsed("record=unix:").valid);
}

#ifndef _WIN32
TEST_CASE("signals go by name or number, if they can be caught") {
  for (const std::string& name : {text("USR2"), text("SIGUSR2"), std::to_string(SIGUSR2)}) {
    CHECK(parsed("report_signal=" + name).report_signal == SIGUSR2);
  }
  CHECK(parsed("stop_signal=RTMIN+2").stop_signal == SIGRTMIN + 2);
  CHECK(parsed("stop_signal=SIGRTMAX-1").stop_signal == SIGRTMAX - 1);
  for (const char* name : {"KILL", "9", "SEGV", "RTMIN+99", "65", "", "10x"}) {
    CHECK_FALSE(parsed("report_signal=" + text(name)).valid);
  }
}
#endif

TEST_CASE("a bad entry gives one line with it and the valid keys, and the rest applies") {
  for (const std::string& entry :
       {text("stritc=1"), text("strict"), text("strict=maybe"), text("depth=0"), text("depth=-1"), text("depth=1e3"),
        text("exitcode=256"), text("depth=99999999999999999999999"), text("show=all"), text("=1"),
        "json=/" + std::string(5000, 'x')}) {
    CAPTURE(entry);
    const parsed options(entry + ":children=1");
    CHECK_FALSE(options.valid);
    CHECK(std::count(options.complaint.begin(), options.complaint.end(), '\n') == 1);
    CHECK(contains(options.complaint, "'" + entry.substr(0, 100)));
    CHECK(contains(options.complaint, "Valid keys: baseline check_at_exit"));
    CHECK(options.children);
    CHECK(options.depth == settings().depth);
    CHECK(text(options.json).empty());
  }
  CHECK(contains(parsed("json='open").complaint, "quote"));
  CHECK(contains(parsed("depth=0").complaint, "from 1 to 256"));
  CHECK_FALSE(contains(parsed("\033[2J=1").complaint, "\033"));
}

TEST_CASE("of LeakSanitizer's options four apply and the rest are ignored") {
  const parsed options(
      "verbosity=1 strict=1 log_path='/t/MemoryChecker.1.log':suppressions=/s,exitcode=5,detect_leaks=0",
      parse_lsan_settings);
  CHECK(options.complaint.empty());
  CHECK_FALSE(options.strict);
  CHECK_FALSE(options.detect_leaks);
  CHECK(options.exitcode == 5);
  CHECK(text(options.log_path) == "/t/MemoryChecker.1.log");
  CHECK(text(options.suppressions) == "/s");
  CHECK(contains(parsed("exitcode=x", parse_lsan_settings).complaint, "LSAN_OPTIONS"));
}
