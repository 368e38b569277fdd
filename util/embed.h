#pragma once

/* Defines `const char name[]` as a file of the checkout, followed by a NUL. */
#define KS_EMBED(name, path)                                                                       \
    __asm__(".pushsection .rodata\n.globl " #name "\n" #name ": .incbin \"" path                   \
            "\"\n.byte 0\n.popsection");                                                           \
    extern const char name[] /* NOLINT(bugprone-macro-parentheses) */
