// The list of workloads, and the rows of those that have no plan, with the operations that they name.
#include "ir/space/tables/workloads.h"

namespace xhs::inline ir::table {
namespace {

template <class R>
Field operands_type() {
  return Rows<R>()(&R::dtype, "dtype", "The operands' type.").otherwise(Dtype::Bf16);
}

template <class W>
Field algorithm(std::string_view doc) {
  return Rows<W>()(&W::algorithm, "algorithm", doc)
      .one_of({Algorithm::Ring, Algorithm::Tree, Algorithm::HalvingDoubling, Algorithm::Direct, Algorithm::Hierarchical,
               Algorithm::InNetwork, Algorithm::Pat});
}

template <class W>
Field mapper() {
  return Rows<W>()(&W::mapper, "mapper", "What places and orders the tasks.").otherwise(Mapper::LocalSearch);
}

void add_operations(Schemas& schemas) {
  const Rows<GemmCall> gemm;
  add(schemas, {GemmCall::kName,
                Kind::Op,
                "An m x k matrix times a k x n matrix.",
                {
                    gemm(&GemmCall::m, "m", "Rows.").positive().required(),
                    gemm(&GemmCall::n, "n", "Columns.").positive().required(),
                    gemm(&GemmCall::k, "k", "Inner dimension.").positive().required(),
                    operands_type<GemmCall>(),
                },
                true});
  using A = AttentionCall;
  const Rows<A> attention;
  add(schemas, {A::kName,
                Kind::Op,
                "Fused causal attention.",
                {
                    attention(&A::phase, "phase", "All tokens at once, or one new token.").required(),
                    attention(&A::batch, "batch", "Sequences.").positive().required(),
                    attention(&A::sequence, "sequence", "Tokens in each.").positive().required(),
                    attention(&A::heads, "heads", "Query heads.").positive().required(),
                    attention(&A::kv_heads, "kv_heads", "Key and value heads; left out, `heads`.").positive(),
                    attention(&A::head_dim, "head_dim", "Width of a head.").positive().otherwise(128),
                    operands_type<A>(),
                },
                true});
  const Rows<StreamCall> stream;
  add(schemas, {StreamCall::kName,
                Kind::Op,
                "Any work, by its counts.",
                {
                    stream(&StreamCall::flops, "flops", "Arithmetic.").otherwise(Flops{}),
                    stream(&StreamCall::bytes, "bytes", "Memory traffic.").otherwise(Bytes{}),
                    operands_type<StreamCall>(),
                },
                true});
}

constexpr std::string_view kOpDoc = "`gemm(...)`, `attention(...)` or `stream(...)`.";

void add_tasks(Schemas& schemas) {
  using T = WrittenTask;
  const Rows<T> task;
  const Type anything = Type::of(Type::Tag::Any);
  add(schemas,
      {"task",
       Kind::Task,
       "One task of a `tasks` workload.",
       {
           task(&T::op, "op", kOpDoc),
           Field{"time", anything, "Its measured time, or a map from devices to times."},
           Field{"runs_on", anything, "`cpu`, `accelerator`, or the devices that can run it."}.with_keywords(
               {"cpu", "accelerator"}),
           task(&T::memory, "memory",
                "What it needs while it runs, beside its edges; left out, the operands of a `gemm` or an `attention`.")
               .or_none(),
           task(&T::holds, "holds", "What stays on its device throughout, such as weights or a table.")
               .otherwise(Bytes{}),
           task(&T::collective, "collective", "Makes it an exchange from the tasks before it to those after it.")
               .one_of({Collective::AllReduce, Collective::AllGather, Collective::ReduceScatter, Collective::AllToAll,
                        Collective::Broadcast}),
           task(&T::size, "size", "A collective's size, as nccl-tests counts it.").positive(),
       }});
  using W = TasksWorkload;
  add_workload<W, TasksResults>(
      schemas, "A graph of `task` and `edge` members.",
      {Rows<W>()(&W::file, "file", "A workflow in WfFormat, in place of members."), mapper<W>()});
}

constexpr std::string_view kRanksDoc =
    "Devices that take part, the fastest and soundest first; left out, the number that is fastest.";

void add_hpcg(Schemas& schemas) {
  using W = HpcgWorkload;
  const Rows<W> row;
  add_workload<W, HpcgResults>(schemas, "The HPCG benchmark.",
                               {
                                   row(&W::grid, "grid", "The global grid, `[nx, ny, nz]`.").positive().required(),
                                   row(&W::iterations, "iterations", "Iterations.").positive().otherwise(50),
                                   row(&W::ranks, "ranks", kRanksDoc).positive(),
                               });
}

template <class W>
Fields matrix() {
  const Rows<W> row;
  return {row(&W::matrix, "matrix", "A Matrix Market file."),
          row(&W::grid, "grid", "In its place, the sides of a grid with a 5-point or 7-point stencil.").positive()};
}

void add_cg(Schemas& schemas) {
  using W = CgWorkload;
  const Rows<W> row;
  add_workload<W, CgResults>(
      schemas, "Conjugate gradients on a sparse matrix, without a preconditioner.",
      matrix<W>() + Fields{row(&W::iterations, "iterations", "Iterations.").positive().otherwise(50),
                           row(&W::ranks, "ranks", kRanksDoc).positive()});
}

void add_sparse_lu(Schemas& schemas) {
  using W = SparseLuWorkload;
  const Rows<W> row;
  add_workload<W, SparseLuResults>(
      schemas, "A sparse direct factorisation.",
      matrix<W>() + Fields{
                        row(&W::block, "block", "The most rows of a block.").positive().otherwise(256),
                        row(&W::ordering, "ordering", "The fill-reducing order.").otherwise(FillOrdering::Amd),
                        mapper<W>(),
                    });
}

void add_trace(Schemas& schemas) {
  using W = TraceWorkload;
  const Rows<W> row;
  add_workload<W, TraceResults>(
      schemas, "A Chakra execution trace.",
      {
          row(&W::chakra, "chakra", "The prefix of the files `PREFIX.RANK.et`.").required(),
          row(&W::groups, "groups", "A JSON file of communicator groups."),
          row(&W::compute, "compute", "What times a compute node; left out, its duration where it has one."),
          row(&W::dtype, "dtype",
              "The type that FLOP counts are priced in, and of elements where a trace counts those.")
              .otherwise(Dtype::Bf16),
          algorithm<W>("Pins the collectives' algorithm; left out, the fastest."),
      });
}

void add_collective(Schemas& schemas) {
  using W = CollectiveWorkload;
  const Rows<W> row;
  add_workload<W, CollectiveResults>(
      schemas, "One collective operation.",
      {
          row(&W::op, "op", "The operation.").required(),
          row(&W::size, "size", "The size as nccl-tests counts it: one rank's whole buffer.").required().positive(),
          row(&W::ranks, "ranks", "Devices that take part, from the first; left out, all.").positive(),
          algorithm<W>("Pins the algorithm; left out, the fastest."),
      });
}

}  // namespace

void add_workloads(Schemas& schemas) {
  add_operations(schemas);
  add_training(schemas);
  add_serving(schemas);
  add_distributions(schemas);
  add_rl(schemas);
  add_workload<TogetherWorkload, TogetherResults>(
      schemas, "Jobs that run at once. They share the links, and divide the devices.",
      {Rows<TogetherWorkload>()(&TogetherWorkload::jobs, "jobs", "Workloads, which then never run alone.").required()});
  add_tasks(schemas);
  add_hpcg(schemas);
  add_cg(schemas);
  add_sparse_lu(schemas);
  add_trace(schemas);
  add_collective(schemas);
  add_workload<KernelWorkload, KernelResults>(schemas, "One kernel on the fastest device that can run it.",
                                              {Rows<KernelWorkload>()(&KernelWorkload::op, "op", kOpDoc).required()});
}

}  // namespace xhs::inline ir::table
