/* replay TARGET BUNDLE...
 * Prints a line of JSON for each bundle: null if it is accepted, or else the reason. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/terminal.h"
#include "io/file.h"
#include "tests/fuzz/targets.h"

int main(int argc, char **argv)
{
    const fuzz_target *target = argc > 1 ? find_target(argv[1]) : nullptr;
    for (int i = 2; target && i < argc; i++) {
        str bundle;
        error err;
        if (!file_map(argv[i], &bundle, &err))
            return EXIT_FAILURE;
        page line = {};
        put_string(&line, nullptr, try_bundle(target, bundle, &err) ? nullptr : err.message);
        put(&line, "\n");
        file_unmap(&bundle);
        if (!page_print(&line, &err))
            return EXIT_FAILURE;
    }
    return target ? EXIT_SUCCESS : EXIT_FAILURE;
}
