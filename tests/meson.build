# The in-process suites that need no other library. The CMake build has all the tests.

tracked = declare_dependency(compile_args: '-DTENURE_TRACK=1', dependencies: tenure_dep)
runtimes = {'off': declare_dependency(compile_args: '-DTENURE_TRACK=0', dependencies: tenure_dep),
            'separate': tracked,
            'process': [tracked, tenure_process_dep]}

doctest_main = static_library('doctest_main', 'support/doctest_main.cpp')

suites = {
  'check': {'sources': ['check/fold_test.cpp', 'check/leak_check_test.cpp', 'check/budget_test.cpp']},
  'fail_each': {'sources': ['fail_each/wrapped_test.cpp']},
  'growth': {'sources': ['growth/wrapped_test.cpp']},
  'record': {'runtime': 'off', 'sources': ['record/frame_test.cpp']},
  'report': {
    'runtime': 'off',
    'sources': ['settings/settings_test.cpp', 'check/finish_test.cpp', 'report/output_test.cpp'],
    'arguments': '-DEXPECTED_FOLDER="@0@"'.format(meson.current_source_dir() / 'report/expected'),
  },
  'wrap': {
    'sources': ['wrap/owner_test.cpp', 'wrap/handle_test.cpp', 'wrap/transfer_test.cpp',
                'wrap/guard_test.cpp', 'wrap/memory_test.cpp', 'wrap/kinds_test.cpp', 'wrap/pointer_test.cpp'],
  },
  'wrap_untracked': {'runtime': 'off', 'sources': ['wrap/untracked_test.cpp']},
}
foreach name, suite : suites
  program = executable(name + '_suite', suite['sources'], cpp_args: suite.get('arguments', []), link_with: doctest_main,
                       dependencies: runtimes[suite.get('runtime', 'separate')])
  test(name, program, timeout: 600)
endforeach
