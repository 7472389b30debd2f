// Names frames through Boost.Stacktrace, with whichever back end this file's macros choose.
#pragma once

#include <boost/stacktrace/frame.hpp>
#include <tenure/detail/symbols/names.hpp>

namespace tenure::detail {

__attribute__((constructor(101))) static void offer_boost_names() {
  naming::name_in_process = [](std::uintptr_t address, frame& call) {
    const boost::stacktrace::frame found(pointer_to<const void>(address));
    call.function = without_version(found.name());
    call.file = found.source_file();
    call.line = static_cast<unsigned>(found.source_line());
  };
}

}  // namespace tenure::detail
