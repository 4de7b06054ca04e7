#include "cli/program.h"

int main(int argc, char **argv)
{
    const TextList words = {(const char **)argv + 1, argc > 1 ? (size_t)argc - 1 : 0};
    return (int)program_run(&words);
}
