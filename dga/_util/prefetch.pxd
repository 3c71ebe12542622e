cdef extern from *:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define dga_prefetch(address) __builtin_prefetch(address)
    #else
    #define dga_prefetch(address) ((void)(address))
    #endif
    """
    void prefetch "dga_prefetch"(const void* address) noexcept nogil
