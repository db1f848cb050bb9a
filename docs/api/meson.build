gi_docgen = find_program('gi-docgen', required: get_option('doc'))
if not gi_docgen.found()
  subdir_done()
endif
assert(cvcl_gir.length() > 0, 'The API reference needs -Dintrospection=enabled')

custom_target('api-reference',
  input: ['cvcl.toml', cvcl_gir[0]],
  output: 'api',
  command: [gi_docgen, 'generate', '--quiet', '--fatal-warnings', '--no-namespace-dir',
    '--config=@INPUT0@', '--output-dir=@OUTPUT@', '@INPUT1@'],
  build_by_default: true,
  install: true,
  install_dir: get_option('datadir') / 'doc' / 'cvcl')
