foreach(topic docs headers layers meson routes targets)
  tenure_python_test(project_${topic} test_${topic}.py)
endforeach()
