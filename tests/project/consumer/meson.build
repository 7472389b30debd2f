project('consumer', 'cpp', default_options: ['cpp_std=c++17', 'werror=true'])

tenure = dependency('tenure')
executable('app', 'app.cpp', dependencies: tenure)
executable('never_tracked', 'app.cpp', dependencies: tenure, cpp_args: '-DTENURE_TRACK=0')
