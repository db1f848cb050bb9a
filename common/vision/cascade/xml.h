/* An XML document as a tree of elements, without attributes. */
#pragma once

#include <glib.h>

typedef struct CvclXml CvclXml;
struct CvclXml {
  const gchar *name;
  const gchar *text; /* never NULL; empty if the element has children */
  gint line;
  CvclXml *parent, *first_child, *last_child, *next;
};

typedef struct {
  CvclXml top; /* its child is the document's root element */
  GStringChunk *strings;
  GPtrArray *elements;
} CvclXmlDocument;

CvclXmlDocument *cvcl_xml_parse (const gchar *text, gsize size, GError **error);
void cvcl_xml_free (CvclXmlDocument *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclXmlDocument, cvcl_xml_free)

/* The first child with this name, or NULL. Accepts NULL. */
const CvclXml *cvcl_xml_child (const CvclXml *element, const gchar *name);
