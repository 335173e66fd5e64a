# Links faults.c into a unit test. Without glibc's per-thread cache, freed blocks count as free.
function(add_faults name)
  set(wrapped malloc calloc realloc reallocarray strdup fdopen newlocale iconv_open write fflush
              fseeko fsync ftruncate fchmod mkdir renameat linkat getentropy getrandom
              fwrite_unlocked openat close)
  list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
  target_sources(test_${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/faults.c)
  target_link_options(test_${name} PRIVATE ${wrapped})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "GLIBC_TUNABLES=glibc.malloc.tcache_count=0;JITWELD_DEVICE=cpu;JITWELD_JIT=off")
endfunction()
