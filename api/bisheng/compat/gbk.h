/*
 * The SQLite function gbk(text), which lets SQLite sort names as BiSheng's MySQL does. It returns
 * the upper-cased text in GBK, an encoding that puts common Chinese characters in pinyin order.
 */
#pragma once

/* Adds the function to every SQLite connection that is opened from now on. Thread-safe. */
void ks_gbk_install(void);
