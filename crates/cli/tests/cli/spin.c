// Runs about a million instructions for each unit of N, in the way that HOW names.
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *spin(void *units) {
    for (volatile long turn = 0; turn < (long)units * 170000; turn++) {}
    return NULL;
}

int main(int count, char **words) {
    char *how = words[1], *plain[] = {words[0], "plain", words[count - 1], NULL};
    void *units = (void *)atol(words[count - 1]);
    int is_counted = getenv("LD_PRELOAD") && strstr(getenv("LD_PRELOAD"), "evidence");
    pthread_t thread;
    spin(units);
    if (!strcmp(how, "thread")) pthread_create(&thread, NULL, spin, units), pthread_join(thread, NULL);
    if (!strcmp(how, "fork")) fork() ? (void)wait(NULL) : (void)spin(units);
    if (!strcmp(how, "spawn")) fork() ? wait(NULL) : execv(plain[0], plain);
    if (!strcmp(how, "exec")) execv(plain[0], plain);
    if (!strcmp(how, "abandon") && !fork()) pause();
    if (!strcmp(how, "abandon")) sleep(is_counted);
    if (!strcmp(how, "hang") && is_counted) pause();
    // Each counted run does more than the one before.
    if (!strcmp(how, "drift") && is_counted) access("ran", F_OK) ? creat("ran", 0600) : !spin(units);
#ifdef __x86_64__
    // vpxorq zmm0, zmm0, zmm0. It runs only under Valgrind, so that the host need not have it.
    if (!strcmp(how, "avx512") && is_counted) __asm__(".byte 0x62, 0xf1, 0xfd, 0x48, 0xef, 0xc0");
#endif
}
