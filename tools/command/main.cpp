// The command line of `tenure`. docs/command.md describes it.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <tenure/detail/base/config.hpp>

#include "../view/view.hpp"
#include "convert.hpp"
#include "diff.hpp"
#include "failure.hpp"
#include "run.hpp"

namespace tenure::tool {
namespace {

CLI::App* describe_run(CLI::App& app, run_request& request) {
  CLI::App* command = app.add_subcommand("run", "Run an unmodified program and check it for leaks when it exits");
  const auto option = [&](const char* name, auto& value, const char* type, const char* meaning) {
    return command->add_option(name, value, meaning)->type_name(type)->allow_extra_args(false);
  };
  option("--json", request.json, "FILE", "Also write the report as JSON; %p is the process id");
  option("--html", request.html, "FILE", "Also write the report and a recording as one page");
  option("--log-path", request.log_path, "FILE",
         "Write the text report to FILE.PID, not to stderr; or put %p for the PID");
  option("--suppressions", request.suppressions, "FILE", "Rules in LeakSanitizer's or Valgrind's format; repeatable");
  option("--baseline", request.baseline, "FILE", "Fail only on what this JSON report does not have");
  option("--show", request.show, "LEVEL", "What to report: failing (the default), listed or reachable");
  option("--fail-on", request.fail_on, "WHAT",
         "all (the default), or repeats to only list what a single call has left");
  command->add_flag("--explain", request.explain,
                    "Say where each leak was lost. If a check fails, this runs the program up to 24 more times");
  command->add_flag("--strict", request.strict, "Fail on all that is listed, and on an incomplete check");
  command->add_flag("--children", request.children,
                    "Check child processes too; they keep their status, and the run fails");
  option("--exit-code", request.exit_code, "N", "The status that replaces 0 when the check fails (23)");
  option("--record", request.record, "PATH", "Record the heap to a file, or to the socket of `tenure view`");
  option("--record-interval", request.record_interval, "MS", "The time between frames (500)");
  option("--report-signal", request.report_signal, "SIGNAL", "On this signal, write all that is live beside --json");
  option("--set", request.settings, "KEY=VALUE", "Any other setting of TENURE_OPTIONS; repeatable");
  command->add_option("program", request.command, "The program and its arguments, after --")->type_name("");
  command->positionals_at_end();
  command->footer("Example: tenure run --json report.json -- ./server --port 8080");
  return command;
}

CLI::App* describe_diff(CLI::App& app, diff_request& request) {
  CLI::App* command = app.add_subcommand("diff", "Show what grew between two reports, or rises steadily over more");
  command->add_option("inputs", request.inputs, "Two or more JSON reports, earliest first, or one recording")
      ->required()
      ->type_name("FILE");
  command->add_option("--from", request.span.from, "List what rose since this moment of a recording")
      ->type_name("SECONDS");
  command->add_option("--to", request.span.to, "List what rose up to this moment of a recording")->type_name("SECONDS");
  command->add_option("--top", request.top, "Print only the N sites that grew most")->type_name("N");
  command->add_option("--json", request.json, "Also write the result as a JSON report")->type_name("FILE");
  command->add_flag("--strict", request.strict, "Exit with 23 if anything grew, or the result is incomplete");
  command->footer("Example: tenure diff heap.*.json");
  return command;
}

CLI::App* describe_export(CLI::App& app, export_request& request) {
  CLI::App* command = app.add_subcommand("export", "Convert a JSON report to SARIF, collapsed stacks or text");
  command->add_option("input", request.input, "A report; for collapsed stacks, also a recording")
      ->required()
      ->type_name("FILE");
  command->add_option("-f,--format", request.format, "What to write")
      ->required()
      ->type_name("")
      ->check(CLI::IsMember({"sarif", "collapsed", "text"}));
  command->add_option("-o,--output", request.output, "Where to write it (the standard output)")->type_name("FILE");
  command->add_flag("--by-count", request.by_count, "Weigh collapsed stacks by resources, not by bytes");
  command->add_flag("--full-stacks", request.full_stacks, "In text, print every frame and every path");
  command->add_option("--source-root", request.source_root, "SARIF's paths are relative to this (.)")
      ->type_name("FOLDER");
  return command;
}

CLI::App* describe_html(CLI::App& app, html_request& request) {
  CLI::App* command = app.add_subcommand("html", "Write a report, a recording or both as one self-contained page");
  command->add_option("inputs", request.inputs, "A JSON report, a recording or one of each")
      ->required()
      ->type_name("FILE");
  command->add_option("-o,--output", request.output, "Where to write it (tenure.html)")->type_name("FILE");
  command->add_flag("--no-source", request.no_source, "Leave out the lines of source code");
  return command;
}

CLI::App* describe_view(CLI::App& app, view_request& request) {
  CLI::App* command = app.add_subcommand("view", "Watch a recording of the heap in the terminal");
  command->add_option("path", request.path, "A recording, or a socket to listen on, whose name ends in .sock")
      ->required()
      ->type_name("");
  command->add_flag("--no-color,--no-colour", request.no_colour, "Draw with letters, as NO_COLOR does");
  command->footer(
      "Example: `tenure view heap.sock`, and in another terminal `tenure run --record heap.sock -- PROGRAM`");
  return command;
}

int dispatch(int count, char** words) {
  CLI::App app("Finds leaks in programs, and shows their heap", "tenure");
  app.set_version_flag("--version", "tenure " TENURE_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(28);
  run_request to_run;
  diff_request to_diff;
  export_request to_export;
  html_request to_html;
  view_request to_view;
  const CLI::App* const running = describe_run(app, to_run);
  const CLI::App* const diffing = describe_diff(app, to_diff);
  const CLI::App* const exporting = describe_export(app, to_export);
  const CLI::App* const paging = describe_html(app, to_html);
  const CLI::App* const viewing = describe_view(app, to_view);

  // CLI11 would take a program's "++", "[a,b]" or "diff" for its own, so it never sees what follows the program's name.
  int own = count;
  if (count > 1 && std::string(words[1]) == "run") {
    for (own = 2; own < count && words[own][0] == '-' && std::string(words[own]) != "--"; ++own) {
      const CLI::Option* const known = running->get_option_no_throw(words[own]);
      if (known != nullptr && known->get_items_expected_max() > 0 && own + 1 < count) ++own;
    }
    to_run.command.assign(words + own + (own < count && std::string(words[own]) == "--" ? 1 : 0), words + count);
  }
  try {
    app.parse(own, words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const std::string name = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + ' ';
    throw failure(error.what() + ("; see `tenure " + name + "--help`"), running->parsed() ? cannot_trace : bad_input);
  }
  if (running->parsed()) return run(to_run);
  if (diffing->parsed()) return diff(to_diff);
  if (exporting->parsed()) return export_report(to_export);
  if (paging->parsed()) return html(to_html);
  if (viewing->parsed()) return view(to_view);
  std::fputs(app.help().c_str(), stderr);
  return bad_input;
}

}  // namespace
}  // namespace tenure::tool

int main(int count, char** words) {
  using namespace tenure::tool;
  try {
    return dispatch(count, words);
  } catch (const std::exception& error) {
    warn(error.what());
    const auto* const known = dynamic_cast<const failure*>(&error);
    return known != nullptr ? known->status : bad_input;
  }
}
