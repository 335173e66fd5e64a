#include "options.h"

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "arguments.h"
#include "fashion_mnist.h"

static const char flag_help[] =
    "  --data DIR     the four IDX files of Fashion-MNIST or MNIST, plain or gzipped\n"
    "                 (default: $FASHION_MNIST, else " DEBIAN_DATA ")\n"
    "  --epochs N     passes over the training set, resumed ones included (default 10)\n"
    "  --batch N      examples in a step (default 128)\n"
    "  --rate R       the learning rate (default 0.01)\n"
    "  --seed N       picks the first weights and the shuffles (default 0)\n"
    "  --save FILE    after each epoch, write the run to a .safetensors or .npz file\n"
    "  --resume FILE  go on from such a file, with the same data, batch, rate and seed\n";

options parse_options(int argc, char **argv, const char *synopsis)
{
    static const struct option flags[] = {
        {"data", required_argument, NULL, 'd'},
        {"epochs", required_argument, NULL, 'e'},
        {"batch", required_argument, NULL, 'b'},
        {"rate", required_argument, NULL, 'r'},
        {"seed", required_argument, NULL, 's'},
        {"save", required_argument, NULL, 'S'},
        {"resume", required_argument, NULL, 'R'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    options chosen = {.data = default_data_folder(), .epochs = 10, .batch = 128, .rate = 0.01};
    for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1;) {
        switch (flag) {
        case 'd': chosen.data = optarg; break;
        case 'e': chosen.epochs = parse_integer("--epochs", optarg, 1, INT32_MAX); break;
        case 'b': chosen.batch = parse_integer("--batch", optarg, 1, INT32_MAX); break;
        case 'r': chosen.rate = parse_positive("--rate", optarg); break;
        case 's': chosen.seed = parse_integer("--seed", optarg, 0, INT64_MAX); break;
        case 'S': chosen.save = optarg; break;
        case 'R': chosen.resume = optarg; break;
        case 'h': printf("%s\n%s", synopsis, flag_help); exit(EXIT_SUCCESS);
        default: fprintf(stderr, "%s\n%s", synopsis, flag_help); exit(EXIT_USAGE);
        }
    }
    if (optind < argc) {
        warnx("unexpected argument \"%s\"", argv[optind]);
        fprintf(stderr, "%s\n%s", synopsis, flag_help);
        exit(EXIT_USAGE);
    }
    return chosen;
}
