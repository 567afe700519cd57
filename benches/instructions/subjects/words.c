// Makes N words, drops the repeated ones and prints a checksum. RESCAN makes drop_repeats
// quadratic, and PADDING adds work to normalise without changing the output.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RESCAN = 0, PADDING = 0 };
typedef char Word[16];

static unsigned hash(const char *word) {
    unsigned value = 5381;
    while (*word) value = value * 33 + (unsigned char)*word++;
    return value;
}

static void generate(Word *words, long n) {
    for (long at = 0; at < n; at++) snprintf(words[at], sizeof(Word), "Word%07ld", at * 7919 % (n / 2));
}

static void normalise(Word *words, long n) {
    for (long at = 0; at < n; at++) words[at][0] |= 32;
    for (volatile long turn = 0; turn < n * PADDING / 1000; turn++) {}
}

static long drop_repeats(Word *words, long n) {
    long kept = 0, *slots = calloc(4 * n, sizeof(long));
    for (long at = 0; at < n; at++) {
        long slot = hash(words[at]) * 2654435761u % (4 * n), earlier = kept;
        if (RESCAN) for (earlier = 0; earlier < kept && strcmp(words[earlier], words[at]); earlier++) {}
        while (slots[slot] && strcmp(words[slots[slot] - 1], words[at])) slot = (slot + 1) % (4 * n);
        if (slots[slot] || earlier < kept) continue;
        memmove(words[kept], words[at], sizeof(Word));
        slots[slot] = ++kept;
    }
    free(slots);
    return kept;
}

static unsigned checksum(Word *words, long n) {
    unsigned sum = 0;
    for (long at = 0; at < n; at++) sum = sum * 31 + hash(words[at]);
    return sum;
}

int main(int count, char **arguments) {
    long n = atol(arguments[count - 1]);
    if (n < 2 || n > 100000000) return 2;
    Word *words = malloc(n * sizeof(Word));
    generate(words, n);
    normalise(words, n);
    printf("%u\n", checksum(words, drop_repeats(words, n)));
}
