project('large', 'c', 'cpp', default_options: ['cpp_std=c++17', 'werror=true'])

tenure = dependency('tenure', fallback: 'tenure')
process = dependency('tenure-process')

executable('plain', 'main.cpp', 'work.cpp', dependencies: tenure)
executable('in_c', 'main.cpp', 'work.c', dependencies: tenure)
executable('header_only', 'untouched_main.cpp', 'work.cpp', dependencies: dependency('tenure-header-only'))
executable('with_shared', 'main.cpp', dependencies: tenure,
           link_with: shared_library('shared_work', 'work.cpp', dependencies: tenure))

import('pkgconfig').generate(static_library('static_work', 'work.cpp', dependencies: tenure, install: true))

shared_module('plugin', 'work.cpp', dependencies: tenure)
shared_module('annotated_plugin', 'annotated.cpp')
executable('host', 'host.cpp', dependencies: process)

subdir('tests')
