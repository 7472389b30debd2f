project('tenure', 'cpp',
  version: '0.1.0',
  license: 'BSL-1.0',
  meson_version: '>=0.63',
  default_options: ['cpp_std=c++17', 'warning_level=2'])

compiler = meson.get_compiler('cpp')
if not meson.is_subproject()
  add_project_arguments('-Wconversion', '-Wshadow', language: 'cpp')
endif

# Only a default, so that a target can define TENURE_TRACK without a clash. In a plain build the headers decide.
may_track = true
tracking = []
if not get_option('track').auto() or get_option('buildtype') != 'plain'
  debugging = get_option('debug') and get_option('optimization') in ['0', 'g']
  may_track = get_option('track').auto() ? debugging : get_option('track').enabled()
  tracking = ['-DTENURE_DETAIL_TRACK_DEFAULT=@0@'.format(may_track.to_int())]
endif

tenure_header_only_dep = declare_dependency(
  include_directories: include_directories('include', is_system: meson.is_subproject()),
  compile_args: tracking,
  dependencies: [dependency('threads'), dependency('dl', required: false)])

# Where tracking is off by default nothing is compiled, and a target that turns it on is header-only.
tenure_dep = tenure_header_only_dep
process = declare_dependency(sources: 'src/process.cpp')
if may_track and compiler.get_argument_syntax() == 'gcc'
  # Hidden, since each module has a runtime of its own. With a unique symbol, a plugin could never be unloaded.
  private = {'build_by_default': false, 'pic': true, 'gnu_symbol_visibility': 'hidden',
             'override_options': ['cpp_std=c++17']}
  arguments = compiler.get_supported_arguments('-fno-gnu-unique') + (meson.is_subproject() ? ['-w'] : [])
  if meson.is_subproject() and get_option('debug')
    arguments += '-g1'
  endif

  # g++ brings libbacktrace along, in a folder whose headers clang does not search.
  header = run_command(compiler.cmd_array(), '-print-file-name=include/backtrace.h', check: false).stdout().strip()
  header = header.startswith('/') ? header : 'backtrace.h'
  backtrace = []
  probe = '#include "@0@"\nint main() { return backtrace_create_state(0, 0, 0, 0) == 0; }'.format(header)
  if compiler.links(probe, args: '-lbacktrace', name: 'libbacktrace')
    arguments += '-DTENURE_DETAIL_BACKTRACE_HEADER="@0@"'.format(header)
    backtrace = declare_dependency(
      link_args: ['-lbacktrace'] + compiler.get_supported_link_arguments('-Wl,--exclude-libs,libbacktrace.a'))
  endif

  runtime = static_library('tenure_runtime', 'src/runtime.cpp', cpp_args: arguments, kwargs: private,
                           dependencies: [tenure_header_only_dep, backtrace])
  tenure_dep = declare_dependency(include_directories: 'src/meson', link_with: runtime,
                                  dependencies: tenure_header_only_dep)
  if compiler.get_id() == 'clang' and get_option('optimization') == '0' and get_option('b_sanitize') == 'none'
    arguments += ['-O2', '-U__OPTIMIZE__', '-DTENURE_DETAIL_OPTIMISE_HOT_PATHS']  # See hot_paths.hpp.
  endif
  process = declare_dependency(link_whole: static_library('tenure_process', 'src/process.cpp', cpp_args: arguments,
                                                          kwargs: private, dependencies: tenure_dep))
endif

exports = []
foreach name : ['ignore_object', 'disable', 'enable', 'register_root_region', 'unregister_root_region', 'do_leak_check',
                'do_recoverable_leak_check']
  exports += '-Wl,--export-dynamic-symbol=__lsan_' + name
endforeach
parts = {'process': declare_dependency(dependencies: process,
                                       link_args: may_track and compiler.has_link_argument(exports[0]) ? exports : [])}

# An adapter is compiled in each target that has it, and so against that target's copy of the framework.
foreach name : ['doctest', 'gtest', 'catch2']
  parts += {name: declare_dependency(sources: 'src' / name + '.cpp')}
endforeach

meson.override_dependency('tenure', tenure_dep)
meson.override_dependency('tenure-header-only', tenure_header_only_dep)
foreach name, part : parts
  symbol = (compiler.symbols_have_underscore_prefix() ? '_' : '') + 'tenure_links_' + name
  whole = declare_dependency(dependencies: [part, tenure_dep],
                             link_args: compiler.get_argument_syntax() == 'gcc' ? '-Wl,-u,' + symbol : [])
  set_variable('tenure_@0@_dep'.format(name), whole)
  meson.override_dependency('tenure-' + name, whole)
endforeach

if meson.is_subproject()
  subdir_done()
endif

install_subdir('include/tenure', install_dir: get_option('includedir'))
import('pkgconfig').generate(
  name: 'tenure',
  description: 'Resource lifetimes and leak checks for C++17',
  libraries: ['-pthread'] + (host_machine.system() == 'linux' ? ['-ldl'] : []),
  install_dir: get_option('datadir') / 'pkgconfig')

if get_option('tests')
  subdir('tests')
  subdir('examples')
endif
