# OpenCV behind C functions, for comparisons and the benchmark. Without it, peer_dep is a disabler
# and whatever depends on it is left out.
peer_dep = disabler()
if not add_languages('cpp', native: false, required: get_option('tests'))
  subdir_done()
endif

cpp = meson.get_compiler('cpp')
opencv_deps = []
foreach module : ['core', 'imgproc', 'objdetect', 'features2d', 'video']
  opencv_deps += cpp.find_library('opencv_' + module, required: get_option('tests'), disabler: true)
endforeach

peer_sources = ['cascade.cpp', 'flow.cpp', 'harris.cpp', 'match.cpp', 'opencv.cpp', 'sift.cpp']
peer_dep = declare_dependency(
  link_with: static_library('cvcl-test-peer', peer_sources,
    cpp_args: ['-isystem', '/usr/include/opencv4', '-Wno-unused-parameter'],
    override_options: 'debug=false',
    include_directories: '..',
    dependencies: [support_dep, opencv_deps]),
  dependencies: opencv_deps)
