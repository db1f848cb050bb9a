/* What must hold for frames in any kind of memory: the results and pixels of ordinary memory. */
#pragma once

#include "support/support.h"

typedef struct {
  const gchar *feature;
  GstVideoFormat format;
  /* One of these puts a frame into that memory: an element, or a function. */
  const gchar *uploader;
  GstBuffer *(*upload) (GstSample *frame);
  /* A copy of the pixels that the memory's own device sees. */
  GstBuffer *(*read_back) (GstBuffer *buffer);
  gboolean stays_on_device;
} MemoryKind;

/* The portrait, cut to 16:9 and moved by `shift` pixels, in this kind's format. */
GstSample *memory_test_frame (const MemoryKind *kind, gint shift);

/* The frame in this kind of memory. An uploader's rig is left in *rig, which starts as NULL. */
GstSample *memory_upload (const MemoryKind *kind, GstSample *frame, TestRig **rig);

/* These take a MemoryKind. */
void check_results (gconstpointer data);
void check_pixels (gconstpointer data);
void check_painting (gconstpointer data);
