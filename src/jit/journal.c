#include "jit/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/counters.h"
#include "base/error.h"
#include "base/process.h"
#include "base/settings.h"
#include "base/vector.h"
#include "jit/describe.h"
#include "jit/notation.h"

static void log_program(FILE *out, const program *fresh, const char *cause)
{
    fprintf(out, "jitweld: new kernel %s (%s, %zu instructions) for %s: ", fresh->name,
            skeleton_names[fresh->form.skeleton], fresh->length, cause);
    describe_novelty(out, fresh);
    fputc('\n', out);
}

static bool has_line(const char *text, const char *line)
{
    const char *found = strstr(text, line);
    while (found && found != text && found[-1] != '\n')
        found = strstr(found + 1, line);
    return found;
}

/* The lock lets any number of processes record into one file, with no line in it twice. */
static bool append_once(int file, const char *line)
{
    byte_buffer before = {0};
    bool done = flock(file, LOCK_EX) == 0 && read_descriptor(file, &before) == JW_OK;
    if (done && !has_line(before.data, line)) {
        bool line_is_open = before.size > 0 && before.data[before.size - 1] != '\n';
        done = dprintf(file, "%s%s\n", line_is_open ? "\n" : "", line) > 0;
    }
    free(before.data);
    return done;
}

static void record(const char *path, const char *line)
{
    static bool warned;
    int file = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    error_mute();
    if ((file < 0 || !append_once(file, line)) && !warned) {
        warn("cannot record kernels in the manifest %s: %m", path);
        warned = true;
    }
    error_unmute();
    if (file >= 0)
        close(file);
}

void record_in_manifest(const program *source)
{
    byte_buffer line = {0};
    FILE *out = settings.manifest ? open_memstream(&line.data, &line.size) : NULL;
    if (!out)
        return;
    write_notation(out, source);
    if (fclose(out) == 0)
        record(settings.manifest, line.data);
    free(line.data);
}

void journal_program(const program *fresh, const char *cause)
{
    counters.programs++;
    if (settings.log & LOG_KERNELS)
        log_program(stderr, fresh, cause);
    record_in_manifest(fresh);
}

/* Straight-line code needs new kernels too, but seldom this many for one kind of array. */
enum { RESTLESS_EVALUATIONS = 50 };

void journal_novel_evaluation(const node *root)
{
    static struct {
        u64 kind;
        int count;
    } streaks[16];
    static bool warned;
    u64 kind = XXH3_64bits_withSeed(root->dim, root->rank * sizeof *root->dim, root->dtype);
    size_t place = 0; /* the most recent kinds come first */
    while (place < LENGTH(streaks) - 1 && streaks[place].kind != kind)
        place++;
    int streak = streaks[place].kind == kind ? streaks[place].count + 1 : 1;
    memmove(streaks + 1, streaks, place * sizeof *streaks);
    streaks[0].kind = kind;
    streaks[0].count = streak;
    if (streak < RESTLESS_EVALUATIONS || warned)
        return;
    warned = true;
    warn("%d evaluations of %s %s have each needed a new kernel. If this is a loop, give each "
         "pass a scope and the "
         "same ops, and carry its state with jw_set. JITWELD_LOG=kernels shows what changes.",
         streak, dtypes[root->dtype].name, name_shape(shape_of(root)).text);
}
