// The flows of `bench_inner flows` on SimGrid, with the same pure max-min sharing: simgrid_flows HOSTS RADIX FILE.
// HOSTS up to RADIX share one switch; more stand on a two-level fat tree. Links carry 50 GB/s each way.
// It is no part of the build: docs/speed.md says how to compile it.
#include <ctime>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <simgrid/s4u.hpp>

namespace sg = simgrid::s4u;

int main(int count, char** arguments) {
  constexpr double kRate = 50e9;
  sg::Engine engine(&count, arguments);
  for (const char* setting :
       {"network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0", "network/weight-S:0"}) {
    sg::Engine::set_config(setting);
  }
  const unsigned hosts = std::stoul(arguments[1]);
  const unsigned half = std::stoul(arguments[2]) / 2;
  std::vector<sg::Host*> all(hosts);
  if (hosts <= 2 * half) {
    sg::NetZone* zone = sg::create_star_zone("star");
    for (unsigned i = 0; i < hosts; ++i) {
      all[i] = zone->create_host(std::to_string(i), 1)->seal();
      const sg::Link* link = zone->create_split_duplex_link(std::to_string(i), kRate)->seal();
      zone->add_route(all[i]->get_netpoint(), nullptr, nullptr, nullptr, {{link, sg::LinkInRoute::Direction::UP}},
                      true);
    }
    zone->seal();
  } else {
    const auto make_host = [&](sg::NetZone* zone, const std::vector<unsigned long>&, unsigned long i) {
      all[i] = zone->create_host(std::to_string(i), 1)->seal();
      return std::pair<simgrid::kernel::routing::NetPoint*, simgrid::kernel::routing::NetPoint*>(all[i]->get_netpoint(),
                                                                                                 nullptr);
    };
    sg::create_fatTree_zone("tree", nullptr, {2, {half, hosts / half}, {1, half}, {1, 1}},
                            sg::ClusterCallbacks(make_host), kRate, 0, sg::Link::SharingPolicy::SPLITDUPLEX)
        ->seal();
  }

  std::vector<std::vector<std::tuple<int, int, std::uint64_t>>> rounds;
  std::ifstream file(arguments[3]);
  std::size_t round = 0;
  for (std::tuple<int, int, std::uint64_t> send;
       file >> round >> std::get<0>(send) >> std::get<1>(send) >> std::get<2>(send);) {
    rounds.resize(std::max(rounds.size(), round + 1));
    rounds[round].push_back(send);
  }
  sg::Actor::create("driver", all[0], [&] {
    for (const auto& sends : rounds) {
      std::vector<sg::CommPtr> flows;
      flows.reserve(sends.size());
      for (const auto& [from, to, bytes] : sends) flows.push_back(sg::Comm::sendto_async(all[from], all[to], bytes));
      for (const sg::CommPtr& flow : flows) flow->wait();
    }
  });
  const std::clock_t start = std::clock();
  engine.run();
  std::cout << std::setprecision(12) << sg::Engine::get_clock() << ' '
            << static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC << '\n';
}
