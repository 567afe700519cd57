// Preloaded while instructions are counted, to give Rust's hash maps the same keys in every process.
//
// Rust's standard library asks for those keys with GRND_INSECURE, a flag by which a caller says that
// the bytes are not for cryptography. Every other request still gets real randomness, so tokens and
// unique names stay unique.

#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GRND_INSECURE 4
#define HASH_KEY_BYTES 16

ssize_t getrandom(void *buffer, size_t length, unsigned flags) {
    if (!(flags & GRND_INSECURE) || length != HASH_KEY_BYTES) {
        return syscall(SYS_getrandom, buffer, length, flags);
    }
    for (size_t at = 0; at < length; at++) {
        ((unsigned char *)buffer)[at] = (unsigned char)(37 * at + 11);
    }
    return (ssize_t)length;
}
