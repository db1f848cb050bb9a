internal_sources += files('album.c', 'areas.c', 'watcher.c')
