import Dispatch
import FoundationEssentials
import Glibc
import RigSimulation
import Synchronization

// taprig-simulate FIRST_SEED COUNT [STEPS]: runs the seeds on every core, and stops at the first breach.

func simulate(seeds: Range<UInt64>, steps: Int) throws {
  let lab = try Lab()
  let totals = Mutex<[String: Int]>([:])
  DispatchQueue.concurrentPerform(iterations: seeds.count) { index in
    do {
      let seen = try Simulation(lab, seed: seeds.lowerBound + UInt64(index)).run(steps: steps)
      totals.withLock { $0.merge(seen, uniquingKeysWith: +) }
    } catch {
      print(error)
      exit(1)
    }
  }
  print("No breach in \(seeds.count) seeds of \(steps) steps:")
  for (event, count) in totals.withLock({ $0 }).sorted(by: { $0.key < $1.key }) { print("  \(count) \(event)") }
}

let numbers = CommandLine.arguments.dropFirst().compactMap { UInt32($0) }.map(UInt64.init)
guard (2...3).contains(numbers.count), numbers.count == CommandLine.arguments.count - 1 else {
  print("usage: taprig-simulate FIRST_SEED COUNT [STEPS]")
  exit(2)
}
try simulate(seeds: numbers[0]..<numbers[0] + numbers[1], steps: Int(numbers.dropFirst(2).first ?? 2000))
