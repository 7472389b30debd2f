project('tenure', 'cpp',
  version: '0.1.0',
  license: 'BSL-1.0',
  meson_version: '>=0.63',
  default_options: ['cpp_std=c++17', 'warning_level=2'])

# Only a default, so that a target can define TENURE_TRACK without a clash. In a plain build the headers decide.
tracking = []
if not get_option('track').auto()
  tracking = ['-DTENURE_DETAIL_TRACK_DEFAULT=@0@'.format(get_option('track').enabled().to_int())]
elif get_option('buildtype') != 'plain'
  debugging = get_option('debug') and get_option('optimization') in ['0', 'g']
  tracking = ['-DTENURE_DETAIL_TRACK_DEFAULT=@0@'.format(debugging.to_int())]
endif

tenure_dep = declare_dependency(
  include_directories: 'include',
  compile_args: tracking,
  dependencies: [dependency('threads'), dependency('dl', required: false)])
meson.override_dependency('tenure', tenure_dep)

if meson.is_subproject()
  subdir_done()
endif

install_subdir('include/tenure', install_dir: get_option('includedir'))
import('pkgconfig').generate(
  name: 'tenure',
  description: 'Resource lifetimes and leak checks for C++17',
  libraries: '-pthread',
  install_dir: get_option('datadir') / 'pkgconfig')

if get_option('tests')
  add_project_arguments('-Wconversion', '-Wshadow', language: 'cpp')
  subdir('tests')
  subdir('examples')
endif
