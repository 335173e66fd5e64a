/* Stands in for an NVRTC 11.1, which knows no GPU after sm_86. */

#define DEFINE(name, ...)  \
    int name(__VA_ARGS__); \
    int name(__VA_ARGS__)
#define REFUSE(name) \
    DEFINE(name, void) { return 1; }

DEFINE(nvrtcVersion, int *major, int *minor)
{
    *major = 11;
    *minor = 1;
    return 0;
}

DEFINE(nvrtcGetNumSupportedArchs, int *count)
{
    *count = 2;
    return 0;
}

DEFINE(nvrtcGetSupportedArchs, int *architectures)
{
    architectures[0] = 35;
    architectures[1] = 86;
    return 0;
}

/* clang-format off */
REFUSE(nvrtcCreateProgram)
REFUSE(nvrtcCompileProgram)
REFUSE(nvrtcGetProgramLogSize)
REFUSE(nvrtcGetProgramLog)
REFUSE(nvrtcGetCUBINSize)
REFUSE(nvrtcGetCUBIN)
/* clang-format on */
