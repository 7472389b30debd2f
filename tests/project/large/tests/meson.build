suites = {
  'doctest': {'arguments': ['-DWITH_DOCTEST', '-DDOCTEST_CONFIG_IMPLEMENT_WITH_MAIN'], 'libraries': []},
  'catch2': {'arguments': ['-DWITH_CATCH2'], 'libraries': ['-lCatch2WithMain']},
  'gtest': {'arguments': [], 'libraries': ['-lgtest_main', '-lgtest']},
}
foreach name, suite : suites
  executable('with_' + name, 'cases.cpp', cpp_args: suite['arguments'], link_args: suite['libraries'],
             override_options: ['cpp_std=c++11'], dependencies: [dependency('tenure-' + name), process])
endforeach
