#include "tests/support/sandbox.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tools/xhsc/command.h"

namespace xhs::test {
namespace fs = std::filesystem;
namespace {

nlohmann::json::json_pointer pointer(std::string path) {
  std::ranges::replace(path, '.', '/');
  return nlohmann::json::json_pointer('/' + path);
}

}  // namespace

Json::Json(const std::string& content)
    : root_(std::make_shared<const nlohmann::json>(nlohmann::json::parse(content))), node_(root_.get()) {}

Json Json::operator[](const std::string& path) const { return {root_, &node_->at(pointer(path))}; }
bool Json::has(const std::string& path) const { return node_->contains(pointer(path)); }
std::string Json::type() const { return node_->type_name(); }

double Json::number() const { return node_->get<double>(); }
std::string Json::text() const { return node_->is_string() ? node_->get<std::string>() : node_->dump(); }

std::vector<Json> Json::items() const {
  std::vector<Json> all;
  for (const nlohmann::json& item : *node_) all.push_back({root_, &item});
  return all;
}

std::vector<std::string> Json::keys() const {
  std::vector<std::string> all;
  for (const auto& item : node_->items()) all.push_back(item.key());
  return all;
}

Sandbox::Sandbox() : folder_(fs::temp_directory_path() / "xhs-test-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
}

Sandbox::~Sandbox() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Sandbox::write(const std::string& name, const std::string& content) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  std::ofstream(path(name), std::ios::binary) << content;
  return path(name);
}

std::string Sandbox::read(const std::string& name) const { return read_file(path(name)); }

Reply Sandbox::run(const std::string& spec, std::vector<std::string> flags) const {
  flags.insert(flags.begin(), write("design.xhs", spec));
  return xhsc(flags);
}

Reply xhsc(const std::vector<std::string>& arguments, bool terminal, bool colour) {
  std::ostringstream out;
  std::ostringstream err;
  const int status = tools::run_command(arguments, {out, err, terminal, colour});
  return {status, out.str(), err.str()};
}

Json results(const std::string& spec, std::vector<std::string> flags) {
  flags.emplace_back("--json");
  const Reply reply = Sandbox().run(spec, flags);
  INFO(spec << '\n' << reply.err);
  REQUIRE(reply.status == 0);
  return reply.json();
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

std::string source_path(const std::string& name) { return XHS_SOURCE "/" + name; }

std::string data_path(const std::string& name) {
  const char* folder = std::getenv("XHS_DATA");
  if (folder == nullptr) SKIP("XHS_DATA is not set");
  return fs::absolute(folder) / name;
}

Reply shell(const std::string& line) {
  const Sandbox box;
  const std::string script = box.write("line.sh", "PATH=" XHS_BIN ":$PATH\n" + line + '\n');
  const std::string command = "bash " + script + " </dev/null >" + box.path("out") + " 2>" + box.path("err");
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor): a shell is what is asked for
  return {WEXITSTATUS(status), box.read("out"), box.read("err")};
}

std::vector<Indexed> indexed_facts(const std::string& folder) {
  std::vector<Indexed> index;
  for (const std::string& line : split(read_file(data_path(folder + "/index.csv")), '\n')) {
    if (!contains(line, "=")) continue;
    Indexed& facts = index.emplace_back();
    facts["file"] = data_path(folder + '/' + line.substr(0, line.find(',')));
    for (const std::string& fact : split(line.substr(line.rfind(',') + 1), ';')) {
      const std::size_t name = fact.find_first_not_of(' ');
      const std::size_t equals = fact.find('=');
      facts[fact.substr(name, equals - name)] = fact.substr(equals + 1);
    }
  }
  return index;
}

bool contains(const std::string& whole, const std::string& part) { return whole.find(part) != std::string::npos; }

std::vector<std::string> split(const std::string& whole, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(whole);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

bool operator==(double actual, const Near& expected) {
  return std::abs(actual - expected.value) <= expected.tolerance * std::abs(expected.value);
}

std::ostream& operator<<(std::ostream& out, const Near& expected) {
  return out << std::setprecision(12) << expected.value << " within " << expected.tolerance;
}

}  // namespace xhs::test
