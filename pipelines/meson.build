python = import('python').find_installation(required: get_option('command'))
if not python.found()
  subdir_done()
endif
site = python.get_install_dir(pure: not get_option('wheel'))

# A wheel takes the files with this tag, and no others.
install_subdir('cvcl', install_dir: site, install_tag: 'python-runtime',
  exclude_directories: '__pycache__')

if get_option('wheel')
  foreach name, target : {
    'libgstcvcl-1.0.so.0': cvcl_lib, 'libgstcvcl.so': cvcl_plugin, 'GstCvcl-1.0.typelib': cvcl_gir[1],
  }
    custom_target('bundled-' + name, input: target, output: name,
      command: ['cp', '@INPUT@', '@OUTPUT@'],
      install: true, install_dir: site / 'cvcl' / 'native', install_tag: 'python-runtime')
  endforeach
  custom_target('bundled-helper', input: cvcl_helper, output: 'cvcl-compile',
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    install: true, install_dir: site / 'cvcl' / 'native' / 'gstcvcl', install_tag: 'python-runtime')
  subdir_done()
endif

configure_file(input: 'cvcl.in', output: 'cvcl',
  configuration: {'python': python.full_path(), 'site': get_option('prefix') / site},
  install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
install_data('cvcl-watch.service', install_dir: 'lib/systemd/system')
