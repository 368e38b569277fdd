#pragma once

/*
 * The rank of a file's extension in BiSheng's default order. An index serves a query only if both
 * spell the expression alike, so both take it from here.
 */
/* clang-format off */
#define KS_EXT_IS(extension, rank) " WHEN LOWER(file_name) LIKE '%." #extension "' THEN " #rank
#define KS_EXT_RANK                                                                       \
    "(CASE"                                                                               \
    KS_EXT_IS(pdf, 1)  KS_EXT_IS(docx, 2)  KS_EXT_IS(doc, 3)   KS_EXT_IS(xlsx, 4)         \
    KS_EXT_IS(xls, 5)  KS_EXT_IS(csv, 6)   KS_EXT_IS(pptx, 7)  KS_EXT_IS(ppt, 8)          \
    KS_EXT_IS(jpg, 9)  KS_EXT_IS(jpeg, 10) KS_EXT_IS(png, 11)  KS_EXT_IS(bmp, 12)         \
    KS_EXT_IS(md, 13)  KS_EXT_IS(txt, 14)  KS_EXT_IS(html, 15) KS_EXT_IS(ofd, 16)         \
    " ELSE 999 END)"
/* clang-format on */
