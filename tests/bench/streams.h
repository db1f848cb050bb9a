/* What the rows for many cameras have in common. */
#pragma once

#include "bench/bench.h"

#define BENCH_FRAME_PERIOD (G_USEC_PER_SEC / 30)

/* Reports the figure "<subject>, <figure>". */
void bench_report_of (const gchar *subject, const gchar *figure, gdouble value, const gchar *unit);

/* Sorts gint64 microseconds, and reports their median and 99th percentile. */
void bench_report_latencies (const gchar *subject, GArray *latencies);
