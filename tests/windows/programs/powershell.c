/* Wine's PowerShell does nothing. This one prints its arguments as a JSON list. */
#include <stdio.h>
#include <wchar.h>

int wmain(int count, wchar_t **arguments) {
    for (int index = 1; index < count; index++) {
        printf(index == 1 ? "[\"" : "\", \"");
        for (wchar_t *unit = arguments[index]; *unit; unit++) printf("\\u%04x", *unit);
    }
    printf("\"]\n");
    return 0;
}
