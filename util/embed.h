/* Builds files into the program. */
#pragma once

/*
 * Defines `const char name[]` as the content of a file in the source tree, followed by a NUL. The
 * Makefile must list the file as a prerequisite of the object.
 */
#define KS_EMBED(name, path)                                                                       \
    __asm__(".pushsection .rodata\n.globl " #name "\n" #name ": .incbin \"" path                   \
            "\"\n.byte 0\n.popsection");                                                           \
    extern const char name[] /* NOLINT(bugprone-macro-parentheses) */
