// The processes of an MPI job. MPI's default is to end the whole job on any error, so none is handled here.
#include <mpi.h>

#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

#include "plugins/api.h"

namespace {
MPI_Comm team = MPI_COMM_WORLD;
}  // namespace

void xhs_team_join(int* rank, int* size) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, rank);
  MPI_Comm_size(MPI_COMM_WORLD, size);
}

void xhs_team_split(int colour, int* rank, int* size) {
  MPI_Comm_split(MPI_COMM_WORLD, colour, *rank, &team);
  MPI_Comm_rank(team, rank);
  MPI_Comm_size(team, size);
}

void xhs_team_leave() { MPI_Finalize(); }

void xhs_team_exchange(const char* bytes, int size, void (*take)(void*, const char*, std::size_t), void* into) {
  int ranks = 0;
  MPI_Comm_size(team, &ranks);
  std::vector<int> sizes(ranks);
  // A blocking call would spin, and take a core from the processes that it waits for.
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, team, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  std::vector<int> starts(ranks);
  std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
  std::vector<char> all(starts.back() + sizes.back());
  MPI_Allgatherv(bytes, size, MPI_CHAR, all.data(), sizes.data(), starts.data(), MPI_CHAR, team);
  for (int rank = 0; rank < ranks; ++rank) take(into, all.data() + starts[rank], sizes[rank]);
}
