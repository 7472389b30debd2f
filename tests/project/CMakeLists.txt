foreach(topic docs headers layers routes)
  tenure_python_test(project_${topic} test_${topic}.py)
endforeach()
