/* Print the seconds that nDPI's rule check takes over a file of names, and then 1 or 0 for each. */
#include <ndpi_api.h>
#include <stdio.h>
#include <time.h>

enum { MAX_NAMES = 1000000 };

int main(int argc, char **argv) {
    static char *names[MAX_NAMES];
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file)
        return 2;
    static char flagged[MAX_NAMES + 1];
    int count = 0;
    while (count < MAX_NAMES && fscanf(file, "%ms", &names[count]) == 1)
        count++;

    struct ndpi_detection_module_struct *ndpi = ndpi_init_detection_module(ndpi_no_prefs);
    NDPI_PROTOCOL_BITMASK protocols;
    NDPI_BITMASK_SET_ALL(protocols);
    ndpi_set_protocol_detection_bitmask2(ndpi, &protocols);
    ndpi_finalize_initialization(ndpi);

    clock_t start = clock();
    for (int row = 0; row < count; row++)
        flagged[row] = ndpi_check_dga_name(ndpi, NULL, names[row], 1) ? '1' : '0';
    printf("%f %s\n", (double)(clock() - start) / CLOCKS_PER_SEC, flagged);
    return 0;
}
