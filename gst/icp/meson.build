plugin_sources += files('gstcvclpairfilter.c', 'lateness.c', 'pairing.c')
