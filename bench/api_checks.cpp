// api_checks SPEC < POINTS: checks each line's settings through libxhs, as bench/python_checks.py does through Python.
// It prints the sum of the designs' power, and the CPU seconds.
#include <ctime>
#include <iomanip>
#include <iostream>
#include <sstream>

#include "api/xhs/xhs.h"

int main(int count, char** arguments) try {
  const xhs::Spec spec = xhs::Spec::from_file(std::vector<std::string>(arguments, arguments + count).at(1));
  std::vector<std::vector<std::pair<std::string, std::string>>> points;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    points.emplace_back();
    for (std::string name, value; words >> name >> value;) points.back().emplace_back(name, value);
  }
  spec.check();  // which compiles it

  const std::clock_t start = std::clock();
  double power = 0;
  for (const auto& settings : points) {
    xhs::Spec pinned = spec;
    for (const auto& [name, value] : settings) pinned = pinned.with(name, value);
    power += pinned.check().number("system.power");
  }
  std::cout << std::setprecision(17) << power << ' ' << static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC
            << '\n';
  return 0;
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
