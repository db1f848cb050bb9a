plugin_sources += files('gstcvclconsumer.c', 'json.c', 'regions.c', 'results-json.c')
