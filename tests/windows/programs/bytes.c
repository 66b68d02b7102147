/* Prints a file's bytes as they are, which Wine's `type` does not. */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>

int main(int count, char **arguments) {
    FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
    if (!file) return 1;
    _setmode(1, _O_BINARY);
    for (int byte; (byte = getc(file)) != EOF;) putchar(byte);
    return 0;
}
