// Preloaded, it makes every file lock fail with the errno that XHS_LOCK_ERRNO gives, as on some shared file systems.
#include <linux/fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

extern "C" int fcntl(int file, int command, void* argument) {
  const char* cause = std::getenv("XHS_LOCK_ERRNO");
  if (cause == nullptr || (command != F_SETLK && command != F_GETLK))
    return static_cast<int>(syscall(SYS_fcntl, file, command, argument));
  errno = static_cast<int>(std::strtol(cause, nullptr, 10));
  return -1;
}

extern "C" int fcntl64(int file, int command, void* argument) { return fcntl(file, command, argument); }
