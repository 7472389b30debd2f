# The in-process suites that need no other library. The CMake build has all the tests.

separate_arguments = ['-DTENURE_TRACK=1', '-DTENURE_SEPARATE_COMPILATION']
runtimes = {'off': declare_dependency(compile_args: '-DTENURE_TRACK=0', dependencies: tenure_dep)}
foreach name, source : {'separate': 'runtime.cpp', 'process': 'process_runtime.cpp'}
  runtime = static_library('runtime_' + name, 'support' / source,
                           cpp_args: separate_arguments, dependencies: tenure_dep)
  runtimes += {name: declare_dependency(compile_args: separate_arguments, link_whole: runtime,
                                        dependencies: tenure_dep)}
endforeach

doctest_main = static_library('doctest_main', 'support/doctest_main.cpp')

suites = {
  'core': {'sources': ['core/fold_test.cpp', 'core/leak_check_test.cpp']},
  'growth': {'sources': ['growth/wrapped_test.cpp']},
  'recorder': {'runtime': 'off', 'sources': ['recorder/frame_test.cpp']},
  'reports': {
    'runtime': 'off',
    'sources': ['reports/settings_test.cpp', 'reports/finish_test.cpp', 'reports/output_test.cpp'],
    'arguments': '-DEXPECTED_FOLDER="@0@"'.format(meson.current_source_dir() / 'reports/expected'),
  },
  'wrappers': {
    'sources': ['wrappers/owner_test.cpp', 'wrappers/handle_test.cpp', 'wrappers/transfer_test.cpp',
                'wrappers/guard_test.cpp', 'wrappers/memory_test.cpp', 'wrappers/kinds_test.cpp'],
  },
  'wrappers_untracked': {'runtime': 'off', 'sources': ['wrappers/untracked_test.cpp']},
}
foreach name, suite : suites
  program = executable(name + '_suite', suite['sources'], cpp_args: suite.get('arguments', []), link_with: doctest_main,
                       dependencies: runtimes[suite.get('runtime', 'separate')])
  test(name, program, timeout: 600)
endforeach
