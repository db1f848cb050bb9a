plugin_sources += files('gstcvclconsumer.c', 'held-regions.c', 'json.c', 'regions.c', 'results-json.c')
