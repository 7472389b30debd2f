# The programs that the manual quotes. Each exits 0.
file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  # A program that includes <tenure/process.hpp> brings the hooks itself, as a user's would.
  tenure_program(guide_${name} SOURCES ${source} LIBS z sqlite3)
  add_test(NAME guide_${name} COMMAND guide_${name})
endforeach()
tenure_python_test(example_guide test_guide.py)
