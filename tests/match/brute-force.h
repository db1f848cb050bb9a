/* Descriptor sets to test with, and their distances by the plainest means. */
#pragma once

#include "gstcvclmatcher.h"

typedef enum {
  VALUES_RANDOM, /* integers over their whole range; floats from -1 to 1 */
  VALUES_TIED, /* a few distinct rows of 0 and 1 */
  VALUES_EXTREME, /* rows of the type's least, greatest and, for floats, tiniest values */
} Values;

typedef struct {
  GstCvclDescriptorType type;
  guint length;
  GstCvclNorm norm;
} Metric;

GBytes *brute_rows (Metric metric, guint count, Values values, guint32 seed);

/* All distances from one query, as GstCvclNeighbor, nearest first and then by index. */
GArray *brute_ranking (Metric metric, GBytes *query, guint index, GBytes *train);
gdouble brute_distance (Metric metric, GBytes *query, guint q, GBytes *train, guint t);

/* The relative error that the matcher documents; 0 where it is exact. */
gdouble brute_tolerance (Metric metric);
