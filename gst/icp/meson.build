plugin_sources += files('gstcvclpairfilter.c', 'junction.c', 'lateness.c', 'pairing.c')
