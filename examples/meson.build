zlib = dependency('zlib')
sqlite = dependency('sqlite3')
libfabric = dependency('libfabric')
gfapi = dependency('glusterfs-api')

# For each folder: its programs, as name, source, runtime and libraries.
examples = {
  'annotation': [['annotation', 'annotation.cpp', 'separate', []],
                 ['annotation_process', 'annotation.cpp', 'process', []]],
  'error_paths': [['error_paths_sqlite', 'sqlite.cpp', 'process', sqlite],
                  ['error_paths_zlib', 'zlib.cpp', 'process', zlib]],
  'fabric_growth': [['fabric_growth', 'cycles.cpp', 'process', libfabric]],
  'first': [['first_leak', 'leak.cpp', 'separate', []], ['first_fixed', 'fixed.cpp', 'separate', []]],
  'gluster': [['gluster_mounts', 'mounts.cpp', 'process', gfapi]],
  'libfabric': [['libfabric_wrapped', 'wrapped.cpp', 'separate', libfabric],
                ['libfabric_unwrapped', 'unwrapped.cpp', 'process', libfabric]],
  'sqlite': [['sqlite_queries', 'queries.cpp', 'separate', sqlite]],
  'zlib': [['zlib_round_trip', 'round_trip.cpp', 'separate', zlib]],
}

python = find_program('python3')
foreach folder, rows : examples
  programs = []
  foreach row : rows
    programs += executable(row[0], folder / row[1], dependencies: [runtimes[row[2]], row[3]])
  endforeach
  test('example_' + folder, python, args: ['-B', '-m', 'unittest', 'test_' + folder], depends: programs, timeout: 600,
       env: {'TENURE_BIN': meson.current_build_dir(),
             'TENURE_SOURCE': meson.project_source_root(),
             'PYTHONPATH': ':'.join(meson.project_source_root() / 'tests/support', meson.current_source_dir() / folder)})
endforeach

foreach name : ['growth', 'memory', 'owners', 'reading_a_report', 'recording', 'testing']
  test('guide_' + name,
       executable('guide_' + name, 'guide' / name + '.cpp', dependencies: [runtimes['separate'], zlib, sqlite]))
endforeach

executable('fragmentation', 'fragmentation/fragmentation.cpp', dependencies: runtimes['off'])
executable('example_server', 'server/server.cpp', dependencies: runtimes['off'])
