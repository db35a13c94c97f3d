// xhs._native.core, which python/xhs/_native/core.pyi describes. Every call on a spec runs without the GIL.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <future>

#include "driver/identity.h"
#include "ir/support/text.h"
#include "ir/support/units.h"
#include "python/native/session.h"
#include "python/native/values.h"

namespace xhs::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

/// Paths come as bytes, since a file's name need not be UTF-8.
std::string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

template <class Work>
auto without_gil(Work work) {
  const nb::gil_scoped_release released;
  return work();
}

/// Before 3.12, Python makes an exception's instance only on demand.
nb::object exception_of(nb::python_error& error) {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  error.restore();
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback != nullptr) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return nb::steal(value);
}

/// Runs `work` on a thread of its own, while this one shows its progress and runs Python's signal handlers. If either
/// raises, the work is stopped. Gives the reply, and that exception or None.
nb::tuple supervise(const std::function<Reply(Watch&)>& work, const nb::callable& show) {
  constexpr std::chrono::milliseconds kPoll{50};
  nb::object raised = nb::none();
  Reply reply = without_gil([&] {
    Watch watch;
    std::future<Reply> pending = std::async(std::launch::async, [&] { return work(watch); });
    std::string shown;
    while (pending.wait_for(kPoll) != std::future_status::ready) {
      if (watch.stopped()) {
        watch.stop();
        continue;
      }
      const nb::gil_scoped_acquire acquired;
      try {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        if (std::string line = watch.progress(); line != shown && !line.empty()) show(shown = std::move(line));
      } catch (nb::python_error& error) {
        raised = exception_of(error);
        watch.stop();
      }
    }
    return pending.get();
  });
  return nb::make_tuple(std::move(reply), raised);
}

void bind_reply(nb::module_& module) {
  nb::class_<Reply>(module, "Reply")
      .def_ro("status", &Reply::status)
      .def_prop_ro("text", [](const Reply& reply) { return to_str(reply.text); })
      .def_prop_ro("messages", [](const Reply& reply) { return to_str(reply.messages); })
      .def(
          "document",
          [](const Reply& reply, nb::callable record, nb::callable table, nb::callable quantity) {
            return to_python(reply.document, {std::move(record), std::move(table), std::move(quantity)});
          },
          "record"_a, "table"_a, "quantity"_a);
}

void bind_session(nb::module_& module) {
  nb::class_<Session>(module, "Session")
      .def(
          "__init__",
          [](Session* session, const nb::bytes& path, const std::optional<nb::bytes>& source) {
            new (session) Session(from_bytes(path), source ? std::optional(from_bytes(*source)) : std::nullopt);
          },
          "path"_a, "source"_a.none())
      .def(
          "compile",
          [](Session& session, const Settings& settings) {
            const Watch watch;
            return session.compile(settings);
          },
          "settings"_a, nb::call_guard<nb::gil_scoped_release>())
      .def(
          "check",
          [](Session& session, const Settings& settings) {
            Watch watch;
            return session.run(settings, {}, watch);
          },
          "settings"_a, nb::call_guard<nb::gil_scoped_release>())
      .def(
          "run",
          [](Session& session, const Settings& settings, const std::vector<nb::bytes>& flags,
             const nb::callable& show) {
            std::vector<std::string> arguments;
            std::ranges::transform(flags, std::back_inserter(arguments), from_bytes);
            return supervise([&](Watch& watch) { return session.run(settings, arguments, watch); }, show);
          },
          "settings"_a, "flags"_a, "show"_a)
      .def(
          "evaluate",
          [](Session& session, const std::vector<Settings>& points, bool simulate, int jobs, const nb::callable& show) {
            return supervise([&](Watch& watch) { return session.evaluate(points, simulate, jobs, watch); }, show);
          },
          "points"_a, "simulate"_a, "jobs"_a, "show"_a);
}

void bind_units(nb::module_& module) {
  module.def(
      "show", [](double value, const nb::bytes& dimension) { return show(value, dimension_from(dimension)); },
      "value"_a, "dimension"_a);
  module.def(
      "show_exactly",
      [](double value, const nb::bytes& dimension) { return show_exactly(value, dimension_from(dimension)); },
      "value"_a, "dimension"_a);
  module.def(
      "size_of",
      [](const std::string& spelling, const nb::bytes& dimension) -> std::optional<double> {
        const std::optional<Unit> unit = parse_unit(spelling);
        if (!unit || unit->dimension != dimension_from(dimension)) return std::nullopt;
        return static_cast<double>(unit->scale);
      },
      "unit"_a, "dimension"_a);
  module.def("quote", [](const std::string& content) { return quote(content); }, "text"_a);
}

}  // namespace
}  // namespace xhs::python

NB_MODULE(core, module) {
  nanobind::set_leak_warnings(false);  // a notebook or a daemon thread may well hold a spec until the process ends
  module.attr("version") = std::string(xhs::driver::kIdentity.version);
  xhs::python::bind_reply(module);
  xhs::python::bind_session(module);
  xhs::python::bind_units(module);
}
